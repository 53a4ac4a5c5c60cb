"""Evidence in the design's text for and against a fix being what the designer meant.

Each piece is a named feature with a value. `weights.py` says how much each counts, and some have a phrase for the user.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from autochip_lsp.repair.code_smells import flaws
from autochip_lsp.rivals.token_diff import Hunk, hunks, is_name, tokens, value_of
from autochip_lsp.rtl.dataflow import IF, ModuleAnalysis, anatomies, items
from autochip_lsp.rtl.name_likeness import likeness
from autochip_lsp.rtl.signals import COMPARISONS, LOGICAL
from autochip_lsp.rtl.signals import value_of as constant_of
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.syntax_tree import NAMES

_GROUPING = {"(", ")", "begin", "end", ";", ",", "{", "}"}
_CASTS = {"$signed", "$unsigned", "signed"}
_NEGATIONS = {"!", "~"}
_CONFUSED = [
    {"<", "<="}, {">", ">="}, {"<", ">"}, {"<=", ">="}, {"==", "!="}, {"|", "||"}, {"&", "&&"}, {"&", "|"}, {"|", "^"},
    {"&&", "||"}, {"!", "~"}, {"<<", ">>"}, {">>", ">>>"}, {"+", "-"}, {"=", "<="}, {"^", "~^"}, {"case", "casez"},
    {"<", ">="}, {">", "<="}, {"~&", "~|"},
]  # fmt: skip
_WORDS = {
    "$signed": "signed|two's|arithmetic", ">>>": "arithmetic|signed", "^": "xor|parity|toggl|gray|differ",
    "|": r"\bor\b|\bany\b", "&": r"\ball\b|mask", "+": r"\badd|\bsum\b|plus|increment", "-": r"\bsub|minus|decrement",
    "<<": "left", ">>": "right", ">=": "at least|or more|or above|or equal|>=|inclusive", "negedge": "falling|async",
    "<=": "at most|or less|or below|or equal|<=|inclusive", "posedge": "rising|async", "==": "equal|==|exactly",
    "<": "less than|below|<(?![=<])", ">": "greater than|above|exceed|(?<![->])>(?![=>])",
}  # fmt: skip
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


@dataclass(frozen=True)
class Clue:
    feature: str
    value: float = 1.0
    phrase: str = ""
    """It follows "It"."""


@dataclass(frozen=True)
class _Facts:
    """What is compared between the two versions of a module."""

    module: ModuleAnalysis
    unused: frozenset[str]
    unreached: frozenset[str]
    flows: frozenset[tuple[str, str]]
    """Each signal that is read, with one whose value it decides."""
    flaws: Counter[str]
    one_valued: frozenset[str]
    """The variables to which processes only ever assign one constant."""
    raised: frozenset[str]
    """Those whose default, at the top of a combinational block, is not 0."""


def read_evidence(old: str, new: str, spec: str) -> list[Clue]:
    """Return the evidence on one module's change. `spec` is the comment above it."""
    changes, before, after = hunks(old, new), _facts(old), _facts(new)
    if not changes:
        return []
    found = [*_size(changes, new), *_kind(changes), *_spec(changes, old, spec), *_symmetry(changes, old, new)]
    if interface(old).ports and interface(old).ports != interface(new).ports:
        found.append(Clue("other-ports"))
    if before and after:
        found += [*_structure(before, after), *_resets(before.module, after.module, changes)]
        found += _selects(before.module, changes)
    return found


def unused_signals(module: str) -> frozenset[str]:
    return facts.unused if (facts := _facts(module)) else frozenset()


def numbers_in(comment: str) -> set[int]:
    words = re.findall(r"\d*'[bodh]\w+|\w+", comment.lower())
    found = {_NUMBERS.index(word) if word in _NUMBERS else value_of(word) for word in words}
    found |= {int(word, 2) for word in words if re.fullmatch("[01]{2,64}", word)}
    return {value for value in found if value is not None}


