"""Play explicit input vectors into one module, for several versions of the design at once, and read its outputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Edge, Row, Vector
from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.rtl.clocks_resets import ResetPort, find_timing
from autochip_lsp.rtl.ports import Pin, PortList, shape_of, shapes_in
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned
from autochip_lsp.verilog.parser import is_legacy
from autochip_lsp.verilog.rewrite.rename import renamed

_TOP = "autochip_playback"
_SAMPLE = re.compile(r"^@@autochip play (\d+) (.*)$", re.MULTILINE)
_WORK_SECONDS = 5.0
_MOST_MISSES = 3
"""Each that hangs takes all its time, so after so many the rest are not played."""
_SETTLE = "#1000"

Trace = list[str]
"""The outputs' bits, with a space between outputs. With a clock, each row is read before its edge and after it."""


@dataclass(frozen=True)
class Subject:
    """A module as the test instantiates it."""

    module: str
    shape: PortList
    clocks: tuple[Edge, ...] = ()
    resets: tuple[ResetPort, ...] = ()

    @property
    def inputs(self) -> list[Pin]:
        """Those that a row gives values to, which is all but the clocks."""
        return [pin for pin in self.shape.inputs if pin.name not in dict(self.clocks)]

    @property
    def reads_per_row(self) -> int:
        return 2 if self.clocks else 1

    def vector(self, rows: Sequence[Row], sample: int) -> Vector:
        """Return the vector that leads to one sample of the trace of these rows."""
        names, count = tuple(pin.name for pin in self.inputs), sample // self.reads_per_row + 1
        return Vector(self.module, names, tuple(rows[:count]), self.clocks, bool(self.clocks) and sample % 2 == 0)

    def instance(self, module: str, name: str, ends: dict[str, str]) -> str:
        values = ", ".join(f".{parameter}({value})" for parameter, value in self.shape.values)
        ports = ", ".join(f".{pin.escaped}({ends.get(pin.name, '')})" for pin in self.shape.pins)
        return f"{module} {f'#({values}) ' if values else ''}{name} ({ports});"


def module_text(project: Project, name: str) -> str:
    return project.design.module if name == project.design.name else project.text_of(name)


def modules_below(project: Project, name: str) -> list[str]:
    """Return a module's name and those of all the units that it needs, at any depth."""
    found, design = project.reachable([name]) or [name], project.design
    if name == design.name or any(design.name in project.units[other].uses for other in found):
        found += [design.name, *project.reachable(sorted(mentioned(design.module)))]
    return list(dict.fromkeys(found))


def subject_of(project: Project, name: str) -> Subject | None:
    """Return None for a module that cannot be driven and read through plain ports with plain names."""
    placed = shapes_in(project.files(), list(project.tops), name)
    shape = next(iter(placed.values()), None) or shape_of(project, name)
    if not shape.outputs or any(not pin.width or not re.fullmatch(scanner.NAME, pin.name) for pin in shape.pins):
        return None
    # @clock and @reset name ports of the module that an oracle drives, and of no other.
    directed = project.oracle is not None and project.oracle.subject == name
    timing = find_timing(project if directed else _undirected(project, "clock", "reset"), name, shape)
    clocks = tuple((clock.pin.name, clock.rising) for clock in timing.clocks if not clock.select)
    return Subject(name, shape, clocks, timing.resets)


def play(
    project: Project,
    settings: Settings,
    subject: Subject,
    patches: Sequence[Patch],
    sequences: Sequence[Sequence[Row]],
    cancel: Cancel | None = None,
) -> list[list[Trace] | None]:
    """Return, for each patch, a trace of each sequence from power-on; None if it does not compile or come to an end."""
    copies = [_copy(project, subject, patch, number) for number, patch in enumerate(patches)]
    together = [number for number, copy in enumerate(copies) if copy is not None]
    found: dict[int, list[Trace]] = {}
    if together:
        names = [f"autochip_p{number}_{subject.module}" for number in together]
        text = "\n".join(filter(None, copies))
        traces = _run(project, settings, subject, names, text, sequences, cancel)
        found = dict(zip(together, traces, strict=True)) if traces else {}
    misses = 0
    for number in (number for number in range(len(patches)) if number not in found and misses < _MOST_MISSES):
        if alone := _run(patched(project, patches[number]), settings, subject, [subject.module], "", sequences, cancel):
            found[number] = alone[0]
        else:
            misses += 1
    return [found.get(number) for number in range(len(patches))]


def _undirected(project: Project, *names: str) -> Project:
    directives = tuple(directive for directive in project.design.directives if directive.name not in names)
    return replace(project, design=replace(project.design, directives=directives))


