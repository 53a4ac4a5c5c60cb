"""How likely each line of a design is to hold the fault, from the suspects and from what ran before the failure."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from autochip_lsp.explain import Explanation
from autochip_lsp.judge.batch.baseline import Baseline
from autochip_lsp.judge.batch.switches import switchable
from autochip_lsp.rtl.dataflow import IF
from autochip_lsp.rtl.source_files import SourceFile
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import SyntaxNode

Line = tuple[Path, int]
_STATEMENTS = ("ExpressionStatement", IF, "CaseStatement", "ForLoopStatement", "ReturnStatement")
_MEMBERS = ("ContinuousAssign", "NamedPortConnection", "OrderedPortConnection", "NamedParamAssignment", "Declarator")
_HEADS = ("SignalEventExpression", "LoopGenerate", "PrimitiveInstantiation", "OrderedParamAssignment")
_WORD = re.compile(scanner.NAME)
_MOST_WATCHED = 3000
_TRUST = 0.75
"""The share of the suspicion that the suspects get. Every line that runs shares the rest."""
_INHERITED = 0.4


def statements_of(modules: list[SyntaxNode]) -> list[SyntaxNode]:
    """Return the statements of which it is worth knowing whether they run. Of a huge file, that takes too long."""
    found = [node for module in modules for node in module.find(*_STATEMENTS) if switchable(node)]
    return found if len(found) <= _MOST_WATCHED else []


def suspect_lines(explanation: Explanation | None) -> dict[Line, float]:
    """Return the suspects' lines with their scores. The earliest failure counts most."""
    found = defaultdict[Line, float](float)
    for number, failure in enumerate(explanation.failures if explanation else ()):
        ranked = (*failure.suspects, *failure.lesser)
        # A line that an edit cured has nearly all of the score. The roots tell the others apart, in case it is not the one.
        roots = sum(suspect.score**0.5 for suspect in ranked) or 1
        for suspect in ranked:
            span = range(suspect.place.line, suspect.place.line + suspect.text.count("\n") + 1)
            for line in span:
                share = (suspect.score + 0.6 * suspect.score**0.5 / roots) / (number + 1) ** 2 / len(span) ** 0.5
                found[suspect.place.file, line] += share
    return found


def lateness(baseline: Baseline | None, time: int) -> float:
    """Return from 0 to 4 how close to the failure something first happened. What came earlier passed some checks."""
    return -math.log(1.02 - min(time / baseline.end, 1)) if baseline and baseline.end else 0.0


def suspicion(
    modules: Mapping[SourceFile, list[SyntaxNode]], suspects: Mapping[Line, float], baseline: Baseline | None
) -> dict[Line, float]:
    """Return a probability for each line that can have had a part in the failure."""
    spread: dict[Line, float] = {}
    for source, nodes in modules.items():
        for start, end, weight in _live_spans(nodes, baseline):
            for line in ((source.path, number) for number in range(source.line_of(start), source.line_of(end) + 1)):
                spread[line] = max(spread.get(line, 0.0), weight)
    found = {line: (1 - _TRUST) * weight / total for total in [sum(spread.values())] for line, weight in spread.items()}
    paths, total = {source.path for source in modules}, sum(suspects.values())
    for line, score in suspects.items():
        if line[0] in paths and score > 0:
            found[line] = found.get(line, 0.0) + _TRUST * score / total
    for _ in range(2):
        _blame_definitions(list(modules), found)
    return found


def _live_spans(modules: list[SyntaxNode], baseline: Baseline | None) -> Iterator[tuple[int, int, float]]:
    reached = baseline.reached if baseline else None
    for module in modules:
        watched = set(statements_of([module])) if reached and any(module.whole is n.whole for n in reached) else set()
        for node in module.find(*_STATEMENTS, "StandardCaseItem"):
            # An arm that is never taken may have the wrong label.
            runs = node.parent if node.kind == "StandardCaseItem" and node.parent else node
            if runs not in watched or runs in (reached or ()):
                head = node if node.kind in ("ExpressionStatement", "ReturnStatement") else node.parts[0]
                weight = math.exp(0.7 * lateness(baseline, (reached or {}).get(runs, 0)))
                yield node.start, head.end, weight * (0.3 if runs is not node else 1.0)
        for node in module.find(*_MEMBERS):
            declared = node.parent is not None and node.kind == "Declarator"
            computes = node.kind == "ContinuousAssign" or (
                declared and node.parent and node.parent.kind == "NetDeclaration" and node.parts
            )
            yield node.start, node.end, 1.0 if computes else 0.1 if declared else 0.3
        yield from ((node.start, node.start, 0.2) for node in module.find(*_HEADS))


def _blame_definitions(sources: list[SourceFile], found: dict[Line, float]) -> None:
    """Give each macro and parameter a part of the suspicion of the lines that use it."""
    by_path = {source.path: source for source in sources}
    defined = {source: [entry for entry in _definitions(source) if entry[1] >= source.skip] for source in sources}
    used: dict[Path, dict[str, float]] = {path: {} for path in by_path}
    for (path, line), share in found.items() if any(defined.values()) else ():
        for name in _WORD.findall(by_path[path].code, *by_path[path].span_of(line)):
            used[path][name] = max(used[path].get(name, 0.0), share)
    for source in sources:
        for name, start, everywhere in defined[source]:
            users = used.values() if everywhere else [used[source.path]]
            if share := _INHERITED * max(names.get(name, 0.0) for names in users):
                place = source.path, source.line_of(start)
                found[place] = max(found.get(place, 0.0), share)


def _definitions(source: SourceFile) -> Iterator[tuple[str, int, bool]]:
    """Yield each macro's and parameter's name and offset, and whether other files can use it."""
    for start, end in scanner.definitions(source.text):
        yield _WORD.findall(source.text, start, end)[1], start, True
    for declaration in source.tree.find("ParameterDeclaration", "EnumType"):
        everywhere = declaration.above("ModuleDeclaration") is None
        yield from ((part.name, part.start, everywhere) for part in declaration.parts if part.kind == "Declarator")
