"""On real projects with a flow of their own: is the verdict that flow's, and at what cost?

python benchmarks/flows.py TESTS.json CLONES RESULTS.jsonl [--only REGEX] [--edit code]

The file is that of real_bug_set.py, with a Makefile as the testbench. A test also has `own`: the shell command that
runs it in the clone and exits with 0 for a pass. `environment` names the virtual environment for both, and `flags` are
added to `autochip check`.

Each side runs in a copy of its own: with the test's first bug (if it has one), and then on the design as it is, three
times, each after an edit that no cache has seen. That is a new comment, or with `--edit code` a new statement, for which
Verilator's C++ must be compiled again. The check is timed as a command, and inside a running process, as an editor's
server makes it.

A time is the median of the three, in processor time. What RESULTS.jsonl holds already is not run again.
"""

import argparse
import contextlib
import io
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from real_bug_set import add_arguments, decoded, edited, read_test
from real_repair_grade import processor_seconds

from autochip_lsp.cli.main import main as autochip

_CAPS = ("prlimit", f"--as={6 * 2**30}", "--cpu=300", "timeout", "900")
_RUNS = 3
_EDITS = {"comment": "/* {} */", "code": 'initial if ($test$plusargs("{}")) $finish;'}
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


def _command(*words: str) -> int:
    return subprocess.run([*_CAPS, *words], capture_output=True, check=False).returncode


def _in_this_process(arguments: Sequence[str]) -> int:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return autochip(arguments)


def _touched(text: str, edit: str) -> str:
    head, end, tail = text.rpartition("endmodule")
    return f"{head}{_EDITS[edit].format(uuid.uuid4().hex)} {end}{tail}"


def _timed(entry: Row, clones: Path, edit: str, run: Callable[[], int], with_bug: bool = True) -> Row:
    """Return the exit statuses with the bug and without it, and the time of a warm run."""
    test, none = read_test(entry, clones), {"file": entry["design"], "edits": []}
    bug = next((bug for bug in entry.get("bugs", ()) if bug.get("status") != "timeout"), none)
    original = (file := test.root / bug["file"]).read_bytes()
    first = edited(original, bug["edits"] if with_bug else ())
    programs = [f"{entry['environment']}/bin"] if "environment" in entry else []
    statuses, seconds = [], []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(test.root, Path(scratch, test.root.name), symlinks=True))
        environment = {"PWD": str(root), "PATH": os.pathsep.join([*programs, os.environ["PATH"]])}
        with contextlib.chdir(root), mock.patch.dict(os.environ, environment):
            for version in (decoded(first), *(_touched(decoded(original), edit) for _ in range(_RUNS))):
                for path, text in test.texts({file: version}).items():
                    (root / path.relative_to(test.root)).write_text(text)
                began = processor_seconds()
                statuses.append(run())
                seconds.append(processor_seconds() - began)
    return {"statuses": [statuses[0], max(statuses[1:])], "seconds": round(statistics.median(seconds[1:]), 2)}


def compared(entry: Row, clones: Path, edit: str) -> Row:
    """Run the project's own flow and ours."""
    check = ["check", entry["design"], *entry.get("flags", ()), "--no-history"]
    timed = partial(_timed, entry, clones, edit)
    return {
        "directives": len(entry.get("directives", ())),
        "own": timed(partial(_command, "sh", "-c", entry["own"])),
        "command": timed(partial(_command, str(Path(sys.executable).with_name("autochip")), *check)),
        "process": timed(partial(_in_this_process, check), with_bug=False),
    }


def agreement(arguments: argparse.Namespace) -> None:
    entries = {f"{entry['repository']} {entry['module']}": entry for entry in json.loads(arguments.listing.read_text())}
    chosen = (name for name in entries if re.search(arguments.only, name))
    jobs = {name: partial(compared, entries[name], arguments.clones, arguments.edit) for name in chosen}
    rows = _resumed(arguments.results, jobs)
    print(
        "| Test | Directives | Own flow | Ours | Own s | Command s | Ratio | In one process s | Ratio |\n"
        + "|---" * 9
        + "|"
    )
    for row in rows:
        own = ", ".join("fail" if code else "pass" for code in row["own"]["statuses"])
        said = ", ".join(("pass", "fail", "no verdict")[min(code, 2)] for code in row["command"]["statuses"])
        theirs, *times = (row[side]["seconds"] for side in ("own", "command", "process"))
        ours = " | ".join(f"{seconds} | {seconds / theirs:.2f}" for seconds in times)
        print(f"| {row['name']} | {row['directives']} | {own} | {said} | {theirs} | {ours} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("results", type=Path, help="the file of results, which is added to")
    parser.add_argument("--edit", choices=_EDITS, default="comment", help="what changes before a timed run")
    agreement(parser.parse_args())


if __name__ == "__main__":
    main()
