"""Telling a repair from a design that passes because it has gone quiet, as with a valid flag that never rises."""

import re

from autochip_lsp.design.project import Project
from autochip_lsp.judge import Cancel, Cancelled, Judge
from autochip_lsp.judge.simulator import Beside
from autochip_lsp.repair.deadline import Deadline
from autochip_lsp.repair.signals import COMPARISONS
from autochip_lsp.repair.stimulus import output_signals, places_of
from autochip_lsp.repair.tree import tree_of
from autochip_lsp.verilog.interface import interface

_CHOICES = ("ConditionalStatement", "ConditionalExpression")
_PATIENCE_SECONDS = 3
_VALUES = re.compile(r"@@autochip values (\w+) (\d)\n")


def activity(judge: Judge, module: str, cancel: Cancel | None) -> dict[str, int]:
    """For each output, how many known values it takes under the testbench: 0, 1, or 2 for more."""
    paths = places_of(judge, module, cancel)[:1]
    outputs = [name for name in interface(module, judge.project.design.name).names("output") if name.isidentifier()]
    watchers = [
        f"""reg [1023:0] first{n}; integer count{n} = 0;
        task look{n}; if (^{path}.{name} !== 1'bx) begin
            if (count{n} == 0) begin first{n} = {path}.{name}; count{n} = 1; end
            else if (first{n} != {path}.{name}) count{n} = 2;
        end endtask
        always begin look{n}; @({path}.{name}); end
        final $display("@@autochip values {name} %0d", count{n});"""
        for path in paths
        for n, name in enumerate(outputs)
    ]
    probe = Beside("\n".join(["module autochip_values;", *watchers, "endmodule"]), ("autochip_values",))
    return {name: int(count) for name, count in _VALUES.findall(judge.verdict(module, cancel, probe).simulator_output)}


def is_vacuous(judge: Judge, module: str, before: dict[str, int], passes: bool, cancel: Cancel | None) -> bool:
    """Whether an output has less life than `before`, or the check of one no longer happens."""
    if any(count < before.get(name, 0) for name, count in activity(judge, module, cancel).items()):
        return True
    paths = places_of(judge, module, cancel)[:1] if passes else []
    return any(
        all(_passes_with(judge, module, f"force {path}.{name} = {value};", cancel) for value in ("'0", "'1"))
        for path in paths
        for name in _guarded_outputs(judge.project)
    )


def _guarded_outputs(project: Project) -> list[str]:
    """Those that the testbench compares under a condition on another output."""
    found = []
    for host, signals in output_signals(project):
        for comparison in tree_of(project.text_of(host)).find(*COMPARISONS):
            compared, above = comparison.mentions(), comparison.above(*_CHOICES)
            while above is not None:
                if set(above.parts[0].mentions()).intersection(signals.values()).difference(compared):
                    found += [port for port, signal in signals.items() if signal in compared]
                above = above.above(*_CHOICES)
    return list(dict.fromkeys(found))


def _passes_with(judge: Judge, module: str, sabotage: str, cancel: Cancel | None) -> bool:
    beside = Beside(f"module autochip_sabotage; initial {sabotage} endmodule", ("autochip_sabotage",))
    try:
        return judge.verdict(module, Deadline(_PATIENCE_SECONDS, cancel), beside).passed
    except Cancelled:  # the testbench waits for that output, which is a check of it too
        if cancel is not None:
            cancel.check()
        return False
