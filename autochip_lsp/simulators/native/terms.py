"""Terms as the arrays of words that machine.c evaluates, and where each variable lies in its cells."""

import re
from array import array
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from autochip_lsp.rtl.ir import expression, four_state
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.simulation.values import Value, from_digits, made, parts

CELL_BITS, CELL_BYTES = 64, 16
_WIDEST = 1 << 16
_NEGATED = {
    "BitwiseNand": "BitwiseAnd",
    "BitwiseNor": "BitwiseOr",
    "BitwiseXnor": "BitwiseXor",
    "Inequality": "Equality",
    "CaseInequality": "CaseEquality",
    "WildcardInequality": "WildcardEquality",
    "GreaterThanEqual": "LessThan",
    "LessThanEqual": "GreaterThan",
}
_REDUCTIONS = {
    "Truth": "Truth",
    "BitwiseOr": "Truth",
    "LogicalNot": "LogicalNot",
    "BitwiseAnd": "BitwiseAnd",
    "BitwiseXor": "BitwiseXor",
    "$isunknown": "IsUnknown",
}
_COMPARISONS = ("Equality", "CaseEquality", "CasezEquality", "WildcardEquality", "LessThan")
_ARITHMETIC = ("BinaryAnd", "BinaryOr", "BinaryXor", "Add", "Subtract", "Multiply", "Divide", "Mod", "Power")
_ONE = expression.constant(four_state.bits_of(1, 32))


def enumeration(file: str, name: str) -> dict[str, int]:
    """Return the numbers of an `enum` in one of the C files."""
    text = re.sub(r"/\*.*?\*/", "", Path(__file__).with_name(file).read_text("utf-8"), flags=re.DOTALL)
    members = re.findall(r"\w+", text.partition(f"enum {name} {{")[2].partition("}")[0])
    return {member: number for number, member in enumerate(members)}


_OPERATORS = enumeration("values.h", "Operator")


