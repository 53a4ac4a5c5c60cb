"""How much longer than its model's latency a search takes, from an editor's command to its answer over stdio.

python benchmarks/latency.py SUITE REPLIES [--every N]

A stub on loopback answers each request with the task's next recorded reply after a fixed wait, so a round's replies
arrive together. The server has its default settings, and has run one search before the first that is timed.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.models import Entry, read_replies
from autochip_lsp.search.run_log import read_run

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.lsp_client import editor
from support.provider_stub import Held, ProviderStub


async def timed(
    session: Any, stub: Any, folder: Path, task: Task, replies: Sequence[Entry], latency: float
) -> tuple[float, int]:
    """Seconds from the command to its answer, and the rounds that it took."""
    folder.mkdir()
    links = " ".join(f'"{path}"' for path in task.testbench)
    path = folder / task.path.name
    path.write_text(f"// @testbench {links}\n{task.text}", encoding="utf-8")
    first, arrivals = len(stub.requests), list[float]()

    def answer(request: Any) -> Held:
        arrivals.append(time.monotonic())
        return Held(replies[(request.number - first) % len(replies)].text, latency)

    stub.script = answer
    uri = session.open(path)
    await session.settled()
    started = time.monotonic()
    result = await session.command("run", uri)
    ended = time.monotonic()
    rounds = len(read_run(Path(result["run_dir"]))["rounds"])
    before, after = arrivals[0] - started, ended - arrivals[-1] - latency
    print(
        f"{task.name:24} {result['status']:14} {rounds} rounds, {(ended - started) / rounds / latency:5.3f} times: "
        f"{before * 1000:4.0f} ms to the first request, {after * 1000:5.0f} ms after the last reply",
        flush=True,
    )
    return ended - started, rounds


async def measure(tasks: Sequence[Task], replies: Path, latency: float) -> list[tuple[float, int]]:
    recording = read_replies(replies)
    with tempfile.TemporaryDirectory() as scratch, ProviderStub() as stub:
        home = Path(scratch).resolve()
        env = stub.env | {"AUTOCHIP_CONFIG": str(home / "none.toml")}
        async with editor(home, env) as session:
            easy = next(task for task in tasks if recording.entries(task.name)[-1].depth == 0)
            print("Cold, and not counted:")
            await timed(session, stub, home / "cold", easy, recording.entries(easy.name), latency)
            print("Warm:")
            return [
                await timed(session, stub, home / f"task{number}", task, recording.entries(task.name), latency)
                for number, task in enumerate(tasks)
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--latency", type=float, default=2.0, metavar="SECONDS")
    options = parser.parse_args()
    runs = asyncio.run(measure(read_suite(options.suite)[:: options.every], options.replies, options.latency))
    ratios = [seconds / rounds / options.latency for seconds, rounds in runs]
    low, median, high = statistics.quantiles(ratios, method="inclusive")
    print(f"{len(ratios)} tasks: median {median:.3f} times the latency, quartiles {low:.3f} and {high:.3f}")
    print(f"{sum(ratio <= 1.1 for ratio in ratios)} within 1.1 times; the worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
