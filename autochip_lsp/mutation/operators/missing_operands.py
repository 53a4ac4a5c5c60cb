"""An operand that an expression lacks. Such code mostly stands somewhere near, so it is taken from there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, rewrite
from autochip_lsp.mutation.operators.names import MOST_NAMES
from autochip_lsp.mutation.operators.operands import of_width, tests_for
from autochip_lsp.mutation.operators.operators import extended
from autochip_lsp.mutation.operators.statements import registers_of
from autochip_lsp.mutation.rewrite.statements import edited, negated, tight
from autochip_lsp.rtl.dataflow import IF, ModuleAnalysis, MutationPoint
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, LOGICAL, NEGATIONS, SHIFTS, SUMS
from autochip_lsp.verilog.literals import constant
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_OPERANDS = (*NAMES, "Macro")
_NEARBY = 1500
"""How many characters away a borrowed operand may stand."""


def missing_addend(module: ModuleAnalysis) -> Iterator[Mutation]:
    for site in (site for site in module.sites if (site.width or 0) > 1):
        root = site.root
        text = root.text if root.kind in SUMS else tight(root)
        if not module.is_constant(root) or root.find("Macro"):
            for name in [*of_width(module, site, site.width)[:MOST_NAMES], *of_width(module, site, 1)[:4]]:
                yield from (becomes(root, f"{text} {sign} {name}", cost=0.3 * (sign == "-")) for sign in "+-")


def missing_accumulation(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Build on a register's old value, or on the register that a next value is for: `n <= 1` becomes `n <= n + 1`."""
    for assignment in module.suspects:
        left, right = assignment.left, assignment.right
        olds = registers_of(module, left.text)
        olds += [left.text] if assignment.process and left.kind in NAMES and not assignment.in_reset else []
        for old in (old for old in olds[:2] if old not in right.mentions()):
            for mark in ("|", "&", "^") if module.width(left) == 1 else ("+", "|", "^", "-"):
                text = right.text if mark == "+" and right.kind in SUMS else tight(right)
                yield becomes(right, f"{old} {mark} {text}", cost=0.0 if mark == "+" else 0.4)


