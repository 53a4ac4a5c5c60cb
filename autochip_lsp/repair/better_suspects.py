"""Correcting the suspects by a short search for a fix, where none of the explanation's own edits has passed."""

import contextlib

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.explain import Explanation
from autochip_lsp.explain.suspects import with_repair
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.repair.design_search import DesignSearch
from autochip_lsp.repair.suspicion import suspect_lines

_RUNS, _SECONDS = 300, 6.0


def with_first_lead(judge: Judge, verdict: Verdict, explanation: Explanation, cancel: Cancel | None) -> Explanation:
    """Return the explanation with the lines of an edit that seems to pass as its first suspects, if one is soon found.

    Repair's rules know many more kinds of mistake than the explanation tries.
    """
    is_open = explanation.failures[0].is_open and judge.simulator.capabilities.cheap_compile
    if is_open and (seconds := min(judge.settings.repair_seconds, _SECONDS)):
        with contextlib.suppress(Cancelled):
            search = DesignSearch(judge, verdict, suspect_lines(explanation))
            if lead := search.next_lead(Deadline(seconds, cancel), _RUNS):
                return with_repair(explanation, judge.snapshot, lead.patch(judge.snapshot))
        if cancel is not None:
            cancel.check()
    return explanation
