"""Indices, bit order, widths and signedness."""

from collections.abc import Iterator
from itertools import pairwise

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, quoted, rewrite
from autochip_lsp.mutation.operators.slices import index_plus
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import COMPARISONS, SHIFTS, value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS, literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_FEW_BITS = 16


def wrong_index(module: ModuleAnalysis) -> Iterator[Mutation]:
    for select, _ in module.expressions("ElementSelect"):
        name, low, high = select.parent or select, *_limits(module, select)
        ends = select.parts[0].parts if select.parts else []
        for step in (1, -1):
            if moved := _shifted(module, select, step):
                yield rewrite(name, *moved)
        values = [literal.value for end in ends if (literal := literal_of(end))]
        if len(ends) == len(values) == 1:
            others = range(low, high + 1) if high - low < _FEW_BITS else (low, high, low + high - values[0])
            yield from (becomes(ends[0], str(value), cost=0.4) for value in others if abs(value - values[0]) > 1)
        elif len(values) == 2 and select.parts[0].kind == "SimpleRangeSelect":
            size = abs(values[0] - values[1]) + 1
            for step in dict.fromkeys((size, -size, high - max(values), low - min(values))):
                if abs(step) > 1 and (moved := _shifted(module, select, step)):
                    yield rewrite(name, *moved, cost=0.4)
        elif len(values) < len(ends):
            for part in select.find(*LITERALS):
                if literal := literal_of(part):
                    near = (literal.value + 1, literal.value - 1)
                    yield from (becomes(part, literal.written(value)) for value in near if value > 0)
            if (
                len(ends) == 1
                and ends[0].kind == "IdentifierName"
                and module.role(ends[0]) != "constant"
                and high > low
            ):
                yield becomes(ends[0], f"{low + high} - {ends[0].text}", cost=0.4)


