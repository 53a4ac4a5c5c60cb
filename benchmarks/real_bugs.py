"""On real projects and with no history, is the faulty line found, and is it put right with no model?

python benchmarks/real_bugs.py BUGS.json CLONES RESULTS.jsonl [--part set-aside] [--only REGEX] [--repair-seconds 45] [--within 60]

Each bug gets the search of `autochip fix --no-model`, which begins with an explanation and ends by weighing rivals. That
explanation is then finished as `autochip check` finishes it, with no knowledge of the fix. A repair counts only if all of that took at most `--within` seconds on the clock. The tests may be
cocotb's, with a Makefile as the testbench. With `--questions`, the project's own code then answers up to three, and
`rivals.py --report` reads the results too. They are added to RESULTS.jsonl, and a run goes on where the last one stopped.
real_bug_set.py describes the list, and real_bug_collect.py makes one.
"""

import argparse
import asyncio
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import rivals
from real_bug_set import RealBug, add_arguments, chosen_bugs
from real_repair_grade import grade, grouped, processor_seconds

from autochip_lsp.design.patch import Patch
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Judge
from autochip_lsp.repair.better_suspects import with_first_lead
from autochip_lsp.rivals import Choice, weigh
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.settings import Settings

Result = dict[str, Any]
RIGHT = ("identical", "alike")


def located(bug: RealBug, explanation: Explanation) -> Result:
    failure = explanation.failures[0]
    places = [suspect.place for suspect in failure.suspects]
    faulty = [at.file == bug.file and any(at.line <= line <= at.end_line for line in bug.lines) for at in places]
    return {
        "rank": faulty.index(True) + 1 if any(faulty) else None,
        "accused": failure.confident,
        "suspects": [f"{one.place.file.name}:{one.place.line} {one.score:.2f}" for one in failure.suspects[:3]],
        "limits": explanation.limits,
    }


def measured(bug: RealBug, settings: Settings, within: float, asks: bool) -> Result:
    began, used, passing = time.monotonic(), processor_seconds(), list[Patch]()
    result: Result = {"source": "real", "name": bug.name, "held_out": bug.test.set_aside}
    result |= {"rank": None, "accused": False, "check_seconds": 0, "grade": "none", "confidence": None}
    explained: list[tuple[Explanation, float]] = []

    def note(event: events.Event) -> None:
        if isinstance(event, events.Explained):
            explained.append((event.explanation, time.monotonic() - began))
        elif isinstance(event, events.Judged) and event.candidate.verdict.passed:
            passing.append(event.candidate.patch)

    def timed_weigh(*arguments: Any) -> Choice:
        before, choice = processor_seconds(), weigh(*arguments)
        result["rival_seconds"] = processor_seconds() - before
        return choice

    judge = Judge(bug.project(), settings)
    try:
        with mock.patch("autochip_lsp.rivals.weigh", timed_weigh):
            outcome = asyncio.run(Search(judge, [], Options(scope="design", weigh=True), [note]).run())
    except SetupError as error:  # as where the bug leaves a module empty, which only a model can write
        return result | {"fix_seconds": 0, "limits": [str(error)]}
    result["fix_seconds"] = round(time.monotonic() - began, 1)
    result["first_seconds"] = processor_seconds() - used - result.setdefault("rival_seconds", 0)
    for explanation, seconds in explained:
        began = time.monotonic()
        result |= located(bug, with_first_lead(judge, judge.check(), explanation, None))
        result["check_seconds"] = round(seconds + time.monotonic() - began, 1)
    if not (choice := outcome.choice) or result["fix_seconds"] > within:
        return result
    graded_as = cache(lambda changes: grade(bug, judge.snapshot, dict(changes)))
    result |= {"grade": graded_as(tuple(choice.best.patch.items())), "confidence": choice.confidence}
    intended = {bug.file: bug.test.texts({bug.file: bug.original})[bug.file]}
    asked = rivals.Bug(
        "real", bug.name, bug.test.set_aside, bug.project, intended, lambda fix: graded_as(tuple(fix.items())) in RIGHT
    )
    return result | rivals.graded(asked, judge, passing[0], choice if asks else replace(choice, question=None), 10)


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} ({sum(flags) / len(flags):.0%})"


def check_row(results: Sequence[Result]) -> dict[str, object]:
    ranks = [one["rank"] or sys.maxsize for one in results]
    tops = {"First": 1, "In three": 3, "In five": 5}
    return {name: _share([rank <= top for rank in ranks]) for name, top in tops.items()} | {
        "Error on a suspect": _share([one["accused"] for one in results]),
        "...and fault not in three": _share([one["accused"] and r > 3 for one, r in zip(results, ranks, strict=True)]),
    }


def fix_row(results: Sequence[Result]) -> dict[str, object]:
    grades = [one["grade"] for one in results]
    kinds = {"Of which identical": "identical", "Wrong": "wrong", "Cannot tell": "unknown", "No repair": "none"}
    return {
        "Right": _share([one in RIGHT for one in grades]),
        **{name: grades.count(kind) for name, kind in kinds.items()},
        "Wrong, and not called a guess": sum(r["grade"] == "wrong" and r["confidence"] != "guess" for r in results),
    }


def report(results: dict[RealBug, Result], row: Callable[[Sequence[Result]], dict[str, object]], clock: str) -> None:
    for number, (name, group) in enumerate(grouped(results)):
        seconds = [one[clock] for one in group]
        cells = {"Bugs": name, "Count": len(group), **row(group)}
        cells["Median, most s"] = f"{statistics.median(seconds):.0f}, {max(seconds):.0f}"
        if not number:
            print(f"\n| {' | '.join(cells)} |\n" + "|---" * len(cells) + "|")
        print(f"| {' | '.join(map(str, cells.values()))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("results", type=Path)
    parser.add_argument("--repair-seconds", type=float, default=45, help="0 measures the explanation alone")
    parser.add_argument("--within", type=float, default=60)
    parser.add_argument("--questions", action="store_true")
    arguments = parser.parse_args()
    settings = replace(Settings(), history=False, repair_seconds=arguments.repair_seconds)
    arguments.results.touch()
    saved = {one["name"]: one for one in map(json.loads, arguments.results.read_text().splitlines())}
    bugs = chosen_bugs(arguments)
    for bug in (bug for bug in bugs if bug.name not in saved):
        saved[bug.name] = measured(bug, settings, arguments.within, arguments.questions)
        with arguments.results.open("a") as file:
            print(json.dumps(saved[bug.name]), file=file)
    results = {bug: saved[bug.name] for bug in bugs}
    report(results, check_row, "check_seconds")
    report(results, fix_row, "fix_seconds")


if __name__ == "__main__":
    main()
