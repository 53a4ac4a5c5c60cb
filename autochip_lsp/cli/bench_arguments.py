"""The flags of `autochip bench`. Those that it sweeps over take lists."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _list_of(read: Callable[[str], object], what: str) -> Callable[[str], list[object]]:
    def parse(text: str) -> list[object]:
        try:
            return [read(part.strip()) for part in text.split(",")]
        except (ValueError, KeyError):
            raise ArgumentTypeError(f"{text!r} is not {what}, or several with commas between") from None

    return parse


def _name(text: str) -> str:
    """Return a model's name. An empty one is refused, since it would mean paying for the default models."""
    if not text:
        raise ValueError
    return text


def _choices(*words: str) -> Callable[[str], list[object]]:
    return _list_of({word: word for word in words}.__getitem__, " or ".join(words))


def _ladder(text: str) -> list[dict[str, Any]]:
    """Parse a ladder. A model with no start takes one of the last rounds."""
    names, steps = text.split(","), []
    for position, name in enumerate(names):
        found = re.fullmatch(r"(.*)@(-?\d+)", name)
        start = int(found[2]) if found else position and position - len(names)
        steps.append({"model": (found[1] if found else name).strip(), "start_depth": start})
    return steps


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not a shard. Write I/N with I from 1 to N, as in 2/8")
    return int(found[1]), int(found[2])


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _dollars(text: str) -> float:
    try:
        if 0 <= (amount := float(text)) < math.inf:
            return amount
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not an amount. Write US dollars as a number from 0, such as 2.50")


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("suite", type=Path, nargs="?", metavar="DIR", help="the suite's folder")
    parser.add_argument("--tasks", metavar="NAME,...", help="only these tasks; * and ? match as in a shell")
    parser.add_argument("--categories", type=Path, metavar="FILE", help="a JSON file of the tasks in each category")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write; run again with the same to resume")

    sweep = parser.add_argument_group("the sweep", "Every combination is run. Repeat a flag, or separate with commas.")

    def axis(flag: str, read: Callable[[str], list[object]], metavar: str, help: str, **more: Any) -> None:
        sweep.add_argument(flag, type=read, action="extend", metavar=metavar, help=help, **more)

    names, whole = _list_of(_name, "a model"), _list_of(int, "a whole number")
    axis("--model", names, "PROVIDER:ID", "a model to ask, such as openai:gpt-4o-mini")
    axis("--final-model", names, "PROVIDER:ID", "a stronger model for the last round")
    sweep.add_argument(
        "--ladder", type=_ladder, action="append", metavar="A,B@2,C", help="one ladder; @ gives a model's first depth"
    )
    sweep.add_argument("--no-model", action="store_true", help="local repair alone")
    sweep.add_argument("--replies", type=Path, action="append", metavar="FILE", help="replay these in place of a model")
    sweep.add_argument(
        "--final-replies", type=Path, metavar="FILE", help="replay a ladder: depth 0 of --replies, then of this file"
    )
    axis("-k", whole, "N", "candidates in each round (default 5, or the recording's)", dest="candidates")
    axis("-d", whole, "N", "rounds of feedback (default 5, or the recording's)", dest="depth")
    axis("--preset", _choices("default", "paper"), "default|paper", "`paper` searches as the AutoChip paper does")
    axis("--context", _choices("succinct", "full"), "succinct|full", "show a model the last attempt, or all")
    axis("--feedback", _choices("explained", "raw"), "explained|raw", "explain a failure, or quote the tools")
    axis("--repair-seconds", _list_of(float, "a number"), "N", "time for local repair; 0 turns it off")
    sweep.add_argument("--baselines", action="store_true", help="add zero-shot runs with the same budget of replies")

    money = parser.add_argument_group("spending")
    money.add_argument("--budget", type=_dollars, metavar="USD", help="the most to spend in all (default 0.50)")
    money.add_argument("--task-budget", type=_dollars, metavar="USD", help="the most to spend on one search")
    money.add_argument("--dry-run", action="store_true", help="show the plan and the most it can cost, and stop")

    scale = parser.add_argument_group("large sweeps")
    scale.add_argument("--concurrency", type=_positive, metavar="N", help="searches at a time")
    scale.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N, on 1/N of the budget"
    )
    scale.add_argument("--merge", type=Path, nargs="+", metavar="DIR", help="combine these results into --out")
