"""Does every correct design pass, and does every empty one fail?

python benchmarks/verdicts.py SUITE... [--iverilog PATH]
"""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus import solution

from autochip_lsp.bench.suites import Task, read_suite
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.runner import cores


def judge_task(task: Task, settings: Settings) -> tuple[Verdict, Verdict]:
    project = task.project(solution(task))
    stub = task.project(f"{project.header}\nendmodule")
    return Judge(project, settings).check(), Judge(stub, settings).check()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--iverilog")
    arguments = parser.parse_args()
    settings = Settings(iverilog=arguments.iverilog)
    for suite in arguments.suites:
        tasks, stubs, passed = read_suite(suite), Counter[str](), 0
        with ThreadPoolExecutor(cores()) as pool:
            for task, (correct, stub) in zip(tasks, pool.map(lambda t: judge_task(t, settings), tasks), strict=True):
                passed += correct.passed
                stubs[stub.status] += 1
                if not correct.passed:
                    first = correct.diagnostics[0]
                    print(
                        f"  {task.name}: {correct.status} at {first.place.file.name}:{first.place.line}: {first.message}"
                    )
                if stub.status != "mismatch" and correct.passed:
                    print(f"  {task.name}, empty: {stub.status} ({', '.join(d.code for d in stub.diagnostics[:1])})")
        print(f"{suite.name}: {passed} of {len(tasks)} correct designs pass; empty modules: {dict(stubs)}", flush=True)


if __name__ == "__main__":
    main()
