"""How often is the line of a seeded bug the first suspect, or among the first three?

python benchmarks/localisation.py SUITE... [--seed N] [--bugs N] [--slowest SECONDS]

This measures the analysis of the last moments, which is all that a model's candidate gets. A third of the tasks,
chosen by a hash of their names, is unseen: the weights are fitted without them.
"""

import argparse
import hashlib
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from corpus import solution
from localisation_bugs import Bug, bugs, statements

from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.explain import explain
from autochip_lsp.judge import Judge
from autochip_lsp.rtl.ir.lower_module import elaborate, read_circuit, sides
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines

SETTINGS = Settings(compile_seconds=10, stall_seconds=0.5, memory_mb=1024)
MIN_STATEMENTS = 10
ATTEMPTS = 5


@dataclass(frozen=True)
class Result:
    task: str
    kind: str
    rank: int | None
    """From 1; None if the line is not among the suspects."""
    exact: bool
    """The suspect that holds the line is that line alone."""
    explained: bool
    choices: int
    """The lines on which a statement starts, declarations aside."""
    judging: float
    explaining: float


def is_unseen(task: str) -> bool:
    """The versions of one problem in several suites fall on the same side."""
    return hashlib.sha256(re.sub(r"^Prob\d+_", "", task).encode()).digest()[0] % 3 == 0


def failing_bugs(
    task: Task, seed: int, count: int, slowest: float, smallest: int = MIN_STATEMENTS
) -> Iterator[tuple[Bug, str, Judge, float]]:
    """Bugs that compile and fail, each with its module, its judge and the seconds that the verdict took."""
    module = solution(task)
    if statements(module) < smallest:
        return
    # A bug that makes the testbench wait for ever is no mismatch, and is not worth waiting for.
    brief = replace(SETTINGS, simulate_seconds=slowest)
    if not Judge(task.project(module), brief).check().passed:
        return
    for bug in islice(bugs(module, random.Random(f"{seed} {task.name}")), count * ATTEMPTS):
        judge, started = Judge(task.project(bug.applied(module)), brief), time.perf_counter()
        if judge.check().status == "mismatch":
            yield bug, bug.applied(module), judge, time.perf_counter() - started
            if not (count := count - 1):
                return


def faulty_line(judge: Judge, module: str, bug: Bug) -> int:
    text = judge.project.design.text
    return lines.position(text, text.rindex(module) + bug.start)[0]


def measure(task: Task, bug: Bug, module: str, judge: Judge, judging: float) -> Result:
    started = time.perf_counter()
    explanation = explain(judge, None, judge.check(), quick=True)
    explaining, line = time.perf_counter() - started, faulty_line(judge, module, bug)
    places = [suspect.place for suspect in explanation.failures[0].suspects] if explanation else []
    rank = next((n for n, place in enumerate(places, 1) if place.line <= line <= place.end_line), None)
    exact = rank is not None and places[rank - 1].line == places[rank - 1].end_line
    return Result(task.name, bug.kind, rank, exact, explanation is not None, choices(judge), judging, explaining)


def choices(judge: Judge) -> int:
    project = judge.project
    elaboration = elaborate(project, project.files())
    found = read_circuit(elaboration, sides(project, elaboration)[1]).statements
    return len({lines.position(project.design.text, one.start)[0] for one in found if one.kind != "declaration"})


def row(name: str, results: Sequence[Result]) -> str:
    def share(values: Iterator[float]) -> str:
        return f"{100 * sum(values) / len(results):.1f}%"

    found = [share(r.rank is not None and r.rank <= top for r in results) for top in (1, 3)]
    by_chance = [share(min(1, top / r.choices) for r in results) for top in (1, 3)]
    return f"| {' | '.join([name, str(len(results)), str(len({r.task for r in results})), *found, *by_chance])} |"


def report(results: Sequence[Result]) -> None:
    groups: dict[str, list[Result]] = defaultdict(list, {"all": list(results)})
    for result in results:
        groups["unseen tasks" if is_unseen(result.task) else "tuning tasks"].append(result)
    for result in sorted(results, key=lambda result: result.kind):
        groups[result.kind].append(result)
    print("| Bugs | Count | Designs | First | In three | Random first | Random in three |\n" + "|---" * 7 + "|")
    print("\n".join(row(name, group) for name, group in groups.items()))
    alone = [sum(r.exact and (r.rank or 99) <= top for r in results) / len(results) for top in (1, 3)]
    print(f"Counting only suspects of one line: {alone[0]:.1%} first, {alone[1]:.1%} in three.")
    print(f"Not explained: {sum(not result.explained for result in results)}.")
    for name in ("judging", "explaining"):
        seconds = [getattr(result, name) for result in results]
        print(f"Seconds {name}: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--bugs", type=int, default=7, help="for each design")
    parser.add_argument("--slowest", type=float, default=1, help="leave out designs that simulate for more seconds")
    arguments = parser.parse_args()
    tasks = [task for suite in arguments.suites for task in read_suite(suite)]
    found = (
        (task, one) for task in tasks for one in failing_bugs(task, arguments.seed, arguments.bugs, arguments.slowest)
    )
    report([measure(task, *one) for task, one in found])


if __name__ == "__main__":
    main()
