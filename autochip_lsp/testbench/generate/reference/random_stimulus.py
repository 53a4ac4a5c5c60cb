"""Generated stimulus, as Verilog. It draws from `$random`, so it is the same on every run until the stream is shifted.

Uniform noise rarely holds an enable or leaves a load alone for long. So the run is cut into episodes, and in each one
every input has habits of its own: how often it changes, and how often it takes a corner value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autochip_lsp.rtl.clocks_resets import Timing
from autochip_lsp.rtl.ports import Pin, PortList
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import numbers_in

EXHAUSTIVE_BITS = 16
_CYCLES = 4000
_STEPS = 2000
_WIDE_BITS = 256
_MAX_CONSTANTS = 32
# The low bits of `$random` follow from its high ones, so choices come from the middle and data is mixed.
_BYTE = "($random >> 12 & 255)"
_WORD = "$random ^ ($random >> 11)"


@dataclass(frozen=True)
class Stimulus:
    lines: tuple[str, ...]
    """They drive the `in_` signals, and call the task `autochip_check`."""
    description: str


def constants_in(text: str) -> list[int]:
    """The numbers that a module compares with or counts to are the ones that noise would never hit."""
    found = {literal.value for _, _, literal in numbers_in(scanner.code(text))}
    return sorted(found, reverse=True)


def generate(shape: PortList, timing: Timing, constants: Sequence[int], length: int | None) -> Stimulus:
    """`length` is the number of cycles, or without a clock of random steps."""
    special = [*(clock.pin for clock in timing.clocks if not clock.select), *(reset.pin for reset in timing.resets)]
    data = [pin for pin in shape.inputs if pin not in special]
    bits = sum(pin.width for pin in shape.inputs)
    exhaustive = not timing.clocks and bits <= EXHAUSTIVE_BITS
    usual = _CYCLES if timing.clocks else _STEPS // 8 if exhaustive else _STEPS
    length = length or (usual // 4 if sum(pin.width for pin in shape.pins) > _WIDE_BITS else usual)
    lines = [
        "integer done = 0, span, resetting = 0, draw; reg calm = 0, busy = 0;",
        *(f"reg {pin.range} {_in(pin)}{' = 0' * any(c.pin == pin for c in timing.clocks)};" for pin in shape.inputs),
        *_habits(data),
        *_drive(data, timing, constants),
    ]
    if timing.clocks:
        return Stimulus((*lines, *_cycles(data, timing, length)), f"{length} random cycles ({timing})")
    told = "every combination of the inputs" if exhaustive else f"{length} random inputs"
    return Stimulus((*lines, *_steps(shape.inputs, timing, bits if exhaustive else 0, length)), told)


def _in(pin: Pin) -> str:
    return pin.signal("in_")


def _one_of(*choices: int) -> str:
    """An expression for one of eight chances, each out of 256."""
    return f"72'h{sum(choice << 9 * n for n, choice in enumerate(choices)):x} >> 9 * ({_BYTE} & 7) & 511"


def _habits(data: Sequence[Pin]) -> Iterator[str]:
    """A bit has its chances to rise and to fall; a vector, to change and to take a corner value."""
    yield from (f"integer {pin.signal('often_')} = 128, {pin.signal('other_')} = 128;" for pin in data)
    yield "task autochip_episode; begin"
    yield f"    resetting = calm ? 0 : {_one_of(0, 0, 0, 0, 0, 4, 4, 32)}; busy = !calm && {_BYTE} < 96;"
    for pin in data:
        often, other = pin.signal("often_"), pin.signal("other_")
        if pin.width == 1:
            yield f"    draw = {_BYTE} & 7;"
            yield f"    case (calm ? draw | 4 : draw) 0, 1: begin {often} = 128; {other} = 128; end"
            yield f"    4: begin {often} = 0; {other} = 256; end 5: begin {often} = 256; {other} = 0; end"
            yield f"    default: begin {often} = {_one_of(4, 16, 16, 48, 48, 128, 224, 256)};"
            yield f"        {other} = {_one_of(4, 16, 16, 48, 48, 128, 224, 256)}; end endcase"
        else:
            yield f"    {often} = {_one_of(256, 256, 256, 256, 256, 128, 64, 8)};"
            yield f"    {other} = {_one_of(0, 0, 32, 32, 64, 64, 128, 224)};"
    yield "end endtask"


def _noise(width: int) -> str:
    return "{" + ", ".join([_WORD] * -(-width // 32)) + "}"


def _corners(pin: Pin, data: Sequence[Pin], constants: Sequence[int]) -> list[str]:
    width, own = pin.width, _in(pin)
    one, ones, anywhere = f"{width}'d1", f"~{width}'d0", f"(($random >> 9 & 65535) % {width})"
    corners = ["0", ones, f"{one} << {anywhere}", f"~({one} << {anywhere})", f"{one} << {width - 1}", f"{ones} >> 1"]
    corners += [f"{_BYTE} & 3", f"{own} + 1", f"{own} - 1", f"{own} ^ {one} << {anywhere}", f"{ones} >> {anywhere}"]
    corners += [f"{_noise(width)} << {anywhere}", f"{_noise(width)} & {_noise(width)}"]
    peers = [_in(other) for other in data if other != pin and other.width == width][:3]
    corners += [value for peer in peers for value in (peer, f"~{peer}")]
    fitting = [f"{width}'h{value:x}" for value in constants if 3 < value < 2**width][:_MAX_CONSTANTS]
    if fitting and width > 4:
        pick = f"{{{', '.join(fitting)}}} >> {width} * ({_BYTE} % {len(fitting)})"
        corners += [pick] * min(2 + len(fitting), 8) + [f"({pick}) + 1", f"({pick}) - 1"]
    return corners


def _drive(data: Sequence[Pin], timing: Timing, constants: Sequence[int]) -> Iterator[str]:
    """A vector with a clock in it is made up aside, so that the clock does not move."""
    held = {clock.pin for clock in timing.clocks if clock.select}
    yield from (f"reg {pin.range} {pin.signal('next_')};" for pin in data if pin in held)
    yield "task autochip_drive; begin"
    for pin in data:
        own, often, other = _in(pin), pin.signal("often_"), pin.signal("other_")
        if pin.width == 1:
            yield f"    {own} = {own} ? {_BYTE} >= {other} : {_BYTE} < {often};"
            continue
        target, corners = pin.signal("next_") if pin in held else own, _corners(pin, data, constants)
        yield f"    if ({_BYTE} < {often}) begin"
        yield f"        if ({_BYTE} >= {other}) {target} = {_noise(pin.width)};"
        yield f"        else case ({_BYTE} % {len(corners)})"
        yield from (f"            {n}: {target} = {corner};" for n, corner in enumerate(corners))
        yield "        endcase"
        yield from (f"        {target}{c.select} = {own}{c.select};" for c in timing.clocks if c.pin == pin)
        yield f"        {own} = {target}; end" if pin in held else "    end"
    for reset in timing.resets:
        yield f"    {_in(reset.pin)} = {'' if reset.active else '!'}({_BYTE} < resetting);"
    yield "end endtask"


def _resets(timing: Timing) -> str:
    return " ".join(f"{_in(reset.pin)} = {reset.active};" for reset in timing.resets)


def _cycles(data: Sequence[Pin], timing: Timing, length: int) -> Iterator[str]:
    """Inputs never change at a clock's edge, so there are no races, and outputs are compared after every change."""
    first, *others = [_in(clock.pin) + clock.select for clock in timing.clocks]
    edge = " ".join([f"{first} = !{first};", *(f"#0 if (!awake || {_BYTE} < 176) {c} = !{c};" for c in others)])
    look = "#4 if (awake) autochip_check;"
    yield f"reg awake = {int(not timing.resets)};"
    yield "task autochip_cycle(input restart); begin"
    yield f"    autochip_drive; if (restart) begin {_resets(timing)} end"
    yield f"    {look} #1 {edge} {look}"
    yield f"    #1 if (busy) begin autochip_drive; {look} end else #4;"
    yield f"    #1 {edge} {look} #1 done = done + 1;"
    yield "end endtask"
    yield "initial begin"
    yield f"    #1 {' '.join(f'{_in(pin)} = 0;' for pin in data)}"
    # Until the reset has been seen, what a register holds is no part of the behaviour.
    yield "    repeat (2) autochip_cycle(1); awake = 1;" if timing.resets else ""
    yield f"    while (done < {length}) begin"
    # Short episodes come first, as screening sees only the start. The long ones let counters and timers run out.
    yield f"        calm = done > {length * 5 // 8};"
    yield f"        span = calm ? {length * 3 // 8 + 1} : 4 + ({_BYTE} & 15) * ({_BYTE} < 64 && done > 150 ? 8 : 1);"
    yield f"        autochip_episode; autochip_cycle(calm || {_BYTE} < 96);"
    yield f"        repeat (span) if (done < {length}) autochip_cycle(0);"
    yield "    end"
    yield "    $finish;"
    yield "end"


def _steps(inputs: Sequence[Pin], timing: Timing, bits: int, length: int) -> Iterator[str]:
    yield "initial begin"
    yield f"    #1 {' '.join(f'{_in(pin)} = 0;' for pin in inputs)} {_resets(timing)}"
    if bits:
        # An odd stride visits every value, and spreads the first few over all of the inputs.
        stride = int(2**bits * 0.618) | 1 if bits > 8 else 1
        yield f"    for (span = 0; span < {2**bits}; span = span + 1) begin"
        yield f"        {{{', '.join(map(_in, inputs))}}} = span * {stride}; #5 autochip_check; #5;"
        yield "    end"
    # Even after every combination, another order can show a latch or a missing sensitivity.
    yield f"    for (done = 0; done < {length if inputs else 1}; done = done + 1) begin"
    yield "        if (done % 12 == 11) autochip_episode;"
    yield "        autochip_drive; #5 autochip_check; #5;"
    yield "    end"
    yield "    $finish;"
    yield "end"
