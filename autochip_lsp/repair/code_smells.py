"""What would make an engineer send a repair back, although it passes."""

from collections import Counter
from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations
from operator import or_

from autochip_lsp.design.project import Project
from autochip_lsp.mutation.rewrite.statements import negated
from autochip_lsp.rtl.clocks_resets import is_reset_name
from autochip_lsp.rtl.dataflow import BLOCK, IF, ModuleAnalysis, anatomies, else_of, items
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, LOGICAL, NEGATIONS, value_of
from autochip_lsp.rtl.truth_table import GATES, ORS, input_tables, table_of
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.lint import lint
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_CHAINS = (*BITWISE, *LOGICAL)
_MOST_ATOMS = 8


def flaws(module: str) -> Counter[str]:
    """Counts by kind, from the syntax alone. A repair may not raise any of them."""
    checks = (_needless_choices, _needless_terms, _covered_terms, _needless_statements, _leftovers, _odd_clocking)
    return Counter(flaw for anatomy in anatomies(module) for check in checks for flaw in check(anatomy))


def lint_findings(project: Project, module: str) -> Counter[str]:
    return Counter(found.code for found in lint(project.files(module, with_testbench=False), project.design.path))


def _key(part: SyntaxNode) -> str:
    return scanner.fingerprint(part.bare.text).replace("~", "!").replace("1'b", "")


def _opposite(part: SyntaxNode) -> str:
    return scanner.fingerprint(negated(part.bare)).replace("~", "!").replace("1'b", "")


def _needless_choices(module: ModuleAnalysis) -> Iterator[str]:
    for part in module.module.find(IF, "ConditionalExpression"):
        test, then = part.parts[:2]
        otherwise = else_of(part) if part.kind == IF else part.parts[-1]
        if module.is_constant(test):
            yield "a condition that is constant"
        if otherwise is not None and list(map(_key, items(then))) == list(map(_key, items(otherwise))):
            yield "two branches that are the same"
        inner, outer = part, part.above(IF, "ConditionalExpression")
        asked = {key for term in _terms(test, LOGICAL) for key in (_key(term), _opposite(term))}
        while outer is not None:
            settled = _terms(
                outer.parts[0], ("LogicalAndExpression" if outer.parts[1].holds(inner) else "LogicalOrExpression",)
            )
            if not outer.parts[0].holds(part) and asked.intersection(map(_key, settled)):
                yield "a condition that is already settled"
            inner, outer = outer, outer.above(IF, "ConditionalExpression")
    for case in module.module.find("CaseStatement"):
        labels = [label for arm in case.parts if arm.kind == "StandardCaseItem" for label in arm.parts[:-1]]
        values = [label.text if (value := value_of(label, module.signals)) is None else value for label in labels]
        yield from ["a label that occurs twice"] * (len(values) - len(set(values)))


def _needless_terms(module: ModuleAnalysis) -> Iterator[str]:
    for part in module.module.find(*_CHAINS, *COMPARISONS, *NEGATIONS, "SubtractExpression"):
        if part.kind in NEGATIONS:
            yield from ["a double negation"] * (part.parts[-1].bare.kind in NEGATIONS)
        elif part.kind not in _CHAINS:
            fixed = part.kind in COMPARISONS and (module.is_constant(part) or _is_out_of_reach(module, part))
            yield from ["a comparison that is settled"] * (fixed or _key(part.parts[0]) == _key(part.parts[-1]))
        elif part.parent is None or part.parent.kind != part.kind:
            terms = _terms(part, (part.kind,))
            factors = [
                set(map(_key, _terms(term, (term.bare.kind,) if term.bare.kind in _CHAINS else ()))) for term in terms
            ]
            for (one, mine), (other, theirs) in (
                combinations(zip(terms, factors, strict=True), 2) if len(terms) < 40 else ()
            ):
                if mine <= theirs or theirs <= mine or (not one.bare.parts[1:] and _opposite(one) == _key(other)):
                    yield "a term that another makes needless"
            yield from ("a constant in logic" for term in terms if module.width(term) == 1 and module.is_constant(term))


