"""Giving slang's symbols and source ranges their places in a circuit."""

import re
from collections.abc import MutableMapping
from typing import Any

import pyslang

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import Circuit, Kind, Statement, Variable
from autochip_lsp.verilog.elaboration import Elaboration
from autochip_lsp.verilog.parser import end_of_use, find

Ast = Any
"""A symbol, statement or expression of slang's."""

_MAX_BITS = 1 << 16
_MAX_MEMORY_BITS = 1 << 28
_MAX_PROBED_BITS = 4096
_MAX_PROBED_WORDS = 32
_PROBEABLE = re.compile(r"(?:[A-Za-z_][\w$]*(?:\[\d+\])?\.)+[A-Za-z_][\w$]*")


class Unsupported(Exception):
    """A construct that the replay does not model. Its value is taken as unknown."""


def width_of(of: Ast) -> int:
    width = int(of.bitstreamWidth) if of.isFixedSize and not of.isFloating else 0
    if not 0 < width <= (_MAX_MEMORY_BITS if of.isUnpackedArray else _MAX_BITS):
        raise Unsupported
    return width


def constant_bits(constant: Ast, width: int) -> str:
    value = constant.value if constant is not None else None
    if not isinstance(value, pyslang.SVInt):
        raise Unsupported
    digits = str(value.toString(pyslang.LiteralBase.Binary, False))
    return four_state.bits_of(int(digits, 2), width) if four_state.known(digits) else four_state.resized(digits, width)


class Symbols:
    largest = _MAX_BITS
    """The bits of the largest memory that is modelled."""

    def __init__(self, elaboration: Elaboration, prefix: str) -> None:
        self.elaboration = elaboration
        self.circuit = Circuit()
        self.prefix = prefix
        """The part of hierarchical names that is not shown."""
        self.module = ""
        """The module being read."""
        self.scope: MutableMapping[str, int] = {}
        """The variables of its instance, by name."""
        self.sites = 0
        """How many have been read."""
        self._variables: dict[Ast, int] = {}
        self._statements: dict[Statement, int] = {}

    def variable(self, symbol: Ast) -> int:
        if symbol not in self._variables:
            self._variables[symbol] = self.add(self._described(symbol))
        return self._variables[symbol]

    def name(self, symbol: Ast) -> Term:
        variable = self.variable(symbol)
        return expression.name(variable, self.circuit.variables[variable].width)

    def add(self, variable: Variable) -> int:
        self.circuit.variables.append(variable)
        return len(self.circuit.variables) - 1

    def statement(self, kind: Kind, start: Ast, end: Ast) -> int:
        """Return the number of the statement between two locations. Inside a macro, it is the macro's use."""
        manager = self.elaboration.manager
        end = end_of_use(manager, end)
        first, last = self.elaboration.locate(start), self.elaboration.locate(end)
        if first is None or last is None:
            raise Unsupported
        stop = max(last[1], first[1]) if last[0] == first[0] else first[1]
        statement = Statement(kind, first[0], first[1], stop, self.module)
        if statement not in self._statements:
            self._statements[statement] = len(self.circuit.statements)
            self.circuit.statements.append(statement)
        return self._statements[statement]

    def statement_of(self, kind: Kind, node: Ast) -> int:
        if node is None:
            raise Unsupported
        return self.statement(kind, node.sourceRange.start, node.sourceRange.end)

    def declare(self, symbol: Ast) -> None:
        """Declare for a net or variable of a module, which unlike a block's own can be probed."""
        number = self.scope[symbol.name] = self.variable(symbol)
        variable, path, of = self.circuit.variables[number], str(symbol.hierarchicalPath), symbol.type.canonicalType
        if symbol.syntax is not None and symbol.syntax.parent is not None:
            whole = symbol.syntax.parent if symbol.syntax.kind.name == "Declarator" else symbol.syntax
            variable.declaration = self.statement_of("declaration", whole)
            ranges = [*find(whole, "VariableDimension")]
            named = (self.scope.get(n.identifier.valueText) for one in ranges for n in find(one, "IdentifierName"))
            variable.sized_by = tuple(parameter for parameter in named if parameter is not None)
        # Icarus's versions number unnamed generate blocks differently, so a name through one may not compile.
        if "genblk" in variable.name or not _PROBEABLE.fullmatch(path) or variable.width > _MAX_PROBED_BITS:
            return
        if of.isIntegral:
            variable.parts = [(path, 0, variable.width)]
        elif of.isUnpackedArray and of.arrayElementType.isIntegral and of.fixedRange.width <= _MAX_PROBED_WORDS:
            left, step = of.fixedRange.left, -1 if of.fixedRange.left > of.fixedRange.right else 1
            starts = enumerate(range(0, variable.width, variable.word))
            variable.parts = [(f"{path}[{left + n * step}]", start, start + variable.word) for n, start in starts]

    def _described(self, symbol: Ast) -> Variable:
        of, word = symbol.type.canonicalType, symbol.type.canonicalType
        while word.isUnpackedArray:
            word = word.arrayElementType.canonicalType
        name = str(symbol.hierarchicalPath).removeprefix(self.prefix)
        variable = Variable(name, width_of(of), width_of(word) if of.isUnpackedArray else 1)
        if symbol.kind.name == "Parameter" and isinstance(symbol.value.value, pyslang.SVInt):
            # One that a `defparam` has made longer, such as a file's name, keeps the type of its default.
            variable.width = max(variable.width, symbol.value.value.bitWidth)
        if variable.width > self.largest:
            raise Unsupported
        variable.initial = "z" if symbol.kind.name == "Net" else "x" if word.isFourState else "0"
        if symbol.kind.name == "Net" and symbol.netType.name in ("supply0", "supply1"):
            variable.initial = symbol.netType.name[-1]
        if of.isPackedArray and of.fixedRange.width == variable.width:
            variable.lowest = of.fixedRange.right, 1 if of.fixedRange.left >= of.fixedRange.right else -1
        if of.isEnum:
            variable.names = {constant_bits(member.value, variable.width): member.name for member in of}
        return variable
