"""`autochip draft`."""

import asyncio
import json
import sys
from argparse import Namespace

from autochip_lsp import textfile
from autochip_lsp.api.draft import Draft, directive, draft_result, draft_testbench, linking
from autochip_lsp.api.sources import Project, Workspace
from autochip_lsp.cli.context import open_design
from autochip_lsp.cli.progress import on_interrupt
from autochip_lsp.cli.terminal import console, say, short, show
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.text import edits


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    draft = asyncio.run(_draft(project, settings))
    wanted = options.write and draft.text is not None
    problem = _write(draft, settings) if wanted else ""
    written = wanted and not problem
    if options.json:
        print(json.dumps(draft_result(draft, written).as_json()))
    elif draft.text is not None and not written:
        # Alone on standard output, so that it can be redirected, and so that a failed write loses nothing.
        (show if console().is_terminal else sys.stdout.write)(draft.text)
    say(draft.summary, "bold red" if draft.text is None else "bold green")
    if problem:
        say(problem, "yellow")
    elif written:
        say(f"Wrote {short(draft.path)}, and linked it in {short(draft.design.path)}")
    elif draft.text is not None:
        say(f"Save it as {short(draft.path)} and add `{directive(draft.path)}`; --write does both.", "dim")
    return 2 if problem or draft.stop_reason == "provider-error" else int(draft.text is None)


async def _draft(project: Project, settings: Settings) -> Draft:
    stop, workspace = asyncio.Event(), Workspace(file_mb=settings.file_mb)
    with on_interrupt(stop.set):
        return await draft_testbench(project, settings, workspace, lambda line: say(line, "dim"), stop)


def _write(draft: Draft, settings: Settings) -> str:
    """Save the draft and link it. Return why that could not be done, or "" if it was."""
    assert draft.text is not None
    design = draft.design
    try:
        current = textfile.read(design.path, settings.file_mb)
        if current.text != design.text or not design.path.stat().st_mode & 0o222:
            return f"{short(design.path)} is read-only or has changed meanwhile, so nothing was written."
        with draft.path.open("xb") as file:
            file.write(draft.text.encode("utf-8", "replace"))
        textfile.write_atomically(design.path, current.encode(edits.apply(design.text, [linking(design, draft.path)])))
    except (OSError, SetupError) as error:
        return f"Cannot write the draft: {error}."
    return ""
