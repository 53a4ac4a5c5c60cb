"""The wrong bits in a larger design: the fields of a concatenation, and the ends of slices."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, rewrite
from autochip_lsp.mutation.rewrite.statements import removal_from_list, tight
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import loop_variable, value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS, constant, literal_of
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
            # The address of a byte for that of its word, or the reverse.
            if select.kind == "SimpleRangeSelect" and select.parts[1].text == ("0" if step > 0 else "2"):
                moved = [index_plus(end, 2 * step) for end in select.parts]
                yield from [rewrite(shown, *filter(None, moved), cost=0.2)] if all(moved) else ()
    for select, _ in module.expressions("BitSelect"):
        for edit in filter(None, (index_plus(select.parts[0], step) for step in (1, -1))):
            yield rewrite(select.above(*NAMES) or select, edit, cost=0.2)


def misfit_value(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make a value as wide as its target: by the end of a slice, a repeat count, or a field more or less."""
    for site in module.sites:
        root = site.root.bare
        for value in [side.bare for side in root.parts[-2:]] if root.kind == "ConditionalExpression" else [root]:
            if gap := site.width - own if site.width and (own := module.width(value)) and site.width > 1 else 0:
                yield from _refitted(module, value, gap)
    for assignment in module.suspects:
        widths = module.width(assignment.right), module.width(assignment.left)
        if assignment.left.kind in NAMES and widths[0] and widths[1] and widths[0] != widths[1]:
            yield from _refitted(module, assignment.left, widths[0] - widths[1])


