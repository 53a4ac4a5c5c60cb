"""Prove that a design equals its reference, or find inputs on which the simulator shows them to differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Answer, Row
from autochip_lsp.design.data_files import REFERENCE_PREFIX
from autochip_lsp.design.project import Project
from autochip_lsp.judge.playback import Subject, modules_below, play, subject_of
from autochip_lsp.rtl.dataflow import AlwaysBlock, ModuleAnalysis, anatomies
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.simulators.yosys.equivalence import GATE, GOLD, Equivalence, check_equivalence
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import NAMES, tree_of

_DIRECTIVE = re.compile(r"`(?:begin_keywords|end_keywords|timescale|default_nettype|line)\b.*")
_SIMULATED_OTHERWISE = {
    r"\b(?:full_case|parallel_case|unique0?|priority)\b": "synthesis may assume more of a `case` than simulation does",
    r"(?<!\w)(?:force|tri[01]|bufif[01]|notif[01]|pullup|pulldown|specify)\b": "Yosys models no strengths or forces",
    r"[=!]==\s*\d*'s?[bodh]?[\da-f_]*[xz]": "a comparison with X or Z means nothing in synthesis",
}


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
    if reason := found.reason or next(_objections(text), ""):
        return _unknown(reason)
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


def _objections(text: str) -> Iterator[str]:
    """Yield each way in which the text simulates differently from the netlist that Yosys made of it."""
    code, tree = scanner.code(text), tree_of(text)
    yield from (reason for pattern, reason in _SIMULATED_OTHERWISE.items() if re.search(pattern, code, re.IGNORECASE))
    if tree.find("DelayControl", "Delay3"):
        yield "Yosys ignores delays"
    if any(
        part.parent and part.parent.kind != "ScopedName" for part in tree.find("ScopedName") if "::" not in part.text
    ):
        yield "Yosys does not follow every hierarchical name"
    for literal in tree.find("IntegerVectorExpression", "UnbasedUnsizedLiteralExpression"):
        arm = literal.above("StandardCaseItem")
        if re.search("[z?]", literal.text, re.IGNORECASE) and (arm is None or arm.parts[-1].holds(literal)):
            yield "Yosys takes Z for a don't-care"
    for module in anatomies(text):
        for process in module.processes:
            events = process.control.find("SignalEventExpression") if process.control else []
            if process.edges and len(process.edges) < len(events):
                yield "a sensitivity list mixes edges with levels"
            elif not process.edges:
                yield from _stale_reads(module, process, {event.text for event in events})


def _stale_reads(module: ModuleAnalysis, process: AlwaysBlock, listed: set[str]) -> Iterator[str]:
    """Yield an objection for each signal whose change this combinational block would miss."""
    own = module.inside(process.part)
    lefts = {part for one in own for part in (one.left, *one.left.parts) if part.kind in NAMES}
    for part in process.body.find(*NAMES):
        if part in lefts or module.role(part) in ("constant", "index", ""):
            continue
        writes = [one for one in own if part.name in one.targets]
        if writes and not any(one.part.end <= part.start and one.part.tokens[0].text != "<=" for one in writes):
            yield f"a combinational block reads `{part.name}` before it has set it"
        elif listed and not writes and part.name not in listed and part.text not in listed:
            yield f"a sensitivity list lacks `{part.name}`, and Yosys ignores sensitivity lists"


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
    ours, theirs = (play(project, settings, one, [{}], [rows], cancel)[0] for one in (subject, golden))
    # Until the first reset has been clocked in, what a register holds is no part of the behaviour.
    first = (4 if found.levels else 1) if subject.resets and len(rows) > 1 else 0
    pairs = list(enumerate(zip(ours[0], theirs[0], strict=True))) if ours and theirs else []
    for sample, (got, wanted) in pairs[first:]:
        for pin, mine, right in zip(subject.shape.outputs, got.split(), wanted.split(), strict=True):
            if any(bit in "01" and bit != other for bit, other in zip(right, mine, strict=True)):
                value = int(re.sub("[xz]", "0", right), 2)
                answer = Answer(subject.vector(rows, sample), pin.name, (value,))
                return Proof("differs", counterexample=answer, exact=right.isdigit())
    return _unknown("Yosys found a difference that the simulator does not show, which usually comes from an X")
