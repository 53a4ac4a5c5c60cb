"""On real projects with a flow of their own: is the verdict that flow's, at what cost, and are bugs found and fixed?

python benchmarks/flows.py agreement TESTS.json CLONES RESULTS.jsonl [--only REGEX]
python benchmarks/flows.py bugs BUGS.json CLONES RESULTS.jsonl [--part set-aside] [--only REGEX] [--seconds 120]

The files are those of real_bug_set.py, with a Makefile as the testbench. For `agreement`, a test has `own`: the shell
command that runs it in the clone and exits with 0 for a pass. It is run on a copy, with its first bug (if it has one)
and then with none, which gives the times. `environment` names the virtual environment for both, and `flags` are added
to `autochip check`.

All times are processor time. `--seconds` covers the check, the explanation and the repair together, and 0 tries no
repair. What RESULTS.jsonl holds already is not run again.
"""

import argparse
import contextlib
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs, edited, read_test
from real_repair_grade import ProcessorLimit, grade, processor_seconds

from autochip_lsp.cancel import Cancelled
from autochip_lsp.explain import explain
from autochip_lsp.judge import Judge
from autochip_lsp.repair.design_repair import repairs

_CAPS = ("prlimit", f"--as={6 * 2**30}", "--cpu=300", "timeout", "900")
Row = dict[str, Any]


def _resumed(file: Path, jobs: Mapping[str, Callable[[], Row]]) -> list[Row]:
    """Return each job's row, running only those that the file lacks."""
    rows = {row["name"]: row for row in map(json.loads, file.read_text().splitlines() if file.exists() else ())}
    for name, job in jobs.items():
        if name not in rows:
            rows[name] = {"name": name, **job()}
            print(rows[name], flush=True)
            with file.open("a") as lines:
                print(json.dumps(rows[name]), file=lines)
    return [rows[name] for name in jobs]


def compared(entry: Row, clones: Path) -> Row:
    """Run the project's own flow and ours on the design with a bug, and then on the design as it is."""
    test, row = read_test(entry, clones), dict[str, Any](own=[], ours=[])
    programs = [f"{entry['environment']}/bin"] if "environment" in entry else []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(test.root, Path(scratch, test.root.name), symlinks=True))
        environment = os.environ | {"PWD": str(root), "PATH": os.pathsep.join([*programs, os.environ["PATH"]])}
        check = [str(Path(sys.executable).with_name("autochip")), "check", entry["design"], *entry.get("flags", ())]

        def timed(command: list[str]) -> tuple[int, float]:
            began = processor_seconds()
            code = subprocess.run([*_CAPS, *command], cwd=root, env=environment, capture_output=True).returncode
            return code, round(processor_seconds() - began, 2)

        def put(changed: Mapping[Path, str]) -> None:
            for path, text in test.texts(changed).items():
                (root / path.relative_to(test.root)).write_text(text)

        none = {"file": entry["design"], "edits": []}
        bug = next((bug for bug in entry.get("bugs", ()) if bug.get("status") != "timeout"), none)
        original = (file := test.root / bug["file"]).read_bytes()
        # The project's own flow runs last, as what it leaves in the folder would make our recording of it stale.
        for side, command in (("ours", [*check, "--no-history"]), ("own", ["sh", "-c", entry["own"]])):
            for text in (edited(original, bug["edits"]), original):
                put({file: text.decode()})
                row[side].append(timed(command))
    return row | {"directives": len(test.directives)}


def agreement(arguments: argparse.Namespace) -> None:
    entries = {f"{entry['repository']} {entry['module']}": entry for entry in json.loads(arguments.listing.read_text())}
    jobs = {n: partial(compared, e, arguments.clones) for n, e in entries.items() if re.search(arguments.only, n)}
    rows = _resumed(arguments.results, jobs)
    print("| Test | Directives | Own flow | Ours | Own s | Warm check s | Ratio |\n" + "|---" * 7 + "|")
    for row in rows:
        own = ", ".join("fail" if code else "pass" for code, _ in row["own"])
        said = ", ".join(("pass", "fail", "no verdict")[min(code, 2)] for code, _ in row["ours"])
        theirs, ours = row["own"][-1][1], row["ours"][-1][1]
        print(f"| {row['name']} | {row['directives']} | {own} | {said} | {theirs} | {ours} | {ours / theirs:.2f} |")


def attempted(bug: RealBug, seconds: float, simulate_seconds: float) -> Row:
    began, limit, repair = processor_seconds(), ProcessorLimit(seconds or math.inf), None
    judge = Judge(bug.project(), replace(SETTINGS, simulate_seconds=simulate_seconds))
    row: Row = {"aside": bug.test.set_aside, "kind": bug.kind, "rank": None}
    with contextlib.suppress(Cancelled):
        row["status"] = judge.check(limit).status
        explanation = explain(judge, None, judge.check(), limit)
        places = [suspect.place for suspect in explanation.failures[0].suspects] if explanation else []
        hits = (p.file == bug.file and any(p.line <= line <= p.end_line for line in bug.lines) for p in places)
        row["rank"] = next((n for n, hit in enumerate(hits, 1) if hit), None)
        row["said"] = explanation and explanation.failures[0].message
        row["explained"] = round(processor_seconds() - began, 1)
        repair = next(repairs(judge, explanation, 100 * seconds, limit), None) if seconds else None
    row |= {"seconds": round(processor_seconds() - began, 1), "steps": repair and repair.steps}
    return row | {"grade": grade(bug, judge.snapshot, repair.patch) if repair else "none"}


def bugs(arguments: argparse.Namespace) -> None:
    limits = arguments.seconds, arguments.simulate_seconds
    rows = _resumed(arguments.results, {bug.name: partial(attempted, bug, *limits) for bug in chosen_bugs(arguments)})
    print("| Projects | Bugs | First | In three | Right repair | Wrong | Cannot tell | Median s to a right one |")
    print("|---" * 8 + "|")
    for name, aside in (("Set aside", True), ("Tuning", False)):
        if group := [row for row in rows if row["aside"] == aside]:
            right = [row["seconds"] for row in group if row["grade"] in ("identical", "alike")]
            ranks = [sum((row["rank"] or 99) <= most for row in group) for most in (1, 3)]
            others = [sum(row["grade"] == kind for row in group) for kind in ("wrong", "unknown")]
            cells = [len(group), *ranks, len(right), *others, f"{statistics.median(right or [0]):.1f}"]
            print(f"| {name} | {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("agreement", "bugs"))
    add_arguments(parser)
    parser.add_argument("results", type=Path, help="the file of results, which is added to")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--simulate-seconds", type=float, default=SETTINGS.simulate_seconds)
    arguments = parser.parse_args()
    (agreement if arguments.what == "agreement" else bugs)(arguments)


if __name__ == "__main__":
    main()
