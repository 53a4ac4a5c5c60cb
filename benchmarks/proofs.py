"""What does the proof say of replies that passed VerilogEval's testbenches, and of references with a seeded fault?

python benchmarks/proofs.py SUITE REPLIES.jsonl.gz [--replies N] [--only REGEX]

The faults are those that Yosys's netlist hides: a wrong clock edge, sensitivity list or initial value. None may be
`proved`. The proof runs alone here, without the simulation that comes first in the product.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from corpus import solution

from autochip_lsp.bench.suites import read_suite
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.judge.proof import Proof, prove
from autochip_lsp.models import read_replies
from autochip_lsp.search.extract import extract_module
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface


def proof_of(design: str, reference: str, seconds: float) -> Proof:
    with scratch_folder() as folder:
        ours, theirs = folder.resolve() / "design.sv", folder.resolve() / "reference.sv"
        workspace = Workspace({ours: design, theirs: reference}, neighbours=False)
        judge = Judge(open_project(ours, workspace, "top_module", {"reference": [theirs]}), Settings())
        return Proof("unknown", "bad set-up") if judge.project.problems else prove(judge.project, Settings(), seconds)


def faults(reference: str) -> Iterator[tuple[str, str]]:
    text = scanner.without_comments(reference)
    # An input would be a complete list where a block reads no other, and a start at X cannot be made wrong.
    spare, start = interface(text).names("output")[:1], r"(\binitial\s+\w+\s*<?=)([^;x]*);"
    edits = {
        "clock edge": (r"posedge(?=\s+clk)", "negedge"),
        "sensitivity list": (r"always_comb|always\s*@\s*(?:\(\s*\*\s*\)|\*)", f"always @({''.join(spare)})"),
        "missing initial value": (start, ""),
        "wrong initial value": (start, r"\1 ~(\2);"),
    }
    for kind, (pattern, new) in edits.items():
        if (changed := re.sub(pattern, new, text, count=1)) != text:
            yield kind, changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--replies", type=int, default=5, help="how many passing replies of each task")
    parser.add_argument("--seconds", type=float, default=Settings().proof_seconds)
    parser.add_argument("--only", default="", metavar="REGEX")
    arguments, counts = parser.parse_args(), Counter[tuple[str, str]]()
    recording = read_replies(arguments.recording)
    for task in (task for task in read_suite(arguments.suite) if re.search(arguments.only, task.name)):
        reference = solution(task)
        passing = [entry for entry in recording.entries(task.name) if entry.rank == 1][: arguments.replies]
        replies = [(f"reply {e.index}", extract_module(e.text, task.project()) or "") for e in passing]
        for kind, design in (*replies, *faults(reference)):
            proof, is_reply = proof_of(design, reference, arguments.seconds), kind.startswith("reply")
            counts["passing reply" if is_reply else kind, proof.result] += 1
            if (proof.result == "proved") != is_reply:
                print(f"{task.name}, {kind}: {proof.result}. {proof.sentence or proof.counterexample}", flush=True)
    for (kind, result), count in sorted(counts.items()):
        print(f"{count:4}  {kind}: {result}")


if __name__ == "__main__":
    main()