def _copy(project: Project, subject: Subject, patch: Patch, number: int) -> str | None:
    """Return renamed copies of the patched modules and of those above them; None if the patch is more than modules."""
    if any(_between_modules(project.texts[path]) != _between_modules(text) for path, text in patch.items()):
        return None
    new = patched(project, patch)
    names = modules_below(new, subject.module)
    if not set(names) <= set(modules_below(project, subject.module)):
        return None
    changed = {name for name in names if module_text(new, name) != module_text(project, name)}
    copied = [name for name in names if name == subject.module or changed.intersection(modules_below(new, name))]
    return "\n".join(
        _harmless_copy(scanner.without_comments(module_text(new, name)), copied, number) for name in copied
    )


def _harmless_copy(module: str, names: list[str], number: int) -> str:
    """Return a copy that instantiates the other copies, and whose own checks cannot end the simulation."""
    text = renamed(module, {name: f"autochip_p{number}_{name}" for name in names})
    text = re.sub(r"\$(?:finish|stop|fatal)\b", "$display", text)
    return f'`begin_keywords "1364-2005"\n{text}\n`end_keywords' if is_legacy(module) else text


def _between_modules(text: str) -> str:
    return scanner.fingerprint(edits.apply(text, [edits.TextEdit(s.start, s.end, "") for s in scanner.modules(text)]))


def _run(
    project: Project,
    settings: Settings,
    subject: Subject,
    modules: list[str],
    copies: str,
    sequences: Sequence[Sequence[Row]],
    cancel: Cancel | None,
) -> list[list[Trace]] | None:
    players = [_player(subject, modules, rows, number) for number, rows in enumerate(sequences)]
    harness = f"module {_TOP}; integer left = {len(sequences)};\n{' '.join(players)}\nendmodule"
    simulator = simulator_for(replace(_undirected(project, "param"), tops=(_TOP,)), settings)
    with simulator.build(project.files(), cancel, Monitor(f"{copies}\n{harness}")) as build:
        output = build.run(work_seconds=_WORK_SECONDS).output if build.ok else ""
    samples: list[list[list[str]]] = [[] for _ in sequences]
    for number, line in _SAMPLE.findall(output):
        samples[int(number)].append(line.split(","))
    lengths = [[len(modules)] * len(rows) * subject.reads_per_row for rows in sequences]
    if [[len(sample) for sample in seen] for seen in samples] != lengths:
        return None
    return [[[sample[at] for sample in seen] for seen in samples] for at in range(len(modules))]


def _player(subject: Subject, modules: list[str], rows: Sequence[Row], number: int) -> str:
    """Return the Verilog that plays one sequence into instances of its own. Inputs never change at a clock edge."""
    own, pins, outputs = f"s{number}_", subject.inputs, subject.shape.outputs
    ends = {pin.name: pin.signal(f"{own}in_") for pin in subject.shape.inputs}
    width = sum(pin.width for pin in pins) + 1
    lines = [f"reg [{pin.width - 1}:0] {ends[pin.name]};" for pin in pins]
    lines += [f"reg {ends[name]} = {int(not rising)};" for name, rising in subject.clocks]
    shown: list[str] = []
    for at, module in enumerate(modules):
        wires = {pin.name: pin.signal(f"{own}out{at}_") for pin in outputs}
        lines += [f"wire [{pin.width - 1}:0] {wires[pin.name]};" for pin in outputs]
        lines.append(subject.instance(module, f"{own}design{at}", ends | wires))
        shown += wires.values()
    form = ",".join([" ".join(["%b"] * len(outputs))] * len(modules))
    read = f'{_SETTLE} $display("\\n@@autochip play {number} {form}", {", ".join(shown)});'
    toggle = f"begin {' '.join(f'{ends[name]} = !{ends[name]};' for name, _ in subject.clocks)} end"
    drive = f"{{{', '.join([f'{own}spare', *(ends[pin.name] for pin in pins)])}}} = {own}rows[{own}n];"
    lines += [
        f"reg {own}spare; reg [{width - 1}:0] {own}rows [0:{len(rows)}]; integer {own}n; initial begin",
        *(f"{own}rows[{n}] = {width}'h{_packed(pins, row):x};" for n, row in enumerate(rows)),
        f"for ({own}n = 0; {own}n < {len(rows)}; {own}n = {own}n + 1) begin {_SETTLE} {drive} {read}",
        f"{toggle} {read} {toggle}" if subject.clocks else "",
        "end left = left - 1; if (left == 0) $finish; end",
    ]
    return "\n".join(lines)


def _packed(pins: Sequence[Pin], row: Row) -> int:
    packed = 0
    for pin, value in zip(pins, row, strict=True):
        packed = packed << pin.width | value
    return packed
