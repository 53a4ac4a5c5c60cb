"""Resets, clock edges and the values that registers start with."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted
from autochip_lsp.mutation.rewrite.statements import (
    above,
    added,
    negated,
    removal_from_list,
    starts_line,
    with_comment,
    without,
)
from autochip_lsp.rtl.clocks_resets import is_clock_name, is_reset_name
from autochip_lsp.rtl.dataflow import AlwaysBlock, ModuleAnalysis, ResetBranch, else_of, items
from autochip_lsp.rtl.signals import DeclaredSignal
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import constant
from autochip_lsp.verilog.syntax_tree import SyntaxNode


def reset_timing(module: ModuleAnalysis) -> Iterator[Mutation]:
    resets = _resets(module)
    dropped = [(p, [removal_from_list(reset.edge, p.edges)]) for p, reset in resets if reset.edge]
    yield from _together_and_apart(module, "reset made synchronous", dropped)
    gained = [
        (p, [p.edges[0].after(f" or {'pos' if reset.active_high else 'neg'}edge {reset.name}")])
        for p, reset in resets
        if len(p.edges) == 1 and len(items(p.body)) == 1
    ]
    yield from _together_and_apart(module, "reset made asynchronous", gained)


def reset_polarity(module: ModuleAnalysis) -> Iterator[Mutation]:
    for high, level in ((True, "low"), (False, "high")):
        flipped = [
            (
                p,
                [
                    (test := reset.statement.parts[0]).to(negated(test)),
                    *([_flip(reset.edge)] if reset.edge and _is_rising(reset.edge) == high else []),
                ],
            )
            for p, reset in _resets(module)
            if reset.active_high == high
        ]
        yield from _together_and_apart(module, f"reset made active {level}", flipped)
    at_odds = [(p, [_flip(r.edge)]) for p, r in _resets(module) if r.edge and _is_rising(r.edge) != r.active_high]
    yield from _together_and_apart(module, "the reset's edge made to agree with its test", at_odds)


def clock_edge(module: ModuleAnalysis) -> Iterator[Mutation]:
    for rising, name in ((True, "falling"), (False, "rising")):
        flipped = [(p, [_flip(p.clock)]) for p in module.processes if p.clock and _is_rising(p.clock) == rising]
        yield from _together_and_apart(module, f"clocked on the {name} edge", flipped)


def initial_value(module: ModuleAnalysis) -> Iterator[Mutation]:
    names = dict.fromkeys(name for a in module.suspects if a.clocked for name in a.targets)
    registers = [module.signals[name] for name in names if name in module.signals]
    bare = [s for s in registers if s.variable and not s.array and not s.declarators[-1].child("EqualsValueClause")]
    resettable = {name for process, _ in _resets(module) for name in module.written(process.part)}
    for signal in bare:
        for value in _first_values(module, signal):
            start = signal.declarators[-1].after(f" = {value}")
            yield change(f"`{signal.name}` starts at {quoted(value)}", start, cost=0.8 * (signal.name in resettable))
    if len(plain := [signal for signal in bare if signal.enum is None]) > 1:
        zeros = [signal.declarators[-1].after(f" = {constant(0, signal.width)}") for signal in plain]
        yield change(f"{listed(signal.name for signal in plain)} start at 0", *zeros, cost=0.3)


def missing_reset(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process, reset in _resets(module):
        branch = reset.statement.parts[1]
        for name in module.written(process.part):
            signal = module.signals.get(name)
            if signal and not signal.array and name not in module.written(branch) and module.suspect([name]):
                for value in _first_values(module, signal):
                    yield change(f"`{name}` is reset to {quoted(value)}", *added(branch, f"{name} <= {value};", True))


def missing_resets(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Reset all that a reset leaves out, or a memory, or a process that has no reset where others have one."""
    for process, reset in _resets(module):
        branch, written = reset.statement.parts[1], module.written(process.part)
        left = [
            module.signals[name] for name in written if name in module.signals and name not in module.written(branch)
        ]
        left = [signal for signal in left if signal.role != "index"]
        plain = [signal for signal in left if not signal.array]
        if len(plain) > 1 and (module.in_focus(branch) or any(module.involves(signal.name) for signal in plain)):
            text = _cleared(module, plain, "\n" if starts_line(items(branch)[0] if items(branch) else branch) else " ")
            yield change(f"{listed(signal.name for signal in plain)} are reset", *added(branch, text, True))
        for memory in (s for s in left if s.array and (module.involves(s.name) or module.in_focus(branch))):
            for ends in (one.parts for one in memory.declarators[-1].find("SimpleRangeSelect")[:1]):
                low, high = sorted(ends, key=lambda end: end.text != "0")
                name = next(
                    name for name in ("i", "k", f"{memory.name}_index") if name not in module.signals or "_" in name
                )
                loop = (
                    f"for ({name} = {low.text}; {name} <= {high.text}; {name} = {name} + 1) {memory.name}[{name}] <= 0;"
                )
                counter = above(process.part, f"integer {name};")
                yield change(f"the memory `{memory.name}` is reset", counter, *added(branch, loop, True), cost=0.2)
    for process in (p for p in module.processes if len(p.edges) == 1 and not p.reset and module.in_focus(p.part)):
        signals = [module.signals[name] for name in module.written(process.part) if name in module.signals]
        signals = [signal for signal in signals if not signal.array and signal.role != "index"]
        for name, test, edge in _reset_styles(module, process) if signals else ():
            text = _cleared(module, signals, " ")
            changes = [process.body.before(f"if ({test}) {text if len(signals) == 1 else f'begin {text} end'} else ")]
            changes += [process.edges[0].after(f" or {edge}")] if edge else []
            yield change(f"{listed(signal.name for signal in signals[:4])} reset by `{name}`", *changes, cost=0.2)


