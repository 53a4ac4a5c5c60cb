"""Fit the weights of rivals/weights.py to the tuning rows of rivals.py, and print them with their calibration.

python benchmarks/rivals_fit.py ROWS.jsonl...

It is a conditional logit: one group of fixes is right, or none is. There are few bugs for so many features, so each
weight is drawn towards the one in `PRIOR`, which was set by judgement and keeps its sign.
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path

from autochip_lsp.rivals import weights
from autochip_lsp.rivals.ranking import chances

PRIOR = {
    "tokens": -0.8, "length": -0.3, "further-edits": -1.2, "further-lines": -0.5,
    "reordered": 0.5, "regrouped": 1.5, "cast": 2.0, "negation": 0.5, "confused-operator": 1.5, "other-operator": -0.3,
    "off-by-one": 1.0, "other-constant": -0.3, "other-name": 0.2, "added-statement": 0.3, "added-term": 0.0,
    "removed-statement": -1.5, "removed-term": -0.7, "widened-equality": -1.0, "added-exception": -1.0,
    "follows-comment": 1.2, "leaves-comment": -1.2,
    "matches-siblings": 1.0, "breaks-symmetry": -1.0, "ends-copy": 1.0, "makes-copy": -1.0,
    "uses-unused": 2.5, "ignores-unused": -1.0, "leaves-unused": -3.0, "reaches-state": 2.0, "loses-state": -3.0,
    "new-dependence": -0.7, "bypass": -1.5, "new-flaw": -2.0, "cured-flaw": 1.0,
    "weakens-reset": -3.0, "reset-as-data": -2.0, "adds-reset": 2.0, "reset-to-zero": 0.5, "other-reset-value": -1.5,
    "other-ports": -4.0, "other-edge": -1.5, "stray-bit": -2.0, "needless-bound": -2.0,
    "behaviour-changed": -0.4, "more-outputs": -0.7, "fewer-values": -1.0, "stuck-output": -3.0, "more-unknowns": -2.0,
    "found-later": -0.5, "off-suspects": -0.4, "half-done": -4.0, "new-warning": -2.0,
    "from-history": 4.0, "from-model": 1.0, "read-spec": 1.5, "varies-model": -1.0, "second-fault": -4.5,
    "always": -1.0, "fresh-stimulus": -3.0, "test-length": -0.5, "whole-input-space": -5.0, "not-compared": 1.5,
    "answers": -0.7, "tiny-test": 2.0, "no-rival": -0.5,
    "few-checks": 1.0, "misfit-ports": 2.0, "unchecked": 1.3, "draft": 1.2,
}  # fmt: skip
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
