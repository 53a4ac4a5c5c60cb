"""The one analysis of a testbench: its checks, counters, waits and ends."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import pyslang

from autochip_lsp.design.project import Project
from autochip_lsp.testbench.analysis.dataflow import COMPUTED, EXACT, Dataflow
from autochip_lsp.testbench.analysis.endings import End, Endings, Wait
from autochip_lsp.testbench.analysis.lower_testbench import lower_testbench
from autochip_lsp.testbench.analysis.outcomes import Level, Outcomes
from autochip_lsp.testbench.analysis.printed_checks import add_printed_checks
from autochip_lsp.testbench.analysis.printed_status import add_status_checks
from autochip_lsp.testbench.analysis.program import BenchProcess, BenchStatement, Body, Expr, PortBinding, Program, Span
from autochip_lsp.testbench.analysis.segments import Segment, find_segments, write_of
from autochip_lsp.testbench.analysis.shape_rules import weigh
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.testbench.log.tone import Tone, speaks_of_timeout, tone_of
from autochip_lsp.testbench.log.user_patterns import could_print
from autochip_lsp.text import edits
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog import scanner, system_tasks
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.module_interface import Port, mentioned
from autochip_lsp.verilog.parser import is_legacy

_REPORTS = re.compile(r"\$finish|(?<![\w$])assert\s*(?:\(|#|final\b|property\b)")


@dataclass(frozen=True)
class CheckSite:
    """A branch on something of the design's, of which an arm means a failure or a pass."""

    statement: BenchStatement
    failing: tuple[Body, ...]
    """The arms that mean a failure. Empty where there is only a passing arm."""
    outputs: frozenset[str]
    """The design's outputs whose values it looks at."""
    strength: int
    """How much it looks like a comparison with an expected value; 0 for a plain flag."""
    guards: tuple[BenchStatement, ...]
    """The branches on the design's outputs that decide whether it runs, innermost first."""
    passing: Body | None = None
    """Where it has only a passing arm, that arm, which has to be taken at least once."""

    spares_unknowns: bool = False
    """The testbench writes X for an expected value that does not matter."""

    @property
    def fails_when(self) -> bool | None:
        """The value of its condition that means a failure, if one does."""
        return self.failing[0].truth if len(self.failing) == 1 else None


@dataclass(frozen=True, eq=False)
class TestbenchAnalysis:
    __test__ = False

    flow: Dataflow = field(default_factory=lambda: Dataflow(Program()))
    unreadable: str = ""
    """Why the testbench could not be analysed. All else is then empty."""
    checks: tuple[CheckSite, ...] = ()
    failures: dict[Segment, Level] = field(default_factory=dict)
    summaries: frozenset[BenchStatement] = frozenset()
    """The branches that judge the counters and flags in which the checks leave their results."""
    closings: tuple[Segment, ...] = ()
    ends: tuple[End, ...] = ()
    waits: tuple[Wait, ...] = ()
    leads: tuple[BenchProcess, ...] = ()
    counters: tuple[str, ...] = ()
    """Hierarchical names of the counts of failures, which a right design leaves at 0."""
    rising: tuple[str, ...] = ()
    """Those of them that are never cleared, so that a failure is final as soon as it is counted."""
    contradiction: CheckSite | None = None
    """A check whose words call "equal to the expected value" a failure, where no other check says otherwise."""
    floating: tuple[PortBinding, ...] = ()
    """Inputs of the design that nothing drives."""
    relays_text: bool = False
    """It prints characters that the design sends, as for a processor's console."""
    stops: tuple[BenchStatement, ...] = ()
    """Calls of `$fatal` that only end the test."""
    only_prints: bool = False
    """Nothing in it tells a right design from a wrong one."""
    counts_samples: bool = False
    """It reports as VerilogEval does."""
    sample_counter: str = ""
    """The hierarchical name of the count of mismatches in that report."""
    texts: dict[Path, str] = field(default_factory=dict)

    @property
    def always_ends(self) -> bool:
        """It comes to its end without waiting for the design, so only a zero-delay loop can hang it."""
        return not self.waits and any(end.natural for end in self.ends)

    def place(self, span: Span | None) -> Place | None:
        if span is None:
            return None
        first, last = span
        return Place.of_span(
            first.path, self.texts[first.path], first.start, last.end if last.path == first.path else first.end
        )