def _is_out_of_reach(module: ModuleAnalysis, comparison: SyntaxNode) -> bool:
    """Return True for `(a && b) != 8`, where a truth value is compared with a number that it cannot be."""
    sides = comparison.parts[0].bare, comparison.parts[-1].bare
    is_a_truth = any(side.kind in (*LOGICAL, *COMPARISONS) for side in sides)
    return is_a_truth and any((value_of(side, module.signals) or 0) > 1 for side in sides)


def _covered_terms(module: ModuleAnalysis) -> Iterator[str]:
    """Terms of a sum that the others cover between them."""
    for part in module.module.find(*ORS):
        if part.parent is not None and part.parent.kind != part.kind and len(terms := _terms(part, (part.kind,))) > 1:
            atoms = list(dict.fromkeys(atom.text for atom in _atoms(part)))
            if len(atoms) <= _MOST_ATOMS:
                truth, always = input_tables(atoms)
                sets = [table_of(term, partial(_table_of_atom, truth), always) or 0 for term in terms]
                for n, mine in enumerate(sets):
                    if not mine & ~reduce(or_, sets[:n] + sets[n + 1 :]):
                        yield "a term that the others cover"


def _table_of_atom(truth: dict[str, int], atom: SyntaxNode) -> int:
    return truth[atom.text]


def _atoms(part: SyntaxNode) -> list[SyntaxNode]:
    part = part.bare
    return [atom for side in part.parts for atom in _atoms(side)] if part.kind in (*GATES, *NEGATIONS) else [part]


def _needless_statements(module: ModuleAnalysis) -> Iterator[str]:
    for assignment in module.assignments:
        if assignment.left.text == assignment.right.bare.text:
            yield "an assignment of a signal to itself"
        block = assignment.statement.parent
        later = [s for s in items(block) if s.start > assignment.part.start] if block and block.kind == BLOCK else []
        for statement in later:
            again = statement.kind == "ExpressionStatement" and statement.parts[0].parts[:1]
            if (
                again
                and again[0].text == assignment.left.text
                and (
                    assignment.part.tokens[0].text == "<="
                    or not set(assignment.targets) & set(statement.parts[0].parts[-1].mentions())
                )
            ):
                yield "an assignment that is overwritten"
            if assignment.part.tokens[0].text != "<=" and set(assignment.targets) & set(statement.mentions()):
                break
    yield from ("an empty branch" for part in module.module.find(BLOCK, "EmptyStatement") if not part.parts)


def _leftovers(module: ModuleAnalysis) -> Iterator[str]:
    written = {name for assignment in module.assignments for name in assignment.targets}
    labels = {label for arm in module.module.find("StandardCaseItem") for label in arm.parts[:-1]}
    lefts = {part for a in module.assignments for part in (a.left, *(a.left.parts if a.left.kind not in NAMES else ()))}
    read = {part.name for part in module.module.find(*NAMES) if part not in lefts}
    loaded = {name for assignment in module.assignments for name in assignment.right.mentions()}
    wired = {name for end in module.module.find("HierarchicalInstance") for name in end.mentions()}
    for signal in module.signals.values():
        if signal.role == "internal" and signal.name not in read:
            yield "a signal that nothing reads"
        if signal.role in ("internal", "output") and signal.name not in written | wired:
            yield "a signal that nothing drives"
    for label in labels:
        case = label.above("CaseStatement")
        if module.role(label) == "constant" and label.name not in loaded and case and case.parts[0].name in written:
            yield "a state that is never entered"


def _odd_clocking(module: ModuleAnalysis) -> Iterator[str]:
    clocked = [process for process in module.processes if process.clock]
    edges = {process.clock.text for process in clocked if process.clock}
    if len(edges) > len({edge.split()[-1] for edge in edges}):
        yield "both edges of one clock"
    resets = {name for name, signal in module.signals.items() if signal.role == "input" and is_reset_name(name)}
    for process in clocked if resets else ():
        first = next(iter(process.body.find(IF)), None)
        if first is None or resets.isdisjoint(first.parts[0].mentions()):
            yield "a register that ignores the reset"


def _terms(part: SyntaxNode, kinds: tuple[str, ...]) -> list[SyntaxNode]:
    """Unlike `Part.terms`, it looks through parentheses."""
    part = part.bare
    return [term for side in part.parts for term in _terms(side, kinds)] if part.kind in kinds else [part]
