"""The symbols and expressions of a whole test: strings, events, system functions, and constants named by macros."""

import contextlib
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pyslang import ast

from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.lower_expression import Expressions, unconverted
from autochip_lsp.rtl.ir.lower_real import REAL_BITS, Reals
from autochip_lsp.rtl.ir.netlist import Process, Statement, StatementInstance, Variable
from autochip_lsp.rtl.ir.program import NOW, RESERVED, TEXT_BITS, TICKS_PER_SECOND, WholeTest
from autochip_lsp.rtl.ir.symbol_table import Ast, Symbols, Unsupported, constant_bits, width_of
from autochip_lsp.verilog.elaboration import Elaboration
from autochip_lsp.verilog.parser import STAND_IN

_DEFINITION = re.compile(r"`define\s+(\w+)\s+\(?\s*[\w' ]+?\s*\)?\s*(?=//|/\*|$)")
_UNITS = {"Seconds": 0, "Milliseconds": 3, "Microseconds": 6, "Nanoseconds": 9, "Picoseconds": 12, "Femtoseconds": 15}
_TIME_BITS = 128


def ticks_of(scope: Ast) -> tuple[int, int]:
    """Return the ticks in a scope's time unit and in its precision."""
    scale = scope.timeScale
    if scale is None:
        return 10**6, 10**6
    unit, precision = (
        int(one.magnitude.value) * TICKS_PER_SECOND // 10 ** _UNITS[one.unit.name]
        for one in (scale.base, scale.precision)
    )
    return unit, precision


def _is_no_vector(of: Ast) -> bool:
    return bool(of.isString or of.isEvent or of.isFloating)


class ProgramSymbols(Symbols):
    largest = 1 << 28

    def __init__(self, elaboration: Elaboration, prefix: str, bench_modules: frozenset[str]) -> None:
        super().__init__(elaboration, prefix)
        self.program = WholeTest(self.circuit, bench_modules, elaboration.files.texts)
        self.routines: dict[Ast, int] = {}
        self.macro_processes: set[Process] = set()
        self._macros: dict[tuple[Path, int, int], Term] = {}
        for _ in RESERVED:
            self.add(Variable("", _TIME_BITS, initial="0"))

    def name(self, symbol: Ast) -> Term:
        term = super().name(symbol)
        if symbol.name not in self.scope and symbol.kind.name != "Parameter":
            self.scope[symbol.name] = term.variable
        return term

    def alias(self, symbol: Ast, other: Ast) -> None:
        """Make two symbols one variable, as the ends of an `inout` port are."""
        self._variables[symbol] = self.variable(other)

    def macro(self, literal: Ast, value: Term) -> Term:
        """Return a parameter in place of a number that is all of a macro, so that its definition can be a suspect."""
        manager, location = self.elaboration.manager, literal.sourceRange.start
        if not manager.isMacroLoc(location) or not four_state.known(value.bits):
            return value
        if (found := self.elaboration.locate(manager.getFullyOriginalLoc(location))) is None:
            return value
        path, text = found[0], self.elaboration.files.texts[found[0]]
        start = text.rfind("\n", 0, found[1]) + 1
        if (path, start, value.width) not in self._macros:
            if not (definition := _DEFINITION.search(text[start : start + 500].partition("\n")[0])):
                return value
            span = start + definition.start(), start + len(definition.string[: definition.end()].rstrip())
            self.circuit.statements.append(Statement("parameter", path, *span, self.module))
            number = self.add(Variable(f"`{definition[1]}", value.width, constant=value.bits, driven=True))
            target = self._macros[path, start, value.width] = terms.name(number, value.width)
            site = StatementInstance(len(self.circuit.statements) - 1, {}, value, [target])
            self.circuit.processes.append(Process([site], frozenset(), (number,), once=True))
            self.macro_processes.add(self.circuit.processes[-1])
        term = self._macros[path, start, value.width]
        self.scope[self.circuit.variables[term.variable].name] = term.variable
        return term

    def _described(self, symbol: Ast) -> Variable:
        if _is_no_vector(of := symbol.type) and not (of.isFloating and symbol.kind.name == "Parameter"):
            name = str(symbol.hierarchicalPath).removeprefix(self.prefix)
            return Variable(name, TEXT_BITS if of.isString else REAL_BITS if of.isFloating else 1, initial="0")
        return super()._described(symbol)