def _refitted(module: ModuleAnalysis, value: SyntaxNode, gap: int) -> Iterator[Mutation]:
    for select in value.find("SimpleRangeSelect"):
        name, (high, low) = select.above(*NAMES), select.parts
        bounds = module.signals[name.name].bounds if name and name.name in module.signals else None
        ends = value_of(high, module.signals), value_of(low, module.signals)
        if name and bounds and ends[0] is not None and ends[1] is not None and ends[0] + gap >= ends[1]:
            options = [(high, gap)] * (ends[0] + gap <= max(bounds)) + [(low, -gap)] * (ends[0] <= max(bounds))
            yield from (rewrite(name, edit) for end, step in options if (edit := index_plus(end, step)))
    for repeat in value.find("MultipleConcatenationExpression"):
        if (size := module.width(repeat.parts[1])) and gap % size == 0:
            yield from (rewrite(repeat, edit) for edit in filter(None, [index_plus(repeat.parts[0], gap // size)]))
    fields = value.parts if value.kind == "ConcatenationExpression" and len(value.parts) <= 12 else []
    for field in fields:
        literal = literal_of(field)
        if literal and literal.size and literal.value == 0 and literal.size + gap > 0:
            yield becomes(field, constant(0, literal.size + gap))
        if module.width(field) == -gap and len(fields) > 1:
            yield rewrite(value, removal_from_list(field, fields), cost=0.3)
    for text, cost in _spare_fields(module, fields, gap) if gap > 0 else ():
        yield from (rewrite(value, field.before(f"{text}, "), cost=cost) for field in fields)
        yield rewrite(value, fields[-1].after(f", {text}"), cost=cost - 0.1)


def _spare_fields(module: ModuleAnalysis, fields: list[SyntaxNode], width: int) -> Iterator[tuple[str, float]]:
    """Yield what could fill a gap in a concatenation: the bits that its slices skip, an unread signal, or zeros."""
    taken = defaultdict[str, set[int]](set)
    for name in (name for field in fields for name in field.find("IdentifierSelectName")):
        ends = [value_of(end, module.signals) for select in name.parts[-1].parts for end in select.parts]
        if known := [end for end in ends if end is not None]:
            taken[name.name].update(range(min(known), min(max(known), min(known) + 256) + 1))
    for vector, bits in taken.items():
        lows = dict.fromkeys(low for bit in sorted(bits) for low in (bit + 1, bit - width) if low >= 0)
        top = max(module.signals[vector].bounds or (0, 0)) if vector in module.signals else 0
        for low in (low for low in lows if low + width - 1 <= top and bits.isdisjoint(range(low, low + width))):
            yield f"{vector}[{f'{low + width - 1}:' * (width > 1)}{low}]", 0.4
    alike = [s.name for s in module.signals.values() if s.width == width and s.role != "constant" and not s.array]
    for other in module.likeliest(alike, fields[0])[:3] if fields else ():
        yield other, 0.7
    yield from [(constant(0, width), 0.4)] if fields else ()


def extra_select(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take a whole vector in place of a part of it, in one place or in connections that stand together."""
    whole = [part for part, _ in module.expressions("IdentifierSelectName") if _is_vector(module, part)]
    for part in whole:
        is_connected = part.parent is not None and part.parent.kind.endswith("Connection")
        if is_connected or module.width(part) != 1:
            yield becomes(part, part.name, cost=0.4 * (not is_connected))
    for one, other in pairwise(part for part in whole if part.above("HierarchicalInstance")):
        yield change(
            f"all of {listed((one.name, other.name))} connected", one.to(one.name), other.to(other.name), cost=0.2
        )


def missing_select(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take the bits of a vector that the module takes elsewhere, above all for an index that overruns its memory."""
    selects = defaultdict[str, Counter[str]](Counter)
    for part in module.module.find("IdentifierSelectName"):
        if _is_vector(module, part) and module.is_constant(part.parts[0]):
            selects[part.name][part.text] += 1
    for part, site in module.expressions("IdentifierName"):
        width, wanted = module.width(part) or 0, module.expected_width(part, site) or 0
        if width < 2 or module.role(part) not in ("input", "output", "internal"):
            continue
        if is_index := bool(part.parent and part.parent.kind == "BitSelect"):
            wanted = _address_bits(module, part.above(*NAMES)) or width
        elif part.parent and part.parent.kind.endswith("Connection") and (loop := part.above("LoopGenerate")):
            yield becomes(part, f"{part.name}[{loop_variable(loop)}]")
        texts = [text for text, _ in selects[part.name].most_common(2)]
        if 0 < wanted < width:
            # A memory of words that is given an address of bytes.
            lows = [0, 2, width - wanted] if is_index else [width - wanted]
            fitting = [
                f"{part.name}[{f'{low + wanted - 1}:' * (wanted > 1)}{low}]" for low in lows if low + wanted <= width
            ]
            yield from (becomes(part, text, cost=-0.3 * is_index) for text in dict.fromkeys([*fitting, *texts]))
        else:
            yield from (becomes(part, text, cost=0.5) for text in texts if ":" in text)


def lone_bit(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take a slice that starts or ends at a bit, where the bit alone goes to a vector or to a port."""
    for site in module.sites:
        root, signal = site.root, module.signals.get(site.root.name)
        bits = root.find("BitSelect")[:1] if root.kind in NAMES and _is_vector(module, root) else []
        for bit, at in ((bit, at) for bit in bits if (at := value_of(bit.parts[0], module.signals)) is not None):
            is_connected = root.parent is not None and root.parent.kind.endswith("Connection")
            for more in (1, 2, 3) if is_connected else [site.width - 1] if site.width else []:
                ends = [(at + more, at), (at, at - more)] if more else []
                fitting = (
                    pair
                    for pair in ends
                    if signal and signal.bounds and signal.bounds[1] <= pair[1] < pair[0] <= signal.bounds[0]
                )
                yield from (rewrite(root, bit.to(f"{high}:{low}"), cost=0.5 * is_connected) for high, low in fitting)


def _is_vector(module: ModuleAnalysis, part: SyntaxNode) -> bool:
    return part.name in module.signals and not module.signals[part.name].array and len(part.parts) == 1


def _address_bits(module: ModuleAnalysis, word: SyntaxNode | None) -> int | None:
    signal = module.signals.get(word.name) if word else None
    if signal and signal.bounds and not signal.array:
        return max(signal.bounds).bit_length()
    ranges = signal.declarators[-1].find("SimpleRangeSelect")[:1] if signal and signal.array else []
    ends = [value for one in ranges for end in one.parts if (value := value_of(end, module.signals)) is not None]
    return max(ends).bit_length() if len(ends) == 2 else None


def far_index(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change a number in an index by more than one."""
    for select, _ in module.expressions("ElementSelect"):
        for part in select.find(*LITERALS):
            if (literal := literal_of(part)) and part.above("ElementSelect") is select:
                value = literal.value
                far = dict.fromkeys([value + 2, value - 2, *(value ^ 1 << bit for bit in range(1, 5)), 2 * value])
                yield from (becomes(part, literal.written(new)) for new in far if new >= 0 and abs(new - value) > 1)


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
