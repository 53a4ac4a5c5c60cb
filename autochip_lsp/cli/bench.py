"""`autochip bench`."""

import asyncio
import contextlib
import difflib
import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from autochip_lsp.api.views import FOLDER
from autochip_lsp.bench.categories import categorised
from autochip_lsp.bench.folder import Folder, claimed
from autochip_lsp.bench.plan import ceiling, jobs_of, survey
from autochip_lsp.bench.recorded import Replay
from autochip_lsp.bench.runner import Runner
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.bench.sweep import Arm, Sweep
from autochip_lsp.cli.bench_output import announce, conclude, progress, publish
from autochip_lsp.cli.progress import on_interrupt
from autochip_lsp.cli.terminal import say, short
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import load

_AXES = ("preset", "candidates", "depth", "context", "repair_seconds")


def main(options: Namespace) -> int:
    if options.merge:
        return _merge(options)
    if options.suite is None:
        raise SetupError("Name the suite's folder, as in `autochip bench designs`, or results to --merge.", "usage")
    tasks = _chosen(categorised(read_suite(options.suite), options.suite, options.categories), options)
    axes = {name: getattr(options, name) for name in _AXES}
    arms = Sweep(
        options.suite, _sources(options), axes, options.feedback, options.task_budget, options.baselines
    ).arms()
    _check_recordings(arms, tasks)
    settings = load(options.suite)
    for notice in settings.notices:
        say(notice, "yellow")
    budget = (settings.budget if options.budget is None else options.budget) / options.shard[1]
    jobs, surveys = jobs_of(arms, tasks, options.shard), {task.name: survey(task) for task in tasks}
    with _folder(options, live=any(arm.rungs for arm in arms)) as (folder, kept):
        folder.declare(
            options.suite.resolve().name,
            {name: one.digest for name, one in surveys.items()},
            {arm.id: arm.as_json() for arm in arms},
            {arm.id: list(surveys) for arm in arms},
        )
        folder.recategorise({task.name: task.category for task in tasks})
        runner = Runner(jobs, folder, budget, records=kept)
        plan = announce(arms, jobs, runner, ceiling(runner.pending, list(surveys.values())))
        if options.dry_run:
            if options.json:
                print(json.dumps(plan))
            return 0
        folder.save()
        try:
            asyncio.run(_run(runner, len(jobs), len(arms), folder, options.concurrency))
        finally:
            if kept:
                publish(folder)
        return conclude(folder, [job.key for job in jobs], runner, kept, options.json)


async def _run(runner: Runner, jobs: int, arms: int, folder: Folder, concurrency: int | None) -> None:
    with progress(jobs, len(runner.pending), folder.arms if arms > 1 else {}) as done:
        work = asyncio.create_task(runner.run(concurrency or runner.usual_concurrency, done))
        with on_interrupt(work.cancel):
            await asyncio.wait([work])
    if work.cancelled():
        runner.stop_reason, runner.message = "cancelled", "Interrupted."
    else:
        work.result()


def _merge(options: Namespace) -> int:
    if options.out is None or options.suite is not None:
        raise SetupError(
            "Merging takes no suite and needs --out, as in `autochip bench --merge a b --out all`.", "usage"
        )
    if options.dry_run:
        raise SetupError("Merging spends nothing, so it has no dry run. Leave out --dry-run.", "usage")
    with claimed(options.out) as folder:
        for path in options.merge:
            if path.resolve() != options.out.resolve():
                folder.merge(Folder(path))
        publish(folder)
        return conclude(folder, folder.keys(), None, True, options.json)


def _chosen(tasks: list[Task], options: Namespace) -> list[Task]:
    if options.tasks is None:
        return tasks
    names, wanted = {task.name for task in tasks}, set[str]()
    for pattern in (part.strip() for part in options.tasks.split(",")):
        found = {pattern} if pattern in names else {name for name in names if fnmatchcase(name, pattern)}
        if not found:
            near = difflib.get_close_matches(pattern, names, 1, 0.0)[0]
            raise SetupError(f"{options.suite} has no task {pattern!r}. The nearest name is {near}.", "usage")
        wanted |= found
    return [task for task in tasks if task.name in wanted]


def _sources(options: Namespace) -> list[Mapping[str, Any] | Replay]:
    if options.final_replies and not options.replies:
        raise SetupError("--final-replies follows another recording. Name that one with --replies.", "usage")
    if options.replies and (options.model or options.final_model or options.ladder or options.no_model):
        raise SetupError("--replies stands in for the models. Leave out the flags that name or forbid one.", "usage")
    if options.replies:
        return [Replay.read(path, options.final_replies) for path in options.replies]
    if options.no_model:
        if options.model or options.final_model or options.ladder:
            raise SetupError("--no-model contradicts the models that are named. Leave out one or the other.", "usage")
        return [{"no_model": True}]
    firsts = [*({"model": name} for name in options.model or ()), *({"ladder": s} for s in options.ladder or ())]
    finals = [{"final_model": name} for name in options.final_model or ()]
    return [first | final for first in firsts or [{}] for final in finals or [{}]]


def _check_recordings(arms: Sequence[Arm], tasks: Sequence[Task]) -> None:
    for arm in arms:
        if arm.replay and (arm.settings.candidates > arm.replay.candidates or arm.settings.depth > arm.replay.depth):
            say(f"{arm.label}: the recording has only k={arm.replay.candidates} d={arm.replay.depth}.", "yellow")
    replays = [arm.replay for arm in arms if arm.replay]
    for recording in dict.fromkeys(one for replay in replays for one in (replay.first, replay.final) if one):
        absent = sorted({task.name for task in tasks} - set(recording.tasks))
        if len(absent) == len(tasks):
            raise SetupError(
                f"The recording has replies for tasks such as {recording.tasks[0]}, and none for {absent[0]} or any "
                "other of these. Name the folder of the suite that it was made on.",
                "bad-replies",
            )
        if absent:
            say(f"The recording has no replies for {len(absent)} of the tasks, such as {absent[0]}.", "yellow")


@contextlib.contextmanager
def _folder(options: Namespace, live: bool) -> Iterator[tuple[Folder, bool]]:
    """Yield the bench's folder, and whether it outlasts the command. A live model's replies are always kept."""
    out = options.out
    if out is None and (options.dry_run or not live):
        with tempfile.TemporaryDirectory(prefix="autochip-bench-") as scratch:
            yield Folder(Path(scratch)), False
    elif options.dry_run:
        yield Folder(out), False
    else:
        with claimed(out or Path(FOLDER) / f"bench-{datetime.now():%Y%m%d-%H%M%S-%f}") as folder:
            if out is None:
                folder.write(".gitignore", "*\n")
                say(f"Writing to {short(folder.path)}. Give that as --out to resume.")
            yield folder, True
