"""On real projects with a flow of their own: is the verdict that flow's, at what cost, and are bugs found and fixed?

python benchmarks/flows.py agreement TESTS.json CLONES [--only REGEX]
python benchmarks/flows.py bugs BUGS.json CLONES [--part set-aside] [--only REGEX] [--seconds 120]

The files are those of real_bug_set.py, with a Makefile as the testbench. For `agreement`, a test has `own`: the shell
command that runs it in the clone and exits with 0 for a pass. It is run on a copy, with no bug and with its first one.
All times are processor time. `--seconds` covers the check, the explanation and the repair together.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs, edited, read_test
from real_repair_grade import ProcessorLimit, grade, processor_seconds

from autochip_lsp.cancel import Cancelled
from autochip_lsp.explain import explain
from autochip_lsp.judge import Judge
from autochip_lsp.repair.design_repair import repairs

_CAPS = ("prlimit", f"--as={6 * 2**30}", "--cpu=300", "timeout", "900")


@dataclass(frozen=True)
class Attempt:
    rank: int | None
    grade: str
    seconds: float


def _timed(command: list[str], folder: Path) -> tuple[int, float]:
    began, environment = processor_seconds(), os.environ | {"PWD": str(folder)}
    code = subprocess.run([*_CAPS, *command], cwd=folder, env=environment, capture_output=True).returncode
    return code, processor_seconds() - began


def agreement(arguments: argparse.Namespace) -> None:
    print("| Project | Test | Directives | Own flow | Ours | Own s | Warm check s | Ratio |\n" + "|---" * 8 + "|")
    for entry in json.loads(arguments.listing.read_text()):
        test = read_test(entry, arguments.clones)
        if not re.search(arguments.only, f"{test.repository} {test.module}"):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(shutil.copytree(test.root, Path(scratch, test.root.name), symlinks=True))
            design = root / test.design.relative_to(test.root)
            design.write_text(test.texts({})[test.design])
            ours = [str(Path(sys.executable).with_name("autochip")), "check", "--no-history", str(design)]
            theirs = ["sh", "-c", entry["own"]]
            _timed(ours, root)
            checks = [_timed(ours, root)]
            owns = [_timed(theirs, root)]
            for bug in [bug for bug in entry.get("bugs", ()) if bug.get("status") != "timeout"][:1]:
                buggy = edited((test.root / bug["file"]).read_bytes(), bug["edits"]).decode()
                for path, text in test.texts({test.root / bug["file"]: buggy}).items():
                    (root / path.relative_to(test.root)).write_text(text)
                checks.append(_timed(ours, root))
                owns.append(_timed(theirs, root))
        own = ", ".join("fail" if code else "pass" for code, _ in owns)
        said = ", ".join(("pass", "fail", "no verdict")[min(code, 2)] for code, _ in checks)
        times = f"{owns[0][1]:.1f} | {checks[0][1]:.1f} | {checks[0][1] / owns[0][1]:.2f}"
        print(f"| {test.repository} | {test.module} | {len(test.directives)} | {own} | {said} | {times} |", flush=True)


def attempted(bug: RealBug, seconds: float, simulate_seconds: float) -> Attempt | None:
    """Return None for a bug that its test does not catch after all."""
    began, limit, rank, repair = processor_seconds(), ProcessorLimit(seconds), None, None
    judge = Judge(bug.project(), replace(SETTINGS, simulate_seconds=simulate_seconds))
    with contextlib.suppress(Cancelled):
        if judge.check(limit).passed:
            return None
        explanation = explain(judge, None, judge.check(), limit)
        places = [suspect.place for suspect in explanation.failures[0].suspects] if explanation else []
        hits = (p.file == bug.file and any(p.line <= line <= p.end_line for line in bug.lines) for p in places)
        rank = next((n for n, hit in enumerate(hits, 1) if hit), None)
        repair = next(repairs(judge, explanation, 100 * seconds, limit), None)
    used = processor_seconds() - began
    return Attempt(rank, grade(bug, judge.snapshot, repair.patch) if repair else "none", used)


def bugs(arguments: argparse.Namespace) -> None:
    results = {}
    for bug in chosen_bugs(arguments):
        if (one := attempted(bug, arguments.seconds, arguments.simulate_seconds)) is None:
            continue
        results[bug] = one
        print(f"{bug.name} ({bug.kind}): rank {one.rank}, {one.grade}, {one.seconds:.1f} s", flush=True)
    print("| Projects | Bugs | First | In three | Right repair | Wrong | Cannot tell | Median s to a right one |")
    print("|---" * 8 + "|")
    for name, aside in (("Set aside", True), ("Tuning", False)):
        if group := [one for bug, one in results.items() if bug.test.set_aside == aside]:
            right = [one.seconds for one in group if one.grade in ("identical", "alike")]
            ranks = [sum((one.rank or 99) <= most for one in group) for most in (1, 3)]
            others = [sum(one.grade == kind for one in group) for kind in ("wrong", "unknown")]
            cells = [len(group), *ranks, len(right), *others, f"{statistics.median(right or [0]):.1f}"]
            print(f"| {name} | {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("agreement", "bugs"))
    add_arguments(parser)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--simulate-seconds", type=float, default=SETTINGS.simulate_seconds)
    arguments = parser.parse_args()
    (agreement if arguments.what == "agreement" else bugs)(arguments)


if __name__ == "__main__":
    main()
