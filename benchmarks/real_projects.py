"""Does `autochip check`, on each design file of a real project, give the verdict of the project's own flow?

python benchmarks/real_projects.py TESTS.json CLONES

The listing is that of real_bug_set.py. Its tests pass in their own flow, unless one has another `status`. Each of a
test's `files`, by default those of the modules under it, is checked with no configuration, and if that is wrong, again with
the test's `directives`.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from real_bug_set import SETTINGS, RealTest, read_test

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace, canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge


def status_of(path: Path, workspace: Workspace) -> str:
    try:
        return Judge(open_project(path, workspace), SETTINGS).check().status
    except SetupError as error:
        return error.code


def design_files(test: RealTest) -> list[Path]:
    project = test.project()
    return [project.design.path, *(project.units[name].path for name in project.modules[1:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listing", type=Path)
    parser.add_argument("clones", type=Path)
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    done: set[Path] = set()
    for entry in json.loads(arguments.listing.read_text()):
        test, wanted = read_test(entry, arguments.clones), entry.get("status", "pass")
        for path in [canonical(test.root / name) for name in entry.get("files", ())] or design_files(test):
            if path in done:
                continue
            done.add(path)
            outcome = "alone" if (status := status_of(path, Workspace())) == wanted else "wrong"
            if outcome == "wrong" and test.directives and status_of(path, Workspace(test.texts({}))) == wanted:
                outcome = "directive"
            counts.setdefault(test.repository, Counter())[outcome] += 1
            if outcome != "alone":
                print(f"{path.name} of {test.repository}: {status} with no configuration; {outcome}", flush=True)
    print("| Project | Files | Right with no configuration | With a directive |\n" + "|---" * 4 + "|")
    for name, count in {**counts, "All": sum(counts.values(), Counter())}.items():
        print(f"| {name} | {count.total()} | {count['alone']} | {count['directive']} |")


if __name__ == "__main__":
    main()