@lru_cache(maxsize=8)
def _facts(text: str) -> _Facts | None:
    module = next(iter(anatomies(text)), None)
    if module is None:
        return None
    lefts = {part for one in module.assignments for part in (one.left, *one.left.parts) if part.kind in NAMES}
    arms = module.module.find("StandardCaseItem")
    labels = {label.name for arm in arms for label in arm.parts[:-1] if module.role(label) == "constant"}
    read = {part.name for part in module.module.find(*NAMES) if part not in lefts}
    read |= {part.name for part in module.module.find("NamedPortConnection") if not part.parts}
    loaded = {name for one in module.assignments for name in one.right.mentions()}
    wildcard = bool(module.module.find("WildcardPortConnection"))
    unused = {n for n, s in module.signals.items() if s.role in ("input", "internal", "constant") and n not in read}
    flows = {(name, target) for one in module.assignments for name in module.reads(one) for target in one.targets}
    return _Facts(
        module,
        frozenset(() if wildcard else unused),
        frozenset(labels - loaded if labels & loaded else ()),
        frozenset(flow for flow in flows if flow[0] in module.signals and module.signals[flow[0]].role != "constant"),
        flaws(text),
        _one_valued(module),
        _raised(module),
    )


def _one_valued(module: ModuleAnalysis) -> frozenset[str]:
    values = defaultdict[str, set[int | None]](set)
    for one in (one for one in module.assignments if one.process):
        values[one.left.text].add(constant_of(one.right, module.signals))
    return frozenset(name for name, given in values.items() if len(given) == 1 and None not in given)


def _raised(module: ModuleAnalysis) -> frozenset[str]:
    blocks = (one.body for one in module.processes if not one.edges and one.body.find(IF, "CaseStatement"))
    defaults = {statement for block in blocks for statement in items(block)}
    return frozenset(
        one.left.text
        for one in module.assignments
        if one.statement in defaults and constant_of(one.right, module.signals)
    )


def _net(changes: Sequence[Hunk]) -> tuple[list[str], list[str]]:
    """Return the tokens that are gone and those that are new, leaving out what only moved."""
    removed = Counter(token for hunk in changes for token in hunk.removed)
    added = Counter(token for hunk in changes for token in hunk.added)
    return list((removed - added).elements()), list((added - removed).elements())


def _size(changes: Sequence[Hunk], new: str) -> Iterator[Clue]:
    removed, added = (set(side) - _GROUPING for side in _net(changes))
    counts = (sum(is_name(token) or value_of(token) is not None for token in side) for side in (removed, added))
    yield Clue("tokens", math.log(max(*counts, 1)))
    yield Clue("length", math.log(max(len(_net(changes)[1]) / 3, 1)))
    # One mistake made twice, and two things that changed places, are still one mistake.
    distinct = {(frozenset(hunk.removed) - _GROUPING, frozenset(hunk.added) - _GROUPING) for hunk in changes}
    mistakes = sum(bool(was & removed or now & added) for was, now in distinct)
    yield Clue("further-edits", min(max(mistakes - 1, 0), 6))
    places = {lines.position(new, hunk.start)[0] for hunk in changes}
    yield Clue("further-lines", min(len(places) - 1, 3) if removed or added else 0)


def _kind(changes: Sequence[Hunk]) -> Iterator[Clue]:
    """Yield the sort of slip that the change would undo."""
    gone, new = _net(changes)
    removed, added = set(gone) - _GROUPING, set(new) - _GROUPING
    values = [[value for token in side if (value := value_of(token)) is not None] for side in (removed, added)]
    names = [[token for token in side if is_name(token)] for side in (removed, added)]
    if not removed and not added:
        yield Clue("regrouped" if gone or new else "reordered")
    elif not removed and (added & _CASTS or ("{" in new and not names[1])):
        yield Clue("cast")
    elif removed | added <= _NEGATIONS:
        yield Clue("negation")
    elif not any(values) and not any(names):
        yield Clue("confused-operator" if removed | added in _CONFUSED else "other-operator")
    elif removed | added in ({"+", "1"}, {"-", "1"}) and not added:
        yield Clue("off-by-one")
    elif all(value_of(token) is not None for token in removed | added):
        near = all(values) and all(any(abs(a - b) <= 1 for a in values[0]) for b in values[1])
        yield Clue("off-by-one" if near else "other-constant")
    elif all(names) and all(map(is_name, removed | added)):
        yield Clue("other-name")
    elif not removed:
        yield Clue("added-statement" if ";" in new else "added-term")
    elif not added:
        phrase = "removes a statement" if ";" in gone else "removes a condition" if "if" in gone else "removes a term"
        yield Clue("removed-statement" if ";" in gone else "removed-term", 1, phrase)
    if "==" in removed and added & {"<=", ">=", "<", ">"}:
        yield Clue("widened-equality")
    if added & {"||", "^"} and names[1] and not removed:
        yield Clue("added-exception")


