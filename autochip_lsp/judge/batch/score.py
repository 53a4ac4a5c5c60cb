"""What screening tells of one variant. It ranks variants and picks those to judge; it is never a verdict."""

from dataclasses import dataclass, field
from functools import cached_property

_ONES = bytes.maketrans(b"xzXZ ", b"00000")
_UNKNOWN = bytes.maketrans(b"xzXZ 1", b"111100")


@dataclass(frozen=True)
class Trial:
    """The stimulus that variants are screened on."""

    stream: int = 0
    samples: int | None = None
    """Where a long testbench is cut short; None leaves it to the screen."""


@dataclass(frozen=True)
class ScreenScore:
    distance: float
    """From 0, where nothing was seen to be wrong, to 1."""
    behaviour: int = 0
    """Equal for variants that behaved alike."""
    first: int = 0
    """How many samples came before the first failure, where known."""
    failing: frozenset[str] = frozenset()
    """The outputs that were wrong, where known."""
    wrong: int = field(default=0, repr=False)
    """A bit for each wrong bit of the trace, laid out as `expected` says."""
    expected: "Expected | None" = field(default=None, repr=False)

    @property
    def clean(self) -> bool:
        return self.distance == 0


@dataclass(frozen=True)
class Expected:
    """The samples of one trial. A whole trace is one integer, so that a variant is scored in a few operations.

    Each row is the ports' bits, each port after one spare bit. The first sample is the most significant.
    """

    inputs: tuple[tuple[str, int], ...]
    outputs: tuple[tuple[str, int], ...]
    """Names and widths."""
    given: tuple[bytes, ...]
    wanted: tuple[bytes, ...]

    @property
    def stride(self) -> int:
        return sum(width + 1 for _, width in self.outputs)

    def outcome(self, trace: bytes) -> ScreenScore:
        ones, unknown = _bits(trace)
        want, care = self._want
        wrong = ((ones ^ want) | unknown) & care
        if not wrong:
            return ScreenScore(0.0, hash(ones), len(self.wanted), expected=self)
        total, failing = 0.0, []
        for (name, _), (bits, high, low) in zip(self.outputs, self._masks, strict=True):
            if mine := wrong & bits:
                failing.append(name)
                # Adding the field to itself carries into the spare bit of each sample that has a wrong bit.
                samples = ((mine + bits) & ~bits).bit_count() / len(self.wanted)
                # Rare values weigh as much as common ones, or a pulse that never comes would look nearly right.
                missed = (mine & want).bit_count()
                total += samples + missed / high + (mine.bit_count() - missed) / low
        first = (len(trace) - wrong.bit_length()) // self.stride
        return ScreenScore(total / 3 / len(self.outputs), hash(wrong), first, frozenset(failing), wrong, self)

    def fields(self, bits: int) -> list[list[int]]:
        """For each output, its part of `bits` in each sample."""
        text = f"{bits:0{self.stride * len(self.wanted)}b}"
        found, at = [], 1
        for _, width in self.outputs:
            found.append([int(text[start : start + width], 2) for start in range(at, len(text), self.stride)])
            at += width + 1
        return found

    @cached_property
    def _want(self) -> tuple[int, int]:
        ones, unknown = _bits(b"".join(self.wanted))
        return ones, ~unknown

    @cached_property
    def _masks(self) -> list[tuple[int, int, int]]:
        """For each output its bits, and how many of them should be 1 and 0."""
        (want, care), masks = self._want, []
        for name, _ in self.outputs:
            row = "".join("0" + "01"[other == name] * width for other, width in self.outputs)
            bits = int(row * len(self.wanted), 2)
            masks.append((bits, max((bits & want).bit_count(), 1), max((bits & care & ~want).bit_count(), 1)))
        return masks


def _bits(trace: bytes) -> tuple[int, int]:
    return int(trace.translate(_ONES), 2), int(trace.translate(_UNKNOWN), 2)
