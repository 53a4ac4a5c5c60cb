"""From edits that screened clean to a repair of the design: trimmed, looked over, judged and run on fresh stimulus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.reseed import Stimulus, confirmation
from autochip_lsp.judge.vacuity import activity, is_vacuous
from autochip_lsp.mutation.mutation import leaving_out
from autochip_lsp.repair.code_smells import flaws
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.lead import Lead
from autochip_lsp.repair.suspicion import Line
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.syntax_tree import tree_of

_LONG_SECONDS = 2.0
_LONG_MODULE = 100_000


@dataclass(frozen=True)
class DesignRepair:
    """A patch that the judge has passed."""

    patch: Patch
    module: str
    """The module that it changes; the first, if there are several. For a header, the design."""
    steps: tuple[str, ...]
    """A plain sentence for each change."""
    verdict: Verdict
    stimulus: Stimulus
    undo: bool = False
    """It only takes back what was changed since the last version that passed."""
    from_history: bool = False
    """It undoes or corrects just the changes that broke the test."""
    search: DesignSearch | None = field(default=None, repr=False, compare=False)
    """The search of the whole design, which can go on to look for rivals once `repairs` has been closed."""


class Confirmer:
    """`verdict` is that of the design as it stands."""

    def __init__(self, judge: Judge, verdict: Verdict) -> None:
        self._judge, self._verdict = judge, verdict
        self._activity: dict[str, int] | None = None

    def repair(self, lead: Lead, cancel: Cancel) -> DesignRepair | None:
        """Return the repair that a lead makes, less any step that it does not need. None if it is no repair."""
        project = self._judge.snapshot
        for option in (*_shorter(project, lead), lead):
            patch = option.patch(project)
            if _is_tidy(project, patch) and (passed := self.passed(patch, cancel)):
                steps = tuple(f"{mutation.sentence} ({place_of(project, line)})" for line, mutation in option.steps)
                return DesignRepair(patch, module_at(project, option.steps[0][0]), steps, *passed)
        return None

    def passed(self, patch: Patch, cancel: Cancel, trusted: bool = False) -> tuple[Verdict, Stimulus] | None:
        """Return the verdict on a patch that passes. One that is not `trusted` must also hold on fresh stimulus."""
        verdict = self._judge.verdict_of(patch, cancel)
        # The verdict on a hang may have come from a model of the test, and so lack the compiler's warnings.
        warns = self._verdict.status != "timeout" and _warnings(verdict) > _warnings(self._verdict)
        if not verdict.passed or (warns and not trusted):
            return None
        judge = self._judge.patched(patch)
        module = judge.snapshot.design.module
        if not judge.project.tops:
            return verdict, "fixed"
        if (
            not trusted
            and verdict.seconds < _LONG_SECONDS
            and is_vacuous(judge, module, self._before(cancel), True, cancel)
        ):
            return None
        stimulus = confirmation(judge, module, cancel, at_once=verdict.seconds < 1).stimulus
        return (verdict, stimulus) if trusted or stimulus != "stock-only" else None

    def _before(self, cancel: Cancel) -> dict[str, int]:
        if self._activity is None:
            ended = self._verdict.status == "mismatch" and self._verdict.seconds < _LONG_SECONDS
            self._activity = activity(self._judge, self._judge.project.design.module, cancel) if ended else {}
        return self._activity


def place_of(project: Project, line: Line) -> str:
    """Return a line in words, with its file's name unless the design has only one."""
    several = len({project.design.path, *(project.units[name].path for name in project.under_test[1:])}) > 1
    return f"{line[0].name}:{line[1]}" if several or line[0] != project.design.path else f"line {line[1]}"


def module_at(project: Project, line: Line) -> str:
    text = project.texts[line[0]]
    start, end = lines.line_span(text, line[1])
    return next((s.name for s in scanner.modules(text) if s.start <= end and start <= s.end), project.design.name)


def _warnings(verdict: Verdict) -> int:
    return sum(diagnostic.code == "compile-warning" for diagnostic in verdict.diagnostics)


def _shorter(project: Project, lead: Lead) -> Iterator[Lead]:
    """Yield the lead without each of its steps but the last, which the others were seen to need."""
    for number, ((path, _), _) in enumerate(lead.steps[:-1]):
        here = [step for step in lead.steps if step[0][0] == path]
        index = here.index(lead.steps[number])
        if (kept := leaving_out(project.texts[path], [mutation for _, mutation in here], index)) is not None:
            places = [line for line, _ in here[:index] + here[index + 1 :]]
            yield Lead((*(step for step in lead.steps if step[0][0] != path), *zip(places, kept, strict=True)))


def _unread_inputs(module: str) -> Counter[str]:
    """Count the inputs that are only declared. Cutting one off passes many a weak test, and is seldom the fix."""
    words = Counter(token[0] for token in scanner.tokens(module))
    ports = interface(module).names("input") if ".*" not in module else []
    declared = Counter(part.name for part in tree_of(module).find("Declarator", "PortReference"))
    return Counter("an input that nothing reads" for name in ports if words[name] <= declared[name])


def _is_tidy(project: Project, patch: Patch) -> bool:
    for path, text in patch.items():
        old, new = (
            {whole[span.start : span.end] for span in scanner.modules(whole)} for whole in (project.texts[path], text)
        )
        before, after = (
            sum(
                (flaws(module) + _unread_inputs(module) for module in modules if len(module) < _LONG_MODULE),
                Counter[str](),
            )
            for modules in (old - new, new - old)
        )
        if after - before:
            return False
    return True
