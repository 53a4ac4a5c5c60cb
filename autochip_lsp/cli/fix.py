"""`autochip fix`."""

import asyncio
import json
from argparse import Namespace
from dataclasses import replace
from functools import partial

from autochip_lsp.api.fix import FixOutcome, FixRequest, fix_design, fix_result, written_fix
from autochip_lsp.api.run import Options
from autochip_lsp.api.sources import canonical, select_lines, workspace_for
from autochip_lsp.cli import run
from autochip_lsp.cli.context import caller_of, named_files
from autochip_lsp.cli.progress import on_interrupt, progress_on_terminal
from autochip_lsp.cli.question import can_ask, given_answers, keep_given, settled
from autochip_lsp.cli.terminal import say
from autochip_lsp.results.verdict import exit_status


def main(options: Namespace) -> int:
    if options.config:
        # Such a config describes one module, and its prompt stands in for the file.
        options.file = None if options.file.is_dir() else options.file
        return run.main(options)
    found = asyncio.run(_search(options))
    outcome, wrote, shown = found.result, False, False
    if can_ask(options) and outcome.question and outcome.design == found.project.design and outcome.verdict.passed:
        project, settings = found.project, found.settings
        selection = select_lines(project.design, *options.lines) if options.lines else None
        wanted = Options(selection=selection, weigh=True, scope="design", workspace=workspace_for(settings))
        wanted = replace(wanted, answers=given_answers(options))
        outcome, shown = settled(
            project, settings, wanted, outcome, partial(run.search, project, options, []), run.show_proposal
        )
    keep_given(options, found.project, outcome)
    if options.write:
        outcome, wrote = written_fix(outcome, found.settings, options.accept_guess)
    if options.json:
        print(json.dumps(fix_result(outcome, wrote).as_json()))
    else:
        run.show_outcome(found.project, outcome, written=wrote, asked=options.write, shown=shown, holds_guesses=True)
    if outcome.message:
        say(outcome.message, "yellow")
    # After --write, 0 means that the files on disk pass.
    held_back = options.write and outcome.proposal is not None and not wrote
    return 2 if outcome.setup_failed else exit_status(outcome.verdict.status) or int(held_back)


async def _search(options: Namespace) -> FixOutcome:
    wanted, stop = Options(options.force, options.with_model, answers=given_answers(options)), asyncio.Event()
    path, named = canonical(options.file), named_files(options)
    request = FixRequest(path, options.module, named, options.lines, wanted, options.out or True)
    with progress_on_terminal([]) as show_progress, on_interrupt(stop.set):
        return await fix_design(caller_of(options), request, stop=stop, on_progress=show_progress)
