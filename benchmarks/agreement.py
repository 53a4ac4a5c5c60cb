"""How often our score equals the one that the paper logged, and how the rest differ.

python benchmarks/agreement.py REPLIES BENCH_OUT, after `autochip bench --preset paper --replies REPLIES --out BENCH_OUT`
"""

import argparse
from collections import defaultdict
from pathlib import Path

from autochip_lsp.models import read_replies
from autochip_lsp.search.run_log import read_run


def band(score: float) -> str:
    return {-2: "no module", -1: "error", -0.5: "warning", 1: "pass"}.get(score, "mismatch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    recording = read_replies(arguments.replies)
    runs = {path.parent.name: path.parent for path in arguments.out.rglob("run.json")}
    equal, total, kinds = 0, 0, defaultdict(list)
    for task in recording.tasks:
        ours = {candidate["id"]: candidate for candidate in read_run(runs[task])["candidates"]}
        for entry in recording.entries(task):
            total += 1
            mine = ours.get(f"iter{entry.depth}/response{entry.index}")
            if mine is None:
                kinds["not asked for: we had a pass already"].append(task)
            elif entry.rank is not None and abs(mine["score"] - entry.rank) < 1e-6:
                equal += 1
            else:
                logged = "nothing" if entry.rank is None else band(entry.rank)
                kinds[f"logged {logged}, ours {band(mine['score'])} ({mine['status']})"].append(f"{task}/{mine['id']}")
    print(f"{equal} of {total} scores are equal ({equal / total:.2%})")
    for kind, names in kinds.items():
        print(f"  {len(names)} {kind}: {', '.join(list(dict.fromkeys(names))[:6])}")


if __name__ == "__main__":
    main()
