"""Is our verdict a real project's own, and does any bug pass that its testbench catches?

python benchmarks/real_verdicts.py LISTING CLONES [--bugs N]

The listing is that of `real_bug_set`. Each test also has `fails`, a pattern for a line by which its testbench reports a
failure, and may have `passes`, one for a line without which it has not passed. They are matched against the log of
a plain run, and AutoChip never sees them.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from real_bug_collect import seeded
from real_bug_set import SETTINGS, decoded, edited, read_test

from autochip_lsp.design.project import Project
from autochip_lsp.judge import Judge
from autochip_lsp.simulators.icarus.heartbeat import OFF
from autochip_lsp.simulators.selection import simulator_for

_QUICK_SECONDS = 0.2
"""Bugs are seeded under the tests that take less."""


def own_verdict(entry: Mapping[str, Any], project: Project, seconds: float | None = None) -> bool | None:
    """Return whether a plain run passes by the project's own words, or None if it does not compile or end."""
    with simulator_for(project, replace(SETTINGS, stall_seconds=0)).build(project.files()) as build:
        run = build.run([OFF], work_seconds=seconds) if build.ok else None
    if run is None or run.limit:
        return None
    return not re.search(entry["fails"], run.output) and bool(re.search(entry.get("passes", ""), run.output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--bugs", type=int, default=6, help="caught bugs for each quick test")
    arguments = parser.parse_args()
    agreement, statuses = Counter[bool](), Counter[str]()
    for entry in json.loads(arguments.listing.read_text()):
        test = read_test(entry, arguments.clones)
        project = test.project()
        own, verdict = own_verdict(entry, project), Judge(project, SETTINGS).check()
        agreement[agrees := verdict.status == ("pass" if own else "mismatch")] += 1
        if not agrees:
            print(f"{test.testbench[0]}: own {own}, ours {verdict.status}: {verdict.reason}", flush=True)
        wanted = arguments.bugs if own and verdict.seconds < _QUICK_SECONDS else 0
        for bug in islice(seeded(test, [test.design], random.Random(0)), 3 * wanted):
            buggy = test.project({test.design: decoded(edited(test.design.read_bytes(), bug["edits"]))})
            if wanted and own_verdict(entry, buggy, 0.1 + 2 * verdict.seconds) is False:
                found, wanted = Judge(buggy, SETTINGS).check(), wanted - 1
                statuses[found.status] += 1
                if found.status != "mismatch":
                    print(f"{test.testbench[0].name} {bug['edits']}: {found.status}: {found.reason}", flush=True)
        print(f"{test.testbench[0].name}: so far {dict(agreement)}, {dict(statuses)}", file=sys.stderr, flush=True)
    print(f"{agreement[True]} of {agreement.total()} verdicts are the project's own")
    print(f"{statuses.total()} seeded bugs that a plain run catches: {dict(statuses)}")


if __name__ == "__main__":
    main()
