"""Telling a repair from a design that passes because it has gone quiet, as with a valid flag that never rises."""

import re
from collections import defaultdict

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge
from autochip_lsp.judge.reseed import places_of
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.program import BenchStatement
from autochip_lsp.testbench.monitors.check_coverage import watch_checks
from autochip_lsp.verilog.module_interface import interface

_VALUES = re.compile(r"@@autochip values (\w+) (\d)\n")


def activity(judge: Judge, module: str, cancel: Cancel | None) -> dict[str, int]:
    """Return for each output how many known values it takes under the testbench: 0, 1, or 2 for more."""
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
    """Return True if an output is no longer known, more go quiet than still move, or the check of one no longer runs.

    One output among several may rightly go quiet: the bug may be all that raised a `full` or an `error`.
    """
    after = activity(judge, module, cancel)
    quiet = [count for name, count in after.items() if count < before.get(name, 0)]
    if quiet and (0 in quiet or not passes or len(quiet) > list(after.values()).count(2)):
        return True
    return passes and _escapes_a_check(judge, module, cancel)


def _escapes_a_check(judge: Judge, module: str, cancel: Cancel | None) -> bool:
    """Return True if an output that is compared under a condition on another output is never compared so."""
    watch = watch_checks(judge.project)
    flow, guarded = watch.analysis.flow, defaultdict[str, list[BenchStatement]](list)
    for check in (check for check in watch.analysis.checks if check.strength):
        # A guard with `!=` is more likely a failed check, whose arm a right design never takes.
        arms = (arm for arm in flow.guards(check.statement.body) if not flow.shape(arm.test, arm.truth).differs)
        guards = {name for arm in arms for name in flow.carried(arm.test)}
        for name in check.outputs - guards if guards else ():
            guarded[name].append(check.statement)
    if not guarded:
        return False
    with judge.simulator.build(watch.apply(judge.project.files(module)), cancel, watch.beside) as build:
        ran = watch.read(build.run().output)[1] if build.ok else None
    return ran is not None and ran.complete and any(not any(map(ran.runs, checks)) for checks in guarded.values())
