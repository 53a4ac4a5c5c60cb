"""How well `@reference` alone, on generated stimulus, agrees with a suite's real testbenches on recorded replies.

python benchmarks/reference.py SUITE REPLIES [--cache FILE] [--tasks GLOB]
"""

import argparse
import hashlib
import json
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from corpus import solution

from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.design.design_file import choose_design
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.models import read_replies
from autochip_lsp.search.extract import extract_module
from autochip_lsp.settings import Settings
from autochip_lsp.verilog import scanner

_NOT_COMPILED = ("compile-error", "rejected", "no-module")


def compare(task: Task, replies: list[str], cache: dict[str, str]) -> list[tuple[str, str]]:
    """For each reply that compiles, its status under the real testbench and under the reference."""
    project = task.project()
    real, found = Judge(project, Settings()), []
    with tempfile.TemporaryDirectory() as folder:
        golden = Path(folder).resolve() / "golden.sv"
        golden.write_text(solution(task), encoding="utf-8")
        design = choose_design(golden.with_name(task.path.name), task.text, project.design.name)
        ours = Judge(snapshot(design, Workspace(), {"reference": [golden]}), Settings())
    generated = "".join(ours.project.texts[path] for path in ours.project.testbench)
    for module in filter(None, (extract_module(reply, project) for reply in replies)):

        def status(judge: Judge, testbench: str, module: str = module) -> str:
            key = f"{task.name} {hashlib.sha256((scanner.fingerprint(module) + testbench).encode()).hexdigest()[:16]}"
            if key not in cache:
                cache[key] = judge.verdict(module).status
            return cache[key]

        if status(real, "") not in _NOT_COMPILED:
            found.append((status(real, ""), status(ours, generated) if generated else "testbench-error"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps verdicts, so that a run can be resumed")
    parser.add_argument("--tasks", nargs="+", default=["*"], metavar="GLOB")
    arguments = parser.parse_args()
    recording = read_replies(arguments.replies)
    tasks = [task for task in read_suite(arguments.suite) if any(fnmatch(task.name, one) for one in arguments.tasks)]
    cache = json.loads(arguments.cache.read_text()) if arguments.cache and arguments.cache.exists() else {}
    try:
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(lambda t: compare(t, [e.text for e in recording.entries(t.name)], cache), tasks))
    finally:
        if arguments.cache:
            arguments.cache.write_text(json.dumps(cache))
    counts: Counter[tuple[bool, bool]] = Counter()
    differing: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for task, pairs in zip(tasks, results, strict=True):
        for real, ours in pairs:
            # A set-up that cannot be tested has caught nothing, and has failed to pass a right design too.
            counts[real == "pass", ours != "pass" and (real == "pass" or ours != "testbench-error")] += 1
            if (real == "pass") != (ours == "pass") or ours == "testbench-error":
                differing[f"testbench: {real}, reference: {ours}"][task.name] += 1
    for passes, label in ((False, "that the testbench fails are caught"), (True, "that it passes are flagged")):
        total = counts[passes, True] + counts[passes, False]
        print(f"{counts[passes, True]} of {total} ({counts[passes, True] / max(total, 1):.1%}) {label}")
    for kind, names in differing.items():
        print(f"  {names.total()} {kind}: {', '.join(f'{name} ({count})' for name, count in names.items())}")


if __name__ == "__main__":
    main()
