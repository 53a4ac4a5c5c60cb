"""A wrong constant, state or signal."""

from collections.abc import Iterator
from itertools import combinations

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted, rewrite
from autochip_lsp.mutation.rewrite.statements import negated
from autochip_lsp.rtl.dataflow import IF, ModuleAnalysis, MutationPoint
from autochip_lsp.rtl.signals import COMPARISONS, SHIFTS, DeclaredSignal, value_of
from autochip_lsp.verilog.literals import LITERALS, constant, literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_CHANGING = ("input", "output", "internal")
_FEW_BITS = 10
_MOST_TESTS = 40


def wrong_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, width in numbers(module):
        if part.text in ("'0", "'1"):
            yield becomes(part, "'1" if part.text == "'0" else "'0")
        elif literal := literal_of(part):
            near = [literal.value + 1, literal.value - 1, 0, *([2**width - 1] if width else [])]
            for rank, value in enumerate(dict.fromkeys(near)):
                if value != literal.value and 0 <= value < 2 ** (width or 32) and (rank < 3 or literal.size):
                    yield becomes(part, literal.written(value), cost=0.3 * (rank > 1))


def far_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, width in numbers(module):
        if (literal := literal_of(part)) and (width or 32) > 1:
            value = literal.value
            far = [value + 2, value - 2, value * 2, value // 2, 1, *(() if value else (4, 8))]
            if width and width <= 4:
                far += range(2**width)
            elif width and width <= 16 and literal.base != "d":
                far += [value ^ (1 << bit) for bit in range(width)] + [int(f"{value:0{width}b}"[::-1], 2)]
            for new in dict.fromkeys(far):
                if abs(new - value) > 1 and 0 < new < 2 ** (width or 32):
                    yield becomes(part, literal.written(new))


def wide_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change one bit or digit of a wide constant, or swap two digits."""
    for part, width in numbers(module):
        if (literal := literal_of(part)) and module.in_focus(part) and (bits := literal.size or width or 0) > 4:
            value, digit = literal.value, 1 if literal.base == "b" else 4
            values = [value ^ 1 << bit for bit in range(min(bits, 64))]
            for at in range(0, min(bits, 64), digit) if literal.base in "bh" else ():
                differ = (value >> at ^ value >> at + digit) % 2**digit
                values += [value ^ differ * (2**digit + 1) << at, value + (1 << at), value - (1 << at)]
            values += [value ^ 3 << bit for bit in range(min(bits, 32) - 1) if literal.base == "b"]
            fitting = (new for new in dict.fromkeys(values) if new != value and 0 <= new < 2**bits)
            yield from (becomes(part, literal.written(new)) for new in fitting)


def miscounted_digits(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add a digit to a long binary number that is one short of its size, or take one from a number that is one over."""
    for part, site in module.expressions("IntegerVectorExpression"):
        head, mark, digits = part.text.partition("'b")
        size = (site.width if part is site.root else None) or module.width(part) or 0
        spare = len(digits.replace("_", "")) - size if mark and 5 < size <= 64 else 0
        texts = [digits[:at] + digits[at + 1 :] for at, old in enumerate(digits) if spare == 1 and old != "_"]
        texts += [digits[:at] + new + digits[at:] for new in "01" for at in range(len(digits) + 1) if spare == -1]
        plain = {text.replace("_", ""): text for text in texts if not text.startswith("_")}
        yield from (becomes(part, f"{size if head else ''}'b{text}") for text in plain.values())


def control_field(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Give another value to one field of a control word, whose fields are set apart by `_`. An X counts as a value."""
    for part, _ in module.expressions("IntegerVectorExpression"):
        head, mark, digits = part.text.partition("'b")
        fields = digits.split("_") if mark and "_" in digits else []
        for at, old in ((at, old) for at, old in enumerate(fields) if 0 < len(old) <= 4):
            for new in (new for value in range(2 ** len(old)) if (new := f"{value:0{len(old)}b}") != old):
                yield becomes(part, f"{head}'b{'_'.join([*fields[:at], new, *fields[at + 1 :]])}")


def wrong_base(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Read a number's digits in another base, as `10` for `2'b10`, or widen one that does not fit its own size."""
    arms = [arm for arm in module.module.find("StandardCaseItem") if arm.parent and module.in_focus(arm.parent)]
    labels = [(label, module.width(arm.parent.parts[0])) for arm in arms if arm.parent for label in arm.parts[:-1]]
    misread = []
    for part, width in (*numbers(module), *labels):
        if not (literal := literal_of(part)) or literal.value < 2:
            continue
        overflows, digits = (
            width is not None and literal.value >= 2**width,
            literal.digits if literal.prefix else part.text,
        )
        if literal.base != "b" and not digits.strip("01_") and (overflows or len(digits) == width):
            misread.append(part.to(f"{width}'b{digits}"))
            yield from [rewrite(part, misread[-1], cost=-0.4 * overflows)] if module.in_focus(part) else ()
        elif module.in_focus(part) and literal.size and literal.value >= 2**literal.size:
            yield becomes(part, literal.resized(literal.value.bit_length()), cost=-0.4)
        if module.in_focus(part) and literal.base in "dh" and digits.isdecimal() and literal.value > 9:
            other = "h" if literal.base == "d" else "d"
            yield becomes(part, f"{literal.size or ''}'{other}{digits}", cost=0.5)
    if len(misread) > 1:
        yield change(f"{len(misread)} numbers made binary", *misread, cost=-0.5)


def named_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Put a parameter or a state in the place of a number, or a number in the place of an unknown value."""
    constants = [s for s in module.signals.values() if s.role == "constant"]
    for part, site in module.expressions(*LITERALS):
        literal, width = literal_of(part), module.expected_width(part, site)
        if literal is None and part.text not in ("'0", "'1"):
            yield from (becomes(part, constant(n, module.width(part)), -0.4) for n in ((0, 1) if width == 1 else (0,)))
        elif part is site.root and (width or 0) > 1:
            unread = [s.name for s in constants if not module.is_read(s.name) and s.width in (None, width)]
            yield from (becomes(part, name) for name in module.likeliest(unread, part)[:3])
        elif literal and literal.value > 1 and part.parent and part.parent.kind in (*COMPARISONS, *SHIFTS):
            names = module.likeliest([s.name for s in constants if s.width in (None, width)], part)[:3]
            yield from (becomes(part, text, 0.1) for name in names for text in (name, f"{name} - 1"))


def off_by_one(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add or subtract 1 beside a name, where there is no literal to change."""
    for part, _ in module.expressions("IdentifierName"):
        parent, role = part.parent, module.role(part)
        if parent is None or module.width(part) == 1:
            continue
        limit = parent.kind in COMPARISONS and role == "constant" and module.width(part) is None
        if (limit and not _is_state(module, part.name)) or (parent.kind == "BitSelect" and role != "constant"):
            yield from (becomes(part, f"{part.text} {sign} 1") for sign in "-+")


def wrong_state(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, site in module.expressions("IdentifierName"):
        if module.role(part) == "constant":
            yield from (becomes(part, name) for name in module.likeliest(stand_ins(module, part, site), part))


def wrong_signal(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, site in module.expressions(*NAMES):
        if module.role(part) in _CHANGING:
            signal = module.signals[part.name]
            alike = _alike(module, signal, site)
            names = [other.name for other in alike if other.bounds == signal.bounds or part.kind == "IdentifierName"]
            yield from (rewrite(part, part.tokens[0].to(name)) for name in module.likeliest(names, part))


def swapped_signals(module: ModuleAnalysis) -> Iterator[Mutation]:
    uses: dict[str, list[SyntaxNode]] = {}
    for part, _ in module.expressions(*NAMES):
        uses.setdefault(part.name, []).append(part.tokens[0])
    inputs = [signal for signal in module.signals.values() if signal.role == "input" and signal.name in uses]
    for one, other in combinations(inputs[:16], 2):
        if one.bounds == other.bounds:
            swaps = [use.to(b.name) for a, b in ((one, other), (other, one)) for use in uses[a.name]]
            yield change(f"`{one.name}` and `{other.name}` swapped", *swaps)
    written: dict[str, list[SyntaxNode]] = {}
    for assignment in module.suspects:
        if assignment.left.kind in NAMES:
            written.setdefault(assignment.left.name, []).append(assignment.left.tokens[0])
    outputs = [signal for signal in module.signals.values() if signal.role == "output" and signal.name in written]
    for one, other in combinations(outputs[:12], 2):
        if (one.bounds, one.variable) == (other.bounds, other.variable):
            swaps = [use.to(b.name) for a, b in ((one, other), (other, one)) for use in written[a.name]]
            yield change(f"what drives `{one.name}` and `{other.name}` swapped", *swaps)


def swapped_connections(module: ModuleAnalysis) -> Iterator[Mutation]:
    for instance in module.module.find("HierarchicalInstance"):
        ends = [end.parts[0] for end in instance.parts if end.kind.endswith("PortConnection") and end.parts]
        ends = sorted(ends, key=module.distance)[:12] if instance.above("HierarchyInstantiation") else []
        for one, other in combinations(sorted(ends, key=lambda end: end.start), 2):
            if module.width(one) == module.width(other) and (module.in_focus(one) or module.in_focus(other)):
                sentence = f"the connections {quoted(one.text)} and {quoted(other.text)} swapped"
                # A signal that has its port's name is seldom the wrong one.
                named = sum(end.parent is not None and end.parent.name == end.text for end in (one, other))
                yield change(sentence, one.to(other.text), other.to(one.text), cost=0.4 * named)


def early_state(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Decode a registered output from the next state, so that it does not lag the state."""
    for load in (a for a in module.assignments if a.clocked and module.role(a.right) == "internal"):
        now, upcoming = load.left.text, load.right.text
        uses = [
            p
            for p, site in module.expressions("IdentifierName")
            if p.name == now and site.clocked and now not in site.targets
        ]
        if len(uses) > 1:
            yield change(f"registers look at `{upcoming}` instead of `{now}`", *(use.to(upcoming) for use in uses))


def constant_for_signal(module: ModuleAnalysis) -> Iterator[Mutation]:
    for site in module.sites:
        named = any(module.signals[name].enum for name in site.targets if name in module.signals)
        sides = [side for choice in site.root.find("ConditionalExpression") for side in choice.parts[-2:]]
        for part in (site.root, *sides) if site.width and site.root.parent and site.root.parent.kind != IF else ():
            width = module.expected_width(part, site)
            if part.kind in LITERALS and width == 1:
                yield from (becomes(part, text) for text in tests_for(module, site, "~"))
            elif part.kind in LITERALS:
                yield from (becomes(part, name) for name in of_width(module, site, width))
            elif module.role(part.parts[-1] if part.kind.startswith("Unary") else part) in _CHANGING and not named:
                yield from (becomes(part, constant(value, width)) for value in ((0, 1) if width == 1 else (0,)))


def numbers(module: ModuleAnalysis) -> Iterator[tuple[SyntaxNode, int | None]]:
    """Yield the literals that are values rather than indices, each with the bits that it may fill."""
    for part, site in module.expressions(*LITERALS):
        if not part.above("ElementSelect") and not (
            part.parent and part.parent.kind == "MultipleConcatenationExpression"
        ):
            widths = [width for width in (module.width(part), module.expected_width(part, site)) if width]
            yield part, min(widths, default=None)
    used = {part.name for part, _ in module.expressions("IdentifierName")}
    sizing = {name for part in module.module.find("VariableDimension") for name in part.mentions()}
    for signal in module.signals.values():
        if signal.declarators and signal.enum is None and (given := signal.declarators[-1].child("EqualsValueClause")):
            tunable = signal.role == "constant" and signal.name in used - sizing and not _is_state(module, signal.name)
            if tunable or (signal.variable and signal.role != "constant" and module.involves(signal.name)):
                yield from ((part, signal.width) for part in given.parts if part.kind in LITERALS)


def stand_ins(module: ModuleAnalysis, part: SyntaxNode, site: MutationPoint) -> list[str]:
    """Return what else could stand where this name does: another state, another bit of it, or another signal."""
    signal = module.signals.get(part.name)
    if signal is None or signal.role == "index":
        return []
    if signal.role == "constant":
        return [name for name in module.states(part.name) if name != part.name]
    if part.kind == "IdentifierName":
        return module.likeliest([other.name for other in _alike(module, signal, site)], part)
    index = part.parts[0].parts[0] if part.parts[0].parts else part
    if index.kind == "BitSelect" and module.role(index.parts[0]) == "constant":
        return [f"{part.name}[{name}]" for name in stand_ins(module, index.parts[0], site)]
    fixed = index.kind == "BitSelect" and value_of(index.parts[0], module.signals) is not None
    return [text for text in _bits(signal, 16) if text != part.text] if fixed and not signal.array else []


def tests_for(module: ModuleAnalysis, site: MutationPoint, mark: str = "!", inputs_only: bool = False) -> list[str]:
    """Return the one-bit conditions that could be tested at a site: single bits, and what the module tests elsewhere."""
    usable = [s for s in module.usable(site) if s.role == "input" or not inputs_only]
    names, focused = {signal.name for signal in usable}, module.unfocused is not module
    flags = module.likeliest([s.name for s in usable if s.width == 1 and not s.enum], site.root)
    found = [text for name in flags for text in (name, mark + name)]
    asked = [part for part, _ in module.expressions("IdentifierSelectName", *COMPARISONS)]
    if focused:
        guarded = (
            site.root.parent.parts[1].find("BitSelect")[:2] if site.root.parent and site.root.parent.kind == IF else []
        )
        mentioned = dict.fromkeys(name for part in (site.root, *guarded) for name in part.mentions())
        vectors = [name for name in mentioned if name in names and module.signals[name].width != 1]
        found[8:8] = [text for name in vectors[:4] for text in (f"{name} != 0", f"{name} == 0")]
        asked = sorted(module.module.find(*COMPARISONS), key=lambda part: abs(part.start - site.root.start))[:8] + asked
    for part in asked:
        read = [name for name in part.find(*NAMES) if module.role(name) != "constant"]
        if module.width(part) == 1 and read and all(name.name in names for name in read):
            if part.kind in NAMES:
                found += [part.text, mark + part.text]
            elif module.width(part.parts[0]) != 1:
                found += [part.text, negated(part)]
            elif part.parts[0].kind == "IdentifierSelectName":
                found += [part.parts[0].text, mark + part.parts[0].text]
    bits = [text for s in usable if not s.enum and not inputs_only for text in _bits(s, _FEW_BITS)]
    return list(dict.fromkeys([*found, *bits]))[: 2 * _MOST_TESTS if focused else _MOST_TESTS]


def of_width(module: ModuleAnalysis, site: MutationPoint, width: int | None) -> list[str]:
    """Return the signals of this width that could be read at a site."""
    return module.likeliest([s.name for s in module.usable(site) if s.width == width and s.enum is None], site.root)


def _bits(signal: DeclaredSignal, most: int) -> list[str]:
    if signal.bounds is None or not 1 < (signal.width or 0) <= most:
        return []
    return [f"{signal.name}[{bit}]" for bit in range(min(signal.bounds), max(signal.bounds) + 1)]


def _alike(module: ModuleAnalysis, signal: DeclaredSignal, site: MutationPoint) -> list[DeclaredSignal]:
    if signal.array:
        arrays = [s for s in module.signals.values() if s.array] if module.unfocused is not module else []
        return [s for s in arrays if s is not signal and s.width == signal.width]
    return [s for s in module.usable(site) if s is not signal and s.width == signal.width and s.enum is signal.enum]


def _is_state(module: ModuleAnalysis, name: str) -> bool:
    arms = module.module.find("StandardCaseItem")
    return any(label.name == name for arm in arms for label in arm.parts[:-1])
