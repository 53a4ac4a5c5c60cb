"""From the evidence on each statement to the suspects of a failure, in order."""

import math
from collections.abc import Mapping

from autochip_lsp.explain.explanation import Suspect
from autochip_lsp.explain.localize.spectrum_features import Features
from autochip_lsp.explain.localize.weights import WEIGHTS
from autochip_lsp.explain.suspects import suspects_of
from autochip_lsp.explain.trace.capture import Observation

# For a register whose initial value would mend everything. It is not fitted: a line that is missing cannot be seeded.
_UNINITIALISED = 6
_MISDIRECTED = ("edit mends", "second driver")
_OF_WIDTHS = ("too narrow", "drops bits", "loses bits", "sizes")
_RELATED = ("cone", "involved", "unset", "odd target", *_MISDIRECTED, *_OF_WIDTHS)


def log_odds(signs: Features) -> float:
    uninitialised = _UNINITIALISED if signs.get("unset") and signs.get("perfect") else 0
    return uninitialised + sum(WEIGHTS.get(name, 0) * value for name, value in signs.items())


def rank(observation: Observation, signs: Mapping[int, Features], output: int) -> tuple[Suspect, ...]:
    circuit = observation.circuit
    variable = circuit.variables[output]
    related = [n for n, one in signs.items() if any(map(one.get, _RELATED if variable.driven else _MISDIRECTED))]
    if not (variable.driven and related):
        related.append(variable.declaration or 0)
    odds = {number: math.exp(log_odds(signs[number])) for number in related}
    return suspects_of(circuit.statements, observation.files.texts, odds)