def analyse(project: Project) -> TestbenchAnalysis:
    """Return the analysis of a project's testbench. It does not depend on the body of any module of the design."""
    if not project.tops:
        return TestbenchAnalysis(unreadable="there is no testbench in Verilog")
    files, own = project.files(), _own_modules(project)
    texts = tuple((path, _without_design(text, own)) for path, text in files.texts.items())
    used = {name for module in own for name in project.units[module].uses | mentioned(project.text_of(module))}
    ports = {name: found.ports for name in sorted(used - own) if (found := project.interface_of(name))}
    ports.setdefault(project.design.name, found.ports if (found := project.interface_of(project.design.name)) else ())
    includes = tuple(files.includes.items())
    return _analyse(
        texts,
        tuple(files.roots),
        includes,
        tuple(files.defines.items()),
        project.tops,
        tuple(ports.items()),
        tuple(project.values("fail")),
    )


def _own_modules(project: Project) -> set[str]:
    """Return the testbench's modules, with those beside or around the design that can report a failure."""
    reached = project.reachable(project.tops)
    below = set(project.reachable(mentioned(project.design.module)))

    def reports(name: str) -> bool:
        text, ports = project.text_of(name), project.interface_of(name)
        if ("$" not in text and "assert" not in text) or not any(span.name == name for span in scanner.modules(text)):
            return False
        holds_design = any(project.design.name in project.units[one].uses for one in project.reachable([name]))
        if holds_design and ports and ports.names("output"):
            return False
        return bool(_REPORTS.search(scanner.code(text))) or Tone.TAGGED in map(tone_of, scanner.strings(text))

    return {
        name
        for name in reached
        if name in (*project.tops, *project.bench_modules) or (name not in below and reports(name))
    }


def _without_design(text: str, own: set[str]) -> str:
    """Return a file with only the macros of the design's modules. No offset moves in a file of the testbench."""
    spans = scanner.modules(text)
    keeps_offsets = any(span.name in own for span in spans)
    changes = []
    for span in (span for span in spans if span.name not in own):
        module = text[span.start : span.end]
        kept = [edits.TextEdit(start, end, module[start:end]) for start, end in scanner.definitions(module)]
        rest = edits.apply(scanner.blank(module), kept) if keeps_offsets else "".join(f"{one.text}\n" for one in kept)
        changes.append(edits.TextEdit(span.start, span.end, rest))
    return edits.apply(text, changes)


@lru_cache(maxsize=32)
def _analyse(
    texts: tuple[tuple[Path, str], ...],
    roots: tuple[Path, ...],
    includes: tuple[tuple[tuple[Path, str], Path], ...],
    defines: tuple[tuple[str, str], ...],
    tops: tuple[str, ...],
    ports: tuple[tuple[str, tuple[Port, ...]], ...],
    failing: tuple[str, ...],
) -> TestbenchAnalysis:
    files = FileSet(dict(texts), roots, dict(includes), dict(defines))
    elaboration = Elaboration(files, tops)
    if _syntax_error(elaboration) and any(path.suffix.lower() != ".sv" and is_legacy(text) for path, text in texts):
        elaboration = Elaboration(files, tops, legacy=True)
    if problem := _syntax_error(elaboration):
        return TestbenchAnalysis(unreadable=problem)
    try:
        return replace(_conclude(Dataflow(lower_testbench(elaboration, tops, dict(ports))), failing), texts=dict(texts))
    except RecursionError:
        return TestbenchAnalysis(unreadable="it is nested too deeply")
    except Exception:
        # slang's tree has more shapes than any list of ours, and the testbench can still be run.
        logging.getLogger(__name__).warning("Cannot analyse the testbench %s", tops[0], exc_info=True)
        return TestbenchAnalysis(unreadable="it has a construct that AutoChip cannot follow")


def _syntax_error(elaboration: Elaboration) -> str:
    if not elaboration.complete:
        return "it is too large or too deeply nested"
    harmless = (pyslang.Diags.UnknownEscapeCode, pyslang.Diags.MisplacedTrailingSeparator)
    for diagnostic in (one for one in elaboration.tree.diagnostics if one.isError() and one.code not in harmless):
        if at := elaboration.locate(diagnostic.location):
            return f"slang cannot parse {at[0].name}:{Place.of_span(at[0], elaboration.files.texts[at[0]], at[1], at[1]).line}"
    return ""


