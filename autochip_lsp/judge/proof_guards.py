"""The ways in which code simulates differently from the netlist that Yosys makes of it, which rule out a proof."""

import re
from collections.abc import Iterator

from autochip_lsp.rtl.dataflow import AlwaysBlock, ModuleAnalysis, anatomies
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import NAMES, tree_of

_SIMULATED_OTHERWISE = {
    r"\b(?:full_case|parallel_case|unique0?|priority)\b": "synthesis may assume more of a `case` than simulation does",
    r"(?<!\w)(?:force|tri[01]|bufif[01]|notif[01]|pullup|pulldown|specify)\b": "Yosys models no strengths or forces",
    r"[=!]==\s*\d*'s?[bodh]?[\da-f_]*[xz]": "a comparison with X or Z means nothing in synthesis",
}


def objections(text: str) -> Iterator[str]:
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
        yield from _hidden_reads(module)
        yield from _races(module)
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


def _hidden_reads(module: ModuleAnalysis) -> Iterator[str]:
    """Yield an objection for each function that reads a signal which is no argument of it, and so wakes nobody."""
    for function in module.module.find("FunctionDeclaration"):
        own = {part.name for part in function.find("Declarator", "FunctionPort")}
        for part in function.find(*NAMES):
            signal = module.signals.get(part.name)
            if signal and part.name not in own and module.role(part) not in ("constant", ""):
                yield f"a function reads `{part.name}`, which is not among its arguments"


def _races(module: ModuleAnalysis) -> Iterator[str]:
    """Yield an objection for each variable that one clocked block sets with `=` and another reads."""
    clocked = [process for process in module.processes if process.edges]
    for process in clocked:
        at_once = {
            name for one in module.inside(process.part) if one.part.tokens[0].text == "=" for name in one.targets
        }
        for other in (other for other in clocked if other is not process):
            own = {name for one in module.inside(other.part) for name in one.targets}
            for name in sorted(at_once.intersection(other.body.mentions()) - own):
                yield f"two clocked blocks race for `{name}`, which is set with `=`"
