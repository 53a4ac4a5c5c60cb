"""The comparisons that a testbench leaves to its reader, as in `$display("y=%d expected=%d", y, want);`."""

import re

from autochip_lsp.testbench.analysis.dataflow import COMPUTED, Dataflow
from autochip_lsp.testbench.analysis.program import BenchStatement, Body, Expr
from autochip_lsp.verilog import system_tasks

_FORMAT = re.compile(r"%-?[\d.]*([a-ln-zA-Z])")
_EXPECTS = r"(?<![^\W_])(?:exp(?:ect(?:ed|ing)?)?|want(?:ed)?|should be|must be|gold(?:en)?|ref|erwartet|soll|attendue?|esperado|atteso)"
_BEFORE_A_VALUE = re.compile(rf"{_EXPECTS}[\w ]{{0,12}}[\s:=]*(?:0x)?$", re.IGNORECASE)
_WITH_A_NUMBER = re.compile(
    rf"(?:\s*[^\W\d]+)?\W*(?:{_EXPECTS}|(?P<limit>allowed|limit|at most|max))[\s:=]+(?P<hex>0x)?(?P<number>[\da-f]+)(?!\w|\.\d|\s*(?:%|-|or\b|to\b))",
    re.IGNORECASE,
)
_OF_A_TOTAL = re.compile(r"\s*(?:/|(?:out )?of|de|von|sur|di)\s*(?P<number>\d+)\b")
_SHOULD_BE_ZERO = re.compile(
    r"\b(?:errors?|mismatch(?:es)?|failures|missing|lost|dropped|violations|delta|diff(?:erences?)?)\s*[:=]\s*$",
    re.IGNORECASE,
)


def add_printed_checks(flow: Dataflow, checked: frozenset[str] | None = None) -> list[Body]:
    """Put a branch before each print that shows an output beside its expected value. Return the arms for "differs".

    With the outputs that are `checked` already, only prints about other outputs count.
    """
    added = []
    for statement in list(flow.program.statements()):
        call, body = statement.expr, statement.body
        if statement.kind != "call" or call is None or call.name not in system_tasks.CONSOLE_PRINTS:
            continue
        if (
            statement.span
            and not body.process.implicit
            and (test := _comparison(flow, call, body.parent is None and body.process.kind == "initial"))
            and flow.is_pure(test)
            and (checked is None or (flow.carried(test) and flow.carried(test).isdisjoint(checked)))
        ):
            branch = add_branch(statement, test)
            added.append(branch.bodies[test.op == "name" and not flow.shape(test, True).differs])
    return added


def add_branch(statement: BenchStatement, test: Expr) -> BenchStatement:
    """Put a branch that is left to the log's reader before a statement, and return it."""
    body = statement.body
    source = statement.source if statement.kind == "call" else ""
    branch = BenchStatement("printed", body, statement.span, test, source=source)
    branch.bodies = [Body(body.process, branch, test, truth) for truth in (True, False)]
    body.statements.insert(body.statements.index(statement), branch)
    return branch


def _comparison(flow: Dataflow, call: Expr, closes: bool) -> Expr | None:
    """Return the condition that a print stands for. `closes` is whether it runs once, as a summary does."""
    for value in call.args:
        if value.op == "name" and value.code and flow.shape(value, True).strength == COMPUTED:
            return value
    if not call.args or call.args[0].op != "string":
        return None
    pieces, values = _FORMAT.split(call.args[0].name), call.args[1:]
    if len(pieces) // 2 != len(values):
        return None
    labelled = [n for n in range(len(values)) if _BEFORE_A_VALUE.search(pieces[2 * n])]
    ours = [n for n, value in enumerate(values) if flow.depends(value) and value.code and n not in labelled]
    ours = [n for n in ours if flow.carried(values[n])] or ours
    pairs = (
        [(values[one], values[other]) for one, other in zip(ours, labelled, strict=True)]
        if len(ours) == len(labelled)
        else []
    )
    tests = [_test(one, "!==", expected) for one, expected in pairs]
    for n in () if labelled else ours:
        measured = closes and flow.is_measured(values[n])
        if found := _stated(
            values[n], pieces[2 * n], pieces[2 * n + 1].lower().replace("x", "h"), pieces[2 * n + 2], measured
        ):
            tests.append(found)
    if not tests or not all(expected.code for _, expected in pairs):
        return None
    return Expr("||", tuple(tests), code=" || ".join(one.code for one in tests))


def _stated(value: Expr, before: str, base: str, after: str, measured: bool) -> Expr | None:
    """Return the test for a value's missing the target in its own text: `(want 8)`, `%0d of 10`, `lost: %0d`."""
    if found := _WITH_A_NUMBER.match(after):
        base = "h" if found["hex"] else base
        is_a_number = re.fullmatch({"h": r"\w+", "d": r"\d+", "b": "[01]+"}.get(base, ""), found["number"])
        if found["limit"]:
            return (
                _test(value, ">", Expr("const", code=found["number"]))
                if is_a_number and base == "d" and measured
                else None
            )
        return _test(value, "!==", Expr("const", code=f"'{base}{found['number']}")) if is_a_number else None
    if not measured or base != "d":
        return None
    if _SHOULD_BE_ZERO.search(before):
        return _test(value, "!==", Expr("const", code="0"))
    total = _OF_A_TOTAL.match(after)
    return _test(value, "!==", Expr("const", code=total["number"])) if total else None


def _test(value: Expr, op: str, expected: Expr) -> Expr:
    return Expr(op, (value, expected), code=f"({value.code}) {op} ({expected.code})")