def cells_of(width: int) -> int:
    return -(-width // CELL_BITS)


def to_cells(value: Value, width: int) -> "array[int]":
    """Return a value as pairs of words, the bits and the mask of those that are unknown."""
    count = cells_of(width)
    words = array("q", bytes(count * CELL_BYTES))
    for plane, number in enumerate(parts(value)):
        words[plane::2] = array("q", (number & (1 << width) - 1).to_bytes(8 * count, "little"))
    return words


def from_cells(data: bytes) -> Value:
    words = memoryview(data).cast("Q")
    return made(*(int.from_bytes(words[plane::2].tobytes(), "little") for plane in (0, 1)))


class TermTable:
    """`words` starts with a slot for each variable's readers, and then one for each routine's entry.

    Every operand is brought to the width that its operator expects, whatever an edit has done to it: the machine
    trusts the widths.
    """

    def __init__(self, program: WholeTest) -> None:
        self.program, self._variables = program, program.circuit.variables
        *self.first_cells, self.cell_count = accumulate((cells_of(one.width) for one in self._variables), initial=0)
        self.words = array("q", bytes(8 * (len(self._variables) + len(program.routines))))
        self.calls: list[Term] = []
        """The system functions, by the number that the machine calls back with."""
        self.work = 0
        """The operators that have been added."""
        self.sealed = False
        """Whether what is added from now on will be taken away again."""
        self._known: dict[int, tuple[Term, int, int]] = {}

    def data(self, *words: int) -> int:
        """Add some words, and return their address."""
        self.words.extend(words)
        return len(self.words) - len(words)

    def entry_slot(self, routine: int) -> int:
        return len(self._variables) + routine

    def hidden_cell(self, width: int = 1) -> int:
        """Return the first of some cells that no variable has."""
        self.cell_count += cells_of(width)
        return self.cell_count - cells_of(width)

    def value(self, term: Term, width: int = 0, signed: bool = False) -> int:
        """Return the address of a term, with its own width or the one given."""
        if (known := self._known.get(id(term))) is None:
            before = self.work
            known = term, self._resized(self._term(term), term.width), self.work - before
            if not self.sealed:
                self._known[id(term)] = known
        else:
            self.work += known[2]
        return self._resized(known[1], width or term.width, signed)

    def truth(self, term: Term) -> int:
        return self.value(term) if term.width == 1 else self._node("Truth", 1, 0, self.value(term))

    def operands(self, terms: Sequence[Term]) -> list[int]:
        """Return the addresses of the operands of a system task or function, less those that are text."""
        return [self.value(term) for term in terms if term.op != "text"]

    def place(self, term: Term) -> int:
        """Return the address of a variable, or of a part of one."""
        if term.op == "name":
            low = CELL_BITS * self.first_cells[term.variable]
            return self._node("Name", self._variables[term.variable].width, term.variable, low)
        outer, index, (left, elements, descending, backwards) = self.place(term.parts[0]), term.parts[1], term.bounds
        operator, total, variable, low = self.words[outer : outer + 4]
        element = max(total // elements, 1)
        taken = term.width // element
        start = (left if descending else -left) - (taken - 1 if backwards else 0)
        base, step = (elements - taken - start) * element, element if descending else -element
        number = four_state.number(index.bits, term.signed) if index.op == "constant" else None
        if number is not None and operator != _OPERATORS["Select"] and 0 <= base + number * step <= total - term.width:
            return self._node("Slice", term.width, variable, low + base + number * step)
        return self._node("Select", term.width, term.signed, outer, self._amount(index), base, step)

    def width_at(self, address: int) -> int:
        return self.words[address + 1]

    def _node(self, operator: str, width: int, detail: int, *operands: int) -> int:
        if width < 1:
            raise ValueError("A term has no bits")
        self.work += 1
        return self.data(_OPERATORS[operator], width, detail, *operands)

    def _constant(self, value: Value, width: int) -> int:
        return self._node("Constant", width, 0, *to_cells(value, width))

    def _resized(self, address: int, width: int, signed: bool = False) -> int:
        return address if self.width_at(address) == width else self._node("Resize", width, signed, address)

    def _amount(self, term: Term) -> int:
        return self.value(term, min(term.width, CELL_BITS))

    def _term(self, term: Term) -> int:
        op, width, operands = term.op, term.width, term.parts
        if op in ("name", "select"):
            return self.place(term)
        if op == "constant":
            return self._constant(from_digits(term.bits), width)
        if op == "resize" and operands[0].op == "constant":
            return self._constant(from_digits(four_state.resized(operands[0].bits, width, term.signed)), width)
        if op in ("resize", "Plus", "list") and operands:
            return self.value(operands[0], width, term.signed)
        if op in _NEGATED:
            return self._node("LogicalNot", 1, 0, self._term(term._replace(op=_NEGATED[op])))
        if op in _REDUCTIONS:
            inner = self.value(operands[0])
            return inner if op == "Truth" and operands[0].width == 1 else self._node(_REDUCTIONS[op], 1, 0, inner)
        if op in ("BitwiseNot", "TwoState"):
            return self._node(op, width, 0, self.value(operands[0], width))
        if op in _ARITHMETIC:
            return self._node(op, width, term.signed, *(self.value(one, width) for one in operands))
        if op in _COMPARISONS:
            common = max(one.width for one in operands)
            return self._node(op, 1, term.signed, *(self.value(one, common, term.signed) for one in operands))
        if op in ("LogicalAnd", "LogicalOr"):
            return self._node(op, 1, 0, *map(self.truth, operands))
        if "Shift" in op:
            name, fills = op[op.index("Shift") :], term.signed and op == "ArithmeticShiftRight"
            return self._node(name, width, fills, self.value(operands[0], width), self._amount(operands[1]))
        if op == "choose":
            return self._node(
                "Choose", width, 0, self.truth(operands[0]), *(self.value(t, width) for t in operands[1:])
            )
        simpler = _in_other_terms(term)
        return self._of_several(term) if simpler is None else self._term(simpler)

    def _of_several(self, term: Term) -> int:
        op, width, operands = term.op, term.width, term.parts
        if op == "join" and (total := sum(one.width for one in operands)):
            return self._node("Join", total, 0, *[self.value(one) for one in reversed(operands) if one.width])
        if op == "repeat":
            return self._node("Repeat", width, 0, self.value(operands[0], min(operands[0].width, width)))
        if op == "$countones":
            return self._node("CountOnes", 32, 0, self.value(operands[0]))
        if op == "resolve":
            pull = int(term.bits) if term.bits in ("0", "1") else -1
            return self._node("Resolve", width, len(operands), pull, *[self.value(one, width) for one in operands])
        if op == "system":
            given = self.operands(operands)
            self.calls.append(term)
            return self._node("System", width, len(given), len(self.calls) - 1, *given)
        if op == "call" and (routine := self.program.routines[term.variable]).result is not None:
            result, *formals = (self.place(expression.name(n, 0)) for n in (routine.result, *routine.formals))
            pairs = [(at, self.value(one, self.width_at(at))) for at, one in zip(formals, operands, strict=True)]
            words = (self.entry_slot(term.variable), result, *(word for pair in pairs for word in pair))
            return self._node("Call", self.width_at(result), len(pairs), *words)
        return self._constant(from_digits("x" * min(width, _WIDEST)), min(width, _WIDEST))


def _in_other_terms(term: Term) -> Term | None:
    """Return a term that the machine has no operator for, written with those that it has."""
    op, width, operands = term.op, term.width, term.parts
    if op == "GreaterThan":
        return term._replace(op="LessThan", parts=operands[::-1])
    if op == "Minus":
        return Term("Subtract", width, (expression.constant("0" * width), *operands))
    if op == "BinaryXnor":
        return Term("BitwiseNot", width, (term._replace(op="BinaryXor"),))
    if op in ("$onehot", "$onehot0"):
        return Term("Equality" if op == "$onehot" else "LessThanEqual", 1, (Term("$countones", 32, operands), _ONE))
    if op == "case":
        match = "WildcardEquality" if "x" in term.bits else "CasezEquality" if term.bits else "CaseEquality"
        tests = tuple(Term(match, 1, (operands[0], label), term.signed) for label in operands[1:])
        return tests[0] if len(tests) == 1 else expression.truth(Term("join", len(tests), tests))
    return None
