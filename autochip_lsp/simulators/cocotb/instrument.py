"""Rewriting a copy of a cocotb test so that it reports to `recorder`. A verdict never comes from such a copy."""

import ast
import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from autochip_lsp.simulators.cocotb.check_patterns import LOGS, called, caught, ends_test, only_logs, reports_failure

RECORDER = "autochip_pin_recorder"
_NAME = "__autochip__"
_SAME_BITS = ("value", "integer", "signed_integer", "binstr")
_METHODS = (
    *("to_unsigned", "to_signed", "get_value", "get_value_signed", "get_binstr", "lower", "upper", "zfill", "hex"),
    *("append", "extend", "get", "join", "decode", "encode", "from_bytes"),
)
_FUNCTIONS = (
    *("int", "str", "bin", "hex", "float", "abs", "round", "chr", "ord", "bytes", "bytearray"),
    *("list", "tuple", "zip", "enumerate", "reversed", "sum", "range", "min", "max"),
)
_COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.In: "in",
    ast.NotIn: "not in",
}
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
    follows_values: bool = True
    """If not, a module only starts the recorder."""
    sites: list[AssertionSite] = field(default_factory=list)

    def rewritten(self, path: Path | None, source: bytes) -> bytes:
        """Return the module with calls to the recorder. One that our Python cannot read only starts it.

        A library's module has no `path`, and the site of its checks is -1.
        """
        try:
            tree = ast.parse(source)
            if self.follows_values:
                _Rewriter(path, self.sites).visit(tree)
        except (SyntaxError, ValueError, RecursionError):
            return source + f"\nimport {RECORDER}.hooks\n".encode()
        first = [
            n + 1
            for n, node in enumerate(tree.body)
            if isinstance(node, ast.ImportFrom) and node.module == "__future__"
        ]
        tree.body.insert(max(first, default=0), ast.Import([ast.alias(f"{RECORDER}.hooks", _NAME)]))
        return ast.unparse(ast.fix_missing_locations(tree)).encode()


def _call(name: str, *arguments: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), name, ast.Load()), list(arguments), keywords or [])


def _names(*names: str) -> ast.expr:
    return ast.Tuple([ast.Constant(name) for name in names], ast.Load())


