"""From a failing verdict to its explanation."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.explain.explanation import Explanation, Failure, Suspect
from autochip_lsp.explain.localize.near_failure import NearFailure, near_failure
from autochip_lsp.explain.localize.near_failure import findings as findings
from autochip_lsp.explain.suspects import MAX_SUSPECTS, is_confident, suspects_of
from autochip_lsp.explain.trace.samples import Trace
from autochip_lsp.explain.trace.window import Window
from autochip_lsp.explain.whole_run.account import account_of
from autochip_lsp.explain.whole_run.baseline import spinning_loop
from autochip_lsp.explain.whole_run.locate import Located, by_structure, locate, program_of
from autochip_lsp.explain.whole_run.loops import loop_statements
from autochip_lsp.explain.whole_run.undriven import undriven_places
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.answer_bench import judge_of_answer
from autochip_lsp.judge.golden import checked_by_golden
from autochip_lsp.judge.limits import has_an_end
from autochip_lsp.rtl.ir.lower_test import TooLarge
from autochip_lsp.testbench.generate.replay.testbench import INNER_SIGNAL
from autochip_lsp.verilog.elaboration import FileSet

T = TypeVar("T")
_log = logging.getLogger(__name__)
_WORK = 90_000_000
"""What trying edits may cost for the user's own design, in operators simulated: some seconds."""
_QUICK_WORK, _SMALL_WORK = 3_000_000, 10_000_000
_LONG_SECONDS, _RECORDING_COST = 3, 2
_MANY_STATEMENTS = 200
_MOST_RANKED = 500
_CLEARLY = 0.9
_LIMITS = ("limit-time", "limit-stall", "limit-output")


def is_explainable(verdict: Verdict) -> bool:
    """Return True for a mismatch, and for a simulation that did not end."""
    hung = any(one.code in _LIMITS and not one.message.startswith("Compiling") for one in verdict.diagnostics)
    return verdict.status == "mismatch" or (verdict.status == "timeout" and hung)


def is_slow_to_explain(project: Project, verdict: Verdict) -> bool:
    """Return True for a failure of a design or a test that is large enough for its explanation to take seconds."""
    statements = sum(text.count(";") for text in project.files().texts.values()) if is_explainable(verdict) else 0
    return statements > _MANY_STATEMENTS or (statements > 0 and verdict.seconds > _LONG_SECONDS)