def _conclude(flow: Dataflow, failing: tuple[str, ...]) -> TestbenchAnalysis:
    segments = find_segments(flow)
    told = could_print(failing, {text for one in segments if one.guard for text in one.formats})

    def weighed(arms: Sequence[Body] = (), spoilers: Collection[BenchStatement] = ()) -> Outcomes:
        found = find_segments(flow) if arms else segments
        known: dict[Segment, Level] = {one: "counted" for one in found if any(s in spoilers for s in one.statements)}
        known |= {one: "sure" for one in found if one.body in arms or (one.guard and told.intersection(one.formats))}
        return weigh(flow, found, known)

    outcomes = weighed()
    calls = [one.expr for one in flow.program.statements() if one.kind == "call" and one.expr]
    prints = [call for call in calls if call.name in system_tasks.PRINTS]
    reports = [call for call in prints if len(call.args) == 3 and verilogeval.is_summary_format(call.args[0].name)]
    counts_samples = bool(reports)
    module, _, name = reports[0].args[1].name.partition(".") if reports else ("", "", "")
    if not counts_samples and (statuses := add_status_checks(outcomes))[0]:
        outcomes = weighed(*statuses)
    if counts_samples:
        outcomes.levels = {one: level for one, level in outcomes.levels.items() if level not in ("likely", "doubtful")}
    checks, summaries = _branches(outcomes)
    if not checks and not any(_failure_counters(outcomes)) and (differing := add_printed_checks(flow)):
        outcomes = weighed(differing)
        checks, summaries = _branches(outcomes)
    elif checks and not counts_samples:
        tests = (one.test for one in outcomes.segments if one in outcomes.levels or outcomes.passes(one))
        checked = frozenset[str]().union(*map(flow.carried, tests), *(check.outputs for check in checks))
        outcomes.levels |= {Segment(arm, [], arm): "doubtful" for arm in add_printed_checks(flow, checked)}
    endings = Endings(outcomes, {check.statement for check in checks}, summaries)
    counters = list(_failure_counters(outcomes))
    relays = any(_relays(flow, call) for call in prints)
    return TestbenchAnalysis(
        flow=flow,
        checks=tuple(checks),
        failures=outcomes.levels,
        summaries=frozenset(summaries),
        closings=tuple(endings.closings),
        ends=tuple(endings.ends),
        waits=tuple(endings.waits),
        leads=tuple(endings.leads),
        counters=tuple(path for path, _ in counters),
        rising=tuple(path for path, rises in counters if rises),
        contradiction=_contradiction(outcomes, checks),
        floating=tuple(end for end in flow.program.connections if _floats(flow, end)),
        stops=tuple(
            one.statements[-1]
            for one in outcomes.segments
            if one.raises and not one.guard and outcomes.is_a_mere_stop(one)
        ),
        relays_text=relays,
        only_prints=not relays and not counters and _only_prints(outcomes, checks, endings),
        counts_samples=counts_samples,
        sample_counter=next((f"{path}.{name}" for path in flow.program.paths.get(module, ())), ""),
    )


def _relays(flow: Dataflow, call: Expr) -> bool:
    """Return True for `$write("%c", data)`, with a character of the design's."""
    bare = any(one.op == "string" and re.fullmatch(r"(?:%\d*[cs])+(?:\\n)?", one.name) for one in call.args)
    return (
        bare and call.name in ("$write", "$fwrite") and any(one.op != "?:" and flow.depends(one) for one in call.args)
    )


def _only_prints(outcomes: Outcomes, checks: list[CheckSite], endings: Endings) -> bool:
    """Return True if there is no check, or only timeouts while the results are printed for someone to read."""
    flow = outcomes.flow
    late = {one.branch for one in outcomes.levels if speaks_of_timeout(one.text) and one.shape.strength < EXACT}
    if any(check.statement not in late for check in checks):
        return False
    calls = (s.expr for one in outcomes.segments if one not in outcomes.levels for s in one.statements if s.expr)
    # `wait (port === 8'hAB)` checks the port, so a monitor that prints it leaves nothing to the reader.
    compared = (w for w in endings.waits if (test := w.statement.expr) and flow.shape(test, True).strength >= EXACT)
    awaited = {name for wait in compared for name in wait.outputs}
    prints = [
        one for one in calls if one.name in system_tasks.PRINTS and not frozenset() < flow.carried(one) <= awaited
    ]
    shows = any(map(flow.carried if checks else flow.depends, prints))
    if checks or shows:
        return shows
    # A wait is a check of sorts, where the testbench says that it passed or complains when the wait is too long.
    if "watchdog" in outcomes.levels.values() and any(end.decided for end in endings.ends):
        return False
    undecided = any(one.prints and one.body.test and one not in outcomes.levels for one in outcomes.segments)
    says_pass = any(re.search(r"(?i)\bpass|\bok\b", one.text) and "%" not in one.text for one in endings.closings)
    complains = any(one.guard is None and level != "setup" for one, level in outcomes.levels.items())
    return undecided or not (endings.waits and (says_pass or complains))


