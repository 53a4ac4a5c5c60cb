"""The summary that a testbench leaves to its reader, as in `$display("verdict=%s", verdict.name());`.

A status is a variable that only ever gets constants, as the design decides. Where it is printed, it is compared with
its good value.
"""

import re
from collections.abc import Iterator

from autochip_lsp.testbench.analysis.outcomes import Outcomes
from autochip_lsp.testbench.analysis.printed_checks import add_branch
from autochip_lsp.testbench.analysis.program import BenchStatement, Body, Expr, short_name
from autochip_lsp.testbench.analysis.segments import Segment, write_of
from autochip_lsp.testbench.log.tone import Tone, names_a_code, names_a_verdict, tone_of_value
from autochip_lsp.verilog import system_tasks

_ZERO = Expr("const", name="0", value=0)


def add_status_checks(outcomes: Outcomes) -> tuple[list[Body], set[BenchStatement]]:
    """Put a branch before the last report of each status. Return its bad arms, and the statements that lead there."""
    arms, spoilers = [], set()
    for key in outcomes.counters.writers:
        if key in outcomes.stimulus or not (reports := list(_reports(outcomes, key))):
            continue
        statement, shown = reports[-1]
        good, spoiled_by = (_ZERO, []) if key in outcomes.wiped else _good_value(outcomes, key)
        is_judged = any(one.branch is statement for one in outcomes.levels)
        if good is not None and not is_judged and (key in outcomes.wiped or not outcomes.counters.is_judged(key)):
            value = f'"{good.name}"' if good.op == "string" else good.label or good.name
            op = "!=" if good.op == "string" else "!=="
            arms.append(add_branch(statement, Expr(op, (shown, good), code=f"{shown.code} {op} {value}")).bodies[0])
            spoilers.update(spoiled_by)
    return arms, spoilers


def _reports(outcomes: Outcomes, key: str) -> Iterator[tuple[BenchStatement, Expr]]:
    """Yield the statements that print a variable, or choose a print by it, as the test ends; and its name there."""
    flow = outcomes.flow
    for statement in flow.program.statements():
        if not (statement.span and statement.expr and key in statement.expr.reads()):
            continue
        inner = (statement, *(one for arm in statement.bodies for one in arm.statements))
        prints = any(one.kind == "call" and one.expr and one.expr.name in system_tasks.PRINTS for one in inner)
        module, _, name = key.rpartition(".")
        process = statement.body.process
        path = "" if module in (process.module, process.key) else next(iter(flow.program.paths.get(module, ())), None)
        is_last = flow.runs_once(statement.body) or outcomes.ends_in(statement.body)
        is_complaint = any(flow.carried(arm.test) for arm in flow.guards(statement.body)) and not outcomes.ends_in(
            statement.body
        )
        if prints and statement.kind != "loop" and path is not None and is_last and not is_complaint:
            yield statement, Expr("name", name=key, code=f"{path}.{name}" if path else name)


def _good_value(outcomes: Outcomes, key: str) -> tuple[Expr | None, list[BenchStatement]]:
    """Return the value of a status that means a pass, if that can be told, and the statements that give it others."""
    flow, counters = outcomes.flow, outcomes.counters
    by_statement = {statement: one for one, _ in counters.writers[key] for statement in one.statements}
    rest, changes = _ZERO, list[tuple[Expr, BenchStatement, Segment]]()
    for value, at in flow.values[key]:
        if value.op not in ("const", "string") and write_of(key, value) != "set" and value.name != "$sformatf":
            if at is None or value.op not in ("&&", "||", "!", "==", "===", "!=", "!==", "<", "<=", ">", ">="):
                return None, []
        elif at is None or counters.is_at_the_start(at):
            rest = value
        elif at in by_statement:
            changes.append((value, at, by_statement[at]))
    if not changes or all(outcomes.levels.get(one) in ("sure", "likely") for *_, one in changes):
        return None, []
    good = _choose(outcomes, key, rest, [(value, one) for value, _, one in changes])
    if good is None or good.op not in ("const", "string") or not (good.label or good.name or good.op == "string"):
        return None, []
    return good, [at for value, at, one in changes if one.guard and not _is_same(value, good)]


def _choose(outcomes: Outcomes, key: str, rest: Expr, changes: list[tuple[Expr, Segment]]) -> Expr | None:
    """Choose by the values' words, else by the variable's name or label, else by the conditions of the changes."""
    counters = outcomes.counters
    values = [rest, *(value for value, _ in changes)]
    distinct = [one for n, one in enumerate(values) if not any(_is_same(one, other) for other in values[:n])]
    passing = [one for one in distinct if _tone(one) == Tone.PASSES]
    harmless = [one for one in distinct if _tone(one) >= Tone.NEUTRAL]
    if len(passing) == 1 or (not passing and len(harmless) == 1 < len(distinct)):
        return (passing or harmless)[0]
    if passing or any(outcomes.echoed(one) for _, one in changes):
        return None
    if (nonzero_is_bad := counters.named.get(key)) is not None and all(one.op == "const" for one in distinct[:1]):
        wanted = [one for one in distinct if (one.value == 0) == nonzero_is_bad]
        return wanted[0] if len(wanted) == 1 else None
    names = [short_name(key), *re.findall(r"(\w+)\W*%", " ".join(_prints_of(outcomes, key)))]
    if rest.value == 0 and any(map(names_a_code, names)):
        return rest
    departures = [one for value, one in changes if not _is_same(value, rest)]
    if any(map(names_a_verdict, names)) and not any(one.shape.equals or one.tone > 0 for one in departures):
        is_plain = len(distinct) > 2 or rest.op == "string" or bool(rest.label)
        return rest if is_plain or any(one.shape.differs or one.tone < 0 for one in departures) else None
    return None


def _prints_of(outcomes: Outcomes, key: str) -> list[str]:
    return [one.text for one in outcomes.segments if one.labels.keys() == {key}]


def _tone(value: Expr) -> Tone:
    words = [one.name for one in value.walk() if one.op == "string"]
    return tone_of_value(value.label or " ".join(words))


def _is_same(one: Expr, other: Expr) -> bool:
    if one.value is not None and other.value is not None:
        return one.value == other.value
    return (one.op, one.name, one.label) == (other.op, other.name, other.label) and not one.args
