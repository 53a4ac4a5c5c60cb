"""`autochip bench`."""

import asyncio
import json
from argparse import Namespace
from dataclasses import asdict

from autochip_lsp.bench.runner import Result, run_suite
from autochip_lsp.bench.suites import read_suite
from autochip_lsp.cli.arguments import setting_flags
from autochip_lsp.cli.terminal import say, show
from autochip_lsp.errors import SetupError
from autochip_lsp.models import Rung, ladder, read_replies
from autochip_lsp.settings import load


def main(options: Namespace) -> int:
    settings, tasks = load(None, flags=setting_flags(options)), read_suite(options.suite)
    recording = read_replies(options.replies) if options.replies else None
    if options.tasks:
        if unknown := set(options.tasks.split(",")) - {task.name for task in tasks}:
            raise SetupError(f"{options.suite} has no task {min(unknown)}. Check the name.")
        tasks = [task for task in tasks if task.name in options.tasks.split(",")]
    rungs = () if recording else ladder(settings)
    results: list[Result] = []
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)

    def done(result: Result) -> None:
        results.append(result)
        say(f"[{len(results)}/{len(tasks)}] {result.task}: {result.status} {result.message}".strip(), "dim")
        if options.out:
            with (options.out / "results.jsonl").open("a", encoding="utf-8") as stream:
                print(json.dumps(asdict(result)), file=stream)

    asyncio.run(
        run_suite(
            tasks, settings, lambda t: [Rung(recording.model(t.name), 0)] if recording else rungs, options.out, done
        )
    )
    summary = {
        "tasks": len(results),
        "solved": sum(result.solved for result in results),
        "solved_on_fresh_stimulus": sum(result.solved and result.stimulus != "stock-only" for result in results),
        "solved_without_repair": sum(result.solved_without_repair for result in results),
        "queries": sum(result.queries for result in results),
    }
    if options.json:
        print(json.dumps(summary))
    else:
        show(", ".join(f"{key.replace('_', ' ')}: {value}" for key, value in summary.items()))
    return 0 if summary["solved"] == len(results) else 1
