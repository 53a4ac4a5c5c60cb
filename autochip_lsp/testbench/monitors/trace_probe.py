"""Recording signals round a testbench's failing checks, with a module of our own beside it.

The probe keeps its last events in a ring and prints none until a check fails, so its cost in memory and output does not
grow with the simulation, and it does not depend on the testbench's waveform dump.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.simulators.simulator import Monitor, Simulator
from autochip_lsp.text import edits
from autochip_lsp.verilog.elaboration import FileSet

_NAME = "autochip_probe"
_EVENT = re.compile(r"@@event (\d+) (-?\d+) (\d+) (\d+) ([01]) ([01xz]+) ([01xz]+)\n")
_COUNT = re.compile(r"@@count (\d+) (\d+) (\d+)\n")
_END = "@@recorded\n"
_TICKS = 1000
_MOMENTS = 300
_MAX_PRINTED_BITS = 4_000_000
_FULL_STRETCHES = 3


@dataclass(frozen=True)
class Hook:
    """A call of the probe, put before the statement at `offset`. The strings are Verilog that is valid there."""

    path: Path
    offset: int
    failing: str
    """One bit: whether the testbench is about to count a failure."""
    actual: str = "1'b0"
    expected: str = "1'b0"
    width: int = 1
    pieces: tuple[tuple[int, int, int], ...] = ()
    """The outputs in `actual`: each one's number, and the start and end of its bits there, from the highest."""
    lenient: bool = False
    """An X in `expected` matches anything."""


@dataclass(frozen=True)
class Probe:
    signals: tuple[tuple[str, int], ...]
    """Hierarchical names and widths."""
    inputs: tuple[str, ...]
    clock: str | None
    """An event such as `posedge tb.dut.clk`, which counts the cycles."""
    hooks: tuple[Hook, ...]
    outputs: int
    awaited: tuple[int, ...] | None = None
    """The simulation is ended once these outputs, and at least one, have failed. None lets it run."""


@dataclass(frozen=True)
class Event:
    """A hook's call or, with no `hook`, a change of the inputs. Numbers are consecutive where none was left out."""

    number: int
    hook: int | None
    time: float
    cycle: int
    failing: bool
    expected: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class ProbeTrace:
    events: tuple[Event, ...]
    counts: dict[int, tuple[int, int]]
    """For each output, how many checks failed and how many there were. Empty if the simulation was cut short."""
    complete: bool


def record(
    simulator: Simulator, confined: bool, files: FileSet, probe: Probe, cancel: Cancel | None = None
) -> ProbeTrace | None:
    """None if the probe does not compile, or may not run."""
    calls: dict[Path, list[edits.TextEdit]] = {}
    for number, hook in enumerate(probe.hooks):
        # With an `else` of its own, it can stand before any statement without changing what a later `else` belongs to.
        call = f" if ({_NAME}.hook{number}({hook.failing}, {hook.actual}, {hook.expected})) ; else "
        calls.setdefault(hook.path, []).append(edits.TextEdit(hook.offset, hook.offset, call))
    hooked = replace(files, texts={path: edits.apply(text, calls.get(path, ())) for path, text in files.texts.items()})
    with simulator.build(hooked, cancel, Monitor("\n".join(_module(probe)), (_NAME,))) as build:
        if not build.ok or (confined and build.unconfined_call()):
            return None
        return _read(build.run().output, probe)


