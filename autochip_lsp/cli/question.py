"""Putting a proposal's question to the user at a terminal, and taking answers from the flags."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from autochip_lsp.api.answers import Answer, keep_answers, options_after, read_answer, read_reply
from autochip_lsp.api.run import Options, SearchResult
from autochip_lsp.api.sources import Project
from autochip_lsp.cli.terminal import say, short, show
from autochip_lsp.errors import SetupError
from autochip_lsp.results.rivals import QuestionInfo
from autochip_lsp.settings import Settings


def given_answers(options: Namespace) -> tuple[Answer, ...]:
    return tuple(map(read_answer, options.answer or ()))


def keep_given(options: Namespace, project: Project, outcome: SearchResult) -> None:
    """Keep the `--answer` vectors if `--keep-answers` is given, once a design agrees with them and the testbench."""
    if options.keep_answers and options.answer:
        if outcome.verdict.passed:
            keep_answers(project.answers_file, given_answers(options))
        say(f"Kept in {short(project.answers_file)}" if outcome.verdict.passed else "The answers were not kept.", "dim")


def can_ask(options: Namespace) -> bool:
    return (
        not (options.json or options.no_questions or os.environ.get("CI"))
        and sys.stdin.isatty()
        and sys.stdout.isatty()
    )


def show_question(question: QuestionInfo) -> None:
    show(f"\n{question.text}", "bold")
    if question.waveform:
        show("\n" + "".join(f"    {line}\n" for line in question.waveform.split("\n")))
    if question.opinion:
        show(question.opinion)


def settled(
    project: Project,
    settings: Settings,
    wanted: Options,
    outcome: SearchResult,
    search: Callable[[Settings, Options], SearchResult],
    present: Callable[[SearchResult], None],
) -> tuple[SearchResult, bool]:
    """Ask for as long as the proposal is a guess with a question, and the user answers.

    Return the last result, and whether it has been presented.
    """
    while (question := outcome.question) and outcome.confidence == "guess":
        present(outcome)
        show_question(question)
        for option in question.options:
            show(f"  {option.label}" + (f": {'; '.join(option.steps)}" if option.steps else ""))
        while True:
            if not (reply := _line("The right value, `neither`, or Enter to skip: ")):
                return outcome, True
            try:
                answer = read_reply(question, reply)
                wanted = options_after(answer, outcome.fixes, project, settings, wanted)
                break
            except SetupError as error:
                say(str(error), "yellow")
        if _line(f"Keep it as a test vector in {short(project.answers_file)}? [y/N] ").lower() in ("y", "yes"):
            keep_answers(project.answers_file, [answer])
        after = search(replace(settings, no_model=True), wanted)
        outcome = replace(after, spending=outcome.spending + after.spending)
    return outcome, False


def _line(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except (EOFError, KeyboardInterrupt):
        print()
        return ""
