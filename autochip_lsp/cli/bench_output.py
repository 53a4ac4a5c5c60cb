"""What `autochip bench` prints and writes: its plan, its progress and its figures."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from autochip_lsp.bench.folder import Folder
from autochip_lsp.bench.plan import Ceiling, Job
from autochip_lsp.bench.report import page
from autochip_lsp.bench.results import VERSION, TaskResult, as_csv
from autochip_lsp.bench.runner import Runner
from autochip_lsp.bench.statistics import ArmResult, arm_results, money, summary
from autochip_lsp.bench.sweep import Arm
from autochip_lsp.cli.terminal import console, plain, say, short, show

_CURES = {
    "budget": "Run the same command with a larger --budget to go on.",
    "provider-error": "Run the same command again to go on.",
    "cancelled": "Run the same command again to go on.",
}


def announce(arms: Sequence[Arm], jobs: Sequence[Job], runner: Runner, most: Ceiling) -> dict[str, Any]:
    """Say what is about to be run and spent, and return the same as data."""
    budget, left = runner.ledger.budget, len(runner.pending)
    for arm in arms:
        say(f"Arm: {arm.label}{' (replayed)' if arm.replay else ''}")
    say(
        f"Searches to run: {left:,}."
        + (f" Resuming after {len(jobs) - left:,} that are done." if left < len(jobs) else "")
    )
    hosts = sorted({rung.model.host for arm in arms for rung in arm.rungs} - {""})
    if most.replies:
        asks = f"At most {most.replies:,} replies" + (f" from {', '.join(hosts)}" if hosts else "")
        spent = f", of which {money(budget.spent)} is spent" if budget.spent else ""
        if most.dollars is None:
            say(
                f"{asks}. A price is unknown: a hosted model needs one in `prices`, or a `token_limit` for each search.",
                "yellow",
            )
        elif most.dollars:
            say(
                f"{asks}, which would cost {money(most.dollars)} if all ran to their cap. The budget is "
                f"{money(budget.limit)}{spent}, so this run can cost at most {money(min(most.dollars, budget.available))}.",
                "bold",
            )
        else:
            say(f"{asks}, at no cost.")
    return {
        "version": VERSION,
        "arms": [{"id": arm.id, **arm.as_json()} for arm in arms],
        "searches": left,
        "most_replies": most.replies,
        "most_usd": most.dollars,
        "budget_usd": budget.limit,
        "paid_usd": budget.spent,
    }


@contextlib.contextmanager
def progress(jobs: int, pending: int, arms: Mapping[str, Mapping[str, Any]]) -> Iterator[Callable[[TaskResult], None]]:
    """Yield a function that prints a line for each search, with a live status on a terminal."""
    errors, started, finished = console(stderr=True), time.monotonic(), 0
    with (
        errors.status(plain(f"{jobs - pending} of {jobs}"))
        if errors.is_terminal
        else contextlib.nullcontext() as status
    ):

        def done(result: TaskResult) -> None:
            nonlocal finished
            finished += 1
            seconds = (time.monotonic() - started) / finished * (pending - finished)
            count, left = jobs - pending + finished, f"about {_duration(seconds)} left"
            arm = f" ({arms[result.arm]['label']})" if arms else ""
            line = f"[{count}/{jobs}] {result.task}{arm}: {result.status} {result.message}".strip()
            say(line if status or finished == pending else f"{line}; {left}", "dim")
            if status:
                status.update(plain(f"{count} of {jobs}, {left}"))

        yield done


def publish(folder: Folder) -> None:
    """Write the folder's figures, for all that it holds."""
    results = folder.in_order()
    arms, missing = arm_results(folder.arms, results), len(folder.keys()) - len(results)
    folder.save()
    folder.write("results.csv", as_csv(results))
    folder.write("summary.json", json.dumps({"version": VERSION, **summary(arms), "missing": missing}, indent=1))
    folder.write("report.html", page(folder.suite, arms, missing))


def conclude(folder: Folder, keys: Sequence[tuple[str, str]], runner: Runner | None, kept: bool, as_json: bool) -> int:
    """Print the figures of the searches with these keys, and return the exit status."""
    results = [folder.results[key] for key in keys if key in folder.results]
    arms, missing = arm_results(folder.arms, results), len(keys) - len(results)
    reason = runner.stop_reason if runner and missing else ""
    if as_json:
        facts = {
            "missing": missing,
            "stop_reason": reason or None,
            "paid_usd": round(runner.ledger.budget.spent, 9) if runner else None,
            "out": str(folder.path.absolute()) if kept else None,
        }
        print(json.dumps({"version": VERSION, **summary(arms), **facts}))
    else:
        for arm in arms:
            _show_arm(arm)
        if kept:
            show(f"Report: {short(folder.path / 'report.html')}", "dim")
    if missing:
        cause = (
            f"{runner.message} {_CURES[reason] if kept else ''}" if runner else "Finish every shard, and merge again."
        )
        say(f"{missing:,} of {len(keys):,} searches have no result. {cause}".strip(), "yellow")
    return 130 if reason == "cancelled" else 1 if missing else 0


def _show_arm(arm: ArmResult) -> None:
    solved, (low, high) = arm.solved, arm.solved.interval
    show(arm.label, "bold")
    show(f"  solved {solved.hits} of {solved.count}: {solved.rate:.1%}, 95% interval {low:.1%} to {high:.1%}")
    if arm.definition["repair_seconds"]:
        plain_runs = [result.solved_without_repair for result in arm.results]
        unknown = f", and {plain_runs.count(None)} that only more replies could tell" if None in plain_runs else ""
        show(f"  without local repair: {plain_runs.count(True)}{unknown}")
    if doubtful := sum(result.solved and result.stimulus == "stock-only" for result in arm.results):
        show(f"  failing on fresh stimulus, among the solved: {doubtful}")
    if (escalated := arm.escalated) is not None:
        show(f"  needed the strong model: {len(escalated)}")
    replayed = "; replayed, so nothing was paid" if arm.definition["replay"] else ""
    show(f"  {arm.replies:,} replies, {arm.tokens:,} tokens, cost {arm.cost}{replayed}")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
