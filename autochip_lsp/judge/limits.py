"""The verdict on a compile or a simulation that ran into a limit."""

from autochip_lsp.design.project import Project
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.runner import Limit
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner, system_tasks

_ADVICE = {
    "simulate_seconds": ". If it is just long, raise `{}`",
    "command_seconds": ". If it is just long, raise `{}`",
    "stall_seconds": ". If the work at one instant is just long, raise `{}`",
}


def over_limit(
    project: Project, settings: Settings, limit: Limit, compiling: bool, seconds: float = 0, waiting: str = ""
) -> Verdict:
    """`waiting` says what the testbench was waiting for, where that is known."""
    doing = "Compiling" if compiling else "The simulation"
    if compiling:
        slow = "Look for a huge generate loop or a recursive macro", "compile_seconds"
    elif not has_an_end(project):
        slow = "The testbench has no $finish, so it never ends. Add one after its last check", ""
    else:
        slow = waiting or "The testbench may be waiting for an output that never comes", "simulate_seconds"
    cause, setting = {
        "time": (f"{doing} did not end within {seconds:.0f} s. {slow[0]}", slow[1]),
        "memory": (f"{doing} needed more than {settings.memory_mb} MB. Look for a huge array or loop", "memory_mb"),
        "output": (f"{doing} printed more than {settings.output_mb} MB. Print less", "output_mb"),
        "disk": (f"{doing} wrote too much to disk. Write less", "output_mb"),
        "stall": (
            "Simulated time stood still. Icarus can stall on a division of very wide values, but the usual cause is a "
            "zero-delay loop, such as logic that feeds itself or a loop that never ends",
            "stall_seconds",
        ),
    }[limit]
    return refusal("timeout", limit_error(project.design.place, limit, cause, setting))


def limit_error(place: Place, limit: Limit, cause: str, setting: str) -> Diagnostic:
    """Return the error for a limit: its cause, and then the setting that raises it, if one would help."""
    advice = _ADVICE.get(setting, ", or raise `{}`").format(setting) if setting else ""
    return Diagnostic(place, "error", f"limit-{limit}", f"{cause}{advice}.", advice=advice)


def has_an_end(project: Project) -> bool:
    """Return True if any file, a design's too, can end the simulation."""
    codes = [scanner.code(text) for text in project.files().texts.values()]
    return any(task in code for code in codes for task in system_tasks.ENDS)
