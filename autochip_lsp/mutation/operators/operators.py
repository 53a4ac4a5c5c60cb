"""Operators, negations, and terms that are missing or in excess."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted, rewrite
from autochip_lsp.mutation.operators.operands import of_width, stand_ins, tests_for
from autochip_lsp.mutation.rewrite.statements import edited, negated, removal_from_list, tight
from autochip_lsp.rtl.dataflow import IF, ModuleAnalysis, MutationPoint
from autochip_lsp.rtl.operator_families import kin_of
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, LOGICAL, NEGATIONS, REDUCTIONS, SHIFTS, SUMS
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_CHAINS = (*BITWISE, *LOGICAL)
_OTHERS = {
    **{"&": "| ^", "|": "& ^", "^": "| &", "~^": "^", "^~": "^", "&&": "||", "||": "&&", "+": "-", "-": "+", "*": "+"},
    **{"<<": ">>", ">>": "<< >>>", ">>>": ">>", "<<<": ">>>", "~&": "& ~|", "~|": "| ~&", "/": "%", "%": "/"},
    **{"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": "<= >", "<=": "< >=", ">": ">= <", ">=": "> <="},
}
_DUAL = {"&": "|", "|": "&", "&&": "||", "||": "&&"}
_ACROSS_FAMILIES = {"+": "^ | &", "-": "^", "^": "+", "|": "+", "&": "+", "*": "/", "/": "*"}
_GATES = ("and", "or", "xor", "nand", "nor", "xnor")


def wrong_operator(module: ModuleAnalysis) -> Iterator[Mutation]:
    kinds = (
        *_CHAINS,
        *COMPARISONS,
        *SHIFTS,
        *REDUCTIONS,
        *SUMS,
        "MultiplyExpression",
        "DivideExpression",
        "ModExpression",
    )
    for part, _ in module.expressions(*kinds):
        mark = part.tokens[0]
        others = _OTHERS.get(mark.text, "").split()
        if mark.text == "==" and (module.width(part.parts[0]) or 2) > 1 and not module.role(part.parts[-1]):
            others += [">=", "<="]
        chain = _marks(part) if part.kind in _CHAINS and not _continues(part) else []
        for new in others:
            yield rewrite(part, mark.to(new), cost=0.3 * (new not in others[:1]))
            if len(chain) > 1:
                yield rewrite(part, *(each.to(new) for each in chain), cost=0.2)
    for site in module.sites:
        marks = [part.tokens[0] for part in site.root.find(*_CHAINS) if part.tokens[0].text in _DUAL]
        if len({_DUAL[mark.text] for mark in marks}) > 1:
            yield change(
                f"AND and OR swapped in {quoted(site.root.text)}", *(m.to(_DUAL[m.text]) for m in marks), cost=0.3
            )
    for gate in module.module.find("PrimitiveInstantiation"):
        if gate.tokens[0].text in _GATES:
            yield from (becomes(gate.tokens[0], name) for name in _GATES if name != gate.tokens[0].text)


def rare_operator(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Try any operator of the same family, and a sum for a gate. `wrong_operator` has the likely ones first."""
    kinds = (*BITWISE, *COMPARISONS, *SHIFTS, "AddExpression", "SubtractExpression", "MultiplyExpression")
    for part, _ in module.expressions(*kinds, "DivideExpression"):
        mark = part.tokens[0]
        others = [*kin_of(mark.text), *_ACROSS_FAMILIES.get(mark.text, "").split()]
        yield from (rewrite(part, mark.to(new)) for new in others)


def polarity(module: ModuleAnalysis) -> Iterator[Mutation]:
    for site in (site for site in module.sites if not site.selects):
        for part in _truths(module, site):
            logical = part.parent is not None and (part.parent.kind in (IF, *LOGICAL) or _is_test(part))
            yield becomes(part, negated(part, "!" if logical else "~"))
        for part in site.root.find(*NEGATIONS):
            if (module.width(part.parts[-1]) or 1) > 1:
                yield rewrite(part, part.tokens[0].to("!" if part.tokens[0].text == "~" else "~"))


