"""On the tests of real projects, how many variants a second are decided, against an earlier release in the same run?

python benchmarks/real_throughput.py BUGS.json CLONES RELEASE [--only REGEX]

RELEASE is a checkout of 9719e41. Both draw evenly from the same edits to the faulty module. Time is processor time,
with each side's preparation. A variant is decided as repair decides it: it fails in the native kernel, has run in
the simulator, or is known never to act differently.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs
from real_repair_grade import processor_seconds

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch.selector import Edit, SelectorScreen
from autochip_lsp.mutation.mutation import applied
from autochip_lsp.mutation.operators import RULES, suggestions
from autochip_lsp.repair.native.screen import native_screen
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner

_OURS, _THEIRS, _BATCH = 600, 16, 160
# It leaves out the release's own preparation, which its few variants could not make up for.
_IN_THE_RELEASE = """
import json, resource, sys
from pathlib import Path
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch import Screen
from autochip_lsp.judge.batch_outcome import Trial
from autochip_lsp.settings import Settings

def used():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

given = json.load(sys.stdin)
workspace = Workspace({Path(path): text for path, text in given["texts"].items()}, (Path(given["root"]),))
named = {"testbench": [Path(path) for path in given["testbench"]]}
judge = Judge(open_project(Path(given["design"]), workspace, given["module"], named), Settings(simulate_seconds=10))
screen = Screen(judge, judge.project.design.module, judge.check())
began = used()
screen.run(given["variants"], Trial())
print(used() - began)
"""


def measured(bug: RealBug, release: Path, has_compiler: bool) -> float:
    """Return how many times the release's rate repair decides variants at."""
    judge, cancel = Judge(bug.project(), replace(SETTINGS, simulate_seconds=10)), Cancel()
    text, verdict = judge.project.texts[bug.file], judge.check()
    at = len("".join(text.splitlines(keepends=True)[: bug.lines[0] - 1]))
    span = next(span for span in scanner.modules(text) if span.end > at)
    module = text[span.start : span.end]
    pool = [one for one in suggestions(module, [rule for rule in RULES if rule.tier < 3]) if applied(module, one)]

    began, screen = processor_seconds(), SelectorScreen(judge, verdict)
    screen.forks &= has_compiler
    screen.survey({}, 30, cancel)
    source = screen.sources[bug.file]
    shift = span.start + source.skip
    drawn = pool[:: max(len(pool) // _OURS, 1)][:_OURS]
    variants = [Edit(source, tuple(TextEdit(e.start + shift, e.end + shift, e.text) for e in m.edits)) for m in drawn]
    native = native_screen(screen, cancel) if has_compiler else None
    trials = native.run(variants, cancel) if native else {}
    left = [edit for edit in variants if edit not in trials or trials[edit].gets_further]
    if unknown := [edit for edit in left if screen.place(edit) and edit not in trials]:
        screen.probe(unknown, cancel)
    waiting, results = [edit for edit in left if edit.first is not None], Counter(native=len(variants) - len(left))
    while waiting:
        batch = [edit for edit in waiting if edit.placed][:_BATCH] or waiting[:1]
        ran = screen.run(batch, 0, cancel)
        results.update(one.result for one in ran.values())
        waiting = [edit for edit in waiting if edit not in ran]
    seconds = processor_seconds() - began

    test, few = bug.test, drawn[:: max(len(drawn) // _THEIRS, 1)][:_THEIRS]
    given = {
        "texts": {str(path): text for path, text in test.texts({bug.file: bug.buggy}).items()},
        "root": str(test.root),
        "design": str(test.design),
        "module": span.name,
        "testbench": list(map(str, test.testbench)),
        "variants": [applied(module, one) for one in few],
    }
    environment = os.environ | {"PYTHONPATH": str(release)}
    command = [sys.executable, "-c", _IN_THE_RELEASE]
    theirs = len(few) / float(
        subprocess.check_output(command, input=json.dumps(given).encode(), cwd=release, env=environment)
    )
    ours = len(variants) / seconds
    print(f"{bug.name}: {ours:.0f}/s against {theirs:.1f}/s, {ours / theirs:.1f} times. {dict(results)}", flush=True)
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    parser.add_argument("release", type=Path)
    parser.add_argument("--no-compiler", action="store_true", help="as on a machine with no C compiler")
    arguments = parser.parse_args()
    bugs = [bug for bug in chosen_bugs(arguments) if scanner.modules(bug.buggy)]
    ratios = [measured(bug, arguments.release, not arguments.no_compiler) for bug in bugs]
    print(f"Median {statistics.median(ratios):.1f} times, from {min(ratios):.1f} to {max(ratios):.1f}")


if __name__ == "__main__":
    main()
