"""Answering a proposal's question: from the user's reply to the options of the search that obeys it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Answer, keep_answers, read_answer
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.results.rivals import AlternativeInfo
from autochip_lsp.rivals import Fix
from autochip_lsp.rivals.answering import contradiction, read_reply, with_answers
from autochip_lsp.search.options import Options
from autochip_lsp.settings import Settings

__all__ = ["Answer", "keep_answers", "options_after", "read_answer", "read_reply", "with_answers"]


def options_after(
    answer: Answer,
    offered: Sequence[AlternativeInfo],
    project: Project,
    settings: Settings,
    options: Options,
    cancel: Cancel | None = None,
) -> Options:
    """Return the options for a search that starts from the fixes that were offered, and holds them to the answer.

    `options` are those of the search that asked. Raises `SetupError` if the answer contradicts the testbench.
    """
    judge, fixes = Judge(with_answers(project, options.answers), settings), []
    for fix in offered:
        patch = {Path(change.file): change.source for change in fix.changes}
        if patch.keys() <= project.texts.keys() and (verdict := judge.verdict_of(patch, cancel)).passed:
            fixes.append(Fix(patch, verdict, tuple(fix.steps), fix.author, fix.stimulus))
    if fixes and (sentence := contradiction(judge, fixes[0].patch, answer, cancel)):
        raise SetupError(sentence, "contradiction")
    return replace(options, answers=(*options.answers, answer), known=tuple(fixes), force=False, with_model=False)