def _module(probe: Probe) -> Iterator[str]:
    total, widest = sum(width for _, width in probe.signals), max(hook.width for hook in probe.hooks)
    per_moment = 2 + len({piece[0] for hook in probe.hooks for piece in hook.pieces})
    most = max(_MAX_PRINTED_BITS // (total + widest + 40), 60)
    ring = min(_MOMENTS * per_moment, most // 4)
    brief = max(ring // 20, 2 * per_moment)
    unnamed = probe.outputs
    ready = " && ".join([f"stretches > (wrong[{unnamed}] > 0)", *(f"wrong[{n}] > 0" for n in probe.awaited or ())])
    yield f"""module {_NAME};
        reg [{total + widest + 128}:0] ring [0:{ring - 1}];
        reg [{total + widest + 128}:0] row;
        reg [63:0] now;
        int count, printed, lines, wanted, stretches, cycle, wrong [0:{unnamed}], checked [0:{unnamed}];
        reg done, unused;
        function keep(input integer hook, input failing, input [{widest - 1}:0] expected);
            now = $realtime * {_TICKS};
            ring[count % {ring}] = {{{", ".join(name for name, _ in probe.signals)}, expected, failing, cycle, now, hook}};
            count = count + 1;
            while (printed < count && printed < wanted) begin
                row = ring[printed % {ring}];
                $display("@@event %0d %0d %0d %0d %b %b %b", printed, $signed(row[31:0]), row[95:32], row[127:96],
                    row[128], row[{widest + 128}:129], row[{total + widest + 128}:{widest + 129}]);
                printed = printed + 1;
                lines = lines + 1;
            end
            if ({int(probe.awaited is not None)} && printed >= wanted) if ({ready} || lines >= {most}) done = 1;
            keep = 0;
        endfunction
        function tally(input integer which, input failing);
            integer length;
            checked[which] = checked[which] + 1;
            if (failing) wrong[which] = wrong[which] + 1;
            if (failing && wrong[which] == 1 && lines < {most}) begin
                length = stretches < {_FULL_STRETCHES} ? {ring - 1} : {brief};
                stretches = stretches + 1;
                if (printed < count - length) printed = count - length;
                if (wanted < count + length) wanted = count + length;
            end
            tally = 0;
        endfunction"""
    for number, hook in enumerate(probe.hooks):
        yield f"function hook{number}(input failing, input [{hook.width - 1}:0] a, input [{hook.width - 1}:0] e);"
        for output, start, end in hook.pieces:
            a, e = (f"{name}[{hook.width - 1 - start}:{hook.width - end}]" for name in "ae")
            yield f"unused = tally({output}, failing && {e} !== {f'({e} ^ {a} ^ {e})' if hook.lenient else a});"
        if not hook.pieces:
            yield f"unused = tally({unnamed}, failing);"
        yield f"hook{number} = keep({number}, failing, e); endfunction"
    changes = f"forever @({' or '.join(probe.inputs)}) unused = keep(-1, 0, 0);" if probe.inputs else ""
    yield f"initial begin unused = keep(-1, 0, 0); {changes} end"
    yield f"always @({probe.clock}) cycle <= cycle + 1;" if probe.clock else ""
    yield "always @(posedge done) $finish;"
    counts = (f'$display("@@count {n} %0d %0d", wrong[{n}], checked[{n}]);' for n in range(unnamed))
    yield f'final if (done !== 1) begin {" ".join(counts)} if (lines == count) $display("{_END.strip()}"); end'
    yield "endmodule"


def _read(output: str, probe: Probe) -> ProbeTrace:
    ends = list(accumulate((width for _, width in probe.signals), initial=0))
    events = []
    for number, hook, ticks, cycle, failing, expected, values in _EVENT.findall(output):
        time = int(ticks) / _TICKS if int(ticks) % _TICKS else int(ticks) // _TICKS
        which = int(hook) if 0 <= int(hook) < len(probe.hooks) else None
        events.append(Event(int(number), which, time, int(cycle), failing == "1", expected, _cut(values, ends)))
    counts = {int(number): (int(wrong), int(checked)) for number, wrong, checked in _COUNT.findall(output)}
    return ProbeTrace(tuple(events), counts, _END in output)


def _cut(bits: str, ends: Sequence[int]) -> tuple[str, ...]:
    return tuple([bits[start:end] for start, end in pairwise(ends)])
