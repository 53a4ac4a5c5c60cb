"""What a module declares, and the values and widths of its constants and expressions."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from autochip_lsp.text import edits
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.literals import literal_of, parse_literal, size_of
from autochip_lsp.verilog.parser import is_legacy
from autochip_lsp.verilog.syntax_tree import SyntaxNode

COMPARISONS = tuple(
    f"{name}Expression"
    for name in (
        *("Equality", "Inequality", "CaseEquality", "CaseInequality"),
        *("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"),
    )
)
LOGICAL = ("LogicalAndExpression", "LogicalOrExpression")
BITWISE = ("BinaryAndExpression", "BinaryOrExpression", "BinaryXorExpression", "BinaryXnorExpression")
NEGATIONS = ("UnaryLogicalNotExpression", "UnaryBitwiseNotExpression")
REDUCTIONS = tuple(f"UnaryBitwise{name}Expression" for name in ("And", "Or", "Xor", "Nand", "Nor", "Xnor"))
SUMS = ("AddExpression", "SubtractExpression")
SHIFTS = tuple(f"{how}Shift{way}Expression" for how in ("Logical", "Arithmetic") for way in ("Left", "Right"))
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "AddExpression": operator.add,
    "SubtractExpression": operator.sub,
    "MultiplyExpression": operator.mul,
    "DivideExpression": lambda a, b: a // (b or 1),
}
_FOLDED = _ARITHMETIC | {
    "LogicalShiftLeftExpression": lambda a, b: a << min(abs(b), 64),
    "LogicalShiftRightExpression": lambda a, b: a >> abs(b),
}
ROUTINES = ("FunctionDeclaration", "TaskDeclaration")
_PORTS = ("ImplicitAnsiPort", "PortDeclaration")
_DECLARATIONS = (*_PORTS, "DataDeclaration", "NetDeclaration", "ParameterDeclaration", "EnumType")


@dataclass(eq=False)
class DeclaredSignal:
    name: str
    role: str
    """`input`, `output`, `inout`, `internal`, `constant` or `index`."""
    declarators: list[SyntaxNode] = field(default_factory=list)
    type: SyntaxNode | None = None
    """As declared, also where a port takes it from the port before."""
    bounds: tuple[int, int] | None = None
    """Of its bits, left and right; None where they cannot be told."""
    array: bool = False
    variable: bool = False
    enum: SyntaxNode | None = None
    value: int | None = None

    @property
    def width(self) -> int | None:
        return abs(self.bounds[0] - self.bounds[1]) + 1 if self.bounds else None

    def is_visible(self, place: SyntaxNode) -> bool:
        """Return False if it is declared in a block that does not hold the place."""
        return not self.scopes or any(scope.holds(place) for scope in self.scopes)

    @cached_property
    def scopes(self) -> list[SyntaxNode]:
        return [
            scope for part in self.declarators if (scope := part.above("SequentialBlockStatement", "GenerateBlock"))
        ]

    @property
    def is_logic(self) -> bool:
        """Whether both a process and an `assign` may drive it."""
        return self.type is not None and self.type.kind == "LogicType"


Signals = Mapping[str, DeclaredSignal]


def signals_of(module: SyntaxNode) -> dict[str, DeclaredSignal]:
    signals: dict[str, DeclaredSignal] = {}
    enums = {part.name: part.parts[0] for part in module.find("TypedefDeclaration") if part.child("EnumType")}
    direction, written = "", None
    for declaration in module.find(*_DECLARATIONS):
        if declaration.above(*ROUTINES):
            continue
        header = declaration.parts[0] if declaration.kind in _PORTS else declaration
        if declaration.kind != "ImplicitAnsiPort" or header.text.strip() or written is None:
            written = next((part for part in header.parts if part.kind.endswith("Type")), None)
            direction = next((t.text for t in header.tokens if t.text in ("input", "output", "inout")), "")
        enum = declaration if declaration.kind == "EnumType" else None
        if written is not None and enum is None:
            enum = written if written.kind == "EnumType" else enums.get(written.text)
        constant = declaration.kind in ("ParameterDeclaration", "EnumType")
        for declarator in (part for part in declaration.parts if part.kind == "Declarator"):
            role = direction or ("constant" if constant else "internal")
            signal = signals.setdefault(declarator.name, DeclaredSignal(declarator.name, role))
            signal.declarators.append(declarator)
            signal.type, signal.enum = written, enum
            signal.bounds = _bounds(enum.parts[0] if enum else written, signals)
            signal.array = declarator.child("VariableDimension") is not None
            signal.variable |= written is not None and written.kind != "ImplicitType"
            if constant:
                _evaluate(signal, declarator, signals)
    _ask_slang(module, signals)
    for end in (end for gate in module.find("PrimitiveInstantiation") for end in gate.find("IdentifierName")):
        if end.parent and end.parent.kind == "OrderedPortConnection":
            signals.setdefault(end.name, DeclaredSignal(end.name, "internal", bounds=(0, 0)))  # an implicit net
    for name in map(loop_variable, module.find("ForLoopStatement", "LoopGenerate")):
        signals[name] = DeclaredSignal(name, "index", signals[name].declarators if name in signals else [])
    return signals


def signals_in(routine: SyntaxNode, outer: Signals) -> dict[str, DeclaredSignal]:
    """Return what a function or task declares, with the module's constants and those of its signals that it uses."""
    used, written = routine.mentions(), None
    signals = {name: s for name, s in outer.items() if s.role == "constant" or name in used}
    for declaration in routine.find("FunctionPrototype", "FunctionPort", "PortDeclaration", "DataDeclaration"):
        header = declaration.parts[0] if declaration.kind == "PortDeclaration" else declaration
        direction = next((t.text for t in header.tokens if t.text in ("input", "output", "inout")), "")
        own = next((part for part in header.parts if part.kind.endswith("Type")), None)
        written = own if own or direction else written
        role = {"FunctionPrototype": "output", "DataDeclaration": "internal"}.get(
            declaration.kind, direction or "input"
        )
        for part in (part for part in declaration.parts if part.kind in ("Declarator", "IdentifierName")):
            if part.name not in signals or signals[part.name].role != "index":
                bounds, array = _bounds(written, outer) if written else (0, 0), bool(part.child("VariableDimension"))
                signals[part.name] = DeclaredSignal(part.name, role, [part], written, bounds, array, variable=True)
    return signals


