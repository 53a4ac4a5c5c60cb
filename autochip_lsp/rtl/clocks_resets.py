"""Which inputs are clocks and which are resets: from the directives, or else from the module's edges and names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.ports import Pin, PortList
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.parser import Node, Source, find, parse, root_name

_CLOCK = re.compile(r"(?:\w*_|[a-z]|sys)?(?:clk|clock)(?:_?(?:\d+|i|in))?", re.IGNORECASE)
_RESET = re.compile(r"(?:\w*_|[a-z]|sys)?(?:rst|reset)(?:_?(?:[nblp]|ni|i|in|n_i))?", re.IGNORECASE)
_CLEAR = re.compile(
    r"[a-z]?(?:clr|clear)[nb]?|(?:n?a?sync|soft|hard|global|n[as])(?:rst|reset)n?|(?:rst|reset)\d+", re.IGNORECASE
)
_LOW = re.compile(r"(?:\w*_)?n[as]?_?(?:rst|reset)\w*|\w*(?:rst|reset|clr|clear)_?(?:[nbl]|ni|n_i)", re.IGNORECASE)


@dataclass(frozen=True)
class Clock:
    pin: Pin
    select: str = ""
    """As in `[0]`, for a clock that is one bit of a vector."""
    rising: bool = True


@dataclass(frozen=True)
class ResetPort:
    pin: Pin
    active: int


@dataclass(frozen=True)
class Timing:
    clocks: tuple[Clock, ...]
    resets: tuple[ResetPort, ...]

    def __str__(self) -> str:
        clocks = [f"clock {clock.pin.name}{clock.select}" for clock in self.clocks]
        resets = [f"reset {reset.pin.name} active {'high' if reset.active else 'low'}" for reset in self.resets]
        return ", ".join([*clocks, *resets])


@dataclass(frozen=True)
class _Use:
    signal: str
    role: str
    """`edge` for a clock, `async` for an edge that its own block tests, and `test` for any block's first `if`."""
    level: int


def is_clock_name(name: str) -> bool:
    return bool(_CLOCK.fullmatch(name))


