"""Add bugs to a list of passing tests: real fixes from each clone's history, put back, and seeded ones.

python benchmarks/real_bug_collect.py TESTS.json CLONES OUT.json [--real N] [--seeded N] [--seed N]

A bug is kept only if it compiles and the project's own testbench then fails or hangs.
"""

import argparse
import json
import random
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from localisation_bugs import Bug, bugs, statement_bugs
from real_bug_set import SETTINGS, ByteEdit, RealTest, decoded, edited, read_test

from autochip_lsp.judge import Judge
from autochip_lsp.verilog import scanner

_FIX = re.compile(r"(?i)fix|bug|correct|wrong|typo|mistake|miss|forgot|error|oops|work")
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@.*\n((?:[-+\\].*\n)*)", re.MULTILINE)
_MAX_HUNKS = 4
_MAX_LINES = 6
_ATTEMPTS = 4

Candidate = dict[str, Any]


def _git(root: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=False).stdout.decode("latin-1")


def _code(line: str) -> str:
    return "".join(line.split("//")[0].split())


def _places(lines: Sequence[str], wanted: Sequence[str]) -> list[int]:
    return [n for n in range(len(lines)) if lines[n : n + len(wanted)] == wanted]


def _undone(hunk: re.Match[str], then: Sequence[str], now: Sequence[str]) -> tuple[int, int, list[str]] | None:
    """Return the lines of today's file that a hunk wrote, and those that they replaced. None if they have changed."""
    count = int(hunk[2] or 1)
    start = int(hunk[1]) - (1 if count else 0)
    old = [line[1:] + "\n" for line in hunk[3].split("\n") if line.startswith("-")]
    for margin in range(0 if count else 1, 4):
        found = _places(now, then[max(start - margin, 0) : start + count + margin])
        if len(found) == 1:
            return found[0] + min(margin, start), count, old
    return None


def real_fixes(test: RealTest, file: Path) -> Iterator[Candidate]:
    """Yield each small commit whose message speaks of a fix, as the edits that undo it in today's file."""
    name, raw = str(file.relative_to(test.root)), file.read_bytes().decode("latin-1").splitlines(keepends=True)
    now = [_code(line) for line in raw]
    log = _git(test.root, "log", "-p", "-U0", "--no-merges", "--format=%x00%h %s", "--", name)
    for entry in log.split("\0")[1:]:
        commit, _, subject = entry.partition("\n")[0].partition(" ")
        sides = [
            (hunk, *([_code(x[1:]) for x in hunk[3].split("\n") if x[:1] == sign and _code(x[1:])] for sign in "-+"))
            for hunk in _HUNK.finditer(entry)
        ]
        changes = [(hunk, max(len(old), len(new))) for hunk, old, new in sides if old != new]
        if not _FIX.search(subject) or not 0 < len(changes) <= _MAX_HUNKS or sum(n for _, n in changes) > _MAX_LINES:
            continue
        then = [_code(line) for line in _git(test.root, "show", f"{commit}:{name}").split("\n")]
        undone = [found for hunk, _ in changes if (found := _undone(hunk, then, now))]
        edits = [(len("".join(raw[:at])), len("".join(raw[at : at + n])), "".join(old)) for at, n, old in undone]
        if edits:
            yield {"name": f"{test.root.name}-{commit}", "file": name, "fix_commit": commit, "edits": sorted(edits)}


def seeded(test: RealTest, files: Sequence[Path], chance: random.Random) -> Iterator[Candidate]:
    """Yield bugs in files chosen by their size. One in three is a missing or an extra statement."""
    texts = {file: file.read_bytes().decode("latin-1") for file in files}
    sources: dict[tuple[Path, bool], Iterator[Bug]] = {}
    sizes = [min(scanner.code(texts[file]).count(";"), 150) for file in files]
    for number in range(1000):
        file, whole = chance.choices(files, sizes)[0], chance.random() < 1 / 3
        source = sources.setdefault((file, whole), (statement_bugs if whole else bugs)(texts[file], chance))
        if bug := next(source, None):
            name, edits = str(file.relative_to(test.root)), [(bug.start, bug.end - bug.start, bug.text)]
            yield {
                "name": f"{test.module}-{number}",
                "file": name,
                "fix_commit": None,
                "kind": bug.kind,
                "edits": edits,
            }


def faulty_lines(data: bytes, edits: Sequence[ByteEdit]) -> list[int]:
    """Return the lines of the buggy text that the edits wrote or, where they only removed, the code on either side."""
    buggy, shift, found = edited(data, edits).decode("latin-1"), 0, set[int]()
    code = [n for n, line in enumerate(scanner.code(buggy).split("\n"), 1) if line.strip()]
    for offset, removed, text in sorted(edits):
        start = offset + shift
        first, last = (buggy.count("\n", 0, at) + 1 for at in (start, start + len(text.rstrip())))
        written = [n for n in code if first <= n <= last and text.strip()]
        found.update(written or [*[n for n in code if n < first][-1:], *[n for n in code if n >= first][:1]])
        shift += len(text.encode()) - removed
    return sorted(found)


def _failing(test: RealTest, candidates: Iterator[Candidate], count: int, seconds: float) -> Iterator[Candidate]:
    settings = replace(SETTINGS, simulate_seconds=seconds)
    for bug in islice(candidates, count * _ATTEMPTS):
        file = test.root / bug["file"]
        data = file.read_bytes()
        buggy = decoded(edited(data, bug["edits"]))
        if scanner.defined_names(buggy) != scanner.defined_names(decoded(data)):
            continue
        status = Judge(test.project({file: buggy}), settings).check().status
        if status in ("mismatch", "timeout"):
            yield bug | {"lines": faulty_lines(data, bug["edits"]), "status": status}
            if not (count := count - 1):
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("tests", "clones", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--real", type=int, default=6, help="at most this many real fixes for each test")
    parser.add_argument("--seeded", type=int, default=3, help="for each test, unless it has a `seeded` of its own")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    entries, known = json.loads(arguments.tests.read_text()), set[str]()
    for entry in entries:
        test, found = read_test(entry, arguments.clones), entry.setdefault("bugs", [])
        known.update(bug["fix_commit"] for bug in found)
        if not (count := entry.get("seeded", arguments.seeded)) and not entry.get("real", arguments.real):
            continue
        project = test.project()
        if not (verdict := Judge(project, SETTINGS).check()).passed:
            print(f"{test.repository}: {test.module} {verdict.summary}, so it gets no bugs")
            continue
        files = sorted({project.design.path, *(project.units[name].path for name in project.under_test[1:])})
        seconds = 1.5 + 8 * verdict.seconds
        fixes = (bug for file in files for bug in real_fixes(test, file) if bug["fix_commit"] not in known)
        found += _failing(test, fixes, entry.get("real", arguments.real), seconds)
        known.update(bug["fix_commit"] for bug in found)
        found += _failing(test, seeded(test, files, random.Random(f"{arguments.seed} {test.module}")), count, seconds)
        print(f"{test.repository}: {test.module} has {len(found)} bugs", flush=True)
        arguments.out.write_text(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main()
