"""Evidence that the design is also wrong where the test does not look, so that a fix can pass and not be enough."""

import math
from collections.abc import Iterator, Sequence

from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.rivals.choice import HISTORY, LOCAL, Fix
from autochip_lsp.rivals.evidence import Clue
from autochip_lsp.rivals.ranking import Contender
from autochip_lsp.simulators.message_kinds import is_about

_FEW_CHECKS = 4


def is_a_draft(judge: Judge, best: Contender) -> bool:
    """Return True if the fix's own lines are not all that is in doubt.

    That is so for a design that has never run, one with mistakes on two lines, and one whose ports do not fit its testbench.
    """
    has_run = judge.check().status in ("pass", "mismatch", "timeout")
    features = {clue.feature for clue in best.evidence if clue.value}
    several = best.author == LOCAL and features >= {"further-edits", "further-lines"}
    return best.author != HISTORY and (not has_run or several or bool(best.fix and _misfits(best.fix.verdict)))


def of_the_test(fix: Fix) -> Iterator[Clue]:
    """Yield what the run of a fix that passes shows of how well the design is tested."""
    if fix.verdict.samples and fix.verdict.samples < _FEW_CHECKS:
        yield Clue("few-checks", math.log(_FEW_CHECKS / fix.verdict.samples))
    if _misfits(fix.verdict):
        yield Clue("misfit-ports", 1, "leaves a port that is not as wide as what it is connected to")


def unchecked(groups: Sequence[Sequence[Contender]]) -> int:
    """Count the behaviours that the test lets through, and that only a second edit to a fix has."""
    return sum(all(one.is_second_edit for one in group) for group in groups)


def _misfits(verdict: Verdict) -> bool:
    return any(is_about(diagnostic.message, "port-width") for diagnostic in verdict.diagnostics)
