"""Prove that a design equals its reference, or find inputs on which the simulator shows them to differ."""

import random
import re
from dataclasses import dataclass, replace
from typing import Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Answer, Row
from autochip_lsp.design.data_files import REFERENCE_PREFIX
from autochip_lsp.design.project import Project
from autochip_lsp.judge.playback import Subject, modules_below, play, subject_of
from autochip_lsp.judge.proof_guards import objections
from autochip_lsp.rtl.ports import shapes_in
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.yosys.equivalence import GATE, GOLD, Equivalence, check_equivalence
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner

_DIRECTIVE = re.compile(r"`(?:begin_keywords|end_keywords|timescale|default_nettype|line)\b.*")
_RANDOM_ROWS = 200


@dataclass(frozen=True)
class Proof:
    result: Literal["proved", "bounded", "differs", "unknown"]
    sentence: str = ""
    counterexample: Answer | None = None
    """For `differs`: inputs, and the value that the reference gave for them in the simulator."""
    exact: bool = True
    """False if the reference left some bits of that value unknown, so that other values are right too."""


def prove(project: Project, settings: Settings, seconds: float, cancel: Cancel | None = None) -> Proof:
    """`project` has its reference attached. Only a proof that no guard objects to is `proved`."""
    oracle = project.oracle
    assert oracle is not None
    reference = next(name for name in (REFERENCE_PREFIX + oracle.module, oracle.module) if name in project.units)
    subject, golden = subject_of(project, oracle.subject), subject_of(project, reference)
    expanded = simulator_for(project, settings).preprocess(project.files(), cancel)
    if subject is None or golden is None or expanded is None:
        return _unknown("the ports are not all plain inputs and outputs")
    if {pin.name: pin.width for pin in subject.shape.pins} != {pin.name: pin.width for pin in golden.shape.pins}:
        return _unknown("the ports differ in width from the reference's")
    if not (project.values("clock") or project.values("reset")):
        subject = replace(subject, clocks=golden.clocks, resets=golden.resets)
    golden = replace(subject, module=reference, shape=replace(subject.shape, values=golden.shape.values))
    text = _only(expanded, {*modules_below(project, subject.module), *modules_below(project, reference)})
    ports = {pin.name: f"p{number}" for number, pin in enumerate(subject.shape.pins)}
    found = check_equivalence(
        "\n".join([text, _wrapper(GOLD, golden, ports), _wrapper(GATE, subject, ports)]),
        [ports[pin.name] for pin in subject.shape.outputs],
        {ports[reset.pin.name]: reset.active for reset in subject.resets},
        [ports[name] for name, _ in subject.clocks],
        settings,
        seconds,
        cancel,
    )
    if found.result == "differs":
        return _replayed(project, settings, subject, golden, found, ports, cancel)
    if reason := found.reason or next(objections(text), ""):
        return _unknown(reason)
    if _first_difference(project, settings, subject, golden, _random_rows(subject), 1, cancel):
        return _unknown("it differs from the reference on random inputs in the simulator, though not once synthesised")
    if len({shape.values for shape in shapes_in(project.files(), list(project.tops), subject.module).values()}) > 1:
        return _unknown("the test uses it with several sets of parameters, and only one was compared")
    if found.result == "bounded":
        cycles = f"{found.depth} cycles" if found.depth > 1 else "cycle"
        return Proof(
            "bounded", f"Yosys found no difference in the first {cycles} of any input, which is no full proof."
        )
    return Proof("proved", f"Yosys proved it equivalent to {oracle.path.name}.")


def _unknown(reason: str) -> Proof:
    return Proof("unknown", f"Equivalence was not proved, since {reason}.")


def _only(expanded: str, names: set[str]) -> str:
    """Return these modules and the packages. Comments go, or Yosys would obey a `translate_off` in one."""
    text = _DIRECTIVE.sub("", scanner.without_comments(expanded))
    return edits.apply(text, [edits.TextEdit(s.start, s.end, "") for s in scanner.modules(text) if s.name not in names])


def _wrapper(name: str, subject: Subject, ports: dict[str, str]) -> str:
    declared = ", ".join(f"{pin.direction} wire [{pin.width - 1}:0] {ports[pin.name]}" for pin in subject.shape.pins)
    return f"module {name} ({declared}); {subject.instance(subject.module, 'inner', ports)} endmodule"


def _replayed(
    project: Project,
    settings: Settings,
    subject: Subject,
    golden: Subject,
    found: Equivalence,
    ports: dict[str, str],
    cancel: Cancel | None,
) -> Proof:
    """Run Yosys's counterexample in the simulator, which alone decides that the two differ."""
    clocks = [ports[name] for name, _ in subject.clocks]
    steps = list(found.steps)
    if found.levels:
        subject, golden = replace(subject, clocks=()), replace(golden, clocks=())
        # In Yosys an edge samples the data of the step before, so here the clocks move first.
        steps = steps[:1]
        for step in found.steps[1:]:
            steps += [{**steps[-1], **{name: step.get(name, 0) for name in clocks}}, step]
    rows: list[Row] = [tuple(step.get(ports[pin.name], 0) for pin in subject.inputs) for step in steps]
    difference = _first_difference(project, settings, subject, golden, rows, 4 if found.levels else 1, cancel)
    return difference or _unknown(
        "Yosys found a difference that the simulator does not show, which usually comes from an X"
    )


def _random_rows(subject: Subject) -> list[Row]:
    """Return seeded random inputs, with a reset at the start and now and then."""
    chance, active = random.Random(0), {reset.pin.name: reset.active for reset in subject.resets}
    return [
        tuple(
            active[pin.name] ^ bool(number % 50) if pin.name in active else chance.getrandbits(pin.width)
            for pin in subject.inputs
        )
        for number in range(_RANDOM_ROWS)
    ]


def _first_difference(
    project: Project,
    settings: Settings,
    subject: Subject,
    golden: Subject,
    rows: list[Row],
    reset_samples: int,
    cancel: Cancel | None,
) -> Proof | None:
    """Simulate both designs on these rows, and return the first difference as a counterexample."""
    ours, theirs = (play(project, settings, one, [{}], [rows], cancel)[0] for one in (subject, golden))
    # Until the first reset has been clocked in, what a register holds is no part of the behaviour.
    first = reset_samples if subject.resets and len(rows) > 1 else 0
    pairs = list(enumerate(zip(ours[0], theirs[0], strict=True))) if ours and theirs else []
    for sample, (got, wanted) in pairs[first:]:
        for pin, mine, right in zip(subject.shape.outputs, got.split(), wanted.split(), strict=True):
            if any(bit in "01" and bit != other for bit, other in zip(right, mine, strict=True)):
                value = int(re.sub("[xz]", "0", right), 2)
                answer = Answer(subject.vector(rows, sample), pin.name, (value,))
                return Proof("differs", counterexample=answer, exact=right.isdigit())
    return None
