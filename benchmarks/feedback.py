"""Raw against explained feedback, with a live model.

python benchmarks/feedback.py SUITE REPLIES --model PROVIDER:ID [--samples N] [--seconds S --log FILE]

Each sample is a recorded reply that compiles and mismatches: the first of its task, the shortest tasks first,
without those that simulate for long. The model gets one try at mending it with each kind of feedback.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from autochip_lsp.bench.statistics import Share, paired
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.judge import Judge
from autochip_lsp.models import Recording, Rung, ladder, read_replies
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.search.extract import extract_module
from autochip_lsp.settings import Settings, load

_KINDS = ("raw", "explained")
_LONG_SAMPLES = 5000


def samples(tasks: Sequence[Task], recording: Recording, settings: Settings) -> Iterator[tuple[str, Judge]]:
    found = []
    for task in tasks:
        wrong = (entry for entry in recording.entries(task.name) if entry.rank is not None and 0 <= entry.rank < 1)
        if (entry := next(wrong, None)) and (module := extract_module(entry.text, task.project())):
            found.append((len(task.text) + 2 * len(module), task, module))
    for _, task, module in sorted(found, key=lambda sample: sample[0]):
        judge = Judge(task.project(module), settings)
        if judge.check().status == "mismatch" and (judge.check().samples or 0) < _LONG_SAMPLES:
            yield task.name, judge


async def attempt(judge: Judge, rungs: Sequence[Rung], kind: str) -> dict[str, Any]:
    seen: list[events.Event] = []
    options = Options(with_model=True, raw_feedback=kind == "raw")
    outcome = await Search(judge, rungs, options, [seen.append]).run()
    if outcome.stop_reason not in ("passed", "exhausted"):
        raise SystemExit(outcome.message)
    (candidate,) = (event.candidate for event in seen if isinstance(event, events.Judged))
    return {
        "status": "unchanged" if candidate.repeats else candidate.verdict.status,
        "better": candidate.verdict.score > judge.check().score,
        "prompt_tokens": outcome.spending.input_tokens,
    }


async def measure(options: argparse.Namespace, done: dict[str, Any]) -> None:
    flags = {"model": options.model, "candidates": 1, "depth": 0, "repair_seconds": 0, "reply_tokens": options.tokens}
    settings, end = load(None, flags=flags), time.monotonic() + options.seconds
    rungs = ladder(settings)
    try:
        for name, judge in samples(read_suite(options.suite), read_replies(options.replies), settings):
            if len(done) >= options.samples or time.monotonic() > end:
                break
            if name not in done:
                done[name] = {kind: await attempt(judge, rungs, kind) for kind in _KINDS}
                print(name, *(f"{kind}: {done[name][kind]['status']}" for kind in _KINDS), sep="; ", flush=True)
                if options.log:
                    options.log.write_text(json.dumps(done))
    finally:
        await rungs[0].model.aclose()


def report(pairs: Sequence[dict[str, Any]]) -> None:
    for kind in _KINDS:
        statuses = [pair[kind]["status"] for pair in pairs]
        passed, better = statuses.count("pass"), sum(pair[kind]["better"] for pair in pairs)
        tokens = sum(pair[kind]["prompt_tokens"] for pair in pairs) / len(pairs)
        print(
            f"{kind}: of {len(pairs)}, {passed} pass, {Share(passed, len(pairs)).percent}; {better} score higher, "
            f"{Share(better, len(pairs)).percent}; {statuses.count('unchanged')} unchanged; {tokens:.0f} tokens a prompt"
        )
    outcomes = [(pair["explained"]["better"], pair["raw"]["better"]) for pair in pairs]
    test = paired(outcomes.count((True, False)), outcomes.count((False, True)), len(pairs))
    print(f"Higher only when explained: {test.gained}; only when raw: {test.lost}; sign test p = {test.p:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--model", required=True, metavar="PROVIDER:ID")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--tokens", type=int, default=200, help="the longest reply")
    parser.add_argument("--seconds", type=float, default=3600, help="start no sample after this long")
    parser.add_argument("--log", type=Path, help="keep the samples here, and go on from those that it holds")
    options = parser.parse_args()
    done = json.loads(options.log.read_text()) if options.log and options.log.exists() else {}
    asyncio.run(measure(options, done))
    report(list(done.values()))


if __name__ == "__main__":
    main()