def wrong_clock(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take the clock or the reset of another domain, or both."""
    clocks = [p.clock.parts[0].text for p in module.processes if p.clock]
    clocks += [s.name for s in module.signals.values() if s.role == "input" and s.width == 1 and is_clock_name(s.name)]
    resets = [s.name for s in module.signals.values() if s.role == "input" and s.width == 1 and is_reset_name(s.name)]
    for process in (process for process in module.processes if module.in_focus(process.part)):
        clock, reset = process.clock and process.clock.parts[0], process.reset
        for name in [name for name in dict.fromkeys(clocks) if name != clock.text][:3] if clock else ():
            yield change(
                f"{listed(module.written(process.part)[:3] or ['it'])} clocked by `{name}`",
                *([clock.to(name)] if clock else ()),
            )
        for name in [name for name in resets if name != reset.name][:3] if reset else ():
            holders = filter(None, (reset.edge, reset.statement.parts[0])) if reset else ()
            uses = (use.to(name) for holder in holders for use in holder.find("IdentifierName"))
            yield change(f"{listed(module.written(process.part)[:3] or ['it'])} reset by `{name}`", *uses, cost=0.1)


def _cleared(module: ModuleAnalysis, signals: list[DeclaredSignal], gap: str) -> str:
    return gap.join(f"{signal.name} <= {value};" for signal in signals for value in _first_values(module, signal)[:1])


def _reset_styles(module: ModuleAnalysis, process: AlwaysBlock) -> list[tuple[str, str, str]]:
    """Return the name, the test and the edge of each reset that a process could have."""
    found = [(r.name, r.statement.parts[0].text, r.edge.text if r.edge else "") for _, r in _resets(module)]
    unread = [s.name for s in module.signals.values() if s.role == "input" and is_reset_name(s.name) and not found]
    found += [(name, f"{mark}{name}", "") for name in unread for mark in ("", "!")]
    return [style for style in dict.fromkeys(found) if style[0] not in process.part.mentions()][:2]


def needless_reset(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take a register out of the reset, if it only follows another signal."""
    for process, reset in _resets(module):
        running = else_of(reset.statement)
        for assignment in module.inside(running) if running and not reset.edge else ():
            if running and assignment.statement in items(running) and module.suspect(assignment.targets):
                doomed = [a.statement for a in module.inside(process.part) if a.targets == assignment.targets]
                if rest := without(reset.statement, doomed):
                    text = assignment.statement.text
                    line = with_comment(assignment.statement) if starts_line(reset.statement) else text
                    moved = added(process.body, line)
                    yield change(f"{quoted(text)} also runs during reset", *moved, *rest)


def _resets(module: ModuleAnalysis) -> list[tuple[AlwaysBlock, ResetBranch]]:
    return [(process, process.reset) for process in module.processes if process.reset]


def _together_and_apart(
    module: ModuleAnalysis, what: str, found: list[tuple[AlwaysBlock, list[TextEdit]]]
) -> Iterator[Mutation]:
    if found:
        yield change(what, *(edit for _, changes in found for edit in changes))
    for process, changes in found if len(found) > 1 else ():
        if names := module.written(process.part):
            yield change(f"{what} for {listed(names)}", *changes, cost=1)


def _first_values(module: ModuleAnalysis, signal: DeclaredSignal) -> list[str]:
    named = [
        a.right.text for a in module.assignments if a.targets == [signal.name] and module.role(a.right) == "constant"
    ]
    if signal.enum is not None or named:
        return named[:1] or module.states(signal.name)[:1]
    return [constant(value, signal.width) for value in (0, 1)]


def _is_rising(edge: SyntaxNode) -> bool:
    return edge.tokens[0].text == "posedge"


def _flip(edge: SyntaxNode) -> TextEdit:
    return edge.tokens[0].to("negedge" if _is_rising(edge) else "posedge")