def _spec(changes: Sequence[Hunk], old: str, spec: str) -> Iterator[Clue]:
    near = [lines.line_text(old, lines.position(old, hunk.old_start)[0]) for hunk in changes]
    comment = " ".join([spec, *(line[start:end] for line in near for start, end in scanner.comments(line))])
    numbers = numbers_in(comment) - {0, 1}

    def mentioned(token: str) -> bool:
        pattern = _WORDS.get(token)
        return value_of(token) in numbers or bool(pattern and re.search(pattern, comment, re.IGNORECASE))

    gone, new = _net(changes)
    agrees, differs = [token for token in new if mentioned(token)], [token for token in gone if mentioned(token)]
    if agrees and not differs:
        yield Clue("follows-comment", 1, f"brings in `{agrees[0]}`, as the comment suggests")
    elif differs and not agrees:
        yield Clue("leaves-comment", 1, f"takes out `{differs[0]}`, which the comment suggests")


def _shape(line: str) -> tuple[str, ...]:
    kept = (token for token in tokens(line) if token not in ("else", "begin", "end"))
    return tuple("name" if is_name(token) else "0" if value_of(token) is not None else token for token in kept)


def _symmetry(changes: Sequence[Hunk], old: str, new: str) -> Iterator[Clue]:
    """Compare each changed line with its neighbours, before and after."""
    alike, copies = [], []
    for text, offsets in ((old, [hunk.old_start for hunk in changes]), (new, [hunk.start for hunk in changes])):
        all_lines, shapes, same = lines.split(scanner.without_comments(text)), 0, 0
        for at in sorted({lines.position(text, offset)[0] - 1 for offset in offsets})[:4]:
            line, others = "".join(all_lines[at : at + 1]), all_lines[max(at - 8, 0) : at] + all_lines[at + 1 : at + 9]
            shapes += len(_shape(line)) > 3 and any(_shape(other) == _shape(line) for other in others)
            same += len(_value(line)) > 2 and any(_value(other) == _value(line) for other in others)
        alike.append(shapes)
        copies.append(same)
    if alike[1] > alike[0]:
        yield Clue("matches-siblings", 1, "makes the line match the lines beside it")
    elif alike[1] < alike[0]:
        yield Clue("breaks-symmetry", 1, "makes the line unlike the lines beside it")
    if copies[1] < copies[0]:
        yield Clue("ends-copy", 1, "tells apart two lines that were copies")
    elif copies[1] > copies[0]:
        yield Clue("makes-copy")


def _value(line: str) -> list[str]:
    """Return the tokens after a line's first assignment sign."""
    found = tokens(line)
    return next((found[at + 1 :] for at, token in enumerate(found) if token in ("=", "<=")), [])


