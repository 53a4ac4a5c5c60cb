"""A bench's results by stimulus, for all tasks and for the third that was held out while the rules were written.

python benchmarks/repair_results.py OUT/results.jsonl
"""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path


def is_held_out(task: str) -> bool:
    return int(hashlib.sha256(task.encode()).hexdigest(), 16) % 3 == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = [json.loads(line) for line in parser.parse_args().results.read_text().split("\n") if line]
    for name, group in (("all", results), ("held out", [r for r in results if is_held_out(r["task"])])):
        solved = [result for result in group if result["status"] == "pass"]
        stimuli = dict(Counter(result["stimulus"] for result in solved))
        unaided = sum(bool(result["solved_without_repair"]) for result in group)
        tables = sum(any("truth table" in step for step in result["steps"]) for result in solved)
        print(f"{name}: {len(group)} tasks, solved {stimuli}, {unaided} without repair, {tables} by a sum of products")


if __name__ == "__main__":
    main()