def _branches(outcomes: Outcomes) -> tuple[list[CheckSite], set[BenchStatement]]:
    """Tell the checks, which look at the design, from the summaries, which look at what the checks found."""
    flow = outcomes.flow
    arms: dict[BenchStatement, dict[Body, None]] = {branch: {} for branch in outcomes.required}
    for segment, level in outcomes.levels.items():
        if segment.branch and segment.guard and level in ("sure", "likely", "counted"):
            arms.setdefault(segment.branch, {})[segment.guard] = None
    for segment in (one for one in outcomes.segments if one.tone == Tone.PASSES and one.opens_its_arm):
        # The first link of `if (a) PASS; else if (b) FAIL;`.
        if segment.branch and any(one in arms for arm in segment.branch.bodies for one in arm.statements):
            arms.setdefault(segment.branch, {})
    judged = [one for one in outcomes.segments if one.branch in arms and flow.carried(one.test)]
    results = {key for one in judged for key, _ in one.writes if _holds_results(outcomes, key, one)}
    for _ in range(3):
        summaries = {
            one for one in arms if one.expr and not flow.carried(one.expr) and flow.sources(one.expr) & results
        }
        results |= {key for one in outcomes.segments if one.branch in summaries for key, _ in one.writes}
    restated = {
        key for one in arms if one.kind != "value" and one.expr for key in flow.sources(one.expr) if key in flow.outputs
    }
    checks = []
    for branch in (one for one in flow.program.statements() if one in arms and one not in summaries):
        if branch.kind == "value" and any(
            set(one.targets) & restated for arm in branch.bodies for one in arm.statements
        ):
            continue
        strength = max(flow.shape(arm.test, arm.truth).strength for arm in branch.bodies)
        guards = tuple(one.parent for one in flow.guards(branch.body) if one.parent and flow.carried(one.test))
        outputs, passing = flow.carried(branch.expr), outcomes.required.get(branch)
        checks.append(
            CheckSite(branch, tuple(arms[branch]), outputs, strength, guards, passing, _expects_x(flow, branch))
        )
    return checks, summaries


def _expects_x(flow: Dataflow, branch: BenchStatement) -> bool:
    expected = (key for key in (branch.expr.reads() if branch.expr else ()) if not flow.carried_by(key))
    values = (one for key in expected for value, _ in flow.values.get(key, ()) for one in value.walk())
    return any(one.op == "const" and re.search(r"'.*x", one.name, re.IGNORECASE) for one in values)


def _holds_results(outcomes: Outcomes, key: str, segment: Segment) -> bool:
    """Return False for a variable that a check's every arm writes alike, such as a count of transfers."""
    mine = {write for one, write in segment.writes if one == key}
    others = outcomes.others(segment)
    return not others or mine != {write for other in others for one, write in other.writes if one == key}


def _failure_counters(outcomes: Outcomes) -> Iterator[tuple[str, bool]]:
    counters, program = outcomes.counters, outcomes.flow.program
    for key, writers in counters.writers.items():
        bumps = [outcomes.levels.get(one) for one, write in writers if write == "bump"]
        module, _, name = key.partition(".")
        readable = key in program.scalars or (
            key not in program.declared and f"{module}.{name.partition('.')[0]}" in program.declared
        )
        counts = bumps and all(level in ("sure", "counted", "watchdog") for level in bumps) and counters.polarity(key)
        # `failures += overrun;` counts with no branch at all.
        summed = all(write_of(key, value) == "clear" or key in value.reads() for value, _ in outcomes.flow.values[key])
        counts = counts or (
            summed and not bumps and key in counters.shown and counters.polarity(key) and key.endswith("s")
        )
        is_final = key not in counters.tested or key in counters.named
        if readable and counts and is_final and key not in counters.expected and re.fullmatch(r"[\w.]+", key):
            yield from ((f"{path}.{name}", not counters.is_reset(key, True)) for path in program.paths.get(module, ()))


def _contradiction(outcomes: Outcomes, checks: list[CheckSite]) -> CheckSite | None:
    flow = outcomes.flow

    def is_inverted(check: CheckSite) -> bool:
        test = check.statement.expr
        worded = any(
            outcomes.passes(other)
            for one in outcomes.levels
            if one.body in check.failing
            for other in outcomes.others(one)
        )
        expects = (
            test is not None and len(test.args) == 2 and test.op not in ("&&", "||") and check.strength == COMPUTED
        )
        return expects and worded and all(flow.shape(arm.test, arm.truth).equals for arm in check.failing)

    return checks[0] if checks and all(map(is_inverted, checks)) else None


def _floats(flow: Dataflow, end: PortBinding) -> bool:
    key = end.expr.name
    is_a_member = key.count(".") > 1
    return (
        end.direction == "input"
        and end.expr.op == "name"
        and not is_a_member
        and key not in flow.values
        and key not in flow.outputs
    )