def borrowed_operand(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Join a value with a slice or a macro that stands nearby, or with the same slice of another signal."""
    for site in module.sites:
        root, width = site.root, site.width or module.width(site.root)
        if width == 1 or root.kind in ("ElementSelect", "ConditionalExpression") or site.selects:
            continue
        own = [root.tokens[0].text] if root.kind in (*BITWISE, "AddExpression") else []
        for term in _borrowed(module, site, root, width)[:MOST_NAMES]:
            for mark in own or ("^", "&", "|", "+"):
                yield extended(root, mark, term)


def missing_inner_operand(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Give one operand of a larger expression a partner: `a ^ (b & c)` becomes `(a & c) ^ (b & c)`."""
    for chain, site in module.expressions(*BITWISE, *LOGICAL, "AddExpression"):
        for part in (part for part in chain.parts if _is_plain(part.bare)):
            width, mark = module.width(part), chain.tokens[0].text
            # What the other operands are made of is the likeliest, and most of all if the parentheses are there.
            beside = [other.bare for other in chain.terms((chain.kind,)) if other.bare.kind in (*BITWISE, *LOGICAL)]
            marks = [other.tokens[0].text for other in beside[:1]]
            marks += {"&&": ["||"], "||": ["&&"], "&": ["|"], "+": []}.get(mark, ["&"])
            if width == 1:
                terms = tests_for(module, site, "!" if chain.kind in LOGICAL else "~")[: 2 * MOST_NAMES]
            else:
                terms = [*(p.text for p in site.root.find(*_OPERANDS) if module.width(p) == width)]
                terms += _borrowed(module, site, part.bare, width)[:4] + of_width(module, site, width)[:6]
                terms = [text for term in dict.fromkeys(terms) for text in (term, f"~{term}")]
            for mark in dict.fromkeys(marks):
                for term in (term for term in terms if term.lstrip("~!") != part.bare.text.lstrip("~!")):
                    joined = extended(part.bare, mark, term, -0.4 if part is not part.bare else 0.0)
                    grouped = (part.to(f"({edited(part.bare, joined.edits)})"),)
                    yield replace(joined, edits=grouped)


def bare_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Compare a constant that stands alone in a condition, as in `op == ADD || SUB`, and every other one like it."""
    tests = [test for test in module.module.find(*COMPARISONS) if module.is_constant(test.parts[-1])]
    bare = defaultdict[int, list[SyntaxNode]](list)
    for part in module.module.find("IdentifierName", "IntegerVectorExpression"):
        if part.parent and part.parent.kind in (IF, *LOGICAL) and module.is_constant(part):
            bare[module.width(part) or 0].append(part)
    for width, parts in ((width, parts) for width, parts in bare.items() if width > 1):
        for part in [part for part in parts if module.in_focus(part)][:1]:
            tests.sort(key=lambda test: (module.width(test.parts[0]) != width, abs(test.start - part.start)))
            for rank, text in enumerate(list(dict.fromkeys(test.parts[0].text for test in tests))[:3]):
                sentence = f"{listed(other.text for other in parts)} compared with `{text}`"
                yield change(sentence, *(other.before(f"{text} == ") for other in parts), cost=0.3 * rank)


def missing_value(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Let a comparison hold for one more value: `op == A` becomes `op == A || op == B`, and `!=` likewise with `&&`."""
    tests = [test for test in module.module.find(*COMPARISONS[:4]) if module.is_constant(test.parts[-1])]
    for test, site in module.expressions(*COMPARISONS[:4]):
        subject, value, mark = test.parts[0], test.parts[-1], test.tokens[0].text
        join = "&&" if "!" in mark else "||"
        whole = test.parent if test.parent and test.parent.bare is test else test
        is_in_chain = whole.parent is not None and whole.parent.kind in (*LOGICAL, *BITWISE)
        own = whole.parent.tokens[0].text if whole.parent and is_in_chain else join
        if test not in tests or module.width(subject) == 1:
            continue
        others = module.likeliest(module.states(value.name), value)[:8] if module.role(value) else []
        others += [
            other.parts[-1].text for other in sorted(tests, key=module.distance) if other.parts[0].text == subject.text
        ]
        present = {other.parts[-1].text for other in tests if site.root.holds(other)}
        for other in [other for other in dict.fromkeys(others) if other not in present][:10]:
            term = f"{subject.text} {mark} {other}"
            term = term if whole is test else f"({term})"
            if own[0] == join[0] and (is_in_chain or whole is site.root):
                yield rewrite(whole, whole.after(f" {own} {term}"), cost=-0.2 * is_in_chain)
            else:
                yield rewrite(whole, whole.before("("), whole.after(f" {join} {term})"), cost=0.1)


def missing_choice(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Give a value an exception: a count that wraps, the word 0 of a memory, or another source under a flag."""
    constants = [
        s.name for s in module.signals.values() if s.role == "constant" and s.width is None and (s.value or 0) > 2
    ]
    for site in (site for site in module.sites if (site.width or 0) > 1 and not module.is_constant(site.root)):
        root, zero = site.root, constant(0, site.width)
        options = [
            (f"{word.parts[0].text} == 0", zero, -0.4)
            for word in root.find("BitSelect")
            if _is_an_address(module, word, root)
        ]
        if root.kind == "AddExpression" and root.parts[0].name in site.targets:
            options += [
                (f"{root.parts[0].text} == {name} - 1", zero, -0.2) for name in module.likeliest(constants, root)[:3]
            ]
        flags = [test for test in tests_for(module, site) if test.isidentifier()][:4]
        spare = [name for name in of_width(module, site, site.width)[:4] if not module.is_read(name)]
        options += [(flag, value, 0.2) for flag in flags for value in (*spare[:2], zero)]
        yield from (becomes(root, f"{test} ? {value} : {root.text}", cost) for test, value, cost in options)
        yield from (becomes(root, f"{flag} ? {tight(root)} : {zero}", 0.2) for flag in flags)


def _is_an_address(module: ModuleAnalysis, select: SyntaxNode, word: SyntaxNode) -> bool:
    is_memory = word.name in module.signals and module.signals[word.name].array
    return is_memory and select.above(*NAMES) is word and not module.is_constant(select)


def missing_comparison(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add a second comparison to a condition, as for a range."""
    for site in (site for site in module.sites if site.width == 1):
        for test in site.root.find(*COMPARISONS[4:])[:2]:
            subject, limit = test.parts[0], test.parts[-1]
            names = module.states(limit.name) if module.role(limit) == "constant" else []
            mark = {"<": ">=", "<=": ">=", ">": "<", ">=": "<="}[test.tokens[0].text]
            for name in module.likeliest([name for name in names if name != limit.name], limit)[:6]:
                yield extended(test, "&&", f"{subject.text} {mark} {name}")
        # `tests_for` has what the module tests elsewhere. A flag that it computes is borrowed here, negated too.
        flags = [a.right for a in module.assignments if a.right.bare.kind in COMPARISONS and a.right is not site.root]
        for flag in sorted(flags, key=module.distance)[:3] if site.root.parent and site.root.parent.kind == IF else ():
            for mark in ("&&", "||"):
                for term in (flag.text, negated(flag)):
                    yield extended(site.root, mark, term, 0.2)


def _is_plain(part: SyntaxNode) -> bool:
    return part.kind in _OPERANDS or (part.kind in NEGATIONS and part.parts[-1].kind in _OPERANDS)


def _borrowed(module: ModuleAnalysis, site: MutationPoint, beside: SyntaxNode, width: int | None) -> list[str]:
    """Return slices and macros of this width that could be read at a site, the likeliest first."""
    usable = {signal.name: signal for signal in module.usable(site)}
    found = []
    for select in beside.find("IdentifierSelectName")[:1]:
        own = module.signals.get(select.name)
        alike = [name for name, s in usable.items() if own and s is not own and s.bounds == own.bounds]
        found += [name + select.text[len(select.name) :] for name in module.likeliest(alike, select)[:4]]
    targets = {a.left.text for a in module.assignments if a.part.holds(site.root)}
    near = (p for p in module.module.find("IdentifierSelectName", "Macro") if abs(p.start - beside.start) < _NEARBY)
    for part in sorted(near, key=lambda part: abs(part.start - beside.start)):
        is_operand = part.parent is not None and not part.parent.kind.endswith(("Select", "Statement", *SHIFTS))
        fits = width in (module.width(part), None) or part.kind == "Macro"
        is_visible = part.name not in module.signals or module.signals[part.name].is_visible(beside)
        if is_operand and fits and is_visible and part.text not in targets and part.text != beside.text:
            found.append(part.text)
    return list(dict.fromkeys(found))
