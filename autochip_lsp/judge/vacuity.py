"""Telling a repair from a design that passes because it has gone quiet, as with a valid flag that never rises."""

import re

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge
from autochip_lsp.judge.reseed import output_signals, places_of
from autochip_lsp.rtl.signals import COMPARISONS
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.check_coverage import rewritten
from autochip_lsp.text import edits
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.syntax_tree import SyntaxNode, tree_of

_CHOICES = ("ConditionalStatement", "ConditionalExpression")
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
    probe = Monitor("\n".join(["module autochip_values;", *watchers, "endmodule"]), ("autochip_values",))
    return {name: int(count) for name, count in _VALUES.findall(judge.verdict(module, cancel, probe).simulator_output)}


def is_vacuous(judge: Judge, module: str, before: dict[str, int], passes: bool, cancel: Cancel | None) -> bool:
    """Whether an output has less life than `before`, or the check of one no longer happens."""
    if any(count < before.get(name, 0) for name, count in activity(judge, module, cancel).items()):
        return True
    return passes and _escapes_a_check(judge, module, cancel)


def _escapes_a_check(judge: Judge, module: str, cancel: Cancel | None) -> bool:
    """Whether an output that is compared under a condition on another output is never compared so."""
    project, numbers, changes = judge.project, dict[str, int](), {}
    for host, signals in output_signals(project):
        text, notes = project.text_of(host), []
        for comparison in tree_of(text).find(*COMPARISONS):
            compared = [name for name in comparison.mentions() if name in signals.values()]
            if compared and _is_guarded(comparison, set(signals.values()).difference(compared)):
                number = numbers.setdefault(compared[0], len(numbers))
                notes += [comparison.before(f"autochip_compared.note({number}, "), comparison.after(")")]
        changes[host] = edits.apply(text, notes)
    if not numbers:
        return False
    probe = f"""module autochip_compared;
        bit [{len(numbers) - 1}:0] seen;
        function note(input integer n, input result); begin seen[n] = 1; note = result; end endfunction
        final $display("@@autochip compared %b", &seen);
        endmodule"""
    files = rewritten(project.files(module), changes)
    with judge.simulator.build(files, cancel, Monitor(probe, ("autochip_compared",))) as build:
        return build.ok and "@@autochip compared 0" in build.run().output


def _is_guarded(comparison: SyntaxNode, others: set[str]) -> bool:
    """A condition with `!=` is more likely a failed check, whose branch a right design never takes."""
    above = comparison.above(*_CHOICES)
    while above is not None and (others.isdisjoint(above.parts[0].mentions()) or "!=" in above.parts[0].text):
        above = above.above(*_CHOICES)
    return above is not None
