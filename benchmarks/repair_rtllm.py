"""With no model, how many of RTLLM's failing GPT-3.5 attempts does local repair mend, and how many of those are right?

python benchmarks/repair_rtllm.py CORPUS/rtllm [--seconds N] [--tasks NAME,...]

RTLLM's testbenches are weak, so each design that passes is also run beside the verified one on random inputs.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from corpus import as_module, solution
from repair_results import is_held_out

from autochip_lsp import textfile
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.judge import Judge
from autochip_lsp.repair import Repairer
from autochip_lsp.rtl.dataflow import anatomies
from autochip_lsp.settings import Settings
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

_SETTINGS = Settings(simulate_seconds=2)
_CYCLES = 2000


def comparison(verified: str, name: str, by_name: bool) -> str:
    """A testbench that compares all outputs once a cycle, except bits that the verified design leaves unknown."""
    ports = interface(verified, name).ports
    signals = next(module for module in anatomies(verified) if module.module.parts[0].name == name).signals
    inputs, outputs = ([port.name for port in ports if port.direction == way] for way in ("input", "output"))
    clocks = [port for port in inputs if re.search("clk|clock", port, re.I)]
    resets = [port for port in inputs if re.search("rst|reset", port, re.I)]
    lines = [f"reg [{(signals[port].width or 64) - 1}:0] {port} = 0;" for port in inputs]
    lines += [f"wire [{(signals[port].width or 64) - 1}:0] {port}_got, {port}_want;" for port in outputs]
    for module, side, named in ((name, "got", by_name), (f"verified_{name}", "want", True)):
        ends = {port.name: f"{port.name}_{side}" if port.name in outputs else port.name for port in ports}
        lines.append(f"{module} {side} ({', '.join(f'.{p}({end})' if named else end for p, end in ends.items())});")
    # An input is often held, since a multi-cycle design may rely on that.
    drive = [
        f"if (cycle % 500 < 250 || $random % 16 == 0) {port} = {{$random, $random}};"
        for port in inputs
        if port not in clocks + resets
    ]
    drive += [f"{port} = (cycle % 500 < 3) ^ {int(port.lower().endswith('n'))};" for port in resets]
    got, want = ("{" + ", ".join(f"{port}_{side}" for port in outputs) + "}" for side in ("got", "want"))
    names = "|".join(span.name for span in scanner.modules(verified))
    return (
        re.sub(rf"(?<![\w.])({names})\b", r"verified_\1", verified)
        + f"""
        module comparison;
            {" ".join(lines)}
            integer cycle, bad = 0;
            initial begin
                for (cycle = 0; cycle < {_CYCLES}; cycle = cycle + 1) begin
                    {" ".join(drive)}
                    #4 if (cycle % 500 >= 3 && {want} !== ({want} ^ {got} ^ {want})) bad = bad + 1;
                    #1 {" ".join(f"{clock} = 1;" for clock in clocks)} #5 {" ".join(f"{clock} = 0;" for clock in clocks)} #2;
                end
                $display("Mismatches: %0d in %0d samples", bad, {_CYCLES});
                $finish;
            end
        endmodule"""
    )


def agrees(task: Task, module: str) -> bool:
    name, verified = task.project().design.name, solution(task)
    ours, theirs = ({port.name for port in interface(text, name).ports} for text in (module, verified))
    with tempfile.TemporaryDirectory() as folder:
        testbench = Path(folder).resolve() / "comparison.v"
        testbench.write_text(comparison(verified, name, ours == theirs))
        beside = Task(task.name, testbench.with_name("design.v"), module, (testbench,), name)
        return Judge(beside.project(), Settings(simulate_seconds=20)).check().passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--tasks")
    arguments = parser.parse_args()
    counts = {"all": Counter[str](), "held out": Counter[str]()}
    for task in read_suite(arguments.suite):
        if arguments.tasks and task.name not in arguments.tasks.split(","):
            continue
        name, found = task.project().design.name, Counter[str]()
        for path in sorted(arguments.suite.glob(f"_chatgpt35/*/{task.name.replace('calendar', 'calender')}.v")):
            module = as_module(textfile.read(path).text, name)
            judge = Judge(task.project(module), _SETTINGS)
            if (verdict := judge.check()).passed:
                found.update(["pass as written", *["pass as written and agree"] * agrees(task, module)])
                continue
            repairer = Repairer(judge)
            repairer.offer(judge.project.design.module, verdict)
            repair = None if judge.obstacle() else repairer.work(arguments.seconds)
            found["fail"] += 1
            if repair and repair.verdict.passed:
                same = agrees(task, judge.project.design.with_module(repair.module))
                found.update(["repaired", *["repaired and agree"] * same])
                print(f"  {path.parent.name}/{task.name}, {'agrees' if same else 'differs'}: {'; '.join(repair.steps)}")
        check = "" if agrees(task, solution(task)) else " (the verified design cannot be compared)"
        print(f"{task.name}: {dict(found)}{check}", flush=True)
        counts["all"] += found
        if is_held_out(task.name):
            counts["held out"] += found
    for group, found in counts.items():
        print(f"{group}: {dict(sorted(found.items()))}")


if __name__ == "__main__":
    main()
