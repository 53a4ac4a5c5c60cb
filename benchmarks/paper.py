"""The paper's results beside ours, for every recorded run.

python benchmarks/paper.py CORPUS OUT [--runs PATTERN]

Each run is replayed into a folder of its own under OUT, and one that is there already is not run again.
"""

import argparse
import contextlib
import re
import sys
from pathlib import Path

from autochip_lsp.bench.folder import Folder
from autochip_lsp.cli.main import main as autochip
from autochip_lsp.models import read_replies


def row(corpus: Path, replies: Path, out: Path) -> str:
    name = replies.name.partition(".jsonl")[0]
    model, k, d, wording = re.split(r"_[kd]?(?=\d)|_", name)
    suite = corpus / "autochip" / f"ve_testbenches_{wording}"
    flags = ["--preset", "paper", "-k", k, "-d", d, "--replies", str(replies), "--out", str(out / name)]
    with contextlib.redirect_stdout(sys.stderr):
        if status := autochip(["bench", str(suite), *flags]):
            raise SystemExit(status)
    recording, results = read_replies(replies), Folder(out / name).in_order()
    theirs = {task for task in recording.tasks if any(entry.rank == 1 for entry in recording.entries(task))}
    ours = {result.task for result in results if result.solved}
    differences = [*(f"+{task}" for task in sorted(ours - theirs)), *(f"-{task}" for task in sorted(theirs - ours))]
    replied = sum(result.queries for result in results)
    cells = (model, k, d, f"{wording}, {len(results)}", len(theirs), len(ours), f"{replied:,}", " ".join(differences))
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--runs", default="*", metavar="PATTERN", help="such as '*_d0_human'")
    options = parser.parse_args()
    print("| Model | k | d | Tasks | Paper | Ours | Replies | Tasks that differ |\n" + "|---" * 8 + "|")
    for replies in sorted((options.corpus / "replies").glob(f"{options.runs}.jsonl.gz")):
        print(row(options.corpus, replies, options.out), flush=True)


if __name__ == "__main__":
    main()