def explain(
    judge: Judge, module: str | None, verdict: Verdict, cancel: Cancel | None = None, quick: bool = False
) -> Explanation | None:
    """Return why a test fails or hangs, or None if it does neither or cannot be read.

    `module` is the candidate that got this verdict, and None for the user's own. A candidate's explanation, like a
    `quick` one, spends little on trying edits, and none where the last moments show the failure.
    """
    own, hung = judge, verdict.status == "timeout"
    judge, verdict = judge.in_verilog(module, verdict, cancel)
    if not is_explainable(verdict):
        return None
    if any(one.code == "limit-time" for one in verdict.diagnostics) and not has_an_end(judge.project):
        return None
    if verdict.broken_answer:
        table = judge_of_answer(judge, module, verdict.broken_answer)
        return explain(table, None, table.check(cancel), cancel, quick) if table else None
    if checked := checked_by_golden(judge.snapshot, verdict):
        inner = Judge(checked, judge.settings, judge.confined)
        again = inner.verdict(module or checked.design.module, cancel)
        return explain(inner, module, again, cancel, quick) if again.status == "mismatch" else None
    if any(one.code == "golden-mismatch" for one in verdict.diagnostics):
        return None  # The line that differs shows no output's value, so there is nothing to trace.
    cancel, project, notes = cancel or Cancel(), judge.project, list[str]()
    near, quick = None, quick or module is not None
    files, work = project.files(module), _QUICK_WORK if quick else _WORK

    def whole(near: NearFailure | None) -> tuple[Failure, ...]:
        found = _tried(lambda: _whole(project, files, verdict, near, work, cancel, notes), "reading the test", notes)
        return found or (near.failures if near else ())

    # Recording takes several times as long as the test, whose idle cycles the model leaves out.
    is_long = verdict.seconds > _LONG_SECONDS
    failures = whole(None) if is_long else ()
    affordable = verdict.seconds * _RECORDING_COST < judge.settings.simulate_seconds
    if verdict.status == "mismatch" and project.tops and (not is_long or (notes and affordable)):
        near = _tried(lambda: near_failure(judge, module, verdict, cancel), "recording the signals", notes)
    valued = near is not None and near.failures[0].expected is not None
    if near and valued and (is_long or quick):
        failures, notes = near.failures, []
    elif not is_long:
        # In a small design, the last moments have already had most edits tried on them.
        if near and valued and near.sufficient:
            work = _QUICK_WORK if near.failures[0].confident else _SMALL_WORK
        failures = whole(near)
    if not failures:
        return None
    if judge is not own:
        # A replay orders the events of one moment by femtoseconds.
        failures = tuple(replace(one, time=_whole_or_not(round(one.time, 3))) for one in failures)
        failures = (_named_as_checked(failures[0], verdict), *failures[1:])
    if hung and verdict.status == "mismatch" and failures[0].output:
        failures = (_as_a_wait(failures[0]),)
    design, private = project.design.name, frozenset(project.testbench) - {project.design.path}
    trace = near.trace if near else Trace()
    return Explanation(failures, design, _elsewhere(failures[0], design), trace, private, tuple(notes))


def _whole_or_not(time: float) -> float:
    return int(time) if time == int(time) else time


def _named_as_checked(failure: Failure, verdict: Verdict) -> Failure:
    """Return the failure of a replay under the name of the memory word that was checked, and not of what it stores."""
    checked = INNER_SIGNAL.match("".join(verdict.failures[:1]).strip())
    if checked is None or not checked[1].endswith("]") or checked[1].partition("[")[0].endswith(failure.output or "?"):
        return failure
    return replace(failure, output=checked[1], summary="", window=Window(), declaration=None)


def _as_a_wait(failure: Failure) -> Failure:
    """Return the failure of a replay as what it stands for: the replay of a test that hangs fails where that waits."""
    summary = f"The test hangs: it waits for {failure.output}, which is still {failure.actual} at t={failure.time}."
    return replace(failure, kind="hang", summary=summary, expected=None, pattern=None, mismatches=None, samples=None)


def _tried(work: Callable[[], T], doing: str, notes: list[str]) -> T | None:
    """Return the result of some work, or else note why it failed. The verdict stands without an explanation."""
    try:
        return work()
    except (Cancelled, SetupError):
        raise
    except TooLarge:
        notes.append("the test has too many statements, over all its instances, to follow as a whole")
    except Exception as error:
        _log.warning("An explanation failed while %s", doing, exc_info=True)
        notes.append(f"AutoChip failed while {doing} ({type(error).__name__})")
    return None


