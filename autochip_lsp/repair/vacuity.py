"""Telling a repair from a design that passes because it has gone quiet, as with a valid flag that never rises."""

import re

from autochip_lsp.judge import Cancel, Judge
from autochip_lsp.judge.simulator import Beside
from autochip_lsp.repair.stimulus import output_signals, places_of
from autochip_lsp.verilog import lexical
from autochip_lsp.verilog.interface import interface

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


def is_vacuous(judge: Judge, before: dict[str, int], after: dict[str, int]) -> bool:
    """Whether an output has less life than it had, or one that the testbench's checks wait for has none."""
    project, guards = judge.project, set()
    for host, signals in output_signals(project):
        code = lexical.code(project.text_of(host))
        for port, signal in signals.items():
            asked = rf"\bif\s*\(\s*{re.escape(signal)}\s*(?:===?\s*(?:1'b)?1\s*)?(?:&&|\)\s*(?:begin\b[^;]*?)?(?:if\b|[^;]*[=!]=))"
            guards |= {port} if re.search(asked, code) else set()
    return any(count < (2 if name in guards else before.get(name, 0)) for name, count in after.items())