def _structure(before: _Facts, after: _Facts) -> Iterator[Clue]:
    if used := sorted((before.unused - after.unused) & after.module.signals.keys()):
        yield Clue("uses-unused", 1, f"uses `{used[0]}`, which nothing read")
    ignored = sorted(name for name in before.unused & after.unused if before.module.signals[name].role == "input")
    if alike := [name for name in ignored if any(likeness(name, other) > 0.6 for other in used)]:
        yield Clue("half-done", 1, f"still ignores `{alike[0]}`")
    elif ignored and not used:
        yield Clue("ignores-unused")
    if dropped := sorted(after.unused - before.unused):
        yield Clue("leaves-unused", 1, f"leaves `{dropped[0]}` unused")
    if reached := sorted(before.unreached - after.unreached):
        yield Clue("reaches-state", 1, f"makes the state `{reached[0]}` reachable")
    if lost := sorted(after.unreached - before.unreached):
        yield Clue("loses-state", 1, f"makes the state `{lost[0]}` unreachable")
    if after.flows - before.flows and not used:
        yield Clue("new-dependence")
    if (cut := sorted(before.flows - after.flows)) and not after.flows - before.flows:
        yield Clue("bypass", 1, f"bypasses logic: `{cut[0][1]}` no longer depends on `{cut[0][0]}`")
    if smells := sorted(after.flaws - before.flaws):
        yield Clue("new-flaw", 1, "" if dropped or lost else f"leaves {smells[0]}")
    if _same_way_bounds(after.module) > _same_way_bounds(before.module):
        yield Clue("needless-bound", 1, "compares one value with two limits in the same direction")
    if freed := sorted(before.one_valued - after.one_valued):
        yield Clue("frees-constant", 1, f"gives a second value to `{freed[0]}`, which only had one")
    if held := sorted(after.one_valued - before.one_valued):
        yield Clue("makes-constant", 1, f"leaves `{held[0]}` with only one value")
    if raised := sorted(after.raised - before.raised):
        yield Clue("other-default", 1, f"changes the default of `{raised[0]}`, and so every state that leaves it alone")
    if before.flaws - after.flaws:
        yield Clue("cured-flaw")


def _same_way_bounds(module: ModuleAnalysis) -> int:
    """Count the pairs such as `c >= 3 || c >= 9`, of which one is needless."""
    count = 0
    for part in module.module.find(*LOGICAL):
        tests = [side.bare for side in part.parts if side.bare.kind in COMPARISONS[4:]]
        ways = [(t.parts[0].text, t.tokens[0].text[0]) for t in tests if module.is_constant(t.parts[-1])]
        count += len(ways) > len(set(ways))
    return count


def _resets(before: ModuleAnalysis, after: ModuleAnalysis, changes: Sequence[Hunk]) -> Iterator[Clue]:
    """Yield clues against a fix that edits a reset.

    A reset is seldom what is wrong, but an edit to one can hide another fault from a short test.
    """
    branches = [process.reset for process in before.processes if process.reset]
    special = {branch.name for branch in branches} | {
        n for p in before.processes for e in p.edges for n in e.mentions()
    }
    kept, added = [process.reset.name for process in after.processes if process.reset], set(_net(changes)[1])
    if Counter(branch.name for branch in branches) - Counter(kept):
        yield Clue("weakens-reset", 1, f"changes when `{branches[0].name}` resets the design")
    elif len(_reset_kinds(after)) < len(_reset_kinds(before)):
        yield Clue("matches-resets", 1, "makes the reset of the same kind as the module's others")
    elif len(kept) <= len(branches) and not added & {"posedge", "negedge"} and special & added:
        yield Clue("reset-as-data")
    old, new = (
        {one.left.text: constant_of(one.right, module.signals) for one in module.assignments if one.in_reset}
        for module in (before, after)
    )
    if new.keys() - old.keys():
        yield Clue("adds-reset", 1, f"resets `{min(new.keys() - old.keys())}`, which had no reset")
    if changed := [name for name in new if name in old and old[name] != new[name]]:
        yield Clue("reset-to-zero" if new[changed[0]] == 0 else "other-reset-value")
    if {"posedge", "negedge"} <= {token for hunk in changes for token in (*hunk.removed, *hunk.added)}:
        yield Clue("other-edge")


def _reset_kinds(module: ModuleAnalysis) -> set[tuple[str, bool]]:
    """Return each reset's name, with whether it is synchronous."""
    return {(process.reset.name, process.reset.edge is None) for process in module.processes if process.reset}


def _selects(before: ModuleAnalysis, changes: Sequence[Hunk]) -> Iterator[Clue]:
    """Yield a clue against a fix that tests one bit of a number, which can fit a few test vectors by chance."""
    selected = {part.name for part in before.module.find("IdentifierSelectName")}
    new = _net(changes)[1]
    if "[" in new and any(name in before.signals and name not in selected for name in new):
        yield Clue("stray-bit", 1, "tests one bit of a value that is otherwise used whole")