def _whole(
    project: Project,
    files: FileSet,
    verdict: Verdict,
    near: NearFailure | None,
    work: int,
    cancel: Cancel,
    notes: list[str],
) -> tuple[Failure, ...]:
    """Return the failures, with the first one's suspects from the whole run and from its last moments together."""
    program, failures = program_of(project, files, cancel), near.failures if near else ()
    located = _tried(lambda: locate(project, program, verdict, work, cancel), "simulating the test", notes)
    located = located or by_structure(program, verdict, "")
    valued = bool(failures) and failures[0].expected is not None
    notes += [located.note] if located.note and not valued else []
    if not located.scores or (located.trace is None and valued and failures[0].confident):
        return failures
    if any(one.code == "limit-stall" for one in verdict.diagnostics):
        found = loop_statements(program, located.trace.baseline if located.trace else None)
        if found := found or ([] if located.trace else spinning_loop(project, program, verdict, work, cancel)):
            notes.clear()
            plain = account_of(replace(located, trace=None), project, files, verdict)
            return (replace(plain, **_loop(located, found, files)),)
    if not valued:
        account = account_of(located, project, files, verdict)
        agree = len(failures) == 1 and failures[0].time == account.time and account.output and not account.expected
        failures = failures if agree or (failures and located.trace is None) else (account,)
    statements, scores = program.circuit.statements, dict(located.scores)
    cured = [statements[number] for number in located.findings.cured]
    if near and valued:
        cured += near.cured if not cured else []
        # An edit that passed in the last moments is not ruled out by a search that ended before it got there.
        untried = located.findings.untried
        open_rivals = (
            n for n, one in enumerate(statements) if near.sufficient and one in near.cured and untried.get(n, 1)
        )
        scores |= {number: max(scores.get(number, 0), max(scores.values()) / 3) for number in open_rivals}
        usual = sorted(scores.values())[len(scores) * 3 // 4]
        declared = (n for n, one in enumerate(statements) if one.kind in ("declaration", "event") and near.share(one))
        scores |= {number: max(scores.get(number, 0), usual) for number in declared}
    if near:
        own, theirs = _trust(near, located)
        shares = {n: max(near.share(statements[n]), 0.05 * (n in located.findings.cured)) for n in scores}
        scores = {n: score**own * (0.01 + shares[n]) ** theirs for n, score in scores.items()}
    top = max(scores.values())
    scores |= {n: max(scores.get(n, 0), weight * top) for n, weight in undriven_places(located)}
    numbers = {statement: cure.new_numbers() for statement, (cure, _) in located.findings.cured.items()}
    ranked = suspects_of(statements, files.texts, scores, _MOST_RANKED, numbers)
    suspects = ranked[:MAX_SUSPECTS]
    confident = located.findings.thorough and is_confident(suspects, cured)
    first = replace(failures[0], suspects=suspects, confident=confident, lesser=ranked[MAX_SUSPECTS:])
    first = replace(first, is_open=located.trace is not None and not cured and not (near and near.sufficient))
    # One fault often spoils several outputs, and an edit that passes the whole test accounts for them all.
    alike = bool(located.findings.cured)
    later = (
        replace(one, suspects=suspects, confident=confident) if alike else replace(one, confident=False)
        for one in failures[1:]
    )
    return first, *later


def _trust(near: NearFailure, located: Located) -> tuple[float, float]:
    """Return the exponents of the whole run's score and of the last moments' share, by what each could see and found."""
    if located.trace is None:
        return (1.0, 0.25) if near.failures[0].expected is None else (0.5, 1.0)
    if near.failures[0].expected is None or not (near.sufficient or near.convinced):
        return 1.0, 0.1
    return (0.7, 0.7) if located.findings.cured else (0.3, 0.75)


def _loop(located: Located, found: list[int], files: FileSet) -> dict[str, Any]:
    """Return the fields of a failure that name these statements as a zero-delay loop."""
    program = located.program
    suspects = suspects_of(program.circuit.statements, files.texts, dict.fromkeys(found, 1.0))
    places = ", ".join(f"{one.place.file.name}:{one.place.line}" for one in suspects)
    is_loop = len(found) == 1 and program.circuit.statements[found[0]].kind == "loop"
    cause = f"the loop at {places} never ends" if is_loop else f"a zero-delay loop runs through {places}"
    summary = f"Simulated time stands still: {cause}."
    return {"kind": "loop", "summary": summary, "suspects": suspects, "confident": True}


def _elsewhere(failure: Failure, design: str) -> Suspect | None:
    suspects = failure.suspects
    outside = sum(one.score for one in suspects if one.module != design) / (sum(one.score for one in suspects) or 1)
    return (
        suspects[0]
        if suspects[0].module != design and outside >= _CLEARLY and (failure.confident or failure.expected)
        else None
    )