def _is_not(node: ast.expr) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: Path | None, sites: list[AssertionSite]) -> None:
        self._path, self._sites, self._function = path, sites, ""

    def visit(self, node: ast.AST) -> ast.AST:
        """Leave alone what must keep its form, and a test that is meant to fail."""
        kept = isinstance(node, ast.pattern | ast.arguments | ast.JoinedStr)
        outer = self._function
        if isinstance(node, ast.AsyncFunctionDef | ast.FunctionDef):
            kept = any(re.search(r"expect_(?:fail|error)|xfail", ast.unparse(one)) for one in node.decorator_list)
            self._function = node.name
        node = node if kept else super().visit(node)
        self._function = outer
        return node

    def visit_Try(self, node: ast.Try | ast.With) -> ast.AST:
        kinds = caught(node)
        self.generic_visit(node)
        if kinds:
            guard = ast.withitem(_call("guarded", *map(ast.Constant, kinds)))
            node.body = [ast.With([guard], node.body)]
        return node

    def visit_With(self, node: ast.With) -> ast.AST:
        return self.visit_Try(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        node.test = self._checked(node.test, True, True, node.lineno)
        return node

    def visit_Await(self, node: ast.Await) -> ast.AST:
        site, node.value = self._site(node.value, node.lineno), self._expression(node.value)
        node.value = _call("awaited", site, node.value) if self._path else node.value
        return node

    def visit_If(self, node: ast.If, is_elif: bool = False) -> ast.AST:
        ends, reports = (
            [is_failure(node.body), is_failure(node.orelse) and not is_elif]
            for is_failure in (ends_test, lambda body: reports_failure(body, self._function))
        )
        fails_if, fails_unless = ends if any(ends) else reports
        is_idle = only_logs([*node.body, *node.orelse])
        test, orelse, node.test, node.orelse = node.test, node.orelse, ast.Constant(None), []
        self.generic_visit(node)
        for one in orelse:
            rewritten = self.visit_If(one, True) if len(orelse) == 1 and isinstance(one, ast.If) else self.visit(one)
            assert isinstance(rewritten, ast.stmt)
            node.orelse.append(rewritten)
        if fails_if == fails_unless:
            node.test = self._deciding(test, is_idle)
        else:
            # A library raises for its own reasons, and may catch that again.
            node.test = self._checked(test, fails_unless, any(ends) and self._path is not None, node.lineno)
            node.test = ast.UnaryOp(ast.Not(), node.test) if fails_if else node.test
        return node

    def visit_While(self, node: ast.While | ast.IfExp) -> ast.AST:
        arms = [node.body, node.orelse] if isinstance(node, ast.IfExp) else [None]
        is_label = all(
            isinstance(arm, ast.Constant) and re.search("[^01]", str(arm.value)) and isinstance(arm.value, str)
            for arm in arms
        )
        test, node.test = node.test, ast.Constant(None)
        self.generic_visit(node)
        node.test = self._deciding(test, is_label)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return self.visit_While(node)

    def visit_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = _call("iterated", node.iter)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        tests, node.ifs = node.ifs, []
        self.visit_For(node)
        node.ifs = list(map(self._deciding, tests))
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        if _is_not(node):
            node.operand = _call("tested", node.operand)
        elif not isinstance(node.op, ast.UAdd) and not isinstance(node.operand, ast.Constant):
            return _call("unary", ast.Constant("neg" if isinstance(node.op, ast.USub) else "invert"), node.operand)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if isinstance(node.op, ast.Or):
            return self._deciding(node)
        node.values = [_call("tested", self._expression(value)) for value in node.values]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        operands = self._condition(node)
        return _call("compared", *operands) if operands else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        inline = any(
            isinstance(n, ast.Await | ast.Yield | ast.NamedExpr) or called(n) == "super" for n in ast.walk(node)
        )
        if called(node.value) in LOGS and self._function and not inline:
            return ast.Expr(_call("muted", ast.Lambda(ast.arguments([], [], None, [], [], None, []), node.value)))
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(target, ast.Attribute) and target.attr == "value" for target in node.targets):
            node.value = _call("steering", node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if operands := self._condition(node):
            return _call("compared", *operands)
        self.generic_visit(node)
        reads = isinstance(node.ctx, ast.Load) and node.attr in _SAME_BITS and called(node.value) != "super"
        return _call("attribute", node.value, ast.Constant(node.attr)) if reads else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if operands := self._condition(node):
            return _call("compared", *operands)
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            return _call("method", node.func.value, ast.Constant(node.func.attr), *node.args, keywords=node.keywords)
        if isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS:
            return _call("applied", node.func, *node.args, keywords=node.keywords)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        index = node.slice
        if isinstance(index, ast.Tuple):
            return node
        if not isinstance(node.ctx, ast.Load):
            node.slice = index if isinstance(index, ast.Slice) else _call("steering", index)
            return node
        if isinstance(index, ast.Slice):
            parts = [part or ast.Constant(None) for part in (index.lower, index.upper, index.step)]
            index = _call("sliced", *parts)
        return _call("indexed", node.value, index)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not (name := _OPERATORS.get(type(node.op))):
            return self.generic_visit(node)
        return _call("operated", ast.Constant(name), self._operand(node.left), self._operand(node.right))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        name, before = _OPERATORS.get(type(node.op)), deepcopy(node.target)
        if not name or any(isinstance(one, ast.Call | ast.Await | ast.NamedExpr) for one in ast.walk(before)):
            return self.generic_visit(node)
        before.ctx = ast.Load()
        operands = self._expression(before), self._operand(node.value)
        value = _call("operated", ast.Constant(f"i{name.strip('_')}"), *operands)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self._expression(node.value)
        return node

    def _expression(self, node: ast.expr) -> ast.expr:
        rewritten = self.visit(node)
        assert isinstance(rewritten, ast.expr)
        return rewritten

    def _operand(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id="bool"), args=[value]):
                return _call("bit_of", self._expression(value))
        return self._expression(node)

    def _site(self, node: ast.expr, line: int) -> ast.expr:
        if self._path is None:
            return ast.Constant(-1)
        self._sites.append(AssertionSite(self._path, line, frozenset(re.findall(r"[A-Za-z_]\w*", ast.unparse(node)))))
        return ast.Constant(len(self._sites) - 1)

    def _condition(self, node: ast.expr) -> list[ast.expr]:
        """Return the names and the operands of a comparison as the recorder takes them, or nothing for another node."""
        match node:
            case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
                return [_names(*(_COMPARISONS[type(op)] for op in ops)), *map(self._operand, (left, *rest))]
            case ast.Attribute(value, "is_resolvable", ast.Load()):
                return [_names("known"), self._expression(value)]
            case ast.Call(func=ast.Name(id="bool"), args=[value]):
                return [_names("truth"), self._expression(value)]
        return []

    def _deciding(self, node: ast.expr, is_idle: bool = False) -> ast.expr:
        """Return an expression whose truth decides a branch. One that `is_idle` changes only what is logged."""
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self._deciding(value, is_idle) for value in node.values])
        if isinstance(node, ast.UnaryOp) and _is_not(node):
            return ast.UnaryOp(node.op, self._deciding(node.operand, is_idle))
        if operands := self._condition(node):
            return _call("logged" if is_idle else "decided", *operands)
        return node if isinstance(node, ast.Constant) else _call("tested", self._expression(node))

    def _checked(self, test: ast.expr, wanted: bool, ends: bool, line: int) -> ast.expr:
        """Return an expression that is true if the test may go on, where `test` should be `wanted`."""
        if isinstance(test, ast.UnaryOp) and _is_not(test):
            return self._checked(test.operand, not wanted, ends, line)
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And if wanted else ast.Or):
            return ast.BoolOp(ast.And(), [self._checked(part, wanted, ends, line) for part in test.values])
        site, is_either = self._site(test, line), isinstance(test, ast.BoolOp | ast.Constant) or called(test) == "any"
        operands = self._condition(test) or (
            [_names("truth"), self._deciding(test)] if is_either else [_names("result"), self._expression(test)]
        )
        return _call("checked", site, ast.Constant(wanted), ast.Constant(ends), *operands)
