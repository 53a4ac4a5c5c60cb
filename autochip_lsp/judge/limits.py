"""The verdict on a compile or a simulation that ran into a limit."""

from autochip_lsp.design.project import Project
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.runner import Limit
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner, system_tasks


def over_limit(
    project: Project, settings: Settings, limit: Limit, compiling: bool, seconds: float = 0, waiting: str = ""
) -> Verdict:
    """`waiting` says what the testbench was waiting for, where that is known."""
    doing = "Compiling" if compiling else "The simulation"
    if compiling:
        slow = "Look for a huge generate loop or a recursive macro, or raise `compile_seconds`."
    elif not has_an_end(project):
        slow = "The testbench has no $finish, so it never ends. Add one after its last check."
    else:
        cause = waiting or "The testbench may be waiting for an output that never comes"
        slow = f"{cause}. If it is just long, raise `simulate_seconds`."
    message = {
        "time": f"{doing} did not end within {seconds:.0f} s. {slow}",
        "memory": f"{doing} needed more than {settings.memory_mb} MB. Look for a huge array or loop, or raise `memory_mb`.",
        "output": f"{doing} printed more than {settings.output_mb} MB. Print less, or raise `output_mb`.",
        "disk": f"{doing} wrote too much to disk. Write less, or raise `output_mb`.",
        "stall": "Simulated time stood still: there is a zero-delay loop, such as logic that feeds itself or a loop "
        "that never ends. If the work at one instant is just long, raise `stall_seconds`.",
    }[limit]
    return refusal("timeout", Diagnostic(project.design.place, "error", f"limit-{limit}", message))


def has_an_end(project: Project) -> bool:
    """Return True if any file, a design's too, can end the simulation."""
    codes = [scanner.code(text) for text in project.files().texts.values()]
    return any(task in code for code in codes for task in system_tasks.ENDS)
