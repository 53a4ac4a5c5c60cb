"""Slips that Verilog invites: precedence, lost carries, half-signed operands, and logic that is nearly right."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted, rewrite
from autochip_lsp.mutation.rewrite.statements import negated, tight
from autochip_lsp.rtl.dataflow import IF, ModuleAnalysis, else_of
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, LOGICAL, NEGATIONS, SHIFTS, SUMS
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import LITERALS, Literal, literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_BINARY = (*BITWISE, *LOGICAL, *COMPARISONS, *SHIFTS, *SUMS, "MultiplyExpression", "DivideExpression", "ModExpression")
_SIGNALS = ("input", "output", "internal")
_CHOICE = "ConditionalExpression"


def logical_or_bitwise(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Swap `a || b` for `a | b`, and the reverse. They differ only for vectors."""
    for part, _ in module.expressions(*LOGICAL, *BITWISE[:2]):
        mark = part.tokens[0]
        if any(module.width(side) != 1 for side in part.parts):
            yield rewrite(part, mark.to(mark.text[0] if part.kind in LOGICAL else mark.text * 2))


def half_signed(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make the one unsigned operand signed, since it makes the whole expression unsigned."""
    for part, _ in module.expressions(*COMPARISONS[4:], *SUMS, "MultiplyExpression", "DivideExpression"):
        plain = [side for side in part.parts if not _is_signed(module, side)]
        if len(plain) == 1 and not module.is_constant(plain[0]):
            yield becomes(plain[0], f"$signed({plain[0].bare.text})")
            yield becomes(plain[0], f"$signed({{1'b0, {plain[0].bare.text}}})", cost=0.3)


def _is_signed(module: ModuleAnalysis, part: SyntaxNode) -> bool:
    signal = module.signals.get(part.name) if part.kind == "IdentifierName" else None
    return part.bare.text.startswith("$signed") or bool(signal and signal.type and "signed" in signal.type.text.split())


def lost_carry(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Widen a sum that is shifted, compared or concatenated, where it is only as wide as its operands."""
    for part, _ in module.expressions(*SUMS):
        outer = part.parent.parent if part.parent and part.parent.bare is part else part.parent
        narrow = (*SHIFTS, *COMPARISONS, "DivideExpression", "ConcatenationExpression")
        if outer is not None and outer.kind in narrow and not module.is_constant(part):
            terms = part.terms(SUMS)
            yield becomes(terms[0], f"{{{(len(terms) - 1).bit_length()}'b0, {terms[0].text}}}")


def precedence(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add or move parentheses that are missing, as in `a & b == c`, or in the wrong place."""
    for part, _ in module.expressions(*_BINARY, _CHOICE):
        yield from (rewrite(part, *edits, cost=cost) for edits, cost in regroupings(part))
    for part, _ in module.expressions("ParenthesizedExpression"):
        if part.parent and part.parent.kind in (*_BINARY, *NEGATIONS) and part.bare.kind in _BINARY:
            yield rewrite(part.parent, part.to(part.bare.text), cost=0.5)


def regroupings(part: SyntaxNode) -> Iterator[tuple[list[TextEdit], float]]:
    """Yield the parentheses that make an operator bind sooner than one in its operands, each with a cost."""
    if part.kind not in (*_BINARY, _CHOICE):
        return
    left, right = part.parts[0], part.parts[-1]
    if right.kind in _BINARY and right.kind != part.kind and part.kind != _CHOICE:
        yield [left.before("("), right.parts[0].after(")")], 0.0
    if left.kind in _BINARY and (left.kind != part.kind or part.kind == "SubtractExpression"):
        yield [left.parts[-1].before("("), right.after(")")], 0.4 if part.kind == _CHOICE else 0.0
    if left.kind in NEGATIONS and part.kind != _CHOICE:
        yield [left.parts[-1].before("("), right.after(")")], 0.2


def other_gate(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change `a ^ b` to `a & ~b`, or move a negation to the other operand."""
    for part, _ in module.expressions(*BITWISE[:3], *LOGICAL):
        left, right = part.parts[0], part.parts[-1]
        mark = "!" if part.kind in LOGICAL else "~"
        if part.kind == "BinaryXorExpression" and left.kind in NAMES and right.kind in NAMES:
            yield from (rewrite(part, part.tokens[0].to("&"), side.before("~"), cost=0.2) for side in (right, left))
        elif [side.kind in NEGATIONS for side in part.parts].count(True) == 1 and left.kind != part.kind:
            yield rewrite(part, left.to(negated(left, mark)), right.to(negated(right, mark)))


def slice_width(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make a slice one bit wider or narrower. A constant that it is compared with loses the same bits."""
    for select, _ in module.expressions("SimpleRangeSelect"):
        high, low = map(literal_of, select.parts)
        name = select.parent.parent if select.parent else None
        bounds = module.signals[name.name].bounds if name and name.name in module.signals else None
        if not (high and low and name and bounds) or high.value < low.value:
            continue
        test = name.parent if name.parent and name.parent.kind in COMPARISONS[:4] else None
        constant = literal_of(test.parts[-1]) if test else None
        width = high.value - low.value + 1
        for cut in range(1, min(width, 4)) if test and constant else ():
            assert test is not None and constant is not None
            for end, value, kept in (
                (1, low.value + cut, constant.value >> cut),
                (0, high.value - cut, constant.value),
            ):
                zeros = "0" * (width - cut if constant.base == "b" else 1)
                digits = Literal(0, None, constant.prefix, constant.base, zeros).written(kept % 2 ** (width - cut))
                written = f"{width - cut}'{digits.partition(chr(39))[2]}" if constant.size else digits
                yield rewrite(test, select.parts[end].to(str(value)), test.parts[-1].to(written), cost=0.2)
        for end, value in ((0, high.value + 1), (0, high.value - 1), (1, low.value - 1), (1, low.value + 1)):
            if min(bounds) <= value <= max(bounds) and (value >= low.value if end == 0 else value <= high.value):
                yield rewrite(name, select.parts[end].to(str(value)))


def choice_order(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Swap the priority in a chain of `?:`."""
    for part, _ in module.expressions(_CHOICE):
        inner = part.parts[-1].bare
        if inner.kind == _CHOICE:
            pairs = list(zip(part.parts[:2], inner.parts[:2], strict=True))
            swaps = [edit for one, other in pairs for edit in (one.to(other.text), other.to(one.text))]
            yield change(f"{quoted(inner.parts[0].text)} given priority over {quoted(part.parts[0].text)}", *swaps)
    chains = [_chain(part) for part, _ in module.expressions(_CHOICE)] + [_chain(p) for p in module.statements(IF)]
    for chain in (chain for chain in chains if len(chain) > 2):
        pairs = [
            pair for a, b in zip(chain, chain[::-1], strict=True) for pair in zip(a.parts[:2], b.parts, strict=False)
        ]
        yield change(
            f"the priority from {quoted(chain[0].parts[0].text)} on reversed", *(a.to(b.text) for a, b in pairs)
        )
        yield from _from_the_other_end(module, chain)


def _chain(part: SyntaxNode) -> list[SyntaxNode]:
    rest = else_of(part) if part.kind == IF else part.parts[-1].bare
    return [part, *(_chain(rest) if rest is not None and rest.kind == part.kind else [])]


def _from_the_other_end(module: ModuleAnalysis, chain: list[SyntaxNode]) -> Iterator[Mutation]:
    """Reverse a priority encoder whose last arm stands for the one bit that it does not test."""
    tests = [link.parts[0].bare for link in chain]
    last = else_of(chain[-1]) if chain[0].kind == IF else chain[-1].parts[-1]
    indices = [literal.value for test in tests for part in test.find(*LITERALS) if (literal := literal_of(part))]
    signal = module.signals.get(tests[0].name)
    if last and signal and signal.bounds and len(indices) == len(tests) == (signal.width or 0) - 1:
        spare = set(range(min(signal.bounds), max(signal.bounds) + 1)) - set(indices)
        texts = [*(test.text for test in tests), f"{signal.name}[{min(spare)}]"][::-1]
        arms = [*(link.parts[1] for link in chain), last]
        edits = [test.to(text) for test, text in zip(tests, texts, strict=False)]
        edits += [arm.to(other.text) for arm, other in zip(arms, arms[::-1], strict=True)]
        yield change(f"the priority among the bits of `{signal.name}` reversed", *edits)


def exclusive_branches(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make `if (up) ... else if (down) ...` do nothing when both hold."""
    for first in module.statements(IF):
        second = else_of(first)
        if (
            second is not None
            and second.kind == IF
            and not any(p.reset and p.reset.statement is first for p in module.processes)
        ):
            one, other = first.parts[0], second.parts[0]
            edits = [
                a.to(f"{_conjunct(a)} && {negated(b.bare) if b.bare.kind in NAMES else '!' + tight(b)}")
                for a, b in ((one, other), (other, one))
            ]
            yield change(f"{quoted(one.text)} and {quoted(other.text)} made to exclude each other", *edits)


def _conjunct(part: SyntaxNode) -> str:
    return part.text if part.kind in ("LogicalAndExpression", *COMPARISONS) else tight(part)


def missing_offset(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add a `+ 1` or `- 1` that a limit or a result lacks."""
    for site in module.sites:
        limits = [part.parts[-1] for part in site.root.find(*COMPARISONS)]
        limits += [part.parts[-1] for part in site.root.find(*SHIFTS)]
        roots = (
            [site.root]
            if (site.width or 1) > 1 and site.root.kind in (*NAMES, *SUMS, "UnaryBitwiseNotExpression")
            else []
        )
        for part in (*limits, *roots):
            if module.width(part) != 1 and any(module.role(name) in _SIGNALS for name in part.find(*NAMES)):
                text = part.text if part.kind in SUMS else tight(part)
                yield from (becomes(part, f"{text} {sign} 1") for sign in "-+")
