"""The comparisons that a testbench leaves to its reader, as in `$display("y=%d expected=%d", y, want);`."""

import re

from autochip_lsp.testbench.analysis.dataflow import COMPUTED, Dataflow
from autochip_lsp.testbench.analysis.program import Body, Expr, Statement
from autochip_lsp.verilog import system_tasks

_FORMAT = re.compile(r"%-?[\d.]*([a-ln-zA-Z])")
_EXPECTS = r"(?<![^\W_])(?:exp(?:ect(?:ed|ing)?)?|want(?:ed)?|should be|must be|gold(?:en)?|ref|erwartet|soll|attendue?|esperado|atteso)"
_BEFORE_A_VALUE = re.compile(rf"{_EXPECTS}[\w ]{{0,12}}[\s:=]*(?:0x)?$", re.IGNORECASE)
_WITH_A_NUMBER = re.compile(rf"\W*{_EXPECTS}[\s:=]+(0x)?([\da-f]+)(?!\w|\.\d|\s*(?:%|-|or|to)\b)", re.IGNORECASE)


def add_printed_checks(flow: Dataflow) -> list[Body]:
    """Put a branch before each print that shows an output beside its expected value. Return the arms for "differs"."""
    added = []
    for statement in list(flow.program.statements()):
        call, body = statement.expr, statement.body
        if statement.kind != "call" or call is None or call.name not in system_tasks.CONSOLE_PRINTS:
            continue
        if statement.span and not body.process.implicit and (test := _comparison(flow, call)) and flow.is_pure(test):
            branch = Statement("printed", body, statement.span, test, source=statement.source)
            branch.bodies = [Body(body.process, branch, test, truth) for truth in (True, False)]
            body.statements.insert(body.statements.index(statement), branch)
            added += [arm for arm in branch.bodies if flow.shape(test, arm.truth).differs]
    return added


def _comparison(flow: Dataflow, call: Expr) -> Expr | None:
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
    for n in () if labelled else ours:
        if found := _WITH_A_NUMBER.match(pieces[2 * n + 2]):
            base = "h" if found[1] else pieces[2 * n + 1].lower().replace("x", "h")
            if re.fullmatch({"h": r"\w+", "d": r"\d+", "b": "[01]+"}.get(base, ""), found[2]):
                pairs.append((values[n], Expr("const", code=f"'{base}{found[2]}")))
    if not pairs or not all(expected.code for _, expected in pairs):
        return None
    tests = [Expr("!==", pair, code=f"({pair[0].code}) !== ({pair[1].code})") for pair in pairs]
    return Expr("||", tuple(tests), code=" || ".join(one.code for one in tests))
