"""On real projects with a flow of their own: is the verdict that flow's, and at what cost?

python benchmarks/flows.py TESTS.json CLONES RESULTS.jsonl [--only REGEX]

The file is that of real_bug_set.py, with a Makefile as the testbench. A test also has `own`: the shell command that
runs it in the clone and exits with 0 for a pass. It is run on a copy, with its first bug (if it has one) and then with
none, which gives the times. `environment` names the virtual environment for both, and `flags` are added to
`autochip check`. The same two checks are also made in one process, as an editor's server makes them.

All times are processor time. What RESULTS.jsonl holds already is not run again.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from real_bug_set import add_arguments, edited, read_test
from real_repair_grade import processor_seconds

_CAPS = ("prlimit", f"--as={6 * 2**30}", "--cpu=300", "timeout", "900")
_IN_ONE_PROCESS = """
import resource, sys
from pathlib import Path
from autochip_lsp.cli.main import main

def used():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

file, right = Path(sys.argv[1]), sys.stdin.read()
main(sys.argv[2:])
file.write_text(right)
began = used()
main(sys.argv[2:])
print(used() - began)
"""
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
        put({file: edited(original, bug["edits"]).decode()})
        right = test.texts({file: original.decode()})[file].encode()
        command = [*_CAPS, sys.executable, "-c", _IN_ONE_PROCESS, bug["file"], *check[1:], "--no-history"]
        said = subprocess.run(command, cwd=root, env=environment, input=right, capture_output=True, check=True).stdout
        row["warm"] = round(float(said.split()[-1]), 2)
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
    print(
        "| Test | Directives | Own flow | Ours | Own s | Command s | Ratio | In one process s | Ratio |\n"
        + "|---" * 9
        + "|"
    )
    for row in rows:
        own = ", ".join("fail" if code else "pass" for code, _ in row["own"])
        said = ", ".join(("pass", "fail", "no verdict")[min(code, 2)] for code, _ in row["ours"])
        theirs = row["own"][-1][1]
        ours = " | ".join(f"{seconds} | {seconds / theirs:.2f}" for seconds in (row["ours"][-1][1], row["warm"]))
        print(f"| {row['name']} | {row['directives']} | {own} | {said} | {theirs} | {ours} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("results", type=Path, help="the file of results, which is added to")
    agreement(parser.parse_args())


if __name__ == "__main__":
    main()
