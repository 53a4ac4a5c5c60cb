"""Resolving a testbench's names, and lowering its expressions from slang's syntax."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from autochip_lsp.testbench.analysis.connectivity import code_of
from autochip_lsp.testbench.analysis.program import BOOLEAN, EQUALITIES, INEQUALITIES, Anchor, Expr, Span
from autochip_lsp.verilog.elaboration import VIRTUAL_FILE, Elaboration
from autochip_lsp.verilog.parser import Node, bare, children, end_of_use, kind

_BINARY = {
    "EqualityExpression": "==",
    "WildcardEqualityExpression": "==",
    "CaseEqualityExpression": "===",
    "InequalityExpression": "!=",
    "WildcardInequalityExpression": "!=",
    "CaseInequalityExpression": "!==",
    "LessThanExpression": "<",
    "LessThanEqualExpression": "<=",
    "GreaterThanExpression": ">",
    "GreaterThanEqualExpression": ">=",
    "LogicalAndExpression": "&&",
    "LogicalOrExpression": "||",
    "BinaryAndExpression": "&",
    "BinaryOrExpression": "|",
    "BinaryXorExpression": "^",
    "AddExpression": "+",
    "SubtractExpression": "-",
}
_UNARY = {"UnaryLogicalNotExpression": "!", "UnaryBitwiseNotExpression": "~", "UnaryBitwiseOrExpression": "any"}
_LITERALS = ("IntegerLiteralExpression", "IntegerVectorExpression", "UnbasedUnsizedLiteralExpression")
_NAMES = ("IdentifierName", "IdentifierSelectName", "ScopedName")
_NUMBER = re.compile(r"(?:\d*'[sS]?([bodhBODH])?)?([0-9a-fA-F]{1,64})")
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}


@dataclass(eq=False)
class Scope:
    """A module, package, class, task or function."""

    key: str
    outer: "Scope | None" = None
    names: set[str] = field(default_factory=set)
    parameters: dict[str, Node] = field(default_factory=dict)
    first_enumerators: set[str] = field(default_factory=set)
    routines: dict[str, "Scope"] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    """The module or class of each instance and handle."""

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer

    def has(self, name: str) -> bool:
        return name in self.names or name in self.parameters or name in self.routines or name in self.types


class Resolver:
    """`scopes` are the testbench's own; an instance of any module in `tested` is the design's."""

    def __init__(self, elaboration: Elaboration, tested: frozenset[str]) -> None:
        self.elaboration, self.tested = elaboration, tested
        self.scopes: dict[str, Scope] = {}
        self.shared: list[Scope] = []
        """Packages and the compilation unit, whose names are visible everywhere."""
        self.routines: set[str] = set()
        self.saw_macro = False
        self._depth = 0

    def anchor(self, token: Node) -> Anchor | None:
        manager, location = self.elaboration.manager, token.location
        if not manager.isMacroLoc(location):
            at = self.elaboration.locate(location)
            return Anchor(at[0], at[1], at[1] + len(token.rawText)) if at else None
        self.saw_macro = True
        use = manager.getExpansionRange(location)
        while manager.isMacroLoc(use.start):
            use = manager.getExpansionRange(use.start)
        end = use.end
        end = end_of_use(manager, end)
        at = self.elaboration.locate(use.start)
        return Anchor(at[0], at[1], end.offset, (location.buffer.id, location.offset)) if at else None

    def span(self, node: Node) -> Span | None:
        first, last = self.anchor(node.getFirstToken()), self.anchor(node.getLastToken())
        return (first, last) if first and last else None

    def test(self, node: Node, scope: Scope) -> Expr:
        """Lower a condition, keeping its place and the source of its operands."""
        found = self.expr(node, scope, keep=True)
        return replace(found, span=self.span(node), code=found.code or code_of(bare(node)))

    def expr(self, node: Node, scope: Scope, keep: bool = False) -> Expr:
        node = bare(node)
        found = self._expr(node, kind(node), scope, keep)
        if keep and found.op not in ("&&", "||"):
            found.code = code_of(node)
        return found

    def _expr(self, node: Node, shape: str, scope: Scope, keep: bool) -> Expr:
        if shape in _NAMES:
            return self._name(node, scope, ())
        if shape in _LITERALS:
            text = code_of(node).replace(" ", "").replace("_", "")
            return Expr("const", name=text, value=_value(text))
        if shape in ("RealLiteralExpression", "TimeLiteralExpression"):
            return Expr("const", value=None if float(node.literal.value) else 0)
        if shape == "StringLiteralExpression":
            return Expr("string", name=self._string(node.literal))
        if op := _BINARY.get(shape):
            keep = keep and op in (*BOOLEAN, "&", "|")
            operands = self.expr(node.left, scope, keep), self.expr(node.right, scope, keep)
            return Expr(op, operands, span=self.span(node) if op in (*EQUALITIES, *INEQUALITIES) else None)
        if op := _UNARY.get(shape):
            return Expr(op, (self.expr(node.operand, scope, keep),))
        if shape == "ConditionalExpression":
            arms = self.expr(node.left, scope), self.expr(node.right, scope)
            return Expr("?:", (self.test(node.predicate, scope), *arms))
        if shape == "SystemName":
            return Expr("call", name=str(node.systemIdentifier.valueText))
        if shape == "InvocationExpression":
            given = children(node.arguments.parameters) if node.arguments else []
            args = tuple(self._argument(argument, scope) for argument in given)
            if kind(node.left) in _NAMES:
                return self._name(node.left, scope, args)
            return Expr("call", args, code_of(node.left))
        if shape == "TimingControlExpression":
            return self.expr(node.expr, scope)
        parts = tuple(self.expr(child, scope) for child in children(node))
        if shape == "ConcatenationExpression":
            return Expr("concat", parts)
        changes = "crement" in shape or shape.endswith("AssignmentExpression")
        return Expr("other", parts, "++" if changes else "")

    def _argument(self, node: Node, scope: Scope) -> Expr:
        found = self.expr(node, scope)
        if found.op in BOOLEAN:
            found = self.test(bare(node), scope)
        elif found.op not in ("string", "?:") and kind(node) != "EmptyArgument":
            found.code = code_of(bare(node))
        return found

    def _string(self, token: Node) -> str:
        """Return a literal as it is written, since slang was given ASCII in place of other characters."""
        text = str(token.rawText)
        if "\x7f" in text:
            at = self.elaboration.locate(self.elaboration.manager.getFullyOriginalLoc(token.location))
            original = self.elaboration.files.texts[at[0]][at[1] : at[1] + len(text)] if at else ""
            text = original if original.startswith('"') and original.endswith('"') else text
        return text[1:-1]

    def token_text(self, token: Node) -> str:
        if token.kind.name != "StringLiteral":
            return str(token.rawText)
        text = self._string(token)
        return "`__FILE__" if re.fullmatch(VIRTUAL_FILE, text) else f'"{text}"'

    def _name(self, node: Node, scope: Scope, args: tuple[Expr, ...]) -> Expr:
        parts, indices = self._parts(node, scope)
        if not parts:
            return Expr("other", args)
        home = next((one for one in (*scope.chain(), *self.shared) if one.has(parts[0])), None)
        if home is None and len(parts) > 1:
            home, parts = self._far(parts)
        home = home or list(scope.chain())[-1]
        while len(parts) > 1:
            of = home.types.get(parts[0])
            if of in self.tested:
                return Expr("name", (*indices, *args), "@" + ".".join(parts))
            if (inner := self.scopes.get(of or "") or home.routines.get(parts[0])) is None:
                break
            home, parts = inner, parts[1:]
        if len(parts) == 1 and parts[0] in home.routines:
            return Expr("call", args, home.routines[parts[0]].key)
        if len(parts) == 1 and parts[0] in home.parameters:
            return Expr("const") if indices else replace(self._parameter(parts[0], home), label=parts[0])
        key = ".".join([home.key, *parts])
        if len(parts) == 2 and re.fullmatch(
            r"name|(?:push|pop)_(?:back|front)|size|put|get|insert|delete|exists", parts[-1]
        ):
            return Expr("call", (Expr("name", indices, key.rpartition(".")[0]), *args), f".{parts[-1]}")
        return Expr("name", (*indices, *args), key)

    def _far(self, parts: list[str]) -> tuple[Scope | None, list[str]]:
        """Resolve a name that starts with a module, a package, a block's label or an instance further up."""
        if parts[0] in self.scopes:
            return self.scopes[parts[0]], parts[1:]
        for at, part in enumerate(parts):
            if home := next((one for one in self.scopes.values() if part in one.types), None):
                return home, parts[at:]
        return None, parts[-1:]

    def _parameter(self, name: str, home: Scope) -> Expr:
        if (value := home.parameters[name]) is None or self._depth > 8:
            return Expr("const", value=0 if name in home.first_enumerators else None)
        self._depth += 1
        found = self.expr(value, home)
        self._depth -= 1
        return found if found.op in ("const", "string") else Expr("const")

    def _parts(self, node: Node, scope: Scope) -> tuple[list[str], tuple[Expr, ...]]:
        if kind(node) == "ScopedName":
            (left, outer), (right, inner) = self._parts(node.left, scope), self._parts(node.right, scope)
            return left + right, outer + inner
        if kind(node) not in _NAMES:
            return [], ()
        selects = children(node.selectors) if kind(node) == "IdentifierSelectName" else []
        return [str(node.identifier.valueText)], tuple(self.expr(select, scope) for select in selects)


def _value(text: str) -> int | None:
    found = _NUMBER.fullmatch(text)
    try:
        return int(found[2], _BASES[(found[1] or "d").lower()]) if found else None
    except ValueError:
        return None


def written(target: Expr) -> tuple[str, ...]:
    """Return the keys of the variables that an assignment to this expression changes."""
    if target.op in ("name", "call"):
        return (target.name,)
    return tuple(key for part in target.args for key in written(part))
