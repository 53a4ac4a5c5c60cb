"""Fit the weights of the signs that rank suspects, and print the table for autochip_lsp/explain/localize/weights.py.

python benchmarks/localisation_fit.py SUITE... [--seed N] [--bugs N]

It never reads an unseen task. Measure with another seed than this one.
"""

import argparse
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from localisation import failing_bugs, faulty_line, is_unseen

from autochip_lsp.bench.suites import read_suite
from autochip_lsp.explain.explainer import findings
from autochip_lsp.explain.localize.spectrum_features import Features
from autochip_lsp.explain.trace.capture import observe
from autochip_lsp.explain.trace.timeline import stretches
from autochip_lsp.judge import Cancel, Judge
from autochip_lsp.text import lines

Example = list[tuple[int, bool, Features]]
"""Each statement's line, whether it holds the bug, and its signs."""

MIN_STATEMENTS = 5
EPOCHS = 40
DECAY = 0.002


def example(judge: Judge, line: int) -> Example:
    verdict, text = judge.check(), judge.project.design.text
    observation = observe(judge, None, verdict, None)
    first = observation and next(findings(observation, stretches(observation, verdict.failures), Cancel()), None)
    if not first:
        return []
    spans = [[lines.position(text, at)[0] for at in (one.start, one.end)] for one in observation.circuit.statements]
    return [
        (spans[n][0], spans[n][0] <= line <= spans[n][1], {name: value for name, value in signs.items() if value})
        for n, signs in first.signs.items()
    ]


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Maximises the likelihood of the faulty line under a softmax over statements, by AdaGrad."""
    weights, squares = defaultdict[str, float](float), defaultdict[str, float](lambda: 1e-3)
    usable, chance = [one for one in examples if any(faulty for _, faulty, _ in one)], random.Random(0)
    for _ in range(EPOCHS):
        for one in chance.sample(usable, len(usable)):
            odds = [math.exp(sum(weights[name] * value for name, value in signs.items())) for _, _, signs in one]
            total, right = sum(odds), sum(odd for odd, (_, faulty, _) in zip(odds, one, strict=True) if faulty)
            slope = {name: -DECAY * weight for name, weight in weights.items()}
            for odd, (_, faulty, signs) in zip(odds, one, strict=True):
                if abs(pull := faulty * odd / right - odd / total) > 1e-4:
                    for name, value in signs.items():
                        slope[name] += pull * value
            for name, step in slope.items():
                squares[name] += step * step
                weights[name] += 0.3 * step / math.sqrt(squares[name])
    return {name: round(weight, 1) for name, weight in sorted(weights.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bugs", type=int, default=9, help="for each design")
    arguments = parser.parse_args()
    examples = [
        example(judge, faulty_line(judge, module, bug))
        for suite in arguments.suites
        for task in read_suite(suite)
        if not is_unseen(task.name)
        for bug, module, judge, _ in failing_bugs(task, arguments.seed, arguments.bugs, 0.5, MIN_STATEMENTS)
    ]
    print("WEIGHTS = {", *(f'    "{name}": {weight},' for name, weight in fit(examples).items()), "}", sep="\n")


if __name__ == "__main__":
    main()
