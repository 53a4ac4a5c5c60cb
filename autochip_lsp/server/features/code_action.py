"""Code actions: the proposal, quick fixes, and the ways to start a search."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lsprotocol import types

from autochip_lsp.api.draft import hindrance
from autochip_lsp.api.file_analysis import FileAnalysis, is_large, is_ours, is_test, quick_fixes, survey
from autochip_lsp.api.golden import could_use_golden
from autochip_lsp.api.sources import Project, is_testbench, read_designs, snapshot
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import Applied
from autochip_lsp.server.commands.dispatch import Call, design_at
from autochip_lsp.server.commands.draft import waiting
from autochip_lsp.server.commands.proposal import edit_for, title
from autochip_lsp.server.documents import to_offset
from autochip_lsp.server.proposal_verdicts import is_current
from autochip_lsp.server.session import Session, Work

_KIND = types.CodeActionKind.QuickFix


def command(session: Session, project: Project, label: str, name: str, **options: Any) -> types.Command:
    design = project.design
    return types.Command(
        label,
        f"autochip.{name}",
        arguments=[{"uri": session.documents.uri(design.path), "module": design.name, **options}],
    )


def run_command(session: Session, project: Project) -> types.Command:
    if project.design.generate:
        return command(session, project, "Generate with AutoChip", "run")
    return command(session, project, "Repair with AutoChip", "run", scope="design")


async def present_analysis(session: Session, path: Path) -> FileAnalysis | None:
    """Return the analysis of a document's present text, or None if it cannot be read."""
    if path in session.live.documents:
        return await session.live.analysis(path)
    workspace = session.documents.workspace()
    try:
        return await in_thread(lambda _: survey(path, workspace))
    except SetupError:
        return None


async def code_actions(session: Session, params: types.CodeActionParams) -> list[types.CodeAction | types.Command]:
    actions = await _actions(session, params)
    if session.client.action_literals:
        for action in () if session.client.preferred_actions else actions:
            action.is_preferred = None
        return list(actions)
    if not session.client.apply_edit:
        return [action.command for action in actions if action.command]
    # Such a client takes only commands, so an edit is made by one.
    where = {"uri": params.text_document.uri}
    session.offered_edits = {action.title: action.edit for action in actions if action.edit}
    return [
        action.command
        or types.Command(action.title, "autochip.applyAction", arguments=[where | {"title": action.title}])
        for action in actions
    ]


async def apply_action(call: Call) -> Applied:
    """Make the edit of a code action that was offered as a command."""
    if (edit := call.session.offered_edits.pop(call.option("title", str) or "", None)) is None:
        raise SetupError("The text has changed since this was offered. Open the code actions again.", "edited")
    return Applied(applied=await call.session.apply_edit(edit))


async def _actions(session: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    if params.context.only and not {"", _KIND.value} & {getattr(kind, "value", kind) for kind in params.context.only}:
        return []
    documents = session.documents
    path = documents.path(params.text_document.uri)
    text, workspace = documents.text(path), documents.workspace()
    start, end = (to_offset(text, position, documents.encoding) for position in (params.range.start, params.range.end))
    if is_large(text):
        return []
    # An editor asks at each move of the cursor, so the check's own analysis is used where it has the module.
    analysis = await present_analysis(session, path)
    designs = await in_thread(lambda _: read_designs(path, text))
    design = design_at(designs, start) or designs[-1]
    projects = analysis.projects if analysis and analysis.text == text else ()
    known = [project for project in projects if project.design.start == design.start]
    project = known[0] if known else await in_thread(lambda _: snapshot(design, workspace))
    offer = session.proposals.offer(design)
    current = offer is not None and await is_current(session, offer)
    first, last = params.range.start.line + 1, params.range.end.line + 1
    found = session.publisher.about(path)
    fixes = await in_thread(lambda _: quick_fixes(project, [*found, *project.problems]) if design.module else [])
    if documents.text(path) != text:
        return []
    actions = []
    if offer is not None and (current or not session.client.apply_edit):
        preferred = offer.proposal.passes and current and not offer.replaces_edits
        preferred = preferred and not (offer.proposal.fixes and offer.proposal.confidence == "guess")
        actions.append(
            types.CodeAction(title(offer, current), _KIND, is_preferred=preferred, edit=edit_for(session, offer))
        )
    elif offer is not None:
        # The command judges it again before it applies it.
        accept = command(session, project, title(offer, current), "accept", replace_edits=offer.replaces_edits)
        actions.append(types.CodeAction(accept.title, _KIND, command=accept))
    for fix in (fix for fix in fixes if fix.place.line <= last and first <= fix.place.end_line):
        mended = [converted for d, converted in found.items() if d.place == fix.place]
        actions.append(
            types.CodeAction(fix.title, _KIND, mended or None, edit=documents.edit(path, text, list(fix.edits)))
        )
    # A selection that ends at the start of a line does not take that line in.
    selected = (
        (first, last - (params.range.end.character == 0))
        if last > first and design.start < start < end < design.end
        else None
    )
    for one in _commands(session, project, offer is not None, selected):
        actions.append(types.CodeAction(one.title, _KIND, command=one))
    return actions


def _commands(
    session: Session, project: Project, proposed: bool, selected: tuple[int, int] | None
) -> Iterator[types.Command]:
    design = project.design
    entry = session.live.verdicts.of(design.path, design.name)
    examination = entry.examination if entry and not entry.stale else None
    if Work(design.path, design.name) in session.running:
        yield command(session, project, "Cancel AutoChip", "cancel")
        return
    if (offer := session.proposals.offer(design)) and (question := offer.proposal.question):
        yield command(session, project, f"Answer AutoChip's question: {question['text']}", "answer")
    if is_test(project):
        yield run_command(session, project)
        yield command(session, project, "Check with AutoChip", "check")
        return
    if not (is_ours(project) or proposed or (design.spec and not is_testbench(design))):
        return
    unjudged = examination is None or examination.verdict.status == "no-verdict"
    if examination and any(diagnostic.code == "untrusted" for diagnostic in examination.verdict.diagnostics):
        yield command(session, project, "Trust this project, and run its tests by themselves", "trust")
    elif (draft := waiting(session, design)) and not design.arguments("testbench"):
        yield command(session, project, f"Add AutoChip's draft testbench: {draft.path.name}", "acceptDraft")
        yield command(session, project, "Discard AutoChip's draft testbench", "discardDraft")
    elif (not project.tops or (examination and unjudged)) and not project.cocotb and hindrance(project) is None:
        yield command(session, project, "Draft a testbench with AutoChip", "draftTestbench")
    if could_use_golden(project, examination.verdict if examination else None):
        label = (
            "Accept the testbench's new output as its golden log"
            if project.has_golden
            else "Save the testbench's output as its golden log"
        )
        yield command(session, project, label, "saveGolden")
    if not (examination and examination.verdict.passed):
        yield run_command(session, project)
    if selected and not design.generate:
        yield command(
            session, project, f"Repair lines {selected[0]} to {selected[1]} with AutoChip", "run", lines=list(selected)
        )
    if proposed or session.proposals.has_history(design):
        yield command(session, project, "Try again with a model", "run", with_model=True, scope="design")
    if proposed:
        yield command(session, project, "Discard AutoChip's proposal", "discard")
    if (project.tops or project.oracle) and unjudged:
        yield command(session, project, "Check with AutoChip", "check")
    if examination and examination.verdict.passed:
        yield command(session, project, "Measure the testbench's strength", "strength")
