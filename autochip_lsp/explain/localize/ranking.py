"""From the evidence on each statement to the suspects of a failure, in order."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from autochip_lsp.explain.explanation import Suspect
from autochip_lsp.explain.localize.spectrum_features import Features
from autochip_lsp.explain.localize.weights import WEIGHTS
from autochip_lsp.explain.trace.capture import Observation
from autochip_lsp.rtl.ir.netlist import Statement
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Place

_MAX_SUSPECTS = 12
# For a register whose initial value would mend everything. It is not fitted: a line that is missing cannot be seeded.
_UNINITIALISED = 6
_MISDIRECTED = ("edit mends", "second driver")
_OF_WIDTHS = ("too narrow", "drops bits", "loses bits", "sizes")
_RELATED = ("cone", "involved", "unset", "odd target", *_MISDIRECTED, *_OF_WIDTHS)


def log_odds(signs: Features) -> float:
    uninitialised = _UNINITIALISED if signs.get("unset") and signs.get("perfect") else 0
    return uninitialised + sum(WEIGHTS.get(name, 0) * value for name, value in signs.items())


def _by_line(observation: Observation) -> list[list[int]]:
    """The statements that start on each line. `IDLE: next = RUN;` is two, and one suspect."""
    found: dict[tuple[Path, int], list[int]] = defaultdict(list)
    for number, statement in enumerate(observation.circuit.statements):
        line, _ = lines.position(observation.files.texts[statement.path], statement.start)
        found[statement.path, line].append(number)
    return list(found.values())


def rank(observation: Observation, signs: Mapping[int, Features], output: int) -> tuple[Suspect, ...]:
    circuit = observation.circuit
    variable = circuit.variables[output]
    related = [n for n, one in signs.items() if any(map(one.get, _RELATED if variable.driven else _MISDIRECTED))]
    if not (variable.driven and related):
        related.append(variable.declaration or 0)
    odds = {number: math.exp(log_odds(signs[number])) for number in related}
    groups = [kept for group in _by_line(observation) if (kept := [number for number in group if number in odds])]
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
