"""How many seeded bugs does each testbench of a suite catch in the suite's known-good design?

python benchmarks/repair_strength.py SUITE [--seconds N]
"""

import argparse
from pathlib import Path
from statistics import median

from corpus import solution

from autochip_lsp.bench.suites import read_suite
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.mutation.score import measure_strength
from autochip_lsp.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    found = []
    for task in read_suite(arguments.suite):
        judge = Judge(task.project(solution(task)), Settings(simulate_seconds=1))
        try:
            strength = measure_strength(judge, seconds=arguments.seconds)
        except SetupError:
            print(f"{task.name}: its known-good design does not pass", flush=True)
            continue
        print(f"{task.name}: {strength.caught} of {strength.seeded}", flush=True)
        found += [strength] if strength.seeded else []
    shares = [strength.caught / strength.seeded for strength in found]
    print(
        f"{len(found)} testbenches caught {sum(s.caught for s in found)} of {sum(s.seeded for s in found)} bugs; "
        f"median {median(shares):.0%}, from {min(shares):.0%} to {max(shares):.0%}"
    )


if __name__ == "__main__":
    main()
