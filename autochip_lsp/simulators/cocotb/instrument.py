"""Rewriting a copy of a cocotb test so that it reports to `pin_recorder`. A verdict never comes from such a copy."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

RECORDER = "autochip_pin_recorder"
_NAME = "__autochip__"
_SAME_BITS = ("value", "integer", "signed_integer", "binstr")
_CONVERSIONS = ("to_unsigned", "to_signed", "get_value", "get_value_signed", "get_binstr")
_LOGS = ("print", "debug", "info", "warning", "log")
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
}


@dataclass(frozen=True)
class AssertionSite:
    """An assertion, or an `await`, which is what fails in a test that hangs."""

    path: Path
    line: int
    names: frozenset[str]
    """The variables and attributes in its condition."""


@dataclass
class Instrumenter:
    sites: list[AssertionSite] = field(default_factory=list)

    def rewritten(self, path: Path, source: bytes) -> str | None:
        """Return the module with calls to the recorder, or None if our Python cannot read it."""
        try:
            tree = ast.parse(source)
            _Rewriter(path, self.sites).visit(tree)
        except (SyntaxError, ValueError, RecursionError):
            return None
        first = [
            n + 1
            for n, node in enumerate(tree.body)
            if isinstance(node, ast.ImportFrom) and node.module == "__future__"
        ]
        tree.body.insert(max(first, default=0), ast.Import([ast.alias(RECORDER, _NAME)]))
        return ast.unparse(ast.fix_missing_locations(tree))


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), name, ast.Load()), list(arguments), [])


def _function(body: ast.expr, *names: str) -> ast.expr:
    return ast.Lambda(ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, []), body)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return (
        function.id if isinstance(function, ast.Name) else function.attr if isinstance(function, ast.Attribute) else ""
    )


def _reports_failure(body: list[ast.stmt]) -> bool:
    """Return True if a branch raises, or counts an error."""
    return any(
        isinstance(node, ast.Raise)
        or (isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant))
        or (isinstance(node, ast.AugAssign) and re.search(r"(?i)err|fail|mismatch", ast.unparse(node.target)))
        for node in body
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: Path, sites: list[AssertionSite]) -> None:
        self._path, self._sites = path, sites

    def visit(self, node: ast.AST) -> ast.AST:
        """Leave alone what must keep its form, and where a failing assertion may be wanted."""
        kept = isinstance(node, ast.pattern | ast.arguments | ast.JoinedStr)
        if isinstance(node, ast.AsyncFunctionDef):
            kept = any(re.search(r"expect_(?:fail|error)|xfail", ast.unparse(one)) for one in node.decorator_list)
        elif isinstance(node, ast.Try):
            kept = any(one.type and "AssertionError" in ast.unparse(one.type) for one in node.handlers)
        elif isinstance(node, ast.With):
            kept = any(_called(item.context_expr) == "raises" for item in node.items)
        return node if kept else super().visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._checked(node.test, True, node.lineno)
        return node

    def visit_Await(self, node: ast.Await) -> ast.AST:
        node.value = _call("awaited", self._site(node.value, node.lineno), self._expression(node.value))
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        compares = isinstance(node.test, ast.Compare) and isinstance(node.test.ops[0], ast.Eq | ast.NotEq)
        test, fails_if = node.test, _reports_failure(node.body)
        is_check = compares and fails_if != _reports_failure(node.orelse)
        node.test = ast.Constant(None)
        self.generic_visit(node)
        node.test = self._checked(test, not fails_if, node.lineno) if is_check else self._deciding(test)
        node.test = ast.UnaryOp(ast.Not(), node.test) if is_check and fails_if else node.test
        return node

    def visit_While(self, node: ast.While | ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.test = _call("tested", node.test)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return self.visit_While(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        node.operand = _call("tested", node.operand) if isinstance(node.op, ast.Not) else node.operand
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        node.values = list(map(self._deciding, node.values))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        node.left, *node.comparators = map(self._deciding, (node.left, *node.comparators))
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        inline = any(
            isinstance(n, ast.Await | ast.Yield | ast.NamedExpr) or _called(n) == "super" for n in ast.walk(node)
        )
        if _called(node.value) in _LOGS and not inline:
            return ast.Expr(_call("muted", _function(node.value)))
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        reads = isinstance(node.ctx, ast.Load) and node.attr in _SAME_BITS
        return _call("attribute", node.value, ast.Constant(node.attr)) if reads else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        held = ast.Name("held", ast.Load())
        if isinstance(node.func, ast.Attribute) and node.func.attr in _CONVERSIONS and not node.args:
            value, node.func.value = node.func.value, held
        elif isinstance(node.func, ast.Name) and node.func.id in ("int", "str") and node.args and not node.keywords:
            if isinstance(node.args[0], ast.Starred) or not all(
                isinstance(more, ast.Constant) for more in node.args[1:]
            ):
                return node
            value, node.args[0] = node.args[0], held
        else:
            return node
        return _call("converted", _function(node, held.id), value)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        index = node.slice
        if not isinstance(node.ctx, ast.Load) or isinstance(index, ast.Tuple):
            return node
        if isinstance(index, ast.Slice):
            parts = [part or ast.Constant(None) for part in (index.lower, index.upper, index.step)]
            index = _call("sliced", *parts)
        return _call("indexed", node.value, index)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        return _call("operated", ast.Constant(name), node.left, node.right) if name else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        if not name or not isinstance(node.target, ast.Name):
            return node
        value = _call("operated", ast.Constant(f"i{name.strip('_')}"), ast.Name(node.target.id, ast.Load()), node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def _expression(self, node: ast.expr) -> ast.expr:
        rewritten = self.visit(node)
        assert isinstance(rewritten, ast.expr)
        return rewritten

    def _site(self, node: ast.expr, line: int) -> ast.expr:
        self._sites.append(AssertionSite(self._path, line, frozenset(re.findall(r"[A-Za-z_]\w*", ast.unparse(node)))))
        return ast.Constant(len(self._sites) - 1)

    def _deciding(self, node: ast.expr) -> ast.expr:
        return node if isinstance(node, ast.Constant) else _call("tested", self._expression(node))

    def _checked(self, test: ast.expr, wanted: bool, line: int) -> ast.expr:
        """Return an expression that is true if the test may go on, where `test` should be `wanted`."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._checked(test.operand, not wanted, line)
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And if wanted else ast.Or):
            return ast.BoolOp(ast.And(), [self._checked(part, wanted, line) for part in test.values])
        site = self._site(test, line)
        if isinstance(test, ast.Compare) and [type(op) for op in test.ops] == [ast.Eq if wanted else ast.NotEq]:
            return _call("equal", site, self._expression(test.left), self._expression(test.comparators[0]))
        return _call("true", site, self._expression(test), ast.Constant(wanted))
