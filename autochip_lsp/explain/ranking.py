"""From the evidence on each statement to the suspects of a failure, in order."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from autochip_lsp.explain.circuit import Statement
from autochip_lsp.explain.evidence import Evidence, Signs, trial_signs
from autochip_lsp.explain.explanation import Suspect
from autochip_lsp.explain.observation import Observation
from autochip_lsp.explain.trials import best_effects
from autochip_lsp.explain.weights import WEIGHTS
from autochip_lsp.judge import Cancel
from autochip_lsp.verilog import lines
from autochip_lsp.verilog.diagnostic import Place

_MAX_SUSPECTS = 12
# For a register whose initial value would mend everything. It is not fitted: a line that is missing cannot be seeded.
_UNINITIALISED = 6
_RELATED = ("cone", "involved", "unset", "second driver", "written twice", "odd target")


def weigh(evidence: Evidence, work: int, cancel: Cancel) -> dict[int, Signs]:
    """The signs of every statement, with those of as many trials as `work` allows."""
    signs, failure, replay = evidence.signs(), evidence.failure, evidence.replay
    if failure.faithful and failure.output in replay.stretch.samples[failure.sample].expected:
        # An event that never came led to nothing, and may be the fault for that very reason.
        events: dict[int, list[int]] = {n: [] for n, one in signs.items() if "event" in one and "cone" in one}
        suspects = {**events, **evidence.involved}
        order = sorted(suspects, key=lambda statement: -log_odds(signs[statement]))
        effects = best_effects(replay, failure, {n: suspects[n] for n in order}, work, cancel)
        for statement, more in trial_signs(effects).items():
            signs[statement] |= more
    return signs


def log_odds(signs: Signs) -> float:
    uninitialised = _UNINITIALISED if signs.get("unset") and signs.get("perfect") else 0
    return uninitialised + sum(WEIGHTS.get(name, 0) * value for name, value in signs.items())


def by_line(observation: Observation) -> list[list[int]]:
    """The statements that start on each line. `IDLE: next = RUN;` is two, and one suspect."""
    found: dict[tuple[Path, int], list[int]] = defaultdict(list)
    for number, statement in enumerate(observation.circuit.statements):
        found[statement.path, lines.position(observation.files.texts[statement.path], statement.start)[0]].append(
            number
        )
    return list(found.values())


def rank(observation: Observation, signs: Mapping[int, Signs], output: int) -> tuple[Suspect, ...]:
    circuit = observation.circuit
    related = {n: s for n, s in signs.items() if not s.keys().isdisjoint(_RELATED)}
    if not circuit.variables[output].driven or not related:
        related = {circuit.variables[output].declaration or 0: {}}
    odds = {number: math.exp(log_odds(one)) for number, one in related.items()}
    groups = [kept for group in by_line(observation) if (kept := [number for number in group if number in odds])]
    shares = [(sum(odds[number] for number in group) / sum(odds.values()), group) for group in groups]
    shares.sort(key=lambda share: -share[0])
    return tuple(
        _suspect(observation, [circuit.statements[number] for number in group], share)
        for share, group in shares[:_MAX_SUSPECTS]
    )


def _suspect(observation: Observation, statements: list[Statement], score: float) -> Suspect:
    path, text = statements[0].path, observation.files.texts[statements[0].path]
    start, end = min(one.start for one in statements), max(one.end for one in statements)
    return Suspect(Place.of_span(path, text, start, end), statements[0].module, start, end, text[start:end], score)
