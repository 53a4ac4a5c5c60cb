"""Running a passing module again on other random stimulus, and watching what it does meanwhile."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.simulators.random_streams import FRESH_STREAMS, shifted
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.analysis.dataflow import Dataflow
from autochip_lsp.testbench.analysis.program import BOOLEAN, BRANCHES, BenchStatement, Expr
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

Stimulus = Literal["fresh", "fixed", "stock-only"]

_DRAW = re.compile(r"\$urandom|\$random\b(?!\s*\(\s*[^\s)])")
_DIGEST = re.compile(r"@@autochip inputs (\d+ -?\d+)\n")
_LONG_SECONDS = 1.0
_paths: WeakKeyDictionary[Judge, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Confirmation:
    stimulus: Stimulus
    stream: int = 0
    """The stream on which the module failed, or 0. With `fixed`, the testbench's stored answers explain the failure."""


def confirm(judge: Judge, module: str, cancel: Cancel | None = None, at_once: bool = False) -> Stimulus:
    """Run a module that passes the default stimulus on other random streams, and return what that showed.

    `fixed` means that the testbench can judge no other stimulus. With `at_once` the streams run side by side,
    which suits a short testbench. Otherwise a long one runs on the first only.
    """
    return confirmation(judge, module, cancel, at_once).stimulus


def confirmation(judge: Judge, module: str, cancel: Cancel | None = None, at_once: bool = False) -> Confirmation:
    project = judge.project
    if (passes := judge.on_other_seeds(module, cancel)) is not None:
        return Confirmation("fresh" if passes else "stock-only")
    if not any(_DRAW.search(scanner.code(text)) for text in _bench_texts(project)):
        return Confirmation("fixed")
    probe = _input_probe(judge, module, cancel)
    seen: list[list[str]] = []

    def run(stream: int) -> Verdict:
        return judge.verdict(module, cancel, shifted(project, stream) + probe)

    with ThreadPoolExecutor(len(FRESH_STREAMS)) as pool:
        verdicts = pool.map(run, FRESH_STREAMS) if at_once else map(run, FRESH_STREAMS)
    for stream, verdict in zip(FRESH_STREAMS, verdicts, strict=True):
        if not verdict.passed:
            return Confirmation("fixed" if _stores_answers(project) else "stock-only", stream)
        seen.append(_DIGEST.findall(verdict.simulator_output))
        if verdict.seconds > _LONG_SECONDS and not at_once:
            break
    changed = any(digests != seen[0] for digests in seen) or _stock_differs(judge, module, probe, seen[0], cancel)
    return Confirmation("fresh" if changed else "fixed")


def fails_stored_answers(judge: Judge, module: str, cancel: Cancel | None = None) -> bool:
    """Return True if a module whose stimulus counts as `fixed` did run on another stream, and failed there."""
    return _stores_answers(judge.project) and bool(confirmation(judge, module, cancel).stream)


def places_of(judge: Judge, module: str, cancel: Cancel | None) -> list[str]:
    """The hierarchical names of the testbench's instances of the design."""
    if not _paths.get(judge):
        with judge.simulator.build(judge.project.files(module), cancel) as build:
            _paths[judge] = build.instances(judge.project.design.name) if build.ok else []
    return _paths[judge]


def _bench_texts(project: Project) -> list[str]:
    headers = [text for text in project.files().texts.values() if not scanner.modules(text)]
    return [*headers, *(project.text_of(name) for name in project.reachable(project.tops))]


def _input_probe(judge: Judge, module: str, cancel: Cancel | None) -> Monitor:
    """Prints a digest of all that the design's inputs have done, ever more rarely, and at the end."""
    inputs = [name for name in interface(module, judge.project.design.name).names("input") if name.isidentifier()]
    signals = [f"{path}.{name}" for path in places_of(judge, module, cancel) for name in inputs]
    watchers = [
        f"always @({s}) begin value = {s}; sum += (value + {n}) * ($time + 1); note; end" for n, s in enumerate(signals)
    ]
    text = f"""module autochip_inputs;
        longint value, sum, changes, due = 64;
        task note; begin
            changes += 1;
            if (changes == due) begin due *= 4; $display("@@autochip inputs %0d %0d", changes, sum); $fflush; end
        end endtask
        {" ".join(watchers)}
        final $display("@@autochip inputs %0d %0d", changes, sum);
        endmodule"""
    return Monitor(text, ("autochip_inputs",))


def _stock_differs(judge: Judge, module: str, probe: Monitor, fresh: list[str], cancel: Cancel | None) -> bool:
    """Return True if the default seed drives other inputs than the fresh one. The run ends once that is seen."""

    def differs(output: str) -> bool:
        return any(digest not in fresh for digest in _DIGEST.findall(output))

    with judge.simulator.build(judge.project.files(module), cancel, probe) as build:
        return bool(fresh) and build.ok and differs(build.run(until=lambda b: differs(b.decode("latin-1"))).output)


def _stores_answers(project: Project) -> bool:
    """Return True if the outputs are only compared with answers that were worked out for the default stream.

    A correct design then fails on any other, which says nothing about it. A constant is no stored answer where the
    stimulus chooses it, as in `if (a >= b) check(y === 1)` or `y === table[a]`.
    """
    analysis = analyse(project)
    flow, stored = analysis.flow, []
    drawn = _drawn_signals(flow)
    for check in (check.statement for check in analysis.checks if check.strength and check.outputs):
        sides = [side for one in (check.expr.walk() if check.expr else ()) if one.op in BOOLEAN for side in one.args]
        expected = [side for side in sides if side.op not in BOOLEAN and not flow.carried(side)]
        nested = (one.expr for arm in check.bodies for one in arm.walk() if one.kind in BRANCHES)
        chosen = any(test and test.reads() & drawn for test in (check.expr, *_tests_around(check), *nested))
        stored.append(bool(expected) and not chosen and all(_is_stored(flow, side) for side in expected))
    return bool(stored) and all(stored)


def _is_stored(flow: Dataflow, expected: Expr) -> bool:
    """Return True for a constant, or a word of a memory that was read from a file."""
    loaded = (value.name in ("$readmemh", "$readmemb") for value, _ in flow.values.get(expected.name, ()))
    return flow.is_constant(expected) or any(loaded)


def _tests_around(statement: BenchStatement) -> list[Expr]:
    return [body.test for body in statement.body.outwards() if body.test]


def _drawn_signals(flow: Dataflow) -> set[str]:
    """Return the testbench's variables whose values follow from its random numbers."""
    reads = {
        key: {
            name for value, at in values for one in (value, *(_tests_around(at) if at else ())) for name in one.reads()
        }
        for key, values in flow.values.items()
    }
    drawn = {"$random", "$urandom", "$urandom_range"}
    while more := {key for key, names in reads.items() if names & drawn} - drawn:
        drawn |= more
    return drawn
