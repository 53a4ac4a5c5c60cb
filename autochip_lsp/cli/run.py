"""`autochip run`."""

import asyncio
import json
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.api.run import Options, SearchResult, run_result, run_search, written
from autochip_lsp.api.sources import Project, commented, select_lines, workspace_for
from autochip_lsp.cli.arguments import setting_flags
from autochip_lsp.cli.context import open_design
from autochip_lsp.cli.progress import on_interrupt, progress_on_terminal
from autochip_lsp.cli.question import can_ask, given_answers, keep_given, settled, show_question
from autochip_lsp.cli.terminal import say, short, show, show_diagnostics, show_diff
from autochip_lsp.errors import SetupError
from autochip_lsp.results.verdict import exit_status
from autochip_lsp.settings import Settings
from autochip_lsp.settings.autochip_config import read_original_config


def main(options: Namespace) -> int:
    project, settings, log_name = _open(options)
    log: list[str] = []
    selection = select_lines(project.design, *options.lines) if options.lines else None
    wanted = Options(options.force, options.with_model, selection, weigh=True, answers=given_answers(options))
    wanted = replace(wanted, workspace=workspace_for(settings))
    outcome, shown = search(project, options, log, settings, wanted), False
    if can_ask(options) and not options.write:
        outcome, shown = settled(
            project, settings, wanted, outcome, partial(search, project, options, log), show_proposal
        )
    keep_given(options, project, outcome)
    if log_name and outcome.run_dir:
        (outcome.run_dir / Path(log_name).name).write_text("".join(f"{line}\n" for line in log), encoding="utf-8")
    outcome, wrote = written(outcome, settings) if options.write else (outcome, False)
    if options.json:
        print(json.dumps(run_result(outcome, wrote).as_json()))
    else:
        show_outcome(project, outcome, written=wrote, asked=options.write, shown=shown)
    if outcome.message:
        say(outcome.message, "yellow")
    return 2 if outcome.setup_failed else exit_status(outcome.verdict.status)


def _open(options: Namespace) -> tuple[Project, Settings, str | None]:
    if options.config is None:
        if options.file is None:
            raise SetupError("Name a design file, as in `autochip run counter.v`, or a config with --config.", "usage")
        return *open_design(options), None
    config = read_original_config(options.config)
    # The original's prompt file is never compiled, so its spec need not be a comment.
    text = None if options.file else commented(textfile.read(config.prompt).text, config.module)
    options.file, options.module = options.file or config.prompt, options.module or config.module
    options.testbench = options.testbench or ([config.testbench] if config.testbench else [])
    options.out = options.out or config.out
    overridden = {"ladder"} if {"model", "no_model"} & setting_flags(options).keys() else set()
    overridden |= {"model"} if options.no_model else set()
    flags = {name: value for name, value in config.flags.items() if name not in overridden}
    return *open_design(options, flags, text), config.log


def search(project: Project, options: Namespace, log: list[str], settings: Settings, wanted: Options) -> SearchResult:
    async def work() -> SearchResult:
        stop = asyncio.Event()
        with progress_on_terminal(log) as show_progress, on_interrupt(stop.set):
            return await run_search(
                project, settings, wanted, stop=stop, record=options.out or True, on_progress=show_progress
            )

    return asyncio.run(work())


def show_proposal(outcome: SearchResult) -> None:
    assert outcome.proposal is not None
    for change in outcome.changes:
        show_diff(change.file, change.original, change.source)
    style = (
        "red"
        if not outcome.verdict.passed
        else "yellow"
        if outcome.fixes and outcome.confidence == "guess"
        else "green"
    )
    show(f"\n{outcome.design.name}: {outcome.headline}", f"bold {style}")
    for step in outcome.proposal.steps:
        show(f"  - {step}")
    for reason in outcome.choice.best.reasons if outcome.choice else ():
        show(f"It {reason}.")
    for caveat in outcome.caveats:
        show(f"It {caveat}.", "yellow")
    for note in (diagnostic for diagnostic in outcome.verdict.diagnostics if diagnostic.code == "not-proved"):
        show(note.message, "yellow")
    for other in outcome.fixes[1:]:
        doubts = f" (it {' and '.join(other.doubts)})" if other.doubts else ""
        show(f"Also passes: {'; '.join(other.steps) or f'another version by {other.author}'}{doubts}", "dim")


def show_outcome(
    project: Project, outcome: SearchResult, written: bool, asked: bool, shown: bool, holds_guesses: bool = False
) -> None:
    """Print the result. With `shown`, its proposal and question are on the screen already."""
    design, verdict, proposal = outcome.design, outcome.verdict, outcome.proposal
    style = "bold green" if verdict.passed else "bold red"
    if proposal is None:
        show_diagnostics(verdict.diagnostics, project.texts if not design.generate or not outcome.run_dir else {})
        found = "nothing to change" if verdict.passed else f"nothing better was found ({outcome.spending})"
        show(f"{design.name} {verdict.summary}" + (f"; {found}" if verdict.passed or outcome.run_dir else ""), style)
    else:
        if not shown:
            show_proposal(outcome)
        if not shown and outcome.question and outcome.confidence == "guess":
            show_question(outcome.question)
            for option in outcome.question.options:
                show(f"  For {option.label}, run again with --answer '{option.answer}'")
        if written:
            show(f"Wrote {', '.join(short(change.file) for change in outcome.changes)}")
        elif proposal.verdict.passed and not asked:
            flags = "--write --accept-guess" if holds_guesses and outcome.confidence == "guess" else "--write"
            # The diff is printed in the terminal's encoding, and would not match a file in another.
            pipes = all(c.original.isascii() or textfile.read(c.file).encoding == "utf-8" for c in outcome.changes)
            show(f"Run again with {flags} to apply it{', or pipe this output to `patch -p0`' * pipes}.", "dim")
        elif asked and not proposal.verdict.passed:
            show("Not written, since it does not pass.", "dim")
    if outcome.stop_reason == "cancelled":
        show("The search was interrupted, so a longer one may find more.", "yellow")
    if outcome.run_dir:
        show(f"Record: {short(outcome.run_dir)}", "dim")
