"""Comparing two runs of one test signal by signal, to find where they first part."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.explain.trace.samples import Signal, differing
from autochip_lsp.explain.trace.window import display
from autochip_lsp.judge import Judge
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.testbench.monitors.vcd_dump import without_dumps
from autochip_lsp.verilog import scanner

_NAME = "autochip.vcd"
_MOST_BYTES = 24 * 2**20
_WORK_SECONDS = 3.0
_MOST_INSTANCES = 64
_DECLARATION = re.compile(r"\$scope \w+ (\S+)|(\$upscope)|\$var (\w+) (\d+) (\S+) (\S+)")
_STEP = re.compile(r"^#(\d+)\n([^#].*(?:\n[^#].*)*)", re.MULTILINE)
_POWERS = {"s": 0, "ms": -3, "us": -6, "ns": -9, "ps": -12, "fs": -15}


@dataclass(frozen=True)
class Parting:
    signal: str
    """Its path below the testbench's top."""
    time: float
    old: str
    new: str

    @property
    def sentence(self) -> str:
        return f"The runs first part at t={self.time}, where {self.signal} is {self.new} and was {self.old}."


@dataclass(frozen=True)
class Dump:
    tick: float
    """Seconds."""
    signals: dict[str, list[tuple[str, int]]]
    """The names and the width for each of the dump's codes."""
    body: str

    def steps(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each time at which something changes, with the new values by name."""
        for step in _STEP.finditer(self.body):
            values = {}
            for line in step[2].split("\n"):
                bits, _, code = line[1:].partition(" ") if line[:1] == "b" else (line[:1], "", line[1:])
                for name, width in self.signals.get(code, ()) if bits and bits[0] in "01xz" else ():
                    values[name] = bits.rjust(width, bits[0] if bits[0] in "xz" else "0")
            yield int(step[1]), values


def dump_of(judge: Judge, patch: Patch, modules: Collection[str], cancel: Cancel) -> Dump | None:
    """Return the start of a run with the patch in place, with the signals of each instance of these modules."""
    if not judge.project.tops or not judge.simulator.capabilities.cheap_compile:
        return None
    files = without_dumps(patched(judge.project, patch).files())
    with judge.simulator.build(files, cancel) as build:
        instances = [path for name in modules for path in build.instances(name)] if build.ok else []
    scopes = ", ".join(instances[:_MOST_INSTANCES])
    calls = f'$dumpfile("{_NAME}"); $dumplimit({_MOST_BYTES}); $dumpvars(1, {scopes});'
    monitor = Monitor(f"module autochip_dump; initial begin {calls} end endmodule", ("autochip_dump",))
    with judge.simulator.build(files, cancel, monitor) as build:
        if not build.ok or (judge.confined and build.unconfined_call()):
            return None
        cut = build.run(dump=True, work_seconds=_WORK_SECONDS).limit
        path = build.run_folder / _NAME
        text = path.read_text(errors="replace") if path.exists() else ""
    return _read(text[: text.rfind("\n#")] if cut else text)


def first_parting(
    project: Project, old: Dump, new: Dump, wanted: Collection[str], only: bool, cancel: Cancel
) -> Parting | None:
    """Return the first difference at the end of a time step, in a signal named in `wanted` if one differs then.

    With `only`, no other signal counts.
    """
    runs = [old.steps(), new.steps()]
    upcoming, values = [next(run, None) for run in runs], (dict[str, str](), dict[str, str]())
    while upcoming[0] and upcoming[1]:
        cancel.check()
        time, touched = min(upcoming[0][0], upcoming[1][0]), list[str]()
        for side, step in enumerate(upcoming):
            if step and step[0] == time:
                values[side].update(step[1])
                touched += step[1]
                upcoming[side] = next(runs[side], None)
        shared = (name for name in touched if name in values[0] and name in values[1])
        names = [name for name in shared if values[0][name].lstrip("0") != values[1][name].lstrip("0")]
        named = [name for name in names if name.rpartition(".")[2] in wanted]
        if name := next(iter(named if only else named or names), None):
            was, now = values[0][name], values[1][name]
            focus = next(iter(differing(now, was)), 0) if len(now) == len(was) else 0
            was, now = (display(bits, Signal(name, "state", len(bits)), focus) for bits in (was, now))
            when = round(time * new.tick / _unit(project), 6)
            return Parting(name.partition(".")[2], int(when) if when.is_integer() else when, was, now)
    return None


def _read(text: str) -> Dump | None:
    head, found, body = text.partition("$enddefinitions")
    scopes, signals = list[str](), dict[str, list[tuple[str, int]]]()
    for scope, leaves, kind, width, code, name in _DECLARATION.findall(head):
        if scope:
            scopes.append(scope)
        elif leaves:
            scopes.pop()
        elif kind not in ("parameter", "event"):
            signals.setdefault(code, []).append((".".join([*scopes, name]), int(width)))
    return Dump(_seconds(head.partition("$timescale")[2]), signals, body) if found else None


def _unit(project: Project) -> float:
    """Return the testbench's unit of time, in seconds."""
    texts = [*(project.texts[path] for path in project.testbench), *project.files().texts.values()]
    return _seconds(next(filter(None, map(scanner.timescale, texts)), ""))


def _seconds(text: str) -> float:
    found = re.match(r"\s*(\d+)\s*([munpf]?s)", text)
    return int(found[1]) * 10.0 ** _POWERS[found[2]] if found else 1.0
