"""Whether a killed bench resumes to the same results, and how its time and memory grow with the suite.

python benchmarks/resume.py [--tasks N]

The suite is copies of a small counter. A stub on loopback solves a third at once, a third after feedback, and the
rest never.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, fenced, write
from support.provider_stub import ProviderStub


def answer(request: Any) -> str:
    number = int(re.findall(r"Task (\d+)", request.prompt)[0])
    return fenced(GOOD if number % 3 < len(request.messages) // 2 else BAD)


def make_suite(folder: Path, tasks: int) -> Path:
    for number in range(tasks):
        design = f"{SPEC}// Task {number}.\n{HEADER}\nendmodule\n"
        write(folder / f"task{number}", {"counter.v": design, "counter_tb.v": TESTBENCH})
    return folder


def start(suite: Path, out: Path, stub: Any) -> "subprocess.Popen[bytes]":
    flags = ["--model", "openai:gpt-4o-mini", "-k", "2", "-d", "1", "--repair-seconds", "0", "--budget", "10"]
    command = [str(Path(sys.executable).with_name("autochip")), "bench", str(suite), *flags, "--out", str(out)]
    env = os.environ | stub.env | {"AUTOCHIP_CONFIG": str(out / "none.toml")}
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def whole(suite: Path, out: Path, stub: Any) -> str:
    started = time.monotonic()
    _, status, usage = os.wait4(start(suite, out, stub).pid, 0)
    if status:
        raise SystemExit(f"The bench of {suite} ended with status {os.waitstatus_to_exitcode(status)}.")
    megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return f"{time.monotonic() - started:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of processor time), {megabytes:.0f} MB"


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=30)
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as scratch, ProviderStub(answer) as stub:
        home = Path(scratch)
        suite, unbroken, broken = make_suite(home / "suite", tasks), home / "unbroken", home / "broken"
        print(f"{tasks} tasks: {whole(suite, unbroken, stub)}, {(needed := len(stub.requests))} requests")
        with start(suite, broken, stub) as process:
            while process.poll() is None and len(lines(broken / "results.jsonl")) < tasks // 2:
                time.sleep(0.01)
            process.kill()
        open_bills = list(Counter(line["request"] for line in lines(broken / "ledger.jsonl")).values()).count(1)
        print(f"Killed after {len(lines(broken / 'results.jsonl'))} tasks, with {open_bills} requests in flight")
        whole(suite, broken, stub)
        pairs = list(zip(lines(unbroken / "results.jsonl"), lines(broken / "results.jsonl"), strict=True))
        differing = Counter(key for one, other in pairs for key in one if key != "seconds" and one[key] != other[key])
        print(
            f"Resumed: {len(stub.requests) - needed} requests in all; fields that differ: {dict(differing) or 'none'}"
        )
        print(f"{10 * tasks} tasks: {whole(make_suite(home / 'large', 10 * tasks), home / 'tenfold', stub)}")


if __name__ == "__main__":
    main()
