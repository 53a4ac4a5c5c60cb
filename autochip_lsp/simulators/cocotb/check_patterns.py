"""The ways in which a test's Python reports a failure, or catches one, other than by `assert`."""

import ast
import re
from collections.abc import Sequence

LOGS = ("print", "debug", "info", "warning", "error", "log")
_BAD = re.compile(r"(?i)err|fail|mismatch|wrong|bad")
_GOOD = re.compile(r"(?i)pass|ok\b|success|correct|match|good")
_COMPLAINT = re.compile(r"(?i)\bfail|\berror|mismatch|incorrect|\bwrong|[✗✘❌]")
_CHECKER = re.compile(r"(?i)check|verif|compar|expect|test|valida")
_CATCHES = {
    "assertion": re.compile(r"\b(?:AssertionError|TestFailure|(?:Base)?Exception)\b"),
    "unknown": re.compile(r"\b(?:ValueError|(?:Base)?Exception)\b"),
}


def called(node: ast.AST) -> str:
    """Return the last name of the function that a node calls, or an empty string."""
    function = node.func if isinstance(node, ast.Call) else None
    return (
        function.id if isinstance(function, ast.Name) else function.attr if isinstance(function, ast.Attribute) else ""
    )


def ends_test(body: Sequence[ast.stmt]) -> bool:
    """Return True if a branch raises."""
    return any(
        isinstance(node, ast.Raise)
        or (isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant) and not node.test.value)
        or (isinstance(node, ast.Expr) and called(node.value) == "fail")
        for node in body
    )


def only_logs(body: Sequence[ast.stmt]) -> bool:
    return all(
        isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and called(node.value) in LOGS) for node in body
    )


def reports_failure(body: Sequence[ast.stmt], function: str) -> bool:
    """Return True if a branch of the named function counts, lists, flags or logs an error."""
    return any(_is_report(node, function) for node in body)


def _is_report(node: ast.stmt, function: str) -> bool:
    match node:
        case ast.AugAssign(target=target):
            return bool(_BAD.search(ast.unparse(target)))
        case ast.Assign(targets=[target], value=ast.Constant(value=bool() as value)):
            name = ast.unparse(target)
            return value if _BAD.search(name) else not value and bool(_GOOD.search(name))
        case ast.Return(value=ast.Constant(value=False)):
            return bool(_CHECKER.search(function))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr="append"))):
            return bool(_BAD.search(ast.unparse(owner)))
        case ast.Expr(value=ast.Call(args=[first, *_]) as call):
            words = (one.value for one in ast.walk(first) if isinstance(one, ast.Constant))
            says = called(call) in ("print", "info", "warning") and any(_COMPLAINT.search(str(w)) for w in words)
            return says or called(call) in ("error", "critical")
    return False


def caught(node: ast.Try | ast.With) -> list[str]:
    """Return the kinds of failure after which the test goes on: "assertion", and "unknown" for an X or a Z."""
    if isinstance(node, ast.Try):
        types = [ast.unparse(one.type) if one.type else "Exception" for one in node.handlers if not ends_test(one.body)]
    else:
        managers = (item.context_expr for item in node.items)
        types = [ast.unparse(one) for one in managers if called(one) in ("raises", "suppress")]
    return [kind for kind, pattern in _CATCHES.items() if any(map(pattern.search, types))]
