"""How a signal of a larger design is declared: its width, the place and direction of its range, and its sign."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted, rewrite
from autochip_lsp.mutation.operators.slices import index_plus
from autochip_lsp.mutation.rewrite.statements import edited, removal
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, SUMS, DeclaredSignal, value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_RANGE = "VariableDimension"
_VECTORS = ("ImplicitType", "RegType", "LogicType", "BitType")
_LARGEST_GROUP = 8
_WIDEST_ADDRESS = 12


def narrow_signal(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Widen a signal that cannot hold what it is given, compared with or copied to, with those that share its value."""
    for signal in (signal for signal in _vectors(module) if signal.width and module.involves(signal.name)):
        needs = sorted({need for need in _needs(module, signal) if need[0] > (signal.width or 0)}, reverse=True)
        for width, written, cost in needs[:3]:
            for group in _groups(module, signal):
                if changes := _with_range(module, group, written or f"[{width - 1}:0]"):
                    yield change(f"{listed(s.name for s in group)} made {width} bits wide", *changes, cost=cost)


def shallow_memory(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Give a memory a word for each value of its address, as where its depth is the number of address bits."""
    for memory in (signal for signal in _vectors(module) if signal.array and module.involves(signal.name)):
        words = (use for use in module.uses(memory.name) if use.parts)
        addresses = [select.parts[0] for use in words for select in use.parts[0].parts if select.kind == "BitSelect"]
        bits = max((module.width(one) or 0 for one in addresses if not module.is_constant(one)), default=0)
        for top in (top for dimension in memory.declarators[-1].find(_RANGE)[:1] for top in _top(dimension)):
            if 0 < bits <= _WIDEST_ADDRESS and (value_of(top, module.signals) or bits) < 2**bits - 1:
                names = [
                    name for name in top.mentions() if name in module.signals and module.signals[name].value == bits
                ]
                text = f"2**{names[0]}-1" if names else str(2**bits - 1)
                yield change(f"`{memory.name}` made {2**bits} words deep", top.to(text), cost=0.6 * (not names))


def declared_range(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change the width of a signal, alone or with those that share its value, or the depth of a memory."""
    for dimension in (part for part in module.module.find(_RANGE) if module.in_focus(part)):
        is_port = dimension.above("ImplicitAnsiPort", "PortDeclaration") is not None
        for top in _top(dimension):
            # A narrower port passes only by hiding bits from the testbench.
            moved = (index_plus(top, step) for step in ((1,) if is_port else (1, -1)))
            yield from (rewrite(top.parent or dimension, edit) for edit in moved if edit)
    used = Counter(own.text for signal in _vectors(module) if (own := _range_of(signal)))
    for signal in _vectors(module):
        is_declared_here, own = any(map(module.in_focus, signal.declarators)), _range_of(signal)
        if own is None or not (is_declared_here or module.suspect([signal.name])):
            continue
        steps = [(1, 0.0), (signal.width or 0, 0.2)] + [(-1, 0.1), (2, 0.3)] * is_declared_here
        options = [(edited(own, [e]), cost) for top in _top(own) for n, cost in steps if (e := index_plus(top, n))]
        options += [(text, 0.3) for text, _ in used.most_common(4) if is_declared_here]
        linked = _linked_ranges(module, signal) if signal.width is None else []
        options += [(text, -0.4) for text in linked]
        groups = _groups(module, signal)
        for text, cost in sorted((option for option in options if option[0] != own.text), key=itemgetter(1)):
            # `register_width` has a suspect register by itself.
            for group in (group for group in groups if is_declared_here or len(group) > 1 or text in linked):
                sentence = f"{listed(s.name for s in group)} declared as {quoted(text)}, not {quoted(own.text)}"
                changes = _with_range(module, group, text)
                yield change(sentence, *changes, cost=cost + 0.2 * (not is_declared_here))
                if slices := _filling_slices(module, group, own, text):
                    yield change(f"{sentence}, and sliced likewise", *changes, *slices, cost=cost + 0.1)


def swapped_ranges(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Exchange a vector's range with an array's, as in `wire w [7:0]` for `wire [7:0] w`, or turn a rising range round."""
    arrays = []
    for signal in (signal for signal in _vectors(module) if module.involves(signal.name)):
        declarator, packed = signal.declarators[-1], _range_of(signal)
        unpacked, is_alone = declarator.child(_RANGE), len(_sharing(module, signal)) == 1
        if unpacked and packed and is_alone and _top(packed) and _top(unpacked):
            sentence = f"the width and the depth of `{signal.name}` swapped"
            yield change(sentence, packed.to(unpacked.text), unpacked.to(packed.text), cost=0.3)
        elif unpacked and not packed and is_alone:
            sentence = f"`{signal.name}` made a vector, not an array of bits"
            arrays.append(change(sentence, declarator.before(f"{unpacked.text} "), removal(unpacked)))
        if packed and signal.bounds and signal.bounds[0] < signal.bounds[1]:
            for left, right in (select.parts for select in packed.find("SimpleRangeSelect")[:1]):
                yield change(f"the range of `{signal.name}` turned round", left.to(right.text), right.to(left.text))
    yield from arrays
    if len(arrays) > 1:
        yield change(f"{len(arrays)} arrays of bits made vectors", *(edit for one in arrays for edit in one.edits))


def declared_sign(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add or remove `signed`, for an operand whose sign matters or for all the operands of its expression."""
    kinds = (*COMPARISONS[4:], "MultiplyExpression", "DivideExpression", "ArithmeticShiftRightExpression")
    has_signs, vectors = "signed" in module.module.text, {s.name: s for s in _vectors(module) if _range_of(s)}
    groups = [[part.bare.name for part in whole.parts] for whole, _ in module.expressions(*kinds)]
    groups += [[part.bare.name for part in whole.parts] for whole, _ in module.expressions(*SUMS) if has_signs]
    groups += [[name] for name, s in vectors.items() if has_signs and any(map(module.in_focus, s.declarators))]
    for names in dict.fromkeys(tuple(some) for group in groups for some in (group, *([name] for name in group))):
        signals = [vectors[name] for name in dict.fromkeys(names) if name in vectors]
        types = list(dict.fromkeys(one for signal in signals for one in _types(signal) if one.parts))
        marks = [mark for one in types if (mark := one.token("SignedKeyword"))]
        if signals and not marks:
            signs = (one.parts[0].before("signed ") for one in types)
            yield change(f"{listed(s.name for s in signals)} declared signed", *signs, cost=0.4 * (not has_signs))
        elif len(signals) == 1:
            yield change(f"`{signals[0].name}` declared unsigned", *map(removal, marks), cost=0.3)


def _vectors(module: ModuleAnalysis) -> list[DeclaredSignal]:
    found = (s for s in module.signals.values() if s.role in ("input", "output", "internal") and s.enum is None)
    return [s for s in found if s.declarators and s.type and s.type.kind in _VECTORS and len(s.type.parts) < 2]


def _range_of(signal: DeclaredSignal) -> SyntaxNode | None:
    return signal.type.child(_RANGE) if signal.type else None


def _top(dimension: SyntaxNode) -> list[SyntaxNode]:
    """Return the end of a range that is not 0, or nothing where a macro or a size stands for it."""
    return [max(s.parts, key=lambda end: end.text != "0") for s in dimension.find("SimpleRangeSelect")[:1]]


def _types(signal: DeclaredSignal) -> list[SyntaxNode]:
    """Return the type in each declaration of a signal. `output [3:0] q; reg [3:0] q;` has two."""
    headers = [d.parent.parts[0] for d in signal.declarators if d.parent and d.parent.kind == "PortDeclaration"]
    return list(dict.fromkeys(filter(None, [*(header.child(*_VECTORS) for header in headers), signal.type])))


def _sharing(module: ModuleAnalysis, signal: DeclaredSignal) -> list[DeclaredSignal]:
    return [other for other in module.signals.values() if other.type is signal.type]


def _with_range(module: ModuleAnalysis, group: list[DeclaredSignal], text: str) -> list[TextEdit]:
    """Return the edits that give signals a range. None, if a flag that shares a declaration would get it too."""
    changes = []
    for signal in group:
        if _range_of(signal):
            changes += [part.to(text) for one in _types(signal) for part in one.parts]
        elif all(other in group for other in _sharing(module, signal)):
            first = _sharing(module, signal)[0]
            changes += [declarator.before(f"{text} ") for declarator in first.declarators]
        else:
            return []
    return list(dict.fromkeys(changes))


def _carried(value: SyntaxNode) -> Iterator[SyntaxNode]:
    """Yield the operands whose whole width reaches an expression's value."""
    value = value.bare
    if value.kind in (*SUMS, *BITWISE, "ConditionalExpression", "UnaryBitwiseNotExpression"):
        yield from (operand for side in value.parts[-2:] for operand in _carried(side))
    else:
        yield value


def _groups(module: ModuleAnalysis, signal: DeclaredSignal) -> list[list[DeclaredSignal]]:
    """Return a signal with those of its width that it is copied to and from, and then the signal by itself."""
    alike = {s.name: s for s in _vectors(module) if s.bounds == signal.bounds}
    mine = (a for a in module.assignments if a.left.name in alike and module.width(a.left) in (signal.width, None))
    links = [{a.left.name, p.name} for a in mine for p in _carried(a.right) if p.name in alike and not p.parts]
    names = [signal.name]
    for name in names:
        names += sorted({other for link in links if name in link for other in link}.difference(names))
        if len(names) > _LARGEST_GROUP:
            return [[signal]]
    return [[alike[name] for name in sorted(names)], [signal]][len(names) == 1 :]


def _needs(module: ModuleAnalysis, signal: DeclaredSignal) -> Iterator[tuple[int, str, float]]:
    """Yield each width that a use of a signal asks for, its range as it is written elsewhere, and a cost."""

    def asked(part: SyntaxNode, cost: float) -> tuple[int, str, float]:
        other = module.signals.get(part.name) if part.kind in ("IdentifierName", "Declarator") else None
        if (value := value_of(part, module.signals)) is not None:
            return value.bit_length(), "", cost
        written = _range_of(other) if other else None
        return (other.width if other else module.width(part)) or 0, written.text if written else "", cost

    for use in module.uses(signal.name):
        parent = use.parent
        if parent and use.parts and not signal.array:
            ends = [value_of(end, module.signals) for select in use.parts[0].parts for end in select.parts]
            yield from ((end + 1, "", 0.0) for end in ends[:1] if end is not None and signal.width != 1)
        elif parent and parent.kind in COMPARISONS:
            yield from (asked(side, 0.3 * (not module.is_constant(side))) for side in parent.parts if side is not use)
        elif parent and parent.kind == "CaseStatement":
            arms = (arm for arm in parent.parts if arm.kind == "StandardCaseItem")
            yield max((asked(label, 0.0) for arm in arms for label in arm.parts[:-1]), default=(0, "", 0.0))
    for assignment in module.assignments:
        left, right = assignment.left, assignment.right.bare
        if left.name == signal.name and len(left.parts if left.kind in NAMES else ()) == signal.array:
            yield from (asked(part, 0.0) for part in _carried(right))
        elif right.name == signal.name and len(right.parts) == signal.array:
            yield asked(left, 0.2)


def _linked_ranges(module: ModuleAnalysis, signal: DeclaredSignal) -> list[str]:
    """Return the ranges of what a signal is copied to and from. With macros in them, their widths are unknown."""
    flows = [{a.left.name, *(part.name for part in _carried(a.right))} for a in module.assignments]
    names = sorted({name for flow in flows if signal.name in flow for name in flow if name in module.signals})
    return list(dict.fromkeys(own.text for name in names if (own := _range_of(module.signals[name]))))[:4]


def _filling_slices(module: ModuleAnalysis, group: list[DeclaredSignal], old: SyntaxNode, new: str) -> list[TextEdit]:
    """Return the edits that give a new range to the slices that are assigned to these signals, and had their old one."""
    names, wanted = {signal.name for signal in group}, "".join(old.text.split())
    selects = (p for a in module.assignments if a.left.name in names for p in a.right.find("ElementSelect"))
    return [select.to(new) for select in selects if "".join(select.text.split()) == wanted]
