"""With the bug among harmless edits since a pass: is it the first suspect, and is it put right with the edits kept?

python benchmarks/real_history.py BUGS.json CLONES [--part set-aside] [--only REGEX] [--edits 4]

Each clone's HEAD is the version that passes. The bug and the harmless edits are unsaved buffers over it.
"""

import argparse
import random
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs
from real_repair_grade import grouped, processor_seconds

from autochip_lsp.history import explain_own
from autochip_lsp.judge import Judge
from autochip_lsp.repair.design_repair import repairs
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import tree_of

_COMMUTING = ("BinaryAndExpression", "BinaryOrExpression", "BinaryXorExpression", "AddExpression", "EqualityExpression")
_LIMIT = 40
"""Processor seconds: 20 s on two cores."""


@dataclass(frozen=True)
class Result:
    first: bool
    right: bool
    seconds: float


def harmless_edits(text: str, rng: random.Random, used: frozenset[str]) -> Iterator[list[TextEdit]]:
    """Yield edits of five kinds in turn, none of which changes what the file does. Names in `used` stay."""
    tree, code = tree_of(text), scanner.code(text)
    swaps = [
        [part.parts[0].to(f"({part.parts[1].text})"), part.parts[1].to(f"({part.parts[0].text})")]
        for part in tree.find(*_COMMUTING)
    ]
    tests = [[test.parts[0].before("!(!("), test.parts[0].after("))")] for test in tree.find("ConditionalExpression")]
    values = (part.parts[-1] for part in tree.find("AssignmentExpression", "NonblockingAssignmentExpression"))
    wrapped = [[value.before("("), value.after(")")] for value in values if value.kind != "TimingControlExpression"]
    ends = [found.start() for found in re.finditer(r"\bendmodule\b", code)]
    spares = [[TextEdit(at, at, f"wire spare_{n} = 1'b{n};\n")] for at in ends for n in range(2)]
    ports = used | {name for header in tree.find("ModuleHeader") for name in scanner.words(header.text)}
    declared = (d.name for part in tree.find("DataDeclaration", "NetDeclaration") for d in part.find("Declarator"))
    names = [name for name in declared if name not in ports and not re.search(rf"\.\s*(?:{name}\b|\*)", code)]
    renames = [
        [TextEdit(*use.span(), f"{name}_q") for use in re.finditer(rf"(?<![\w$`']){name}\b", code)] for name in names
    ]
    kinds = [kind for kind in (swaps, renames, spares, tests, wrapped) if kind]
    for kind in kinds:
        rng.shuffle(kind)
    while kinds := [kind for kind in kinds if kind]:
        yield from (kind.pop() for kind in kinds)


def versions(bug: RealBug, count: int) -> tuple[dict[Path, str], dict[Path, str], set[int]]:
    """Return the edited files without the bug and with it, and the bug's lines. One edit goes to another file."""
    rng, original, chosen = random.Random(bug.name), bug.original, list[TextEdit]()
    fault, project = edits.between(original, bug.buggy), bug.test.project()
    others = [path for path in project.editable if path not in (bug.file, bug.test.design)]
    elsewhere, used = {}, frozenset().union(*(scanner.words(project.texts[path]) for path in project.testbench))
    for path in rng.sample(others, len(others)):
        if not elsewhere and (edit := next(harmless_edits(project.texts[path], rng, used), None)):
            elsewhere[path] = edits.apply(project.texts[path], edit)
    left, written = count - len(elsewhere), scanner.words(" ".join(bug.buggy.split("\n")[n - 1] for n in bug.lines))
    for edit in harmless_edits(original, rng, used) if scanner.modules(original) else ():
        touches = any(a.start <= b.end and b.start <= a.end for a in edit for b in (*chosen, *fault))
        # A rename cannot follow a name into the text of the bug.
        if left and not touches and not (edit[0].text.endswith("_q") and edit[0].text[:-2] in written):
            chosen, left = chosen + edit, left - 1
    for path in (path for path in others if path not in elsewhere):
        if left and (edit := next(harmless_edits(project.texts[path], rng, used), None)):
            elsewhere[path], left = edits.apply(project.texts[path], edit), left - 1
    good, bad = edits.apply(original, chosen), edits.apply(original, [*chosen, *fault])
    added = [lines.position(original, edit.start)[0] for edit in chosen if "\n" in edit.text and "spare" in edit.text]
    faulty = {line + sum(at < line for at in added) for line in bug.lines}
    return {**elsewhere, bug.file: good}, {**elsewhere, bug.file: bad}, faulty


def measured(bug: RealBug, count: int, simulate_seconds: float) -> Result:
    good, bad, faulty = versions(bug, count)
    settings = replace(SETTINGS, history=True, since="HEAD", simulate_seconds=simulate_seconds)
    judge, wanted = Judge(bug.test.project(bad), settings), bug.test.texts(good)
    verdict, began = judge.check(), processor_seconds()
    explanation = explain_own(judge, verdict)
    repair = next(repairs(judge, explanation, 20), None)
    seconds = processor_seconds() - began
    place = explanation.failures[0].suspects[0].place if explanation else None
    first = (
        place is not None and place.file == bug.file and not faulty.isdisjoint(range(place.line, place.end_line + 1))
    )
    texts = {**judge.snapshot.texts, **(repair.patch if repair else {})}
    right = all(scanner.fingerprint(texts[path]) == scanner.fingerprint(text) for path, text in wanted.items())
    print(
        f"{bug.name} ({bug.kind}): first {first}, right {right}, {seconds:.1f} s. {repair and repair.steps}", flush=True
    )
    return Result(first, right and seconds < _LIMIT, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--edits", type=int, default=4)
    parser.add_argument("--simulate-seconds", type=float, default=SETTINGS.simulate_seconds)
    arguments = parser.parse_args()
    results = {bug: measured(bug, arguments.edits, arguments.simulate_seconds) for bug in chosen_bugs(arguments)}
    print("| Bugs | Count | First suspect | The edited code, without the bug | Both | Median, most s |")
    print("|---" * 6 + "|")
    for name, group in grouped(results):
        counts = [sum(one.first for one in group), sum(one.right for one in group)]
        counts.append(sum(one.first and one.right for one in group))
        seconds = [one.seconds for one in group]
        shares = " | ".join(f"{count} ({count / len(group):.0%})" for count in counts)
        print(f"| {name} | {len(group)} | {shares} | {statistics.median(seconds):.1f}, {max(seconds):.1f} |")


if __name__ == "__main__":
    main()