def routine_name(routine: SyntaxNode) -> str:
    return next((part.name for part in routine.parts[0].parts if part.kind == "IdentifierName"), "")


def loop_variable(loop: SyntaxNode) -> str:
    """Return the name that a `for` loop's head uses most, so that one slip in the head does not hide it."""
    names = [part.name for head in loop.parts[:-1] for part in head.find("IdentifierName", "Declarator")]
    return loop.name or max(names, key=names.count, default="")


def value_of(part: SyntaxNode, signals: Signals) -> int | None:
    part = part.bare
    if literal := literal_of(part):
        return literal.value
    if part.kind == "IdentifierName":
        return signals[part.name].value if part.name in signals else None
    if part.kind in _FOLDED:
        left, right = (value_of(side, signals) for side in part.parts[-2:])
        return None if left is None or right is None else _FOLDED[part.kind](left, right)
    return None


def width_of(part: SyntaxNode, signals: Signals) -> int | None:
    """Return an expression's width. None where it cannot be told, and for a number with no size."""
    part = part.bare
    kind = part.kind
    if kind in (*COMPARISONS, *LOGICAL, *REDUCTIONS, "UnaryLogicalNotExpression"):
        return 1
    if kind == "IntegerVectorExpression":
        return size_of(part.text)
    if kind == "IdentifierName":
        return signals[part.name].width if part.name in signals else None
    if kind == "IdentifierSelectName" and part.name in signals and part.parts[-1].parts:
        signal, select = signals[part.name], part.parts[-1].parts[0]
        if select.kind == "BitSelect":
            return signal.width if signal.array and len(part.parts) == 1 else 1
        if len(select.parts) != 2:
            return None  # a macro stands for the range
        left, right = (value_of(side, signals) for side in select.parts)
        if select.kind != "SimpleRangeSelect":
            return right
        return None if left is None or right is None else abs(left - right) + 1
    if kind == "ConcatenationExpression":
        widths = [width_of(item, signals) for item in part.parts]
        return sum(filter(None, widths)) if all(widths) else None
    if kind == "MultipleConcatenationExpression":
        return (value_of(part.parts[0], signals) or 0) * (width_of(part.parts[1], signals) or 0) or None
    if kind in (*BITWISE, *_ARITHMETIC, *SHIFTS, "UnaryBitwiseNotExpression", "ConditionalExpression"):
        sides = part.parts[:1] if kind in SHIFTS else part.parts[-2:]
        return max((width_of(side, signals) or 0 for side in sides), default=0) or None
    return None


