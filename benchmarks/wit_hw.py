"""How often is the faulty line among the first suspects, for the bugs of a clone of Wit-HW?

python benchmarks/wit_hw.py CLONE

Each bug's own testbench and triggering input are used. The testbench's table goes to the log in place of a file, and
the correct design's log is the golden one.
"""

import argparse
import json
import re
import shutil
import tempfile
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from real_bug_set import SETTINGS
from real_bugs import Located, locate, report

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace, canonical
from autochip_lsp.judge import Judge
from autochip_lsp.verilog import scanner


def faulty_lines(right: str, wrong: str) -> list[int]:
    """Return the lines of the wrong text whose code differs or, where code is missing, those on either side."""
    old, new = (
        [
            (n, "".join(line.split()))
            for n, line in enumerate(scanner.without_comments(text).split("\n"), 1)
            if line.strip()
        ]
        for text in (right, wrong)
    )
    changes = SequenceMatcher(None, [code for _, code in old], [code for _, code in new], autojunk=False).get_opcodes()
    spans = [
        (first, end) if end > first else (first - 1, end + 1) for tag, _, _, first, end in changes if tag != "equal"
    ]
    return [number for first, end in spans for number, _ in new[max(first, 0) : end]]


def measure(clone: Path, listing: Path, folder: Path) -> Located | str:
    """Return the result for one bug, or why it has none."""
    info = json.loads(listing.read_text())
    right, wrong = ((clone / info[key]).read_text(errors="replace") for key in ("correct_design", "buggy_design"))
    design, testbench = folder / Path(info["correct_design"]).name, folder / "bench.sv"
    sources = [Path(shutil.copy(clone / name, folder)) for name in info.get("include_files", ())]
    shutil.copy(clone / info["bug_trigger_input"], folder / "workload.in")
    testbench.write_text(re.sub(r"\$fwrite\s*\(\s*\w+\s*,", "$write(", (clone / info["testbench"]).read_text()))

    def judge(text: str) -> Judge:
        design.write_text(text)
        project = open_project(design, Workspace(), None, {"testbench": [testbench], "sources": sources})
        return Judge(project, replace(SETTINGS, history=False))

    testbench.with_suffix(".golden").write_text(judge(right).check().simulator_output)
    buggy = judge(wrong)
    if buggy.check().status != "mismatch":
        return buggy.check().summary
    return locate(buggy, design, faulty_lines(right, wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    clone, results = parser.parse_args().clone, []
    for listing in sorted(clone.rglob("bug-info-*.json")):
        with tempfile.TemporaryDirectory() as folder:
            found = measure(clone, listing, canonical(Path(folder)))
        print(f"{listing.parent.name} {listing.stem}: {found}", flush=True)
        results += [] if isinstance(found, str) else [found]
    report({"Wit-HW": results})


if __name__ == "__main__":
    main()
