"""Does our verdict on RTLLM's recorded attempts agree with plain Icarus?

python benchmarks/attempts.py RTLLM
"""

import argparse
import shutil
from collections import Counter
from difflib import get_close_matches
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.judge import Judge
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process.runner import Limits, run
from autochip_lsp.simulators.process.scratch import scratch_folder

SECONDS = 5


def plain_icarus(task: Task, attempt: Path) -> str:
    """As a user would: both files in the testbench's folder, and a look for its closing line."""
    tools, limits = find_toolchain(), Limits(SECONDS, 2048, 16)
    with scratch_folder() as folder:
        for file in task.path.parent.iterdir():
            shutil.copyfile(file, folder / file.name)
        shutil.copyfile(attempt, folder / "attempt.v")
        if run([str(tools.iverilog), "-g2012", "-o", "sim", "testbench.v", "attempt.v"], folder, limits).code:
            return "does not compile"
        finished = run([str(tools.vvp), "-n", "sim"], folder, limits)
    return "does not end" if finished.limit else "passes" if "Your Design Passed" in finished.output else "fails"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    suite = parser.parse_args().suite
    tasks = {task.name: task for task in read_suite(suite)}
    same = {"passes": "pass", "fails": "mismatch", "does not end": "timeout", "does not compile": "compile-error"}
    pairs = Counter[tuple[str, str]]()
    for attempt in sorted(suite.glob("_*/*/*.v")):
        task = tasks[get_close_matches(attempt.stem, tasks, 1)[0]]
        ours = Judge(task.project(textfile.read(attempt).text), Settings(simulate_seconds=SECONDS)).check()
        plain = plain_icarus(task, attempt)
        pairs[plain, ours.status] += 1
        if ours.status != same[plain]:
            first = ours.diagnostics[0].message[:150] if ours.diagnostics else ""
            print(f"  {attempt.parent.name}/{attempt.name}: plain Icarus: {plain}; ours: {ours.status}: {first}")
    for (plain, status), count in sorted(pairs.items()):
        print(f"{count:4}  plain Icarus: {plain}; ours: {status}")


if __name__ == "__main__":
    main()
