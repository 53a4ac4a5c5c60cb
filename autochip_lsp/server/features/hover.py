"""A mismatch's explanation: on hover, as data for a picture, and as the whole waveform."""

import hashlib
import re
from pathlib import Path

from lsprotocol import types

from autochip_lsp.api.views import dump_waveform
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import ExplanationAnswer, PathAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.session import Session
from autochip_lsp.settings.stored_state import state_folder


async def hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    path, line = session.documents.path(params.text_document.uri), params.position.line + 1
    failures = [
        failure
        for explanation in session.live.verdicts.explanations()
        for failure in explanation.failures
        if failure.window.columns and any(p.file == path and p.line <= line <= p.end_line for p in failure.places)
    ]
    reasons = _reasons(session, path, line)
    if not failures and not reasons:
        return None
    # The diagnostic above it names the output, and a hover has little room.
    tables = [f"{one.output}:\n{one.table()}" if len(failures) > 1 else one.table() for one in failures[:3]]
    text = "\n\n".join([*reasons, *tables])
    if not session.client.markdown_hover:
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text))
    # Inside a fence that nothing in it can close, every name stays text.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}"))


def _reasons(session: Session, path: Path, line: int) -> list[str]:
    """Return the verdict and what it rests on, for a module whose name is on this line."""
    state = session.live.documents.get(path)
    designs = [project.design for project in state.survey.tested] if state and state.survey else []
    entries = ((one.name, session.live.verdicts.of(path, one.name)) for one in designs if one.place.line == line)
    verdicts = [(name, entry.examination.verdict) for name, entry in entries if entry and not entry.stale]
    return [f"{name} {verdict.summary}:\n{verdict.reason}" for name, verdict in verdicts if verdict.reason]


async def explanation(call: Call) -> ExplanationAnswer | None:
    design = call.design
    entry = call.session.live.verdicts.of(design.path, design.name)
    found = entry.examination.explanation if entry and not entry.stale else None
    return ExplanationAnswer.of(found, tables=[failure.table() for failure in found.failures]) if found else None


async def vcd(call: Call) -> PathAnswer:
    project, settings = await call.open()
    design = project.design
    folder = state_folder() / "waves" / hashlib.sha256(bytes(design.path)).hexdigest()[:16]
    destination = folder / f"{design.name}.vcd"
    if not await in_thread(lambda cancel: dump_waveform(project, settings, destination, cancel)):
        raise SetupError(
            f"`{design.name}` has no waveform, as it cannot be simulated. Check it to see why.", "no-waveform"
        )
    call.session.tell_result(f"The waveform is in {destination}")
    return PathAnswer(path=str(destination))
