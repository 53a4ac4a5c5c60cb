"""A recording of the pins, made from the waveform that a failing test command wrote and from what it printed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ports import Pin, PortList, shape_of
from autochip_lsp.testbench.generate.replay.recording import Assertion, PinRead, PinRecording, RecordedTest, ReplayRow

_STEP = 1_000_000
"""Femtoseconds for each unit of the waveform's time, so that an explanation shows the waveform's own numbers."""
_MAX_TIMES = 40_000
_CLOCK = re.compile(r"(?i)cl(?:oc)?k")
_NUMBER = r"(?:0x|\d*'[hdb])?[0-9a-f]+"
_WANTED = re.compile(rf"(?i)\b(?:expected|expect|exp|want(?:ed)?|should be)\b\W*({_NUMBER})\b")
_GOT = re.compile(rf"(?i)(?:\b(?:got|actual|found|received|was|is|read)\b\W*|=\s*)({_NUMBER})\b")


@dataclass
class _Waveform:
    scopes: dict[str, dict[str, tuple[str, int]]] = field(default_factory=lambda: defaultdict(dict))
    """For each scope, the code and the width of each signal."""
    changes: list[tuple[int, dict[str, str]]] = field(default_factory=list)


def recording_from_vcd(project: Project, vcd: bytes, failures: Sequence[str]) -> tuple[Project, PinRecording] | None:
    """Return the project with the outermost module that the waveform shows as its top, and what its pins did."""
    waveform = _parsed(vcd.decode("latin-1")) if vcd else None
    if waveform is None:
        return None
    names = sorted(project.modules, key=lambda name: -len(project.reachable([name])) if name in project.units else 0)
    above = [name for name in names if name in project.units and _holds(project, name)]
    for top in (*above, project.design.name):
        shape = shape_of(project, top)
        wanted = {pin.name: pin.width for pin in shape.pins}
        scopes = [s for s in waveform.scopes.values() if all(s.get(n, ("", 0))[1] == w for n, w in wanted.items())]
        if scopes and shape.outputs:
            codes = {pin: scopes[0][pin.name][0] for pin in shape.pins}
            recording = _recording(top, shape, codes, waveform, failures)
            return replace(project, tops=(top,), testbench=(), bench_modules=frozenset()), recording
    return None


def _holds(project: Project, name: str) -> bool:
    return any(project.design.name in project.units[inner].uses for inner in project.reachable([name]))


def _parsed(text: str) -> _Waveform | None:
    head, _, body = text.partition("$enddefinitions")
    found, path = _Waveform(), list[str]()
    for keyword, rest in re.findall(r"\$(scope|upscope|var)\b(.*?)\$end\b", head, re.DOTALL):
        words = rest.split()
        path = [*path, *words[1:2]] if keyword == "scope" else path[:-1] if keyword == "upscope" else path
        if keyword == "var" and len(words) > 3 and words[1].isdigit():
            found.scopes[".".join(path)][words[3].partition("[")[0]] = words[2], int(words[1])
    stream = iter(body.split())
    for word in stream:
        if word[0] == "#" and word[1:].isdigit():
            found.changes.append((int(word[1:]), {}))
        elif word[0] in "bBrR" and (code := next(stream, "")) and found.changes:
            found.changes[-1][1][code] = word[1:].lower()
        elif word[0] in "01xXzZ" and found.changes:
            found.changes[-1][1][word[1:]] = word[0].lower()
    return found if 0 < len(found.changes) < _MAX_TIMES else None


def _recording(
    top: str, shape: PortList, codes: dict[Pin, str], waveform: _Waveform, failures: Sequence[str]
) -> PinRecording:
    """A waveform does not say when the test looked, so any output at any time may be what it failed on."""
    test, writes, now = RecordedTest((0, -1)), [], dict[Pin, str]()
    # Inputs that change with a clock's edge were either set up for it, as in a C++ harness, or follow from it.
    order = sorted(shape.inputs, key=lambda pin: bool(_CLOCK.search(pin.name)) == ("TOP" in waveform.scopes))
    for time, changes in waveform.changes:
        moved = {
            pin: bits.rjust(pin.width, "0" if bits[0] == "1" else bits[0])
            for pin, code in codes.items()
            if (bits := changes.get(code))
        }
        moved = {pin: bits for pin, bits in moved.items() if now.get(pin) != bits}
        now |= moved
        driven = [pin for pin in order if pin in moved]
        writes += [
            ReplayRow((time * _STEP, 2 * n), "write", f"{top}.{pin.name}", moved[pin]) for n, pin in enumerate(driven)
        ]
        if moved:
            seen = [pin for pin in shape.outputs if pin in now]
            test.reads += [PinRead((time * _STEP, 2 * len(order) + 1), f"{top}.{pin.name}", now[pin]) for pin in seen]
    end = test.reads[-1].moment if test.reads else (0, 0)
    wrong = next(_named_reads(test.reads, failures[0] if failures else ""), None)
    test.assertions.append(
        Assertion(wrong.moment if wrong else end, None, False, bool(wrong), [wrong] if wrong else [])
    )
    return PinRecording(writes, [test], complete=False)


def _named_reads(reads: Sequence[PinRead], failure: str) -> Iterator[PinRead]:
    """Yield the last read that has the value which a line such as `q: got 3, expected 4` complains of."""
    wanted, words = _WANTED.search(failure), set(re.findall(r"\w+", failure))
    got = [found[1] for found in _GOT.finditer(_WANTED.sub("", failure))]
    if not wanted:
        return
    named = [read for read in reads if read.path.partition(".")[2] in words]
    for read in reversed(named or reads):
        for base in (10, 16, 2):
            had, want = [_value(text, base) for text in got], _value(wanted[1], base)
            if (
                read.bits.isdigit()
                and int(read.bits, 2) in had
                and want not in (None, int(read.bits, 2))
                and not (want or 0) >> len(read.bits)
            ):
                read.wanted, read.site = {bit: str((want or 0) >> bit & 1) for bit in range(len(read.bits))}, 0
                yield read


def _value(text: str, base: int) -> int | None:
    prefix, digits = re.fullmatch(r"(?i)(0x|\d*'[hdb])?(.*)", text).groups()  # type: ignore[union-attr]
    try:
        return int(digits, {"x": 16, "h": 16, "d": 10, "b": 2}[prefix[-1].lower()] if prefix else base)
    except ValueError:
        return None
