"""Running edits of the text in the native kernel. It only says which are worth the simulator's time."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.whole_run.baseline import FailingRun, run_baseline
from autochip_lsp.explain.whole_run.lab import WIDE_CHECK, Trial
from autochip_lsp.explain.whole_run.locate import failing_arms, program_of
from autochip_lsp.explain.whole_run.native_lab import NativeLab
from autochip_lsp.judge.batch.selector import Edit, SelectorScreen
from autochip_lsp.judge.batch.switches import BLAME
from autochip_lsp.repair.native.variant_program import VariantReader
from autochip_lsp.repair.native.variant_text import Copy, copies_of, with_copies
from autochip_lsp.rtl.ir.lower_test import TooLarge, elaborate_test
from autochip_lsp.rtl.ir.netlist import StatementInstance
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.schedule import Schedule
from autochip_lsp.simulators.native.kernel import can_run
from autochip_lsp.verilog.elaboration import Elaboration

_log = logging.getLogger(__name__)
_BASELINE_WORK, _TRIAL_WORK = 20_000_000, 90_000_000
_BATCH_WORK = 400_000_000
_MOST_BUILDS = 4


class Modelled(NamedTuple):
    """What an edit did in the model."""

    gets_further: bool
    is_promising: bool
    """It had no failure, or made a value right that is too wide for luck."""
    covered: int
    """If it had no failure, how many statements ran."""


class NativeScreen:
    """It stands before a screen in the simulator, on the same design and test. Several threads may call `run`."""

    def __init__(self, screen: SelectorScreen, baseline: FailingRun) -> None:
        self._screen, self.baseline = screen, baseline
        self._files, self._checks = screen.project.files(), failing_arms(screen.project)
        self._sites = _keys(baseline.model, ())
        self.batch = min(max(_BATCH_WORK // (baseline.work + 1), 40), 600)
        """How many edits take about a second."""

    def run(self, edits: Sequence[Edit], cancel: Cancel) -> dict[Edit, Modelled]:
        """Return what each edit does to the test. Those that the model cannot run are left out."""
        found: dict[Edit, Modelled] = {}
        with _left_to_the_simulator():
            found.update(self._results(edits, cancel))
        return found

    def _results(self, edits: Sequence[Edit], cancel: Cancel) -> Iterator[tuple[Edit, Modelled]]:
        copies = {number: some for number, edit in enumerate(edits) if (some := copies_of(edit, self._screen.place))}
        if not copies or (elaboration := self._elaborated(edits, copies)) is None:
            return
        reader = VariantReader(self._screen.project, elaboration, self._checks, cancel)
        sites = _keys(model := Schedule(reader.read()), reader.switches)
        numbers = {number: sites[key] for key, number in self._sites.items() if key in sites}
        lab = NativeLab(self.baseline, model, numbers, _TRIAL_WORK, cancel)
        for number in sorted(copies.keys() - reader.unfit) if lab.agrees else ():
            cancel.check()
            replacement, widely = reader.variants[number].replacement, reader.variants[number].widely
            with _left_to_the_simulator():
                starts = lab.starts(replacement)
                trial = lab.trial(replacement, widely, starts[-1]) if starts else Trial("same")
                skipped = (site for one in replacement for site in reader.switches.get(one, [one]))
                covered = lab.covered(skipped) if trial.passes else 0
                yield (
                    edits[number],
                    Modelled(trial.effect == "further", trial.passes or trial.factor >= WIDE_CHECK, covered),
                )

    def _elaborated(self, edits: Sequence[Edit], copies: dict[int, list[Copy]]) -> Elaboration | None:
        """Elaborate the test with the copies in it. Those that slang finds fault with are removed from `copies`."""
        for _ in range(_MOST_BUILDS):
            texts = {
                source.path: with_copies(source, {n: some for n, some in copies.items() if edits[n].source is source})
                for source in dict.fromkeys(edits[number].source for number in copies)
            }
            files = replace(self._files, texts={**self._files.texts, **texts})
            elaboration = elaborate_test(self._screen.project, files)
            errors = (one.location for one in elaboration.compilation.getAllDiagnostics() if one.isError())
            places = [(texts.get(path, ""), offset) for path, offset in filter(None, map(elaboration.locate, errors))]
            marks = (BLAME.search(text, at, text.find("\n", at) + 1) for text, at in places)
            if not (blamed := {int(mark[1]) for mark in marks if mark}):
                return elaboration if elaboration.complete else None
            for number in blamed:
                del copies[number]
        return None


def native_screen(screen: SelectorScreen, cancel: Cancel, unedited: NativeScreen | None = None) -> NativeScreen | None:
    """Return None if there is no native kernel here, or the model does not fail as the simulator did.

    For a design that already has an edit, `unedited` is the screen of the user's own, which vouches for the model.
    """
    project = screen.project
    with _left_to_the_simulator():
        program = program_of(project, project.files(), cancel)
        if not can_run(program):
            return None
        if unedited is None:
            run = run_baseline(project, program, screen.verdict, _BASELINE_WORK, cancel)
        else:
            own, model = unedited.baseline, CompiledTest(program)
            work = min(4 * own.end_work + _BASELINE_WORK // 20, _BASELINE_WORK)
            run = FailingRun(project, model, own.board.reading, own.kernel.design_first, work, cancel)
            run = run if run.failure or run.ending == "hang" else None
        if isinstance(run, FailingRun) and run.ending != "runaway":
            return NativeScreen(screen, run)
    return None


@contextmanager
def _left_to_the_simulator() -> Iterator[None]:
    """Give up on what the model cannot take. Real code has more shapes than it foresees."""
    try:
        yield
    except (TooLarge, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        _log.debug("Edits could not be run in the native kernel", exc_info=True)


def _keys(model: Schedule, switches: Collection[StatementInstance]) -> Mapping[tuple[str, int], int]:
    """Return the number of each site, by its statement's text and how many such sites come before it."""
    program, seen, found = model.program, Counter[str](), {}
    for number, site in enumerate(model.sites):
        if site not in switches:
            source = program.circuit.statements[site.statement]
            text = program.texts[source.path][source.start : source.end]
            found[text, seen[text]] = number
            seen[text] += 1
    return found
