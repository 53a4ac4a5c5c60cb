"""The commands and their flags."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autochip_lsp.cli import bench_arguments

_SETTINGS = (
    "model",
    "final_model",
    "no_model",
    "candidates",
    "depth",
    "preset",
    "context",
    "budget",
    "repair_seconds",
    "simulator",
    "command",
    "jobs",
    "history",
    "since",
)


def setting_flags(options: Namespace) -> dict[str, Any]:
    return {name: value for name in _SETTINGS if (value := getattr(options, name, None)) is not None}


def _lines(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([1-9]\d*)(?:[:-]([1-9]\d*))?", text)
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise ArgumentTypeError(f"{text!r} is not a range of lines. Write the first and the last, as in 120:140")
    return int(found[1]), int(found[2] or found[1])


def _design(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument("file", type=Path, nargs="?" if optional else None, metavar="FILE", help="the design file")
    _test(parser)


def _any_path(parser: ArgumentParser) -> None:
    about = "a design file, a testbench or a folder (default: the current folder)"
    parser.add_argument("file", type=Path, nargs="?", default=Path(), metavar="PATH", help=about)
    _test(parser)


def _test(parser: ArgumentParser) -> None:
    parser.add_argument("--module", metavar="NAME", help="which module of the file, or which of its submodules")
    parser.add_argument(
        "--testbench", type=Path, action="append", metavar="PATH", help="overrides @testbench; repeatable"
    )
    parser.add_argument("--reference", type=Path, metavar="PATH", help="a known-good module to compare with")
    parser.add_argument("--vectors", type=Path, metavar="PATH", help="a table of expected values")
    parser.add_argument("--simulator", choices=["icarus", "verilator"], help="overrides @simulator")
    parser.add_argument("--command", metavar="TEXT", help="your own test command, which passes by exiting with 0")


def _history(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--since", metavar="REV", help="a git revision that is known to pass, to compare with")
    about = "do not compare with the last version that passed"
    choice.add_argument("--no-history", dest="history", action="store_false", default=None, help=about)


def _models(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="PROVIDER:ID", help="the model to ask, such as openai:gpt-4o-mini")
    parser.add_argument("--budget", type=float, metavar="USD", help="the most to spend (default 0.50)")


def _search(parser: ArgumentParser) -> None:
    _models(parser)
    parser.add_argument("--final-model", metavar="PROVIDER:ID", help="a stronger model for the last round")
    parser.add_argument("--no-model", action="store_true", default=None, help="use local repair alone")
    parser.add_argument("-k", dest="candidates", type=int, metavar="N", help="candidates in each round (default 5)")
    parser.add_argument("-d", dest="depth", type=int, metavar="N", help="rounds of feedback (default 5)")
    parser.add_argument("--preset", choices=["default", "paper"], help="`paper` searches as the AutoChip paper does")
    parser.add_argument("--context", choices=["succinct", "full"], help="show a model the last attempt, or all")
    parser.add_argument("--repair-seconds", type=float, metavar="N", help="time for local repair; 0 turns it off")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write the record")


def _check(parser: ArgumentParser) -> None:
    _any_path(parser)
    _history(parser)
    parser.add_argument(
        "--save-golden", action="store_true", help="keep what the testbench prints now as its golden log"
    )
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results as JUnit XML")
    parser.add_argument("--sarif", type=Path, metavar="FILE", help="also write the diagnostics as SARIF")
    parser.add_argument(
        "--no-cache", action="store_true", help="run a folder's tests even if their inputs are unchanged"
    )
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="simulations at a time (default: one for each core)"
    )


def _run(parser: ArgumentParser) -> None:
    _design(parser, optional=True)
    _repair(parser)


def _fix(parser: ArgumentParser) -> None:
    _any_path(parser)
    _repair(parser)
    parser.add_argument("--accept-guess", action="store_true", help="with --write, write a fix that is only a guess")


def _repair(parser: ArgumentParser) -> None:
    _search(parser)
    parser.add_argument("--write", action="store_true", help="apply the result, if it passes")
    _history(parser)
    parser.add_argument("--force", action="store_true", help="ask a model even if the module passes")
    parser.add_argument("--with-model", action="store_true", help="go straight to a model, without local repair first")
    parser.add_argument("--answer", action="append", metavar="TEXT", help="a vector that the fix must pass; repeatable")
    parser.add_argument("--keep-answers", action="store_true", help="keep each --answer beside the testbench")
    parser.add_argument("--no-questions", action="store_true", help="never ask which of several fixes was meant")
    parser.add_argument("--lines", type=_lines, metavar="A:B", help="change only these lines")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a config.json of the original AutoChip")


def _strength(parser: ArgumentParser) -> None:
    _design(parser)
    parser.add_argument("--seconds", type=float, metavar="N", help="the most time to spend (default 20)")


def _draft(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the design file")
    parser.add_argument("--module", metavar="NAME", help="which module of the file")
    parser.set_defaults(testbench=None, reference=None, vectors=None)
    _models(parser)
    parser.add_argument("--write", action="store_true", help="save it as a new file, and add the @testbench line")


def _report(parser: ArgumentParser) -> None:
    parser.add_argument("run_dir", type=Path, metavar="RUN_DIR", help="a run's record, or a design for its last run")
    parser.add_argument("--out", type=Path, metavar="FILE", help="where to write it (default RUN_DIR/report.html)")


def _trust(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="FOLDER", help="default: this one")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--revoke", action="store_true", help="trust it no longer")
    choice.add_argument("--list", action="store_true", help="print the trusted folders")


COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "check": ("Simulate a design, or every test in a folder, and explain what fails.", _check),
    "fix": ("Make a failing test pass, in whichever files the fault lies, and print the diff.", _fix),
    "run": ("Generate or repair one module, and print the diff.", _run),
    "strength": ("Seed small bugs into a passing design, and count those that its testbench catches.", _strength),
    "draft": ("Have a model draft a testbench from the spec and the ports.", _draft),
    "bench": ("Run the search on a benchmark suite.", bench_arguments.declare),
    "report": ("Write a run as one HTML file: its tree, diffs, waveform and costs.", _report),
    "trust": ("Let a folder's own tests run when a file is opened or saved.", _trust),
    "doctor": ("Say what is installed and configured, and how to fix what is not.", lambda _: None),
}
