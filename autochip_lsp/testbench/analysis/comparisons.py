"""A testbench's checks: what it compares each output with, and where a probe can look on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from autochip_lsp.rtl.ir.symbol_table import Ast
from autochip_lsp.testbench.analysis.conditions import EQUAL, UNEQUAL, Condition, calls, conditions, leaves
from autochip_lsp.testbench.analysis.connectivity import Origin, Wiring, code_of
from autochip_lsp.testbench.analysis.testbench import TestbenchAnalysis
from autochip_lsp.testbench.monitors.trace_probe import Hook
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import system_tasks
from autochip_lsp.verilog.elaboration import Elaboration
from autochip_lsp.verilog.parser import Node, ancestors, bare, end_of_use, find, kind

_MAX_CHECKS = 1500


@dataclass(frozen=True)
class Check:
    hook: Hook
    place: Place
    origins: tuple[Origin, ...] = ()
    """For each bit that is compared. Empty for a check that has no expected value to give."""
    mentioned: tuple[int, ...] = ()
    """For such a check, the outputs that it looks at."""
    guards: tuple[int, ...] = ()
    """The outputs that decide whether the check is made, such as a valid flag."""
    indirect: bool = False
    """The comparison is in a continuous assignment, whose result the statement reads."""


def find_checks(
    elaboration: Elaboration, bench: Sequence[Ast], wiring: Wiring, analysis: TestbenchAnalysis
) -> list[Check]:
    instances = Counter(instance.definition.name for instance in bench)
    found: list[Check] = []
    for instance in {instance.definition.name: instance for instance in bench}.values():
        # The instances of a module share its text, so a hook in it could not tell which output it has.
        reader = _Reader(
            elaboration, instance.body, wiring if instances[instance.definition.name] == 1 else Wiring([], {})
        )
        found += [
            check for condition in conditions(instance.body.syntax, analysis) for check in reader.checks(condition)
        ]
    direct = {piece[0] for check in found if not check.indirect for piece in check.hook.pieces}
    kept = [c for c in found if not c.indirect or not direct.issuperset(piece[0] for piece in c.hook.pieces)]
    return kept[:_MAX_CHECKS]


class _Reader:
    def __init__(self, elaboration: Elaboration, body: Ast, wiring: Wiring) -> None:
        self.elaboration, self.body, self.wiring = elaboration, body, wiring
        driven = [n for n in find(body.syntax, "AssignmentExpression") if kind(n.parent) == "ContinuousAssign"]
        nets = [n for n in find(body.syntax, "Declarator") if n.initializer and kind(n.parent) == "NetDeclaration"]
        self.definitions = {code_of(node.left): node.right for node in driven}
        self.definitions |= {node.name.valueText: node.initializer.expr for node in nets}

    def checks(self, condition: Condition) -> list[Check]:
        found = list(self._compared(condition)) or list(self._at_calls(condition))
        if found or not (check := self._check(condition)):
            return found
        about = [condition.statement if condition.test is None else condition.test, condition.statement]
        about += _deciding(condition.statement)
        mentioned = next(filter(None, (self.wiring.mentioned(node, self.body) for node in about)), [])
        return [replace(check, mentioned=tuple(mentioned))]

    def _compared(self, condition: Condition) -> Iterator[Check]:
        if condition.test is None:
            return
        operands = list(self._operands(condition.test, condition.fails_if, 0))
        for node, fails_if, depth in operands:
            check = None
            if kind(node) in (UNEQUAL if fails_if else EQUAL):
                check = self._pair(condition, node.left, node.right)
            elif len(operands) == 1 and len(origins := self.wiring.origins(node, self.body)) == 1:
                check = self._check(condition, code_of(node), f"1'b{int(not fails_if)}", origins)
            if check:
                yield replace(check, indirect=depth > 0)

    def _operands(self, test: Node, fails_if: bool, depth: int) -> Iterator[tuple[Node, bool, int]]:
        for node, value in leaves(test, fails_if):
            definition = self.definitions.get(code_of(node)) if kind(node) == "IdentifierName" and depth < 4 else None
            if definition is not None and not self.wiring.origins(node, self.body):
                yield from self._operands(definition, value, depth + 1)
            else:
                yield node, value, depth

    def _at_calls(self, condition: Condition) -> Iterator[Check]:
        """For `check(q, 3)` and `check(q == 3)`, where only the call knows which output it is about."""
        routines = [a for a in ancestors(condition.statement) if kind(a) in ("TaskDeclaration", "FunctionDeclaration")]
        if condition.test is None or not routines:
            return
        for statement, given in calls(self.body.syntax, routines[0]):
            for node, fails_if in leaves(condition.test, condition.fails_if):
                if code_of(node) in given:
                    yield from self.checks(
                        replace(condition, statement=statement, test=given[code_of(node)], fails_if=fails_if)
                    )
                elif kind(node) in (UNEQUAL if fails_if else EQUAL):
                    left, right = (given.get(code_of(bare(side))) for side in (node.left, node.right))
                    if left and right and (check := self._pair(Condition(statement, None), left, right)):
                        yield check

    def _pair(self, condition: Condition, left: Node, right: Node) -> Check | None:
        for actual, expected in ((left, right), (right, left)):
            # `want === (want ^ got ^ want)` is how a testbench lets an X in `want` match anything.
            terms = [term for term in _xor_terms(actual) if code_of(term) != code_of(bare(expected))]
            lenient = len(terms) == 1 and len(_xor_terms(actual)) == 3
            actual = terms[0] if lenient else actual
            if (origins := self.wiring.origins(actual, self.body)) and not self.wiring.origins(expected, self.body):
                check = self._check(condition, code_of(actual), code_of(expected), origins)
                return check and replace(check, hook=replace(check.hook, lenient=lenient))
        return None

    def _check(
        self, condition: Condition, actual: str = "0", expected: str = "0", origins: Sequence[Origin] = ()
    ) -> Check | None:
        statement, manager = condition.statement, self.elaboration.manager
        words = f"{condition.failing} {expected}".split()
        if any(word in ("++", "--") or (word[0] == "$" and word not in system_tasks.PURE) for word in words):
            return None
        shown = condition.test if condition.test is not None else statement
        end = shown.sourceRange.end
        end = end_of_use(manager, end)
        at, first, last = map(self.elaboration.locate, (statement.sourceRange.start, shown.sourceRange.start, end))
        if not (at and first and last) or self._waits_in_macro(statement):
            return None
        pieces, start = [], 0
        for output, run in groupby(origins, lambda origin: origin[0] if origin else None):
            stop = start + len(list(run))
            pieces += [(output, start, stop)] if output is not None else []
            start = stop
        hook = Hook(*at, condition.failing, actual, expected, len(origins) or 1, tuple(pieces))
        place = Place.of_span(first[0], self.elaboration.files.texts[first[0]], first[1], max(first[1], last[1]))
        guards = [output for test in _deciding(statement) for output in self.wiring.mentioned(test, self.body)]
        return Check(hook, place, tuple(origins), guards=tuple(guards))

    def _waits_in_macro(self, statement: Node) -> bool:
        """A hook goes before the macro's use, which is too early if time passes inside it."""
        if not self.elaboration.manager.isMacroLoc(statement.sourceRange.start):
            return False
        use = self.elaboration.locate(statement.sourceRange.start)
        within = [above for above in ancestors(statement) if self.elaboration.locate(above.sourceRange.start) == use]
        return any(
            not kind(above).endswith(("Statement", "Clause")) or find(above, "TimingControlStatement")
            for above in within
        )


def _deciding(statement: Node) -> list[Node]:
    """The conditions and selectors under which it runs, innermost first."""
    choices = [above for above in ancestors(statement) if kind(above) in ("ConditionalStatement", "CaseStatement")]
    return [choice.expr if kind(choice) == "CaseStatement" else choice.predicate for choice in choices]


def _xor_terms(node: Node) -> list[Node]:
    node = bare(node)
    return [*_xor_terms(node.left), *_xor_terms(node.right)] if kind(node) == "BinaryXorExpression" else [node]
