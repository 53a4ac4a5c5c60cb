"""Under weak testbenches, is the fix that is offered right, and is it called a guess when it is not?

python benchmarks/rivals.py --cases FOLDER... [--rtllm SUITE] [--out ROWS.jsonl] [--part tuning|held-out]
python benchmarks/rivals.py --report ROWS.jsonl...

Each case is a folder with `buggy.v`, `tb.v` and `intended.v`. A fix is right if it agrees with the intended design
under `@reference`, whose stimulus is not the one that ranks the fixes. The intended design also answers the questions.
The results of real_bugs.py are such rows too.
"""

import argparse
import contextlib
import hashlib
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from corpus import as_module, solution
from real_repair_grade import ProcessorLimit, processor_seconds
from repair_rtllm import agrees

from autochip_lsp import textfile
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.cancel import Cancelled
from autochip_lsp.design.answers import Answer, read_answer
from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.judge import Judge
from autochip_lsp.judge.after_pass import BadAnswer, outputs_for
from autochip_lsp.judge.playback import play
from autochip_lsp.repair.design_repair import DesignRepair, repairs
from autochip_lsp.repair.suspicion import suspect_lines
from autochip_lsp.rivals import Choice, PoolReach, settle, weigh
from autochip_lsp.rivals.answering import with_answers
from autochip_lsp.rivals.contest import fix_of
from autochip_lsp.settings import Settings

SETTINGS = Settings(jobs=1, history=False, proof_seconds=2, stall_seconds=1)
QUESTIONS = 3


@dataclass(frozen=True)
class Bug:
    source: str
    name: str
    held_out: bool
    project: Callable[[], Project]
    intended: Patch
    is_right: Callable[[Patch], bool]


def is_held_out(name: str) -> bool:
    return hashlib.sha256(name.encode()).digest()[0] % 3 == 0


def cases(folder: Path) -> Iterator[Bug]:
    for case in sorted(path.parent.resolve() for path in folder.glob("*/buggy.v")):
        design, named = case / "buggy.v", {"testbench": [case / "tb.v"]}
        project = partial(open_project, design, Workspace(neighbours=False), None, named)
        intended = {design: textfile.read(case / "intended.v").text}
        yield Bug("small", case.name, is_held_out(case.name), project, intended, partial(_equals, case))


def _equals(case: Path, patch: Patch) -> bool:
    return _text_equals(case, patch[case / "buggy.v"])