def shifted_indices(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Shift a vector's indices by one, for code that counts from 0 where the spec counts from 1, or the reverse."""
    reads: dict[tuple[str, SyntaxNode | None], list[SyntaxNode]] = {}
    for select, site in module.expressions("ElementSelect"):
        if select.parent is not None and select is not site.root:
            for scope in (site.root, None):
                reads.setdefault((select.parent.name, scope), []).append(select)
    for (name, scope), selects in reads.items():
        for step, way in ((1, "up"), (-1, "down")):
            moved = [edits for select in selects if (edits := _shifted(module, select, step))]
            if len(moved) > 1:
                where = f" in {quoted(scope.text)}" if scope else ""
                yield change(
                    f"the indices of `{name}`{where} moved {way} by one", *(e for edits in moved for e in edits)
                )


def one_hot_index(module: ModuleAnalysis) -> Iterator[Mutation]:
    indices = {name for select, _ in module.expressions("BitSelect") for name in select.mentions()}
    states = [s for s in module.signals.values() if s.role == "constant" and s.value and s.value.bit_count() == 1]
    if len(states) > 2 and len({state.value for state in states}) == len(states) and indices & {s.name for s in states}:
        given = [(state, state.declarators[0].parts[-1].parts) for state in states if state.declarators[0].parts]
        places = [value[0].to(str((state.value or 1).bit_length() - 1)) for state, value in given if value]
        yield change("the one-hot constants, which are used as indices, made bit positions", *places)


def bit_order(module: ModuleAnalysis) -> Iterator[Mutation]:
    joined = [part for part, _ in module.expressions("ConcatenationExpression")]
    for part in joined + [a.left for a in module.suspects if a.left.kind == "ConcatenationExpression"]:
        pieces = part.parts
        if len(pieces) > 1:
            yield rewrite(part, *(one.to(other.text) for one, other in zip(pieces, pieces[::-1], strict=True)))
        for one, other in pairwise(pieces) if len(pieces) > 2 else ():
            yield rewrite(part, one.to(other.text), other.to(one.text), cost=0.4)
        if len(pieces) == 4:
            yield rewrite(part, *(piece.to(pieces[n - 2].text) for n, piece in enumerate(pieces)), cost=0.4)
        if len(pieces) == 2:
            yield from _other_way(module, part)
    for part, _ in module.expressions("SubtractExpression", *SHIFTS[:2]):
        one, other = part.parts[0], part.parts[-1]
        if not one.parts and not other.parts and not module.is_constant(other):
            yield rewrite(part, one.to(other.text), other.to(one.text))


def extension(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change what fills the top of a wider value: zeros or the sign."""
    for part, site in module.expressions("ConcatenationExpression"):
        value = module.signals.get(part.parts[-1].name) if len(part.parts) == 2 else None
        if value is None or value.bounds is None or value.array or part is not site.root:
            continue
        spare = (site.width or 0) - (module.width(part.parts[1]) or 0)
        sign = f"{value.name}[{value.bounds[0]}]"
        if spare > 0 and (value.width or 0) > 1:
            for text in (sign if spare == 1 else f"{{{spare}{{{sign}}}}}", f"{spare}'b0"):
                yield becomes(part.parts[0], text, cost=0.3)
    for part, _ in module.expressions("MultipleConcatenationExpression"):
        if literal := literal_of(part.parts[0]):
            yield from (
                becomes(part.parts[0], literal.written(n)) for n in (literal.value + 1, literal.value - 1) if n > 0
            )


def signedness(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, _ in module.expressions(*COMPARISONS[4:], "MultiplyExpression", "DivideExpression", *SHIFTS[1::2]):
        sides = part.parts[:1] if part.kind in SHIFTS else part.parts
        if all(module.role(side) in ("input", "output", "internal") and module.width(side) != 1 for side in sides):
            marks = [part.tokens[0].to(">>>")] if part.kind in SHIFTS else []
            yield rewrite(part, *(side.to(f"$signed({side.text})") for side in sides), *marks)
    for site in module.sites:
        if (
            module.role(site.root)
            and 1 < (module.width(site.root) or 0) < (site.width or 0)
            and not module.is_constant(site.root)
        ):
            yield becomes(site.root, f"$signed({site.root.text})")
    for call, _ in module.expressions("InvocationExpression"):
        if call.text.startswith("$signed") and (arguments := call.find("OrderedArgument")):
            yield (
                rewrite(call, call.parts[0].to("$unsigned"))
                if arguments[0].parts[0].parts
                else becomes(call, arguments[0].text)
            )


def register_width(module: ModuleAnalysis) -> Iterator[Mutation]:
    groups: dict[SyntaxNode, list[str]] = {}
    for signal in module.signals.values():
        if signal.role == "internal" and signal.type and signal.enum is None and module.suspect([signal.name]):
            groups.setdefault(signal.type, []).append(signal.name)
    for written, names in groups.items():
        ranges = written.find("SimpleRangeSelect")
        if ranges and (top := literal_of(ranges[0].parts[0])):
            for value, how in (
                (top.value + 1, "one bit wider"),
                (top.value - 1, "one bit narrower"),
                (2 * top.value + 1, "twice as wide"),
            ):
                if value > 0:
                    yield change(
                        f"{listed(names)} made {how}",
                        ranges[0].parts[0].to(str(value)),
                        cost=0.3 * (value != top.value + 1),
                    )
        elif ranges and (wider := index_plus(ranges[0].parts[0], 1)):
            yield change(f"{listed(names)} made one bit wider", wider)
        elif not ranges and module.signals[names[0]].width == 1:
            needed = max((module.width(a.right) or 1 for a in module.assignments if a.left.text in names), default=1)
            first = module.signals[names[0]].declarators[-1]
            if needed > 1:
                yield change(f"{listed(names)} made {needed} bits wide", first.before(f"[{needed - 1}:0] "))


def _limits(module: ModuleAnalysis, select: SyntaxNode) -> tuple[int, int]:
    signal = module.signals.get(select.parent.name) if select.parent else None
    if signal is None or signal.bounds is None:
        return 0, 0
    if signal.array and select.parent and select is select.parent.parts[0]:
        ends = [
            value_of(end, module.signals)
            for r in signal.declarators[-1].find("SimpleRangeSelect")[:1]
            for end in r.parts
        ]
        known = [end for end in ends if end is not None]
        return (min(known), max(known)) if known else (0, 0)
    return min(signal.bounds), max(signal.bounds)


def _shifted(module: ModuleAnalysis, select: SyntaxNode, step: int) -> list[TextEdit]:
    """Return the edits that select the same number of bits, `step` higher; nothing if that leaves the vector."""
    low, high = _limits(module, select)
    ends = select.parts[0].parts if select.parts else []
    ends = ends if ends and select.parts[0].kind == "SimpleRangeSelect" else ends[:1]
    moved = [
        end.to(n.written(n.value + step)) for end in ends if (n := literal_of(end)) and low <= n.value + step <= high
    ]
    return moved if len(moved) == len(ends) else []


def _other_way(module: ModuleAnalysis, joined: SyntaxNode) -> Iterator[Mutation]:
    """Reverse a shift register's direction, as between `{q[6:0], d}` and `{d, q[7:1]}`."""
    high, low = joined.parts
    for kept, fed, sign, way in ((high, low, 1, "right"), (low, high, -1, "left")):
        step = sign * (module.width(fed) or 1)
        if (
            kept.kind == "IdentifierSelectName"
            and (moved := _shifted(module, kept.parts[-1], step))
            and len(moved) == 2
        ):
            new = f"{kept.name}[{moved[0].text}:{moved[1].text}]"
            other = module.signals[kept.name].bounds or (0, 0)
            rotated = f"{kept.name}[{other[sign > 0]}]" if fed.name == kept.name and abs(step) == 1 else fed.text
            yield change(f"{quoted(joined.text)} made to shift {way}", kept.to(rotated), fed.to(new))