class ProgramExpressions(Expressions):
    """`call` also gives the value of a system function that has effects."""

    def __init__(self, symbols: ProgramSymbols, scope: Ast, call: Callable[[Ast], Term]) -> None:
        super().__init__(symbols, scope, call)
        self._symbols = symbols

    def value(self, expression: Ast) -> Term:
        if expression.type.isString:
            return self._text(expression)
        if expression.type.isFloating:
            return self._real(expression)
        return self.place(expression) if expression.type.isEvent else super().value(expression)

    def operand(self, expression: Ast) -> Term:
        """Return an argument of a system task, which unlike a value keeps its text and its sign."""
        if expression.kind.name == "StringLiteral":
            return Term("text", 1, bits=self._as_written(expression))
        if expression.kind.name == "EmptyArgument":
            return Term("text", 1, bits=" ")
        value = self._unknown(expression) if expression.type.isFloating else self.value(expression)
        signed = not expression.type.isString and bool(expression.type.isSigned)
        return Term("list", value.width, (value,), signed, bits="string" if expression.type.isString else "")

    def place(self, expression: Ast) -> Term:
        kind = expression.kind.name
        if kind in ("NamedValue", "HierarchicalValue") and _is_no_vector(expression.type):
            return self.symbols.name(expression.symbol)
        term = super().place(expression)
        if kind in ("ElementSelect", "RangeSelect") and self._is_fixed(index := term.parts[1]):
            written = expression.selector if kind == "ElementSelect" else expression.left
            with contextlib.suppress(Unsupported):
                bits = constant_bits(written.eval(ast.EvalContext(self.scope)), index.width)
                return term._replace(parts=(term.parts[0], terms.constant(bits)))
        return term

    def ticks(self, delay: Ast) -> Term:
        """Return the length of a delay."""
        unit, precision = ticks_of(self.scope)
        if delay.type.isFloating:
            if not isinstance(value := delay.eval(ast.EvalContext(self.scope)).value, float):
                return terms.resized(self._reals.ticks(delay, precision), _TIME_BITS)
            return terms.constant(four_state.bits_of(int(value * unit / precision + 0.5) * precision, _TIME_BITS))
        scale = terms.constant(four_state.bits_of(unit, _TIME_BITS))
        return Term("Multiply", _TIME_BITS, (terms.resized(self.value(delay), _TIME_BITS), scale))

    def fixed_ticks(self, timing: Ast) -> int:
        """Return the length of a constant delay, or else 0."""
        if timing is None or timing.kind.name not in ("Delay", "Delay3"):
            return 0
        value = (timing.expr if timing.kind.name == "Delay" else timing.expr1).eval(ast.EvalContext(self.scope))
        unit, precision = ticks_of(self.scope)
        return int(value.convertToReal().value * unit / precision + 0.5) * precision if value.value is not None else 0

    @cached_property
    def _reals(self) -> Reals:
        return Reals(self.scope, self.value, terms.name(NOW, _TIME_BITS), ticks_of(self.scope)[0])

    def _real(self, expression: Ast) -> Term:
        with contextlib.suppress(Unsupported):
            if (
                expression.kind.name in ("NamedValue", "HierarchicalValue")
                and expression.symbol.kind.name != "Parameter"
            ):
                return self.place(expression)
            is_a_function = expression.kind.name == "Call" and not expression.isSystemCall
            return self._call(expression) if is_a_function else self._reals.real(expression)
        return self._unknown(expression)._replace(width=REAL_BITS)

    def _is_fixed(self, index: Term) -> bool:
        """Return True if an index has no variable in it. A lone parameter is kept, as it may be the fault."""
        variables = [self.symbols.circuit.variables[number] for number in terms.names_in(index)]
        return terms.bare(index).op not in ("constant", "name") and all(variable.constant for variable in variables)

    def _as_written(self, literal: Ast) -> str:
        """Return a string with its characters beyond ASCII, such as a tick or a cross, which slang was not given."""
        elaboration, value = self._symbols.elaboration, str(literal.value)
        ends = [elaboration.locate(at) for at in (literal.sourceRange.start, literal.sourceRange.end)]
        if STAND_IN not in value or not (ends[0] and ends[1]):
            return value
        own = (one for one in elaboration.files.texts[ends[0][0]][ends[0][1] : ends[1][1]] if not one.isascii())
        return re.sub(STAND_IN, lambda _: next(own, STAND_IN), value)

    def _text(self, expression: Ast) -> Term:
        inner = unconverted(expression)
        with contextlib.suppress(Unsupported):
            if inner.kind.name == "StringLiteral" or not inner.type.isString:
                return terms.resized(super().value(inner), TEXT_BITS)
            if inner.kind.name in ("NamedValue", "HierarchicalValue"):
                return self.place(inner)
            if inner.kind.name == "Call" and inner.subroutineName == "$sformatf":
                return Term("system", TEXT_BITS, tuple(map(self.operand, inner.arguments)), bits="$sformatf")
        return Term("unknown", TEXT_BITS)

    def _value(self, expression: Ast, width: int) -> Term:
        kind = expression.kind.name
        if kind == "IntegerLiteral":
            return self._symbols.macro(expression, super()._value(expression, width))
        if kind in ("Conversion", "Call", "BinaryOp") and (term := self._of_reals(expression, width)):
            return term
        if kind == "Inside":
            return self.among(self.value(expression.left), expression.rangeList, bool(expression.left.type.isSigned))
        if kind == "StructuredAssignmentPattern":
            return Term("join", width, tuple(self.value(element) for element in expression.elements))
        if kind == "Call" and expression.isSystemCall:
            if expression.subroutineName in ("$time", "$stime"):
                unit = terms.constant(four_state.bits_of(ticks_of(self.scope)[0], _TIME_BITS))
                return terms.resized(Term("Divide", _TIME_BITS, (terms.name(NOW, _TIME_BITS), unit)), width)
            with contextlib.suppress(Unsupported):
                return terms.resized(self._call(expression), width_of(expression.type))
        return super()._value(expression, width)

    def _of_reals(self, expression: Ast, width: int) -> Term | None:
        if (term := self._reals.from_reals(expression, width)) is not None:
            with contextlib.suppress(Unsupported):
                return terms.constant(constant_bits(expression.eval(ast.EvalContext(self.scope)), width))
        return term

    def among(self, value: Term, choices: Ast, signed: bool) -> Term:
        """Return whether a value is `inside` a list of values and ranges."""
        tests = []
        for choice in choices:
            if choice.kind.name == "ValueRange":
                low = Term("GreaterThanEqual", 1, (value, self.value(choice.left)), signed)
                high = Term("LessThanEqual", 1, (value, self.value(choice.right)), signed)
                tests.append(Term("LogicalAnd", 1, (low, high)))
            else:
                tests.append(Term("WildcardEquality", 1, (value, terms.resized(self.value(choice), value.width))))
        return terms.truth(Term("join", len(tests), tuple(tests)))