@cache
def _text_equals(case: Path, text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        design = Path(folder).resolve() / "design.v"
        design.write_text(f"// @cycles 1200\n{text}")
        project = open_project(design, Workspace(neighbours=False), None, {"reference": [case / "intended.v"]})
        return Judge(project, SETTINGS).check().passed


def rtllm(suite: Path) -> Iterator[Bug]:
    for task in read_suite(suite):
        name = task.project().design.name
        for path in sorted(suite.glob(f"_chatgpt35/*/{task.name.replace('calendar', 'calender')}.v")):
            project = partial(task.project, as_module(textfile.read(path).text, name))
            intended = {task.project().design.path: solution(task)}
            label = f"{path.parent.name}/{task.name}"
            yield Bug("rtllm", label, is_held_out(task.name), project, intended, partial(_agrees, task))


def _agrees(task: Task, patch: Patch) -> bool:
    return agrees(task, *patch.values())


def measure(bug: Bug, seconds: float) -> dict[str, Any] | None:
    """Return None if the test does not catch the bug."""
    started, began = processor_seconds(), time.monotonic()
    judge = Judge(bug.project(), SETTINGS)
    if (verdict := judge.check()).passed or judge.obstacle():
        return None
    row: dict[str, Any] = {"source": bug.source, "name": bug.name, "held_out": bug.held_out}
    explanation = explain(judge, None, verdict)
    found = _repair(judge, explanation, seconds)
    if found is None:
        return row
    row["first_seconds"], started = processor_seconds() - started, processor_seconds()
    reach = PoolReach(0.4 * (time.monotonic() - began), suspects=suspect_lines(explanation), search=found.search)
    choice = weigh(judge, [fix_of(found)], None, reach)
    return row | {"rival_seconds": processor_seconds() - started} | graded(bug, judge, found.patch, choice, seconds)


def graded(bug: Bug, judge: Judge, first: Patch, offered: Choice, seconds: float) -> dict[str, Any]:
    """Return whether the first fix and the offered one are right, and the one that is offered after questions."""
    row: dict[str, Any] = {"confidence": offered.confidence, "probability": offered.probability, "answers": []}
    row |= {"steps": offered.best.steps, "question": offered.question and offered.question.text}
    row |= {"first_right": bug.is_right(first), "right": bug.is_right(offered.best.patch)}
    row |= _for_fitting(bug, judge, offered)
    choice: Choice | None = offered
    while choice and len(row["answers"]) < QUESTIONS and (answer := _reply(bug, judge, choice)):
        judge = Judge(with_answers(judge.snapshot, [answer]), judge.settings)
        choice = _after_an_answer(judge, choice, seconds)
        row["answers"].append([str(answer), choice and choice.best.steps])
    right = row["right"] if choice is offered else choice is not None and bug.is_right(choice.best.patch)
    return row | {"right_after": right, "confidence_after": choice and choice.confidence}


def _repair(judge: Judge, explanation: Explanation | None, seconds: float) -> DesignRepair | None:
    with contextlib.suppress(Cancelled):
        return next(repairs(judge, explanation, 20 * seconds, ProcessorLimit(seconds)), None)
    return None


def _after_an_answer(judge: Judge, before: Choice, seconds: float) -> Choice | None:
    """Do as a search does: start from the fixes that were offered, or else repair afresh, and weigh what is found."""
    began, explanation, search = time.monotonic(), None, None
    if near := settle(judge, [before.best, *before.alternatives], None, PoolReach()):
        fixes = [near.best, *near.alternatives]
    elif found := _repair(judge, explanation := explain(judge, None, judge.check()), seconds):
        fixes, search = [fix_of(found)], found.search
    else:
        return None
    reach = PoolReach(0.4 * (time.monotonic() - began), suspects=suspect_lines(explanation), search=search)
    return weigh(judge, fixes, None, reach)


def _reply(bug: Bug, judge: Judge, choice: Choice) -> Answer | None:
    """Return what the intended design says. A question that does not fit its ports, or whose value is X, is skipped."""
    if choice.question is None:
        return None
    offered = read_answer(choice.question.options[0].answer)
    try:
        bits = outputs_for(judge.project, SETTINGS, [offered], [bug.intended], None)[0][0]
    except BadAnswer:
        return None
    return replace(offered, values=(int(bits, 2),)) if bits.isdigit() else None


def _for_fitting(bug: Bug, judge: Judge, choice: Choice) -> dict[str, Any]:
    """Return each group's evidence, and whether it behaves as the intended design does on the shared stimulus."""
    comparison = choice.comparison
    if not comparison:
        return {}
    none = {piece.feature: piece.value for piece in comparison.none}
    if not comparison.traces:
        members = [
            [{piece.feature: piece.value for piece in one.evidence} for one in group] for group in comparison.groups
        ]
        rights = [bug.is_right(group[0].patch) for group in comparison.groups]
        return {"groups": [{"right": r, "members": m} for r, m in zip(rights, members, strict=True)], "none": none}
    meant = play(judge.project, SETTINGS, comparison.subject, [bug.intended], [comparison.stimulus.rows])[0]
    groups = []
    for group in comparison.groups if meant else ():
        trace = comparison.traces.get(group[0])
        pairs = zip("".join(trace[1:]), "".join(meant[0][1:]), strict=False) if trace else ["01"]
        members = [{p.feature: p.value for p in (*one.evidence, *one.observed)} for one in group]
        groups.append({"right": all(a == b or b == "x" for a, b in pairs), "members": members, "steps": group[0].steps})
    return {"groups": groups, "none": none}


def report(rows: list[dict[str, Any]]) -> None:
    for source in (*dict.fromkeys(row["source"] for row in rows), "all"):
        for part, held_out in (("tuning", False), ("held out", True)):
            bugs = [row for row in rows if source in (row["source"], "all") and row["held_out"] == held_out]
            offered = [row for row in bugs if "right" in row]
            if not offered:
                continue
            sure = [row for row in offered if row["confidence"] != "guess"]
            later = [row for row in offered if row.get("confidence_after") in ("likely", "proved")]
            first, right, after = (sum(r[key] for r in offered) for key in ("first_right", "right", "right_after"))
            ratio = statistics.median(r["first_seconds"] + r["rival_seconds"] for r in offered)
            ratio /= statistics.median(row["first_seconds"] for row in offered)
            print(
                f"{source}, {part}: {len(bugs)} bugs, {len(offered)} with a fix. Right: first to pass {first}, offered "
                f"{right}, after questions {after}. Not called a guess: {len(sure)}, of which right "
                f"{sum(row['right'] for row in sure)}; after questions {len(later)}, of which right "
                f"{sum(row['right_after'] for row in later)}. Median processor time: {ratio:.2f} times"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path, nargs="*", default=[])
    parser.add_argument("--rtllm", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out"])
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument(
        "--seconds", type=float, default=10, help="processor time for the first fix, and after each answer"
    )
    parser.add_argument("--out", type=Path, help="for the rows; a run goes on from those that it holds")
    parser.add_argument("--report", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    earlier = [*arguments.report, *([arguments.out] if arguments.out and arguments.out.exists() else [])]
    rows = [json.loads(line) for path in earlier for line in path.read_text().splitlines()]
    bugs = [bug for folder in arguments.cases for bug in cases(folder)]
    bugs += rtllm(arguments.rtllm) if arguments.rtllm else []
    for bug in bugs:
        if arguments.part and bug.held_out != (arguments.part == "held-out"):
            continue
        if not re.search(arguments.only, bug.name) or any(row["name"] == bug.name for row in rows):
            continue
        if row := measure(bug, arguments.seconds):
            rows.append(row)
            print({key: value for key, value in row.items() if key not in ("groups", "none")}, flush=True)
            if arguments.out:
                with arguments.out.open("a") as stream:
                    print(json.dumps(row), file=stream)
    report(rows)


if __name__ == "__main__":
    main()
