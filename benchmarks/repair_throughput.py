"""How many times faster is batch screening than one compile and simulation for each variant?

python benchmarks/repair_throughput.py SUITE... [--every N]

The variants are the rules' changes to each task's known-good design. Both ways run on one thread, one after the other.
"""

import argparse
import time
from pathlib import Path
from statistics import median

from corpus import solution

from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.mutation.mutation import applied
from autochip_lsp.mutation.operators import suggestions
from autochip_lsp.settings import Settings

_ALONE = 5
_BATCH = 128


def rates(task: Task) -> tuple[str, int, float, float] | None:
    """The method, the batch's size, and variants a second batched and alone."""
    judge = Judge(task.project(solution(task)), Settings(simulate_seconds=2))
    module, verdict = judge.project.design.module, judge.check()
    variants = list(dict.fromkeys(filter(None, (applied(module, change) for change in suggestions(module)))))
    if not verdict.passed or not variants:
        return None
    screen = Screen(judge, module, verdict)
    variants = variants[: min(screen.size(module, Trial()), _BATCH)]
    started = time.perf_counter()
    screen.run(variants, Trial())
    batched = len(variants) / (time.perf_counter() - started)
    sample = variants[:: max(len(variants) // _ALONE, 1)][:_ALONE]
    started = time.perf_counter()
    for variant in sample:
        with judge.simulator.build(judge.project.files(variant)) as build:
            if build.ok:
                build.run()
    return screen.method, len(variants), batched, len(sample) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth task")
    arguments = parser.parse_args()
    everything = []
    for suite in arguments.suites:
        found = []
        for task in read_suite(suite)[:: arguments.every]:
            if measured := rates(task):
                print("{}: {}, {} variants, {:.0f}/s against {:.0f}/s".format(task.name, *measured), flush=True)
                found.append(measured)
        ratios = [batched / alone for _, _, batched, alone in found]
        everything += ratios
        print(
            f"{suite.name}: {len(found)} tasks, median {median(m[2] for m in found):.0f}/s against "
            f"{median(m[3] for m in found):.0f}/s; median ratio {median(ratios):.1f}"
        )
    print(f"all: {len(everything)} tasks, median ratio {median(everything):.1f}")


if __name__ == "__main__":
    main()
