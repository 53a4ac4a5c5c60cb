"""Naming the way in which an output is wrong. A pattern is only named if every recorded sample bears it out."""

from collections.abc import Sequence
from itertools import groupby

from autochip_lsp.explain.explanation import Pattern
from autochip_lsp.explain.trace.samples import ANY, Sample, Signal, agrees, differing
from autochip_lsp.rtl.clocks_resets import is_reset_name, reset_level
from autochip_lsp.rtl.ir import four_state
from autochip_lsp.rtl.ir.netlist import Variable

_ENOUGH = 4


def find_pattern(
    output: Signal, variable: Variable, samples: Sequence[Sample], signals: Sequence[Signal], unset: Sequence[Variable]
) -> Pattern | None:
    """`unset` has the variables that were read, on the way to the first failure, before anything wrote them."""
    name = output.name
    first = next(sample for sample in samples if name in sample.wrong)
    wanted = first.expected.get(name, "0" * output.width)
    if any(first.values[name][-1 - bit] in "xz" for bit in differing(first.values[name], wanted)):
        return _unknown(name, variable, unset)
    compared = [sample for sample in samples if name in sample.expected]
    wrong = [sample for sample in compared if name in sample.wrong]
    if len(wrong) < 2:
        return _in_reset(name, compared, signals) if wrong else None
    return (
        _inverted(name, compared)
        or _stuck(name, compared)
        or _in_reset(name, compared, signals)
        or _shifted(name, compared)
        or _offset(output, compared)
        or _in_bits(output, variable, wrong)
    )


def _unknown(name: str, variable: Variable, unset: Sequence[Variable]) -> Pattern:
    if not variable.driven:
        return Pattern("undriven", f"Nothing drives {name}.")
    if loose := [one.name for one in unset if not one.driven]:
        return Pattern("undriven", f"It is unknown because nothing drives {loose[0]}.")
    if registers := [one.name for one in unset if one.clocked]:
        return Pattern("never-reset", f"It is X because {registers[0]} has not been reset or given an initial value.")
    if unset:
        return Pattern("undriven", f"It is unknown because no assignment has reached all of {unset[0].name} yet.")
    return Pattern("unknown", "It has unknown bits: look for an index out of range, two drivers, or an assigned X.")


def _inverted(name: str, samples: Sequence[Sample]) -> Pattern | None:
    varies = len({sample.expected[name] for sample in samples}) > 1
    if (
        varies
        and len(samples) >= _ENOUGH
        and all(agrees(four_state.inverted(s.values[name]), s.expected[name]) for s in samples)
    ):
        return Pattern("inverted", "It is always the inverse of what is expected.")
    return None


def _stuck(name: str, samples: Sequence[Sample]) -> Pattern | None:
    varies = len({sample.expected[name] for sample in samples}) > 1
    if varies and len(samples) >= _ENOUGH and len({sample.values[name] for sample in samples}) == 1:
        return Pattern("stuck", "It never changes.")
    return None


def _in_reset(name: str, samples: Sequence[Sample], signals: Sequence[Signal]) -> Pattern | None:
    for signal in signals:
        if signal.role == "input" and signal.width == 1 and is_reset_name(port := signal.name.split(".")[-1]):
            active = str(reset_level(port))
            outside = [sample for sample in samples if sample.values[signal.name] != active]
            if len(outside) >= _ENOUGH and not any(name in sample.wrong for sample in outside):
                advice = "check the reset value, and whether the reset should be synchronous or asynchronous"
                return Pattern("reset", f"It is wrong only while {signal.name} is {active}: {advice}.")
    return None


def _shifted(name: str, samples: Sequence[Sample]) -> Pattern | None:
    """Each cycle's first sample is compared with the next one's, or else its last. A reset may break the rhythm."""
    if samples[0].cycle is None:
        return None
    cycles = {cycle: list(group) for cycle, group in groupby(samples, lambda sample: sample.cycle or 0)}
    for phase in (-1, 0):
        pairs = [(group[phase], cycles[cycle + 1][phase]) for cycle, group in cycles.items() if cycle + 1 in cycles]
        for kind, ordered in (("early", pairs), ("late", [pair[::-1] for pair in pairs])):
            known = [
                (one, other)
                for one, other in ordered
                if four_state.known(one.values[name]) and other.expected[name].strip(ANY)
            ]
            wrong = sum(name in one.wrong for one, _ in known)
            left = sum(not agrees(one.values[name], other.expected[name]) for one, other in known)
            if wrong >= 2 and len(known) >= _ENOUGH and left <= wrong // 8:
                return Pattern("early" if kind == "early" else "late", f"It is one cycle {kind}.")
    return None


def _offset(output: Signal, samples: Sequence[Sample]) -> Pattern | None:
    pairs = {(s.values[output.name], s.expected[output.name]) for s in samples if output.name in s.wrong}
    if output.width < 3 or len(pairs) < _ENOUGH or any((one + other).strip("01") for one, other in pairs):
        return None
    offsets = {
        four_state.number(four_state.bits_of(int(one, 2) - int(other, 2), output.width), True) for one, other in pairs
    }
    flips = {int(one, 2) ^ int(other, 2) for one, other in pairs}
    if len(offsets) == 1 and len(flips) > 1 and (offset := offsets.pop()) and abs(offset) < 2**16:
        return Pattern("offset", f"Whenever it is wrong, it is {abs(offset)} too {'high' if offset > 0 else 'low'}.")
    return None


def _in_bits(output: Signal, variable: Variable, wrong: Sequence[Sample]) -> Pattern | None:
    name = output.name
    bits = sorted({bit for sample in wrong for bit in differing(sample.values[name], sample.expected[name])})
    if len(bits) > output.width / 2 or len({sample.expected[name] for sample in wrong}) < 2:
        return None
    runs = [[bit for _, bit in run] for _, run in groupby(enumerate(bits), lambda pair: pair[1] - pair[0])]
    if len(runs) > 4:
        return None
    lowest, step = variable.lowest
    ends = [dict.fromkeys(str(lowest + step * bit) for bit in (run[-1], run[0])) for run in reversed(runs)]
    listed = ", ".join(f"{name}[{':'.join(pair)}]" for pair in ends)
    return Pattern("bits", f"Only {listed} {'is' if len(bits) == 1 else 'are'} ever wrong.", tuple(bits))
