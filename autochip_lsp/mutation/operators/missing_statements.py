"""An assignment that a larger design lacks: one like those beside the gap, or like the variable's others."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from autochip_lsp.mutation.mutation import Mutation, change, quoted
from autochip_lsp.mutation.operators.names import MOST_NAMES
from autochip_lsp.mutation.operators.siblings import by_analogy
from autochip_lsp.mutation.operators.statements import branches_of, mark_of, registers_of
from autochip_lsp.mutation.operators.undriven import assigned_in
from autochip_lsp.mutation.rewrite.statements import above, added, below, edited, starts_line
from autochip_lsp.rtl.dataflow import (
    ALWAYS,
    BLOCK,
    AlwaysBlock,
    Assignment,
    ModuleAnalysis,
    else_of,
    items,
)
from autochip_lsp.rtl.name_likeness import likeness, shared_words
from autochip_lsp.rtl.signals import SUMS, DeclaredSignal, value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import constant, literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_MOST_TARGETS = 40
_NEARBY = 800

Option = tuple[str, float]
"""A piece of text, and what it adds to the cost."""


def missing_load(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Assign to a suspect variable in a branch that leaves it alone, or to a net that nothing drives."""
    read = {name for site in module.sites for name in site.root.mentions()}
    for process in module.processes:
        names = [name for name in module.written(process.part) if module.suspect([name])]
        names += [s.name for s in module.undriven if s.variable and s.name in read]
        for branch, where in _branches(module, process) if names else ():
            yield from _additions(module, process, branch, where, names, MOST_NAMES // 2)
    for signal in (s for s in module.undriven if (not s.variable or s.is_logic) and not s.array):
        beside = [a for a in module.assignments if a.statement.kind == "ContinuousAssign"]
        for value, cost in (
            _values(module, signal, beside, module.module)
            if module.suspect([signal.name]) or signal.name in read
            else ()
        ):
            if signal.name not in value.split():
                text = f"assign {signal.name} = {value};"
                yield change(f"{quoted(text)} added", assigned_in(module, signal, text), cost=cost - 0.6)


def missing_neighbour(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Assign to any variable of the process, or one that nothing drives, in a branch that has a suspect line."""
    undriven = [s.name for s in module.undriven if s.variable and module.is_read(s.name)]
    for process in (process for process in module.processes if module.in_focus(process.part)):
        counts = Counter(name for one in module.inside(process.part) for name in one.targets)
        for branch, where in _branches(module, process):
            if _is_suspect(module, branch):
                names = list(dict.fromkeys([*undriven, *sorted(counts, key=lambda name: counts[name] > 1)]))
                yield from _additions(module, process, branch, where, names[:_MOST_TARGETS], MOST_NAMES)


def missing_companion(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add to a branch what its assignments come with in other branches, or a pair that always comes together."""
    for process in (process for process in module.processes if module.in_focus(process.part)):
        branches = [(branch, where, _own(module, branch)) for branch, where in _branches(module, process)]
        top = else_of(process.reset.statement) if process.reset else process.body
        models = [own for branch, _, own in branches if own and not own[0].in_reset and branch is not top]
        counts = Counter(name for own in models for name in {a.left.text for a in own})
        defaults = _own(module, top) if top else []
        unset = [(a, b) for a, b in pairwise(defaults) if _are_a_pair(a, b, counts) and not counts[b.left.text]]
        for branch, where, own in branches:
            if branch is top or not _is_suspect(module, branch) or any(a.in_reset for a in own):
                continue
            names, texts, votes = {a.left.text for a in own}, set(map(_line, own)), Counter[tuple[Assignment, ...]]()
            firsts: dict[tuple[str, ...], tuple[Assignment, ...]] = {}
            for model in (model for model in models if model is not own):
                lacking = [a for a in model if a.left.text not in names]
                shared = sum(1 + (_line(a) in texts) for a in model if a.left.text in names) / (2 * len(model))
                pairs = [(a, b) for a, b in pairwise(lacking) if _are_a_pair(a, b, counts)]
                for group in (*((a,) for a in lacking if shared), *pairs):
                    weight = max(shared, 0.3 * (len(group) > 1)) / len(lacking) ** 0.5
                    votes[firsts.setdefault(tuple(map(_line, group)), group)] += round(100 * weight)
            votes.update({pair: 40 for pair in unset[:3] if module.width(pair[1].left) == 1})
            for group, weight in votes.most_common(8):
                cost = 0.5 - 0.25 * math.log2(1 + weight / 25)
                for lines in _either_value(module, group) if group[0].left.name in module.signals else ():
                    edits = _placed(module, branch, own, module.signals[group[0].left.name], "\n".join(lines))
                    yield change(f"{quoted(' '.join(lines))} added {where}", *edits, cost=cost)


def _own(module: ModuleAnalysis, branch: SyntaxNode) -> list[Assignment]:
    statements = set(items(branch))
    return [a for a in module.inside(branch) if a.statement in statements]


def _line(assignment: Assignment) -> str:
    return " ".join(assignment.statement.text.split())


def _is_suspect(module: ModuleAnalysis, branch: SyntaxNode) -> bool:
    heads = [s if s.kind == "ExpressionStatement" else s.parts[0] for s in items(branch) if s.parts]
    return any(map(module.in_focus, [*(branch.tokens[:1] or [branch]), *heads]))


def _are_a_pair(one: Assignment, other: Assignment, counts: Counter[str]) -> bool:
    """Return True for a value and its enable, as in `ready_new = 1; ready_we = 1;`."""
    return counts[one.left.text] == counts[other.left.text] and shared_words(one.left.text, other.left.text) >= 0.5


def _either_value(module: ModuleAnalysis, group: tuple[Assignment, ...]) -> Iterator[list[str]]:
    """Yield a statement as it is, and a pair with its enable set and either value for its flag."""

    def settings(one: Assignment, values: tuple[int, ...]) -> list[str]:
        literal = literal_of(one.right) if module.width(one.left) == 1 and len(group) > 1 else None
        texts = [edited(one.statement, [one.right.to(literal.written(n))]) for n in values] if literal else []
        return [" ".join(text.split()) for text in texts] or [_line(one)]

    enables = [line for one in group[1:] for line in settings(one, (1,))]
    yield from ([line, *enables] for line in settings(group[0], (1, 0)))


def missing_use(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Assign from a suspect variable that nothing reads, or from one bit of it, in any branch."""
    for source in (s for s in module.signals.values() if s.role != "constant" and not module.is_read(s.name)):
        for process in module.processes if module.suspect([source.name]) and not source.array else ():
            targets = [module.signals[name] for name in module.written(process.part) if name in module.signals]
            options = [(s, source.name) for s in targets if s.width == source.width and s is not source]
            options += [(s, bit) for s in targets if s.width == 1 for bit in _bits_of(module, source)]
            for branch, where in _branches(module, process) if len(options) < _MOST_TARGETS else ():
                own = _own(module, branch)
                for signal, value in (pair for pair in options if all(pair[0].name not in a.targets for a in own)):
                    text = f"{signal.name} {mark_of(module, process)} {value};"
                    yield change(f"{quoted(text)} added {where}", *_placed(module, branch, own, signal, text))


def _branches(module: ModuleAnalysis, process: AlwaysBlock) -> Iterator[tuple[SyntaxNode, str]]:
    yield process.body, "to its block"
    if process.reset:
        yield process.reset.statement.parts[1], "to the reset"
    yield from branches_of(module, process)
    yield from ((loop.parts[-1], "to the loop") for loop in process.body.find("ForLoopStatement"))


def _additions(
    module: ModuleAnalysis, process: AlwaysBlock, branch: SyntaxNode, where: str, names: list[str], most: int
) -> Iterator[Mutation]:
    """Yield each of these variables' likeliest assignments that a branch lacks."""
    own, everywhere = _own(module, branch), module.inside(process.part)
    done = {name for a in own if a.left.kind != "IdentifierSelectName" for name in a.targets}
    mark = mark_of(module, process)
    for signal in (module.signals[name] for name in names if name in module.signals and name not in done):
        if not signal.is_visible(branch):
            continue
        others = [a for a in everywhere if signal.name in a.targets]
        word = _missing_word(module, signal, own) if signal.array else ""
        options = [
            (f"{signal.name}{word} {mark} {value};", cost) for value, cost in _values(module, signal, own, branch)
        ]
        options = options if word or not signal.array else []
        copies = Counter(_line(a) for a in others if not a.statement.above("ForLoopStatement"))
        options += [(text, 0.1) for text, _ in copies.most_common(4)]
        # A variable that is only ever given one value, or none, is the plainest sign of a lost line.
        starved = len({a.right.text for a in others}) <= 1 and all(module.is_constant(a.right) for a in others)
        # So is a shift register that is never loaded.
        running = [a for a in others if not a.in_reset]
        starved |= all(signal.name in a.right.mentions() and a.right.kind not in SUMS for a in running)
        in_reset = bool(process.reset and process.reset.statement.parts[1] is branch)
        extra = -0.7 * (starved or in_reset) + 1.0 * (branch is process.body and bool(process.edges))
        extra -= 0.2 * (not starved and signal.name in branch.mentions())
        present = set(map(_line, own))
        for text, cost in sorted((option for option in options if option[0] not in present), key=lambda o: o[1])[:most]:
            yield change(
                f"{quoted(text)} added {where}", *_placed(module, branch, own, signal, text), cost=cost + extra
            )


def _missing_word(module: ModuleAnalysis, array: DeclaredSignal, beside: list[Assignment]) -> str:
    """Return the select of a word to assign: one that is read and not written here, or the one that its neighbours use."""
    lefts = [
        a.left for a in beside if a.left.parts and a.left.name in module.signals and module.signals[a.left.name].array
    ]
    read = (part for a in beside for part in a.right.find("IdentifierSelectName") if part.name == array.name)
    written = {left.parts[0].text for left in lefts if left.name == array.name}
    return next((part.parts[0].text for part in (*read, *lefts) if part.parts[0].text not in written), "")


def _placed(
    module: ModuleAnalysis, branch: SyntaxNode, own: list[Assignment], signal: DeclaredSignal, text: str
) -> list[TextEdit]:
    """Return the edits that add a statement after what it reads, and before whatever reads or overrides it."""
    statements, words = items(branch), set(re.findall(scanner.NAME, text)) - {signal.name}
    if branch.kind != BLOCK or not statements or not all(map(starts_line, statements)):
        return added(branch, text, last=signal.name not in branch.mentions())
    users = [s for s in statements if signal.name in s.mentions()]
    before = [a for a in own if not users or a.part.end <= users[0].start]
    sources = [a for a in before if words.intersection(a.targets) and a.part.tokens[0].text == "="]
    alike = sorted(before, key=lambda a: (likeness(a.left.text, signal.name), a.left.text < signal.name))[-1:]
    if anchors := [*sources, *alike]:
        return [below(max((a.statement for a in anchors), key=lambda s: s.start), text)]
    return [above(statements[0], text)]


def _values(
    module: ModuleAnalysis, signal: DeclaredSignal, beside: list[Assignment], place: SyntaxNode
) -> list[Option]:
    """Return what could be assigned to a signal, beside these assignments."""
    if signal.role == "index" or not signal.declarators:
        return []
    name, signals = signal.name, module.signals
    like = sorted(beside, key=lambda a: -likeness(a.left.text, name))[:4]
    models = [(" ".join(one.right.text.split()), one.left.text) for one in like if one.left.kind == "IdentifierName"]
    found = [(text, -0.4) for model in models if (text := by_analogy(module, *model, name))]
    found += [(text, -0.2) for text in _mirrored(module, name, place)]
    found += [(text, 0.1) for one in like if signal.width == 1 for text in _next_bits(one.right)]
    named = [a.right.name for a in module.assignments if a.targets == [name] and module.role(a.right) == "constant"]
    states = module.likeliest(module.states(named[0]), signals[named[0]].declarators[0]) if named else []
    others = [
        s for s in signals.values() if s is not signal and s.role != "index" and not s.array and s.is_visible(place)
    ]
    alike = module.likeliest([s.name for s in others if s.width == signal.width], signal.declarators[0])
    found += [(other, -0.3) for other in alike[:8] if not module.is_read(other)]
    if states and signal.width != 1:
        found += [(state, 0.0) for state in states[:MOST_NAMES]]
    elif signal.width == 1:
        found += [("1'b1", 0.0), ("1'b0", 0.0), *((other, 0.3) for other in alike[:3]), (f"~{name}", 0.4)]
        unread = (s for s in others if s.role != "constant" and not module.is_read(s.name))
        found += [(text, 0.1) for vector in unread for text in _bits_of(module, vector)]
    else:
        old = next(iter(registers_of(module, name)), name)
        steps = [(f"{old} {sign} 1'b1", 0.1 + 0.2 * (sign == "-")) for sign in "+-"]
        found += [
            (constant(0, signal.width), 0.0),
            (constant(1, signal.width), 0.25),
            *steps,
            *((text, 0.1) for text in _shifts(module, signal, old)),
        ]
        found += [(other, 0.3 - 0.5 * shared_words(name, other)) for other in alike[:4]]
    return list({text: (text, cost) for text, cost in sorted(found, key=lambda option: -option[1])}.values())[::-1]


def _mirrored(module: ModuleAnalysis, name: str, place: SyntaxNode) -> list[str]:
    """Return the values that a signal's counterpart is given nearby: `back_rd` for `back_wr`, after `front_wr`."""
    process = place.above(*ALWAYS)
    near = [a for a in module.inside(process) if abs(a.part.start - place.start) < _NEARBY] if process else []
    models = [a for a in near if a.left.kind == "IdentifierName" and 0.5 <= shared_words(a.left.text, name) < 1]
    models.sort(key=lambda a: abs(a.part.start - place.start))
    texts = (by_analogy(module, " ".join(a.right.text.split()), a.left.text, name) for a in models[:4])
    return [text for text in texts if text and text != name][:2]


def _shifts(module: ModuleAnalysis, signal: DeclaredSignal, old: str) -> list[str]:
    """Return the shift that brings the next bit to where a register is read, if one bit at an end of it is."""
    high, low = signal.bounds or (0, 0)
    bits = (select for use in module.uses(old) for select in use.find("BitSelect")[:1])
    read = {value_of(bit.parts[0], module.signals) for bit in bits} if high > low + 1 else set()
    left = [f"{{{old}[{high - 1}:{low}], 1'b0}}"] if read & {high, high - 1} else []
    return left + ([f"{{1'b0, {old}[{high}:{low + 1}]}}"] if read & {low, low + 1} else [])


def _next_bits(value: SyntaxNode) -> list[str]:
    index = value_of(value.find("BitSelect")[0].parts[0], {}) if value.find("BitSelect") and value.name else None
    return [] if index is None else [f"{value.name}[{index + step}]" for step in (1, -1) if index + step >= 0]


def _bits_of(module: ModuleAnalysis, vector: DeclaredSignal) -> list[str]:
    """Return the likely bits of a vector: those that a counter of its size picks, and its ends."""
    size = ((vector.width or 1) - 1).bit_length()
    counters = [s.name for s in module.signals.values() if s.role == "internal" and s.width in (size, size + 1)]
    return [f"{vector.name}[{index}]" for index in (*counters[:3], *(vector.bounds or ()))] if size else []
