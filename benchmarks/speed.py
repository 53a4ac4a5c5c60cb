"""How fast recorded replies are judged, against the original tool's order of work.

python benchmarks/speed.py SUITE REPLIES [--parts N] [--only I --log FILE]

The baseline compiles and simulates every reply in turn with the paper's commands; finding the module in a reply is not
counted against it. Ours is the bench's default search with no local repair and raw feedback, from reading the replies
to confirming each pass on fresh stimulus. The two take turns on parts of the suite, so that both meet the same load.
"""

import argparse
import asyncio
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from autochip_lsp.bench.folder import Folder
from autochip_lsp.bench.plan import jobs_of
from autochip_lsp.bench.recorded import Replay
from autochip_lsp.bench.runner import Runner
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.bench.sweep import Sweep
from autochip_lsp.search.extract import extract_module
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process import runner as process

_LIMITS = process.Limits(seconds=30, memory_mb=2048, output_mb=32)
_FLAGS = ("-Wall", "-Winfloop", "-Wno-timescale", "-g2012", "-s", "tb")


def paper_score(module: str, task: Task, folder: Path) -> float | None:
    """None if it ran into a limit."""
    tools = find_toolchain()
    (folder / "design.sv").write_text(module, encoding="utf-8")
    command = [str(tools.iverilog), *_FLAGS, "-o", "design.vvp", "design.sv", *map(str, task.testbench)]
    compiled = process.run(command, folder, _LIMITS)
    if compiled.code or compiled.output.strip():
        return None if compiled.limit else -1.0 if compiled.code else -0.5
    run = process.run([str(tools.vvp), "-n", "design.vvp"], folder, _LIMITS)
    found = re.search(r"Mismatches: (\d+) in ([1-9]\d*) samples", run.output)
    return None if run.limit else 1 - int(found[1]) / int(found[2]) if found else -1.0


def baseline(tasks: Sequence[Task], replay: Replay, folder: Path) -> dict[str, Any]:
    seconds, best, limited = 0.0, {}, 0
    for task in tasks:
        project = task.project()
        modules = [extract_module(entry.text, project) for entry in replay.entries(task.name)]
        started = time.monotonic()
        scores = [paper_score(module, task, folder) for module in modules if module]
        seconds += time.monotonic() - started
        best[task.name] = max((score for score in scores if score is not None), default=-2.0)
        limited += scores.count(None)
    return {"seconds": seconds, "best": best, "limited": limited}


def ours(tasks: Sequence[Task], replay: Replay, folder: Path) -> dict[str, Any]:
    arms = Sweep(sources=[replay], axes={"repair_seconds": [0]}, feedback=["raw"]).arms()
    results, started = Folder(folder), time.monotonic()
    runner = Runner(jobs_of(arms, tasks), results, budget=0, records=False)
    asyncio.run(runner.run(runner.usual_concurrency))
    return {"seconds": time.monotonic() - started, "best": {r.task: r.score for r in results.results.values()}}


def measured(side: Callable[..., dict[str, Any]], tasks: Sequence[Task], replay: Replay) -> dict[str, Any]:
    """With the processor time used, which says how far other work on the machine got in the way."""
    with tempfile.TemporaryDirectory() as scratch:
        before = sum(os.times()[:4])
        return side(tasks, replay, Path(scratch)) | {"processor": sum(os.times()[:4]) - before}


def report(parts: Sequence[dict[str, Any]]) -> None:
    seconds = {side: sum(part[side]["seconds"] for part in parts) for side in ("baseline", "ours")}
    best = {side: {task: score for part in parts for task, score in part[side]["best"].items()} for side in seconds}
    for side, scores in best.items():
        solved, processor = list(scores.values()).count(1), sum(part[side]["processor"] for part in parts)
        print(f"{side}: {seconds[side]:.1f} s ({processor:.1f} s of processor time), {solved} of {len(scores)} solved")
    print(f"{seconds['baseline'] / seconds['ours']:.2f} times as fast")
    print(f"The baseline ran into a limit {sum(part['baseline']['limited'] for part in parts)} times.")
    for task, score in best["baseline"].items():
        if abs(score - best["ours"][task]) > 1e-5:
            print(f"  {task}: best score {score:.3f} in the baseline, {best['ours'][task]:.3f} in ours")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--parts", type=int, default=5)
    parser.add_argument("--only", type=int, metavar="I", help="run just this part, from 1")
    parser.add_argument("--log", type=Path, help="add each part to this file, and report on all that it holds")
    options = parser.parse_args()
    tasks, replay = read_suite(options.suite), Replay.read(options.replies)
    parts = json.loads(options.log.read_text()) if options.log and options.log.exists() else {}
    for number in [options.only] if options.only else range(1, options.parts + 1):
        chosen = tasks[number - 1 :: options.parts]
        parts[f"{number}/{options.parts}"] = {
            side.__name__: measured(side, chosen, replay) for side in (baseline, ours)
        }
        if options.log:
            options.log.write_text(json.dumps(parts))
    report(list(parts.values()))


if __name__ == "__main__":
    main()