def inverted_operand(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add or remove a `~` in a port's connection, a concatenation, a sum or a comparison."""
    for part, site in module.expressions(*NAMES, "UnaryBitwiseNotExpression", "UnaryLogicalNotExpression"):
        parent = part.parent.kind if part.parent else ""
        if (
            not module.is_constant(part)
            and not parent.startswith(("Unary", "Invocation", "Scoped"))
            and not part.above("ElementSelect")
        ):
            yield becomes(part, negated(part, "~"), cost=0.0 if part is site.root or part.kind not in NAMES else 0.4)


def extra_negation(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Remove a `~` or a `!` before a constant, a macro or a comparison, which `polarity` leaves alone."""
    for part, _ in module.expressions(*NEGATIONS):
        if module.is_constant(part) or part.parts[-1].bare.kind in COMPARISONS:
            yield becomes(part, negated(part))


def extra_term(module: ModuleAnalysis) -> Iterator[Mutation]:
    for part, _ in module.expressions(*_CHAINS, *SUMS, *SHIFTS):
        if part.kind not in _CHAINS:
            yield becomes(part, part.parts[0].text, cost=0.3)
        elif not _continues(part):
            terms = part.terms((part.kind,))
            for term in terms:
                outer = part.parent if part.parent and part.parent.kind == "ParenthesizedExpression" else part
                left = next(other for other in terms if other is not term)
                if len(terms) == 2:
                    lone = (
                        left.bare
                        if outer.parent
                        and not outer.parent.kind.startswith(("Binary", "Logical", "Unary"))
                        and outer is part
                        else left
                    )
                    edit = outer.to(lone.text if outer is part else tight(lone))
                else:
                    edit = removal_from_list(term, terms)
                yield change(f"the term {quoted(term.text)} removed", edit, cost=0.2)
    for choice, _ in module.expressions("ConditionalExpression"):
        yield from (becomes(choice, side.text, cost=0.5) for side in choice.parts[-2:])


def missing_term(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add one more signal in a condition or a product, or one more product like those of its sum."""
    for site in module.sites:
        chains = [part for part in site.root.find(*_CHAINS) if not _continues(part)]
        for part in dict.fromkeys([site.root, *chains, *(p for p in site.root.walk() if _is_test(p))]):
            width = module.width(part) or (site.width if part is site.root else None)
            if module.is_constant(part) or part.kind == "ConditionalExpression" or site.width is None:
                continue
            asks = part.kind in (*LOGICAL, *COMPARISONS) or _is_test(part) or (part.parent and part.parent.kind == IF)
            marks = [part.tokens[0].text] if part.kind in _CHAINS else []
            if part is site.root or not marks:
                marks = ["&&", "||"] if asks and part.kind not in BITWISE else ["&", "|", "^"]
            if width == 1:
                terms = tests_for(module, site, "!" if marks[0] in ("&&", "||") else "~")
            else:
                terms = of_width(module, site, width)
            if width == 1 or not asks:
                new = [term for term in terms if term not in _texts(part)]
                pairs = [(i * j, mark, term) for i, mark in enumerate(marks, 1) for j, term in enumerate(new)]
                if module.unfocused is not module:  # the terms are in the order of their likelihood
                    pairs.sort(key=lambda pair: pair[0])
                yield from (extended(part, mark, term, 0.5 * (mark == "^")) for _, mark, term in pairs)


def missing_factor(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make a lone signal in a sum count only together with another."""
    for chain, site in module.expressions("BinaryOrExpression", "LogicalOrExpression"):
        mark = _DUAL[chain.tokens[0].text]
        for term in (term for term in chain.parts if term.kind in (*NAMES, *NEGATIONS) and module.width(term) == 1):
            tests = tests_for(module, site, "!" if mark == "&&" else "~")
            yield from (becomes(term, f"({term.text} {mark} {test})") for test in tests)


def missing_product(module: ModuleAnalysis) -> Iterator[Mutation]:
    for site in module.sites:
        part = site.root.bare
        if site.selects or module.width(part) != 1 or part.kind not in (*_CHAINS, *NAMES, "EqualityExpression"):
            continue
        is_sum = part.kind in ("BinaryOrExpression", "LogicalOrExpression")
        terms = part.terms((part.kind,)) if is_sum else [part]
        mark = part.tokens[0].text if is_sum else "|" if part.kind in (*BITWISE, *NAMES) else "||"
        products: dict[str, None] = {}
        for term in (term for term in terms if not term.find("BinaryOrExpression", "LogicalOrExpression")):
            for name in (name for name in term.find(*NAMES) if not name.above("ElementSelect")):
                for text in stand_ins(module, name, site):
                    product = edited(term, [name.to(text)])
                    products[product if is_sum or term.kind in NAMES else f"({product})"] = None
        yield from (extended(part, mark, product) for product in products if product not in _texts(part))


def extended(part: SyntaxNode, mark: str, term: str, cost: float = 0.0) -> Mutation:
    """Return the mutation that joins one more operand to an expression."""
    plain = tight(part) == part.text or (part.kind in (*_CHAINS, *SUMS) and part.tokens[0].text == mark)
    plain |= part.kind in COMPARISONS and mark in ("&&", "||")
    term = f"({term})" if " " in term and not term.endswith(")") and mark not in ("&&", "||") and "==" in term else term
    changes = [part.after(f" {mark} {term}")] if plain else [part.before("("), part.after(f") {mark} {term}")]
    return change(f"{quoted(f'{mark} {term}')} added to {quoted(part.text)}", *changes, cost=cost)


def _truths(module: ModuleAnalysis, site: MutationPoint) -> Iterator[SyntaxNode]:
    """Yield the parts of an expression that could have the wrong polarity."""
    for part in site.root.walk():
        parent = part.parent
        if parent is None or module.is_constant(part) or part.bare.kind in COMPARISONS[:4]:
            continue
        if part is site.root:
            signal = module.signals.get(part.name) if part.kind in NAMES else None
            numeric = part.kind in (*SUMS, "ConditionalExpression", "ElementSelect") or (signal and signal.enum)
            if not numeric and (site.width or module.role(part) == "input"):
                yield part
        else:
            bit = parent.kind in ("ConcatenationExpression", "ConditionalExpression") and module.width(part) == 1
            if bit or (parent.kind in _CHAINS and not _continues(part)) or _is_test(part):
                yield part


def _is_test(part: SyntaxNode) -> bool:
    return part.parent is not None and part.parent.kind == "ConditionalExpression" and part.parent.parts[0] is part


def _continues(part: SyntaxNode) -> bool:
    return part.parent is not None and part.parent.kind == part.kind


def _texts(part: SyntaxNode) -> list[str]:
    return [term.text for term in part.terms((part.kind,))] if part.kind in _CHAINS else [part.text]


def _marks(chain: SyntaxNode) -> list[SyntaxNode]:
    return [chain.tokens[0], *(mark for part in chain.parts if part.kind == chain.kind for mark in _marks(part))]
