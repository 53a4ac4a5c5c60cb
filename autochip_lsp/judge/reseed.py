"""Running a passing module again on other random stimulus, and watching what it does meanwhile."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.simulators.random_streams import FRESH_STREAMS, shifted
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.drivers import ASSIGNMENTS
from autochip_lsp.verilog.module_interface import Interface, interface
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode, tree_of

Stimulus = Literal["fresh", "fixed", "stock-only"]

_DRAW = re.compile(r"\$urandom|\$random\b(?!\s*\(\s*[^\s)])")
_DIGEST = re.compile(r"@@autochip inputs (\d+ -?\d+)\n")
_COMPARISONS = ("EqualityExpression", "InequalityExpression", "CaseEqualityExpression", "CaseInequalityExpression")
_CHOICES = ("ConditionalStatement", "CaseStatement", "ConditionalExpression")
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


def output_signals(project: Project) -> Iterator[tuple[str, dict[str, str]]]:
    """For each instance of the design, the module that holds it and the signal on each of its outputs."""
    ports = project.interface_of(project.design.name) or Interface()
    for host in project.reachable(project.tops):
        for instance in interface(project.text_of(host), host).instances:
            if instance.module == project.design.name:
                ends = ((ports.port_at(n, end), end.signal) for n, end in enumerate(instance.connections))
                named = {port.name: signal for port, signal in ends if port and port.direction == "output" and signal}
                yield host, {name: name for name in ports.names("output") if instance.wildcard} | named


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
    stored = []
    for host, signals in output_signals(project):
        text, outputs = project.text_of(host), set(signals.values())
        tree = tree_of(text)
        drawn = _drawn_signals(tree) - outputs
        from_files = set(re.findall(r'\$readmem\w\s*\(\s*"[^"]*"\s*,\s*(\w+)', text))
        for comparison in tree.find(*_COMPARISONS):
            names = {part.name for part in comparison.find(*NAMES) if not part.above("ElementSelect")}
            if names & outputs:
                stored.append(not names - outputs - from_files and drawn.isdisjoint(_deciding_names(comparison)))
    return bool(stored) and all(stored)


def _drawn_signals(tree: SyntaxNode) -> set[str]:
    """Return the testbench's variables whose values follow from its random numbers."""
    flows = []
    for part in tree.find(*ASSIGNMENTS):
        flows.append((part.parts[0].mentions()[:1], part.parts[-1].text, _deciding_names(part, nested=False)))
    flows += [([part.name], part.text, set(part.mentions())) for part in tree.find("Declarator")]
    for routine in tree.find("TaskDeclaration", "FunctionDeclaration"):
        name, own = routine.parts[0].mentions()[:1], [part.name for part in routine.find("Declarator")]
        calls = [call for call in tree.find("InvocationExpression") if call.mentions()[:1] == name]
        flows += [(own, call.text, set(call.mentions())) for call in calls]
    drawn = {name for targets, text, _ in flows if _DRAW.search(text) for name in targets}
    while more := {name for targets, _, reads in flows if reads & drawn for name in targets} - drawn:
        drawn |= more
    return drawn


def _deciding_names(part: SyntaxNode, nested: bool = True) -> set[str]:
    """Return the names in an expression and in the conditions around it; with `nested`, in those that it guards too."""
    tests, above = [part], part.above(*_CHOICES)
    if nested and above is not None and above.parts[0].holds(part):
        tests += [inner.parts[0] for inner in above.find(*_CHOICES)]
    while above is not None:
        tests.append(above.parts[0])
        if above.kind == "CaseStatement":
            tests += [label for arm in above.parts[1:] for label in arm.parts[:-1]]
        above = above.above(*_CHOICES)
    return {name for test in tests for name in test.mentions()}
