"""The values of some signals around a time, as the real simulator has them."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.explain.signals.names import NamedSignal
from autochip_lsp.explain.trace.vcd import dumped
from autochip_lsp.judge import Judge
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.verilog import scanner

_TOP = "autochip_signals"
_LEAST_LOOK_AHEAD = 100_000
Sample = tuple[float, str]
"""A time in the testbench's unit, and the bits that a signal has once all has settled then."""


@dataclass(frozen=True)
class Waves:
    changes: list[list[Sample]]
    """For each signal, its last changes up to the time and its first ones after it."""
    end: float
    """How far the simulation was followed."""


def waves_around(
    judge: Judge, signals: Sequence[NamedSignal], time: float, before: int, after: int, cancel: Cancel
) -> Waves | None:
    """Simulate until each signal has changed `after` times past `time`, but at most for as long again.

    Return None if the test cannot be simulated.
    """
    with dumped(judge, None, _TOP, cancel, _monitor(judge.project, signals, time, after)) as path:
        if path is None:
            return None
        with path.open(encoding="ascii", errors="replace") as lines:
            return _read(lines, signals, time, before, after)


def _monitor(project: Project, signals: Sequence[NamedSignal], time: float, after: int) -> Monitor:
    top = project.units.get(project.tops[0])
    timescale = scanner.timescale(project.texts[top.path]) if top else None
    lines = [f"`timescale {timescale}" if timescale else "", f"module {_TOP};", f"integer left = {len(signals)};"]
    # When `unit` changes tells how many of the dump's ticks make one unit of the testbench.
    lines += ["reg unit = 0;", "initial #1 unit = 1;", f"initial #({time + max(time, _LEAST_LOOK_AHEAD):f}) $finish;"]
    for number, signal in enumerate(signals):
        lines += [
            f"wire [{signal.width - 1}:0] s{number} = {signal.name};",
            f"initial begin : count{number} real last; #({time:f});",
            f"  repeat ({after + 1}) begin last = $realtime; while ($realtime == last) @(s{number}); end",
            "  left = left - 1; if (left == 0) $finish; end",
        ]
    return Monitor("\n".join([*lines, "endmodule\n"]), (_TOP,))


def _read(lines: Iterable[str], signals: Sequence[NamedSignal], time: float, before: int, after: int) -> Waves:
    numbers: dict[str, list[int]] = {}
    earlier = [deque[tuple[int, str]](maxlen=before + 1) for _ in signals]
    later: list[list[tuple[int, str]]] = [[] for _ in signals]
    unit_code, ticks, unit = "", 0, 0
    for line in lines:
        words = line.split()
        if line.lstrip().startswith("$var"):
            unit_code = words[3] if words[4] == "unit" else unit_code
            if words[4][0] == "s":
                numbers.setdefault(words[3], []).append(int(words[4][1:]))
        elif line.startswith("#"):
            ticks = int(line[1:])
        elif line[0] in "01xzb":
            bits, code = (words[0][1:], words[-1]) if line[0] == "b" else (line[0], words[0][1:])
            unit = ticks if (code, bits) == (unit_code, "1") else unit
            for number in numbers.get(code, ()):
                full = bits.rjust(signals[number].width, "0" if bits[0] == "1" else bits[0])
                held = later[number] if unit and ticks > round(time * unit) else earlier[number]
                last = held[-1] if held else earlier[number][-1] if earlier[number] else None
                if last is None or last[1] != full:
                    held.append((ticks, full))

    def in_units(at: int) -> float:
        return at / unit if unit and at % unit else at // unit if unit else 0

    changes = [
        [(in_units(at), bits) for at, bits in (*old, *new[:after])] for old, new in zip(earlier, later, strict=True)
    ]
    return Waves(changes, in_units(ticks))
