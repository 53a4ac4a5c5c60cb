"""Does the gate reject any recorded reply that the paper scored 1?

python benchmarks/gate.py SUITE REPLIES...
"""

import argparse
from pathlib import Path

from autochip_lsp.bench.suites import read_suite
from autochip_lsp.judge import Judge
from autochip_lsp.models import read_replies
from autochip_lsp.search.extract import extract_module
from autochip_lsp.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("replies", nargs="+", type=Path)
    arguments = parser.parse_args()
    recordings = [read_replies(path) for path in arguments.replies]
    total = rejected = 0
    for task in read_suite(arguments.suite):
        judge = Judge(task.project(), Settings())
        for entry in (entry for recording in recordings for entry in recording.entries(task.name) if entry.rank == 1):
            total += 1
            module = extract_module(entry.text, judge.project)
            found = [f"{f.reason} {f.what}" for f in judge.admission.objections(module)] if module else ["no module"]
            if found:
                rejected += 1
                print(f"  {task.name} {entry.model} depth {entry.depth} index {entry.index}: {'; '.join(found)}")
    print(f"{arguments.suite.name}: {rejected} of {total} replies that scored 1 are rejected")


if __name__ == "__main__":
    main()
