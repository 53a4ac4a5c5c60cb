"""On real projects and with no history, how often is the first repair right?

python benchmarks/real_repairs.py BUGS.json CLONES [--part set-aside] [--only REGEX] [--seconds 120]

`--seconds` is processor time for the explanation and the repair together: 120 is a minute on two cores.
"""

import argparse
import contextlib
import statistics
from dataclasses import dataclass, replace

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs
from real_repair_grade import ProcessorLimit, grade, grouped, processor_seconds

from autochip_lsp.cancel import Cancelled
from autochip_lsp.explain import explain
from autochip_lsp.judge import Judge
from autochip_lsp.repair.design_repair import repairs

RIGHT = ("identical", "alike")


@dataclass(frozen=True)
class Repaired:
    grade: str
    seconds: float
    steps: tuple[str, ...] = ()


def repaired(bug: RealBug, seconds: float, simulate_seconds: float) -> Repaired:
    judge = Judge(bug.project(), replace(SETTINGS, simulate_seconds=simulate_seconds))
    verdict, began, limit, repair = judge.check(), processor_seconds(), ProcessorLimit(seconds), None
    with contextlib.suppress(Cancelled):
        repair = next(repairs(judge, explain(judge, None, verdict, limit), 10 * seconds, limit), None)
    used = processor_seconds() - began
    return Repaired(grade(bug, judge.snapshot, repair.patch), used, repair.steps) if repair else Repaired("none", used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--simulate-seconds", type=float, default=SETTINGS.simulate_seconds)
    arguments, results = parser.parse_args(), {}
    for bug in chosen_bugs(arguments):
        results[bug] = one = repaired(bug, arguments.seconds, arguments.simulate_seconds)
        print(f"{bug.name} ({bug.kind}): {one.grade}, {one.seconds:.1f} s. {'; '.join(one.steps)}", flush=True)
    print("| Bugs | Count | Right | Of which identical | Wrong | Cannot tell | No repair | Median s to a right one |")
    print("|---" * 8 + "|")
    for name, group in grouped(results):
        right = [one.seconds for one in group if one.grade in RIGHT]
        counts = [sum(one.grade == kind for one in group) for kind in ("identical", "wrong", "unknown", "none")]
        cells = [len(group), f"{len(right)} ({len(right) / len(group):.0%})", *counts]
        print(f"| {name} | {' | '.join(map(str, cells))} | {statistics.median(right or [0]):.1f} |")


if __name__ == "__main__":
    main()