def is_reset_name(name: str) -> bool:
    """Return True for `rst_n`, `hresetn` and `sync_clear`, but not for `first` or `burst_en`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).split("_")
    return any(_RESET.fullmatch(word) or _CLEAR.fullmatch(word) for word in words)


def reset_level(name: str) -> int:
    """Return the level at which a reset of this name is active."""
    return 0 if _LOW.fullmatch(name) else 1


def find_timing(project: Project, name: str, shape: PortList) -> Timing:
    """Return the clocks and resets of the module `name`."""
    uses = list(_uses(lambda module: _text(project, module), name, ()))
    bits = {pin.name: pin for pin in shape.inputs if pin.width == 1}
    clocks = _named_clocks(project, shape, uses)
    if clocks is None:
        signals = [use.signal for use in uses if use.role == "edge"]
        signals += [name for name in bits if _CLOCK.fullmatch(name)]
        clocks = [clock for signal in dict.fromkeys(signals) if (clock := _clock(shape, signal, uses))]
    free = {name: pin for name, pin in bits.items() if all(clock.pin != pin for clock in clocks)}
    resets = _named_resets(project, free, uses)
    if resets is None:
        edges = {use.signal for use in uses if use.role == "async"}
        chosen = [pin for name, pin in free.items() if name in edges or _RESET.fullmatch(name)]
        resets = [ResetPort(pin, _active(pin.name, uses)) for pin in chosen if clocks]
    return Timing(tuple(clocks), tuple(resets))


def _text(project: Project, name: str) -> str:
    return (
        project.design.module if name == project.design.name else project.text_of(name) if name in project.units else ""
    )


def _clock(shape: PortList, signal: str, uses: list[_Use]) -> Clock | None:
    name, bracket, rest = signal.partition("[")
    pin = next((pin for pin in shape.inputs if pin.name == name), None)
    if pin is None or (pin.width > 1 and not re.fullmatch(r"\d+\]", rest)):
        return None
    levels = {use.level for use in uses if use.signal == signal and use.role == "edge"}
    return Clock(pin, bracket + rest if pin.width > 1 else "", levels != {0})


def _named_clocks(project: Project, shape: PortList, uses: list[_Use]) -> list[Clock] | None:
    clocks = []
    for signal in project.values("clock"):
        if clock := _clock(shape, signal, uses):
            clocks.append(clock)
        elif signal.lower() != "none":
            raise _unknown("clock", signal, [pin.name for pin in shape.inputs if pin.width == 1])
    return clocks if project.values("clock") else None


def _named_resets(project: Project, free: dict[str, Pin], uses: list[_Use]) -> list[ResetPort] | None:
    resets: list[ResetPort] = []
    for word in project.values("reset"):
        if word in free:
            resets.append(ResetPort(free[word], _active(word, uses)))
        elif resets and word.lower() in ("low", "high"):
            resets[-1] = ResetPort(resets[-1].pin, int(word.lower() == "high"))
        elif word.lower() != "none":
            raise _unknown("reset", word, list(free))
    return resets if project.values("reset") else None


def _unknown(directive: str, name: str, choices: list[str]) -> SetupError:
    message = (
        f"@{directive} names `{name}`, which is no input of one bit. Write one of: {', '.join([*choices, 'none'])}."
    )
    return SetupError(message, "bad-directive")


def _active(name: str, uses: list[_Use]) -> int:
    if edges := [use.level for use in uses if use.signal == name and use.role == "async"]:
        return edges[0]
    if not reset_level(name):
        return 0
    return next((use.level for use in uses if use.signal == name and use.role == "test"), 1)


def _uses(text_of: Callable[[str], str], name: str, above: tuple[str, ...]) -> Iterator[_Use]:
    """Yield each use of a signal as an edge or a reset, in a module and its submodules, under the module's own names."""
    text = text_of(name)
    source = parse(text)
    found = [use for block in source.find("TimingControlStatement") for use in _block_uses(source, block)]
    for instance in {(i.module, i.connections): i for i in interface(text).instances}.values():
        if instance.module not in (*above, name) and (inner := text_of(instance.module)):
            ports = interface(inner)
            ends = {port.name: port.name for port in ports.ports if instance.wildcard}
            for position, connection in enumerate(instance.connections):
                if port := ports.port_at(position, connection):
                    ends[port.name] = "".join(connection.expression.split())
            for use in set(_uses(text_of, instance.module, (*above, name))):
                end = ends.get(use.signal, "")
                found.append(_Use(end.lstrip("~!"), use.role, use.level ^ end.startswith(("~", "!"))))
    copies = dict(re.findall(r"\b(?:assign|wire)\s+(\w+)\s*=\s*(\w+(?:\[\d+\])?)\s*;", scanner.code(text)))
    uses = (_Use(copies.get(use.signal, use.signal), use.role, use.level) for use in found)
    yield from sorted(uses, key=lambda use: (use.signal, use.role, -use.level))


def _block_uses(source: Source, block: Node) -> Iterator[_Use]:
    events = [e for e in find(block.timingControl, "SignalEventExpression") if e.edge and e.edge.valueText]
    tests = find(block.statement, "ConditionalStatement") if events else []
    tested = {word for test in tests for word in scanner.words(source.text_of(test.predicate))}
    for event in events:
        role = "async" if len(events) > 1 and root_name(event.expr) in tested else "edge"
        yield _Use("".join(source.text_of(event.expr).split()), role, int(event.edge.valueText != "negedge"))
    for test in tests[:1]:
        plain = "".join(source.text_of(test.predicate).split())
        if found := re.fullmatch(r"([!~]?)(\w+)(?:(===?|!==?)(?:1?'[bdh])?([01]))?", plain):
            level = int(found[4] or 1) ^ bool(found[1]) ^ (found[3] or "").startswith("!")
            # The branch that resets is the one that reads fewer names.
            arms = [test.statement, *([test.elseClause.clause] if test.elseClause else [])]
            names = [len(find(arm, "IdentifierName", "IdentifierSelectName")) for arm in arms]
            yield _Use(found[2], "test", level ^ (names[0] > names[-1]))
