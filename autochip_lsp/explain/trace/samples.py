"""What the design did at each of the testbench's checks. Values are strings of 0, 1, x and z, highest bit first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from autochip_lsp.text.diagnostic import Place

ANY = "-"
"""A bit of an expected value that the testbench does not care about."""


@dataclass(frozen=True)
class Signal:
    name: str
    """As seen from the traced module: `q`, `core.count` or `memory[3]`."""
    role: Literal["clock", "input", "state", "output"]
    width: int
    names: Mapping[str, str] = field(default_factory=dict)
    """The names of its values, for a state."""


@dataclass(frozen=True)
class Sample:
    time: float
    """In the testbench's unit; an int where it is whole."""
    cycle: int | None
    """How many clock edges have taken effect. None without a clock."""
    values: Mapping[str, str]
    """Every signal. A check on a clock edge sees the values from before that edge."""
    expected: Mapping[str, str] = field(default_factory=dict)
    """The outputs for which the testbench has a value here."""
    wrong: Mapping[str, Place] = field(default_factory=dict)
    """The outputs that fail here, each with the check that it fails."""


@dataclass(frozen=True)
class Trace:
    module: str = ""
    """The module that the testbench instantiates: the design's, or one that contains it."""
    signals: tuple[Signal, ...] = ()
    samples: tuple[Sample, ...] = ()
    """Some hundreds round each output's first failure."""
    complete: bool = False
    """Whether these are all the samples of the simulation."""

    def names(self, role: str) -> list[str]:
        return [signal.name for signal in self.signals if signal.role == role]


def agrees(actual: str, expected: str) -> bool:
    if actual == expected:
        return True
    return ANY in expected and all(want in (ANY, bit) for bit, want in zip(actual, expected, strict=True))


def differing(actual: str, expected: str) -> list[int]:
    """The wrong bits, counted from the lowest."""
    pairs = zip(reversed(actual), reversed(expected), strict=True)
    return [position for position, (bit, want) in enumerate(pairs) if want not in (ANY, bit)]
