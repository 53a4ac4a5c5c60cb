"""The wrong bits in a larger design: the order of fields, the ends of slices, and declared ranges."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, rewrite
from autochip_lsp.mutation.rewrite.statements import tight
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS, literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode


def moved_field(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move one item of a concatenation, or swap two."""
    joined = [part for part, _ in module.expressions("ConcatenationExpression")]
    labels = (label for arm in module.module.find("StandardCaseItem") for label in arm.parts[:-1])
    others = [*(a.left for a in module.suspects), *filter(module.in_focus, labels)]
    for part in joined + [part for part in others if part.kind == "ConcatenationExpression"]:
        texts = [piece.text for piece in part.parts]
        for low, high in combinations(range(len(texts)), 2) if len(texts) <= 8 else ():
            first, *middle, last = texts[low : high + 1]
            orders = [[last, *middle, first], [*middle, last, first], [last, first, *middle]]
            # `bit_order` swaps neighbours in a value, and reverses the whole.
            known = part in joined and (not middle or len(texts) == 3)
            for order in (orders if middle else orders[:1])[known:]:
                changes = (piece.to(text) for piece, text in zip(part.parts[low:], order, strict=False))
                yield rewrite(part, *changes, cost=0.0 if high - low + 1 == len(texts) else 0.2)


def field_boundary(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move the point where two slices of one vector meet, as in the rotation `{x[6:0], x[31:7]}`, or one end of a slice."""
    for joined, _ in module.expressions("ConcatenationExpression"):
        selects = [
            s for s in joined.find("SimpleRangeSelect", "BitSelect") if s.above("ConcatenationExpression") is joined
        ]
        for one, other in pairwise(selects):
            owners = [select.above(*NAMES) for select in (one, other)]
            if owners[0] and owners[1] and owners[0].name == owners[1].name:
                yield from _moved_boundary(module, joined, one, other)
                yield from _moved_boundary(module, joined, other, one)
    for select, _ in module.expressions("SimpleRangeSelect", "AscendingRangeSelect", "DescendingRangeSelect"):
        shown = select.above(*NAMES) or select
        for step in (1, -1):
            moved = [index_plus(end, step) for end in select.parts]
            yield from (rewrite(shown, edit, cost=0.3) for edit in moved if edit)
            if all(moved) and select.kind == "SimpleRangeSelect":
                yield rewrite(shown, *filter(None, moved), cost=0.1)
    for select, _ in module.expressions("BitSelect"):
        for edit in filter(None, (index_plus(select.parts[0], step) for step in (1, -1))):
            yield rewrite(select.above(*NAMES) or select, edit, cost=0.2)


def far_index(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move one end of a slice so that the value fills its target, or change a number in an index by more than one."""
    for select, site in module.expressions("ElementSelect"):
        shown = select.parent or select
        gap = site.width - own if site.width and (own := module.width(site.root)) else 0
        for ends in (part.parts for part in select.parts if part.kind == "SimpleRangeSelect" and abs(gap) > 1):
            moved = (index_plus(ends[0], gap), index_plus(ends[1], -gap))
            yield from (rewrite(shown, edit, cost=-0.5) for edit in moved if edit)
        for part in select.find(*LITERALS):
            if (literal := literal_of(part)) and part.above("ElementSelect") is select:
                value = literal.value
                far = dict.fromkeys([value + 2, value - 2, *(value ^ 1 << bit for bit in range(1, 5)), 2 * value])
                yield from (becomes(part, literal.written(new)) for new in far if new >= 0 and abs(new - value) > 1)


def declared_range(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change the width of a port or a signal, alone or with those that it is copied to and from, or the depth of a memory."""
    for dimension in (part for part in module.module.find("VariableDimension") if module.in_focus(part)):
        names = {s.name for s in module.signals.values() if s.type is not None and s.type is dimension.parent}
        copies = [(a.left.name, a.right.name) for a in module.assignments if a.right.kind == "IdentifierName"]
        linked = {name for pair in copies if names.intersection(pair) for name in pair if name in module.signals}
        types = dict.fromkeys(module.signals[name].type for name in sorted(linked))
        others = [d for one in types if one for d in one.parts if d is not dimension and d.text == dimension.text]
        for group in ([dimension], [dimension, *others]):
            ends = [
                max(s.parts, key=lambda end: end.text != "0") for d in group for s in d.find("SimpleRangeSelect")[:1]
            ]
            # A narrower port passes only by hiding bits from the testbench.
            for step in ((1,) if dimension.above("ImplicitAnsiPort", "PortDeclaration") else (1, -1)) if ends else ():
                if len(changes := [edit for end in ends if (edit := index_plus(end, step))]) == 1:
                    yield rewrite(ends[0].parent or dimension, *changes)
                elif changes:
                    yield change(
                        f"{listed(sorted(linked))} made one bit {'wider' if step > 0 else 'narrower'}", *changes
                    )


def _moved_boundary(
    module: ModuleAnalysis, joined: SyntaxNode, upper: SyntaxNode, lower: SyntaxNode
) -> Iterator[Mutation]:
    """Move the boundary between two slices, where `upper` ends one bit above where `lower` starts."""
    low, high = value_of(upper.parts[-1], module.signals), value_of(lower.parts[0], module.signals)
    if low is None or high is None or low != high + 1:
        return
    top, bottom = value_of(upper.parts[0], module.signals) or 0, value_of(lower.parts[-1], module.signals) or 0
    steps = range(bottom + 1 - low, top + 1 - low) if literal_of(upper.parts[-1]) and top - bottom <= 64 else (1, -1)
    for step in sorted((step for step in steps if step and bottom < low + step <= top), key=abs):
        one, other = index_plus(upper.parts[-1], step), index_plus(lower.parts[0], step)
        if one and other:
            if upper.kind == "BitSelect":
                one = upper.to(f"{upper.text}:{one.text}")
            if lower.kind == "BitSelect":
                other = lower.to(f"{other.text}:{lower.text}")
            yield rewrite(joined, one, other, cost=0.0 if abs(step) == 1 else 0.2)


def index_plus(part: SyntaxNode, step: int) -> TextEdit | None:
    """Return the edit that adds to an index, written as a person would: `N-1` plus 1 is `N`."""
    if literal := literal_of(part):
        return part.to(literal.written(literal.value + step)) if literal.value + step >= 0 else None
    if part.kind in ("AddExpression", "SubtractExpression") and part.parts[1].kind in LITERALS:
        if not (literal := literal_of(part.parts[1])):
            return None
        total = step + (literal.value if part.kind == "AddExpression" else -literal.value)
        gap = " " if " " in part.text else ""
        return part.to(part.parts[0].text + (f"{gap}{'+' if total > 0 else '-'}{gap}{abs(total)}" if total else ""))
    return part.to(f"{part.text if part.kind == 'Macro' else tight(part)}{step:+}")
