"""What drives each signal of a test's top: the test, the Verilog round the design, or the design."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pyslang import ast

from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ir.lower_module import elaborate, members
from autochip_lsp.rtl.ir.symbol_table import Ast
from autochip_lsp.verilog.elaboration import Elaboration, look_up

_CLOCK = re.compile(r"(?i)cl(?:oc)?k")
_FROM_INSIDE = "."
"""Stands among the sources of a signal for anything in an instance."""


class _Driver(NamedTuple):
    name: str
    sources: set[str]
    continuous: bool
    port: tuple[Ast, Ast] | None = None
    """The instance and its output, if that is connected to the whole signal and nothing else."""


@dataclass(frozen=True)
class TopSignals:
    """Names are from inside the top."""

    elaboration: Elaboration
    """It owns `body`."""
    body: Ast
    stimulus: frozenset[str]
    """Those that do not depend on the design."""
    clocks: tuple[str, ...]
    """Those of the stimulus that Verilog makes, and that are named like a clock."""
    outputs: Mapping[str, str | None]
    """For each that the design or an `assign` drives, the register that a write to it reaches, if any."""
    free_bits: Mapping[str, Sequence[tuple[int, int]]]
    """For one of which an `assign` drives a part: the index of each other bit, and its place from the lowest."""


def top_signals(project: Project, top: str) -> TopSignals | None:
    """Return None if slang does not elaborate the top."""
    elaboration = elaborate(project, project.files())
    body = next((one.body for one in elaboration.compilation.getRoot().topInstances if one.name == top), None)
    if body is None:
        return None
    ports = {port.name: port.direction.name for port in body.portList if port.kind.name == "Port"}
    names = {one.name for one in body if one.kind.name in ("Net", "Variable")}
    inputs, drivers = {name for name, direction in ports.items() if direction == "In"}, list(_drivers(body))
    if top in project.bench_modules:
        dependent = {_FROM_INSIDE, *(name for name, direction in ports.items() if direction == "InOut")}
        while more := {one.name for one in drivers if one.sources & dependent} - dependent:
            dependent |= more
        driven = {one.name for one in drivers if one.continuous and one.name in dependent}
    else:
        dependent, driven = names - inputs, {name for name, direction in ports.items() if direction == "Out"}
    made = {one.name for one in drivers if one.name in one.sources or (not one.continuous and not one.sources)}
    clocks = sorted(name for name in (names - dependent) & made if _CLOCK.search(name))
    free = {name: bits for name, bits in _free_bits(body).items() if bits}
    shared = {one.name for one in drivers if one.port and one.port[1].direction.name != "Out"}
    outputs = {name: _register(body, name) for name in (driven & names) - shared - inputs - free.keys()}
    # A write to what a wrapper assigns from its other signals lasts only until one of those is written.
    outputs |= dict.fromkeys(
        {one.name for one in drivers if one.continuous and one.sources} & names - dependent - free.keys()
    )
    return TopSignals(elaboration, body, frozenset(names - dependent), tuple(clocks), outputs, free)


def _named(node: Ast) -> set[str]:
    found: set[str] = set()
    table = {
        ast.ExpressionKind.NamedValue: lambda one: found.add(one.symbol.name),
        ast.ExpressionKind.HierarchicalValue: lambda one: found.add(_FROM_INSIDE),
        ast.ExpressionKind.Call: lambda one: None if one.isSystemCall else found.add(_FROM_INSIDE),
    }
    node.visit(lookup_table=table)
    return found


def _targets(node: Ast) -> set[str]:
    """Return the names that the left of an assignment writes."""
    if node.kind.name == "Concatenation":
        return {name for part in node.operands for name in _targets(part)}
    if node.kind.name in ("ElementSelect", "RangeSelect", "MemberAccess"):
        return _targets(node.value)
    return {node.symbol.name} if node.kind.name == "NamedValue" else set()


def _drivers(body: Ast) -> Iterator[_Driver]:
    for member in members(body):
        kind = member.kind.name
        if kind == "Instance":
            for end in (end for end in member.portConnections if end.port.kind.name == "Port" and end.expression):
                outer = end.expression.left if end.expression.kind.name == "Assignment" else end.expression
                port = (member, end.port) if outer.kind.name == "NamedValue" else None
                written = _targets(outer) if end.port.direction.name != "In" else ()
                yield from (_Driver(name, {_FROM_INSIDE}, True, port) for name in written)
        elif kind == "Net" and member.initializer is not None:
            yield _Driver(member.name, _named(member.initializer), True)
        elif kind in ("ContinuousAssign", "ProceduralBlock", "Subroutine", "PrimitiveInstance"):
            assignments: list[Ast] = []
            member.visit(lookup_table={ast.ExpressionKind.Assignment: assignments.append})
            written = {name for one in assignments for name in _targets(one.left)}
            sources = (_named(member) - written) | {name for one in assignments for name in _named(one.right)}
            yield from (_Driver(name, sources, kind in ("ContinuousAssign", "PrimitiveInstance")) for name in written)


def _register(body: Ast, name: str) -> str | None:
    """Return the register that a signal is, or is joined to through ports alone. The simulator makes those one."""
    drivers = [one for one in _drivers(body) if one.name == name and one.continuous]
    if not drivers:
        symbol = look_up(body, name)
        return name if symbol is not None and symbol.kind.name == "Variable" else None
    if len(drivers) > 1 or drivers[0].port is None or (inner := drivers[0].port[1].internalSymbol) is None:
        return None
    instance = drivers[0].port[0]
    found = _register(instance.body, inner.name) if look_up(body, instance.name) is not None else None
    return found and f"{instance.name}.{found}"


def _free_bits(body: Ast) -> dict[str, list[tuple[int, int]]]:
    found: dict[str, list[tuple[int, int]]] = {}
    for target in (member.assignment.left for member in body if member.kind.name == "ContinuousAssign"):
        kind = target.kind.name
        if kind == "ElementSelect" or (kind == "RangeSelect" and target.selectionKind.name == "Simple"):
            ends = [target.selector] if kind == "ElementSelect" else [target.left, target.right]
            driven = [int(end.eval(ast.EvalContext(body)).value or 0) for end in ends]
            if target.value.kind.name == "NamedValue" and target.value.type.isSimpleBitVector:
                name, bounds = target.value.symbol.name, target.value.type.fixedRange
                every = [(index, abs(index - bounds.right)) for index in range(bounds.lower, bounds.upper + 1)]
                found[name] = [bit for bit in found.get(name, every) if not min(driven) <= bit[0] <= max(driven)]
    return found
