"""The commands `autochip.report` and `autochip.waveform`: a page in a file, or its parts for an editor's own panel."""

import hashlib
from dataclasses import replace
from pathlib import Path

from autochip_lsp.api.check import check_project
from autochip_lsp.api.sources import Design
from autochip_lsp.api.views import Explanation, View, last_run, read_run, run_view, waveform_view, write_view
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.editor import ViewAnswer
from autochip_lsp.server.commands.dispatch import Call
from autochip_lsp.server.session import Work
from autochip_lsp.settings.stored_state import state_folder


async def report(call: Call) -> ViewAnswer:
    session, inline = call.session, bool(call.option("inline", bool))
    if named := call.option("run_dir", str):
        folder = Path(named)
    else:
        path, module = call.path, call.module
        folder = await in_thread(lambda _: last_run(path, module))
    # Taken first, so that a search which ends during the reading does not look cut short.
    running = set(session.running)
    record = await in_thread(lambda _: read_run(folder))
    file, name = Path(str(record.get("file"))), str(record.get("module"))
    view = await in_thread(lambda _: run_view(record, folder, Work(file, name) in running, buttons=inline))
    # Candidates are applied to `uri`. A record can be copied or come with a clone, so it is not asked where that is.
    design = folder.parent.parent / file.name if folder.parent.name == ".autochip" else file
    about = ViewAnswer(uri=session.documents.uri(design.absolute()), module=name, run_dir=str(folder))
    return await _delivered(call, about, view, folder / "report.html")


async def waveform(call: Call) -> ViewAnswer:
    design, explanation = _known(call) or await _simulated(call)
    view = waveform_view(explanation.as_json(), buttons=bool(call.option("inline", bool)))
    name = hashlib.sha256(bytes(design.path) + design.name.encode()).hexdigest()[:16]
    about = ViewAnswer(uri=call.session.documents.uri(design.path), module=design.name)
    return await _delivered(call, about, view, state_folder() / "waves" / f"{name}.html")


def _known(call: Call) -> tuple[Design, Explanation] | None:
    """Return the module's own mismatch, or else that of an open design which puts the blame in this file."""
    live, path, module = call.session.live, call.path, call.module
    blaming = None
    for state in live.documents.values():
        for design in (project.design for project in (state.survey.tested if state.survey else ())):
            entry = live.verdicts.of(design.path, design.name)
            if entry is None or entry.stale or not (found := entry.examination.explanation):
                continue
            if design.path == path and module in (None, design.name):
                return design, found
            suspects = (failure.suspects[0] for failure in found.failures)
            if any(one.place.file == path and module in (None, one.module) for one in suspects):
                blaming = design, found
    return blaming


async def _simulated(call: Call) -> tuple[Design, Explanation]:
    project, settings = await replace(call, options={k: v for k, v in call.options.items() if k != "inline"}).open()
    examination = await in_thread(lambda cancel: check_project(project, settings, cancel))
    if examination.explanation is None:
        traceless = examination.verdict.status == "mismatch"
        why = (
            "but no check could be traced to an output. Open the whole VCD"
            if traceless
            else "so there is no mismatch to draw"
        )
        raise SetupError(f"`{project.design.name}` {examination.verdict.summary}, {why}.", "no-waveform")
    return project.design, examination.explanation


async def _delivered(call: Call, about: ViewAnswer, view: View, default: Path) -> ViewAnswer:
    if call.option("inline", bool):
        return ViewAnswer.of(view.as_json(), about)
    out = call.option("out", str)
    wanted = default if not out else Path(out) if Path(out).is_absolute() else call.file(out)
    path = await in_thread(lambda _: write_view(view, wanted))
    call.session.tell_result(f"Open {path} in a browser.")
    return replace(about, path=str(path))
