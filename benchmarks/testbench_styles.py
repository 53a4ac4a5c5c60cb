"""Is the verdict right on a correct and on a wrong design, whatever the style of the testbench?

python benchmarks/testbench_styles.py FOLDER [--times N] [--iverilog PATH] [--only REGEX]

Each subfolder has `tb.v` or `tb.sv`, a correct `good.v` and a wrong `bad.v`. A case is right if the first passes and
the second is a mismatch, or, where the subfolder has a file `cannot-tell`, if neither gets a verdict.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.settings import Settings


def verdict_on(case: Path, design: str, settings: Settings) -> Verdict:
    path, testbench = (next(case.glob(f"{stem}.*v")) for stem in (design, "tb"))
    return Judge(open_project(path, Workspace(), named={"testbench": [testbench]}), settings).check()


def outcome(case: Path, good: list[Verdict], bad: Verdict) -> str:
    if bad.passed:
        return "false pass"
    if any(verdict.status == "mismatch" for verdict in good):
        return "false failure"
    if (case / "cannot-tell").exists():
        return "right" if {bad.status, *(verdict.status for verdict in good)} == {"no-verdict"} else "other"
    return "right" if all(verdict.passed for verdict in good) and bad.status == "mismatch" else "other"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=1, help="how often each correct design is judged")
    parser.add_argument("--iverilog")
    parser.add_argument("--only", default="")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    settings, outcomes = Settings(iverilog=arguments.iverilog, simulate_seconds=20), Counter[str]()
    for case in sorted(path.parent for path in arguments.folder.resolve().glob("*/good.*v")):
        if re.search(arguments.only, case.name):
            good = [verdict_on(case, "good", settings) for _ in range(arguments.times)]
            bad = verdict_on(case, "bad", settings)
            outcomes[found := outcome(case, good, bad)] += 1
            if found != "right" or arguments.verbose or "words of the log" in good[0].reason:
                print(
                    f"{case.name}: {found}\n  good: {good[0].status}, {good[0].reason}\n  bad: {bad.status}, {bad.reason}"
                )
    print(f"{outcomes.total()} cases: {dict(outcomes)}")


if __name__ == "__main__":
    main()
