"""Fit the weights of rivals/weights.py to the tuning rows of rivals.py, and print them with their calibration.

python benchmarks/rivals_fit.py ROWS.jsonl...

It is a conditional logit: one group of fixes is right, or none is. There are few bugs for so many features, so each
weight is drawn towards the present one, and keeps its sign.
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path

from autochip_lsp.rivals import weights
from autochip_lsp.rivals.ranking import chances

PRIOR = weights.OF_A_FIX | weights.OF_NONE
PULL, RATE, ROUNDS = 4.0, 0.02, 100


def options(row: dict, table: dict[str, float]) -> tuple[list[dict[str, float]], list[float]]:
    """Return the features of each group's best member and of "none", with the chance of each."""

    def score(features: dict[str, float]) -> float:
        return sum(table.get(name, 0) * value for name, value in features.items())

    members = [max(group["members"], key=score) for group in row["groups"]]
    odds = chances([score(member) for member in members], score(row["none"]))
    return [*members, row["none"]], [*odds, max(1 - sum(odds), 1e-9)]


def fit(rows: list[dict]) -> dict[str, float]:
    table = dict(PRIOR)
    for _ in range(ROUNDS):
        slope = Counter({name: PULL * (PRIOR[name] - table[name]) for name in table})
        for row in rows:
            features, odds = options(row, table)
            right = [group["right"] for group in row["groups"]]
            right.append(not any(right))
            total = sum(odd for odd, is_right in zip(odds, right, strict=True) if is_right)
            for own, odd, is_right in zip(features, odds, right, strict=True):
                slope.update({name: value * odd * (is_right / total - 1) for name, value in own.items()})
        table = {name: weight + RATE * slope[name] for name, weight in table.items()}
        table = {
            name: math.copysign(0.1, PRIOR[name]) if PRIOR[name] and w * math.copysign(1, PRIOR[name]) < 0.1 else w
            for name, w in table.items()
        }
    return table


def calibration(rows: list[dict], table: dict[str, float]) -> None:
    firsts = [
        max(zip(options(row, table)[1], (group["right"] for group in row["groups"]), strict=False)) for row in rows
    ]
    for low, high in ((0, 0.5), (0.5, weights.LIKELY), (weights.LIKELY, 0.95), (0.95, math.inf)):
        rights = [right for chance, right in firsts if low <= chance < high]
        print(f"  estimated from {low:.2f}: {sum(rights)} of {len(rights)} right")


def main() -> None:
    rows = [json.loads(line) for path in sys.argv[1:] for line in Path(path).read_text().splitlines()]
    rows = [row for row in rows if row.get("groups")]
    table = fit([row for row in rows if not row["held_out"]])
    for name, own in (("OF_A_FIX", weights.OF_A_FIX), ("OF_NONE", weights.OF_NONE)):
        print(name, "=", json.dumps({feature: round(table[feature], 1) for feature in own}))
    for part, held_out in (("tuning", False), ("held out", True)):
        print(part)
        calibration([row for row in rows if row["held_out"] == held_out], table)


if __name__ == "__main__":
    main()
