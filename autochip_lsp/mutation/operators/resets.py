"""Resets, clock edges and the values that registers start with."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted
from autochip_lsp.mutation.rewrite.statements import (
    added,
    negated,
    removal_from_list,
    starts_line,
    with_comment,
    without,
)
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