def _ask_slang(module: SyntaxNode, signals: Signals) -> None:
    """Fill in the ranges and values that are beyond simple arithmetic, as with `$clog2` or a macro."""
    constants = [s for s in signals.values() if s.role == "constant" and s.value is None]
    vectors = [s for s in signals.values() if s.role != "constant" and s.bounds is None]
    if not (constants or vectors) or not module.parts:
        return
    # Without the logic, the variants of a module share one elaboration.
    logic = [part.to("") for part in module.parts if part.kind.startswith(("Always", "ContinuousAssign", "Initial"))]
    bounds, values = _elaborated(edits.apply(module.whole[: module.end], logic), module.parts[0].name)
    for signal in vectors:
        signal.bounds = bounds.get(signal.name)
    for signal in constants:
        signal.value = values.get(signal.name)


@lru_cache(maxsize=64)
def _elaborated(text: str, name: str) -> tuple[dict[str, tuple[int, int]], dict[str, int]]:
    """Return the range of each signal of a module, and the value of each parameter, with the parameters' defaults."""
    path, bounds, values = Path("module.sv"), {}, {}
    elaboration = Elaboration(FileSet({path: text}, [path]), [name], is_legacy(text))
    for symbol in (s for top in elaboration.compilation.getRoot().topInstances for s in top.body):
        if symbol.kind.name in ("Net", "Variable"):
            word = symbol.type.canonicalType
            while word.isUnpackedArray:
                word = word.arrayElementType.canonicalType
            if word.isSimpleBitVector and word.bitWidth <= 2**16:
                bounds[symbol.name] = word.fixedRange.left, word.fixedRange.right
        elif symbol.kind.name == "Parameter" and (literal := parse_literal(str(symbol.value))):
            values[symbol.name] = literal.value
    return bounds, values


def _bounds(written: SyntaxNode | None, signals: Signals) -> tuple[int, int] | None:
    if written is None or written.kind in ("IntType", "IntegerType", "Declarator"):
        return (31, 0)
    if written.kind not in ("ImplicitType", "RegType", "LogicType", "BitType") or len(written.parts) > 1:
        return None
    if not written.parts:
        return (0, 0)
    ranges = written.find("SimpleRangeSelect")
    left, right = (value_of(side, signals) for side in ranges[0].parts) if ranges else (None, None)
    return None if left is None or right is None or abs(left - right) > 2**16 else (left, right)


def _evaluate(signal: DeclaredSignal, declarator: SyntaxNode, signals: Signals) -> None:
    if given := declarator.child("EqualsValueClause"):
        signal.value = value_of(given.parts[0], signals)
        if signal.enum is None and not (signal.type and signal.type.text.strip()):
            width = width_of(given.parts[0], signals)
            signal.bounds = (width - 1, 0) if width else None
    elif signal.enum is not None:
        earlier = [part for part in signal.enum.parts if part.kind == "Declarator" and part.start < declarator.start]
        before = signals[earlier[-1].name].value if earlier else -1
        signal.value = None if before is None else before + 1
