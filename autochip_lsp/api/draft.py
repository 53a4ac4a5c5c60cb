"""Having a model draft a testbench."""

import asyncio
from collections.abc import Callable, Sequence

from autochip_lsp.api.models import Rung, open_ladder
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.draft.draft_file import directive, free_path, linking
from autochip_lsp.draft.drafter import Draft, Drafter, hindrance
from autochip_lsp.results.commands import DraftResult
from autochip_lsp.settings import Settings

__all__ = ["Draft", "directive", "draft_result", "draft_testbench", "free_path", "hindrance", "linking"]


async def draft_testbench(
    project: Project,
    settings: Settings,
    workspace: Workspace,
    report: Callable[[str], None],
    stop: asyncio.Event,
    rungs: Sequence[Rung] | None = None,
) -> Draft:
    """Draft a testbench, and write nothing. `rungs` are models that the caller keeps open."""
    async with open_ladder(settings, rungs) as models:
        return await Drafter(project, settings, workspace, models, report).run(stop)


def draft_result(draft: Draft, written: bool = False) -> DraftResult:
    return DraftResult(
        file=str(draft.design.path),
        module=draft.design.name,
        summary=draft.summary,
        text=draft.text,
        path=str(draft.path),
        directive=directive(draft.path),
        stop_reason=draft.stop_reason,
        queries=draft.spending.queries,
        cost_usd=draft.spending.dollars,
        cost_estimated=draft.spending.estimated,
        written=written,
    )
