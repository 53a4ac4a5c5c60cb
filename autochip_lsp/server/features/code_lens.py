"""Code lenses: each module's verdict, and what can be done about it."""

from collections.abc import Iterator

from lsprotocol import types

from autochip_lsp.api.file_analysis import is_ours, is_test
from autochip_lsp.api.sources import Project
from autochip_lsp.server.features.code_action import command, present_analysis, run_command
from autochip_lsp.server.session import Session, Work


async def code_lenses(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    documents = session.documents
    path = documents.path(params.text_document.uri)
    if (found := await present_analysis(session, path)) is None:
        return []
    return [
        types.CodeLens(documents.range(project.design.place, found.text), one)
        for project in found.projects
        for one in _commands(session, project)
    ]


def _commands(session: Session, project: Project) -> Iterator[types.Command]:
    design = project.design
    entry, offer = session.live.verdicts.of(design.path, design.name), session.proposals.offer(design)
    if not (is_ours(project) or is_test(project) or offer or (design.generate and design.spec and design.module)):
        return
    if not design.generate:
        yield command(
            session, project, entry.label if entry else "Run this test" if is_test(project) else "not checked", "check"
        )
    examination = entry.examination if entry and not entry.stale else None
    if Work(design.path, design.name) in session.running:
        yield command(session, project, "Cancel AutoChip", "cancel")
    elif not (examination and examination.verdict.passed):
        yield run_command(session, project)
    if offer is not None and not offer.replaces_edits:
        # What it earned is left to the code action, which checks that it still holds.
        yield command(session, project, "Apply the proposal", "accept")
