"""From the elaborated testbench to the circuit under test: its instances, their ports and their processes."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pyslang import ast

from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.lower_statement import Statements
from autochip_lsp.rtl.ir.netlist import Circuit, Edge, Process, sites_in, written_by
from autochip_lsp.rtl.ir.symbol_table import Ast, Symbols, Unsupported, constant_bits
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.parser import find, is_legacy

GATES = {
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "xor": "BitwiseXor",
    "nand": "BitwiseNand",
    "nor": "BitwiseNor",
    "xnor": "BitwiseXnor",
    "buf": "BitwiseOr",
    "not": "BitwiseNor",
}
_MAX_SITES = 20_000


def elaborate(project: Project, files: FileSet) -> Elaboration:
    tops = list(project.tops)
    if assignments := project.values("param"):
        path = Path("autochip parameters")
        text = f"module autochip_parameters; {' '.join(f'defparam {tops[0]}.{one};' for one in assignments)} endmodule"
        files = replace(files, texts={**files.texts, path: text}, roots=[*files.roots, path])
        tops.append("autochip_parameters")
    legacy = any(path.suffix.lower() != ".sv" and is_legacy(text) for path, text in files.texts.items())
    return Elaboration(files, tops, legacy)


def members(scope: Ast) -> Iterator[Ast]:
    """Yield the members of a module's body, with its generate blocks and arrays of instances opened."""
    for member in scope:
        shape = member.kind.name
        if shape in ("GenerateBlockArray", "InstanceArray"):
            yield from members(member.entries if shape == "GenerateBlockArray" else member.elements)
        elif shape != "GenerateBlock":
            yield member
        elif not member.isUninstantiated:
            yield from members(member)


def sides(project: Project, elaboration: Elaboration) -> tuple[list[Ast], list[Ast]]:
    """Return the instances of the testbench's own modules, and those under test: the design, or what contains it."""

    def inside(instance: Ast) -> list[Ast]:
        return [member for member in members(instance.body) if member.kind.name == "Instance"]

    def holds_design(instance: Ast) -> bool:
        return instance.definition.name == project.design.name or any(map(holds_design, inside(instance)))

    bench, tested = list(elaboration.compilation.getRoot().topInstances), []
    for instance in bench:
        for inner in inside(instance):
            if inner.definition.name in project.bench_modules:
                bench.append(inner)
            elif holds_design(inner):
                tested.append(inner)
    return [instance for instance in bench if instance.definition.name in project.bench_modules], tested


def read_circuit(elaboration: Elaboration, tested: Sequence[Ast]) -> Circuit:
    shared = os.path.commonprefix([f"{instance.hierarchicalPath}." for instance in tested])
    symbols = Symbols(elaboration, shared[: shared.rfind(".") + 1])
    circuit = symbols.circuit
    circuit.module = tested[0].definition.name
    for instance in tested:
        _read_module(symbols, instance)
        for port in instance.body.portList:
            with contextlib.suppress(Unsupported):
                number = symbols.variable(inner_symbol(port))
                if len(circuit.variables[number].parts) == 1:
                    (circuit.inputs if port.direction.name == "In" else circuit.outputs).append(number)
    circuit.processes = in_order(circuit.processes)
    share_names(circuit)
    return circuit


def inner_symbol(port: Ast) -> Ast:
    if port.kind.name != "Port" or port.internalSymbol is None:
        raise Unsupported
    return port.internalSymbol


def _read_module(symbols: Symbols, instance: Ast) -> None:
    found, scope = list(members(instance.body)), dict[str, int]()
    # Parameters first, since an expression must know which of them are variables.
    for member in sorted(found, key=lambda member: member.kind.name != "Parameter"):
        symbols.module, symbols.scope = instance.definition.name, scope
        if symbols.sites < _MAX_SITES:
            with contextlib.suppress(Unsupported):
                read_member(symbols, member, Statements(symbols, instance.body))


def read_member(symbols: Symbols, member: Ast, code: Statements) -> None:
    shape = member.kind.name
    if shape == "Parameter" and member.syntax is not None and member.syntax.kind.name == "Declarator":
        read_parameter(symbols, member, code)
    elif shape in ("Net", "Variable", "Port"):
        declared = inner_symbol(member) if shape == "Port" else member
        symbols.declare(declared)
        if member.initializer is not None:
            code.initialise(symbols.statement_of("assignment", member.syntax.parent), declared, member.initializer)
            add_process(code, once=shape != "Net")
    elif shape == "ContinuousAssign":
        whole = member.syntax.parent
        code.assign(
            symbols.statement_of("assignment", whole if len(whole.assignments) == 1 else member.syntax),
            member.assignment,
        )
        add_process(code)
    elif shape == "ProceduralBlock" and member.procedureKind.name != "Final":
        _read_block(symbols, member, code)
    elif shape == "PrimitiveInstance" and member.primitiveType.name in GATES:
        read_gate(symbols, member, code)
    elif shape == "Instance":
        for connection in member.portConnections:
            with contextlib.suppress(Unsupported):
                connect(symbols, member, connection, Statements(symbols, code.scope))
        _read_module(symbols, member)


def read_parameter(symbols: Symbols, parameter: Ast, code: Statements) -> None:
    """Lower a parameter, by its expression where that is plain, so that the trace back goes on to the parameters in it."""
    target, statement = symbols.name(parameter), symbols.statement_of("parameter", parameter.syntax)
    value = terms.constant(constant_bits(parameter.value, target.width))
    symbols.circuit.variables[target.variable].constant = value.bits
    # A `defparam` changes the value and leaves no other mark.
    own = not parameter.isOverridden and str(parameter.initializer.eval(ast.EvalContext(parameter))) == str(
        parameter.value
    )
    if own and not find(parameter.syntax, "InvocationExpression"):
        written = code.expressions(statement).value(parameter.initializer)
        earlier = set(symbols.scope.values()).issuperset(terms.names_in(written))
        value = written if earlier and all(node.op != "unknown" for node in terms.nodes(written)) else value
    symbols.scope[parameter.name] = target.variable
    code.add(statement, value, [target])
    add_process(code, once=True)


def connect(symbols: Symbols, instance: Ast, connection: Ast, code: Statements) -> None:
    expression, inner = connection.expression, inner_symbol(connection.port)
    if expression is None:
        return
    at = expression.sourceRange.start.offset
    ends = [end for end in instance.syntax.connections if hasattr(end, "sourceRange")]
    written = [end for end in ends if end.sourceRange.start.offset <= at < end.sourceRange.end.offset]
    statement = symbols.statement_of("connection", written[0] if written else instance.syntax)
    if expression.kind.name == "Assignment":
        code.assign(statement, expression, symbols.name(inner))
    else:
        code.initialise(statement, inner, expression)
    add_process(code)


def read_gate(symbols: Symbols, gate: Ast, code: Statements) -> None:
    statement = symbols.statement_of("assignment", gate.syntax)
    reader, ends = code.expressions(statement), list(gate.portConnections)
    inputs = tuple(reader.value(end) for end in ends if end.kind.name != "Assignment")
    value = Term(GATES[gate.primitiveType.name], 1, (Term("join", sum(one.width for one in inputs), inputs),))
    for end in (end for end in ends if end.kind.name == "Assignment"):
        code.add(statement, value, reader.targets(end.left))
    add_process(code)


def _read_block(symbols: Symbols, block: Ast, code: Statements) -> None:
    body = block.body
    if body.bad:
        code.read_syntax(block.syntax)
    else:
        code.read(body)
    if (
        block.procedureKind.name == "Initial"
        or block.syntax.statement.kind.name != "TimingControlStatement"
        or body.kind.name != "Timed"
    ):
        add_process(code, once=block.procedureKind.name == "Initial")
        return
    edges: list[Edge] = []
    timing, listed = body.timing, set[int]()
    statement = symbols.statement(
        "event", block.syntax.sourceRange.start, block.syntax.statement.timingControl.sourceRange.end
    )
    for event in timing.events if timing.kind.name == "EventList" else [timing] * (timing.kind.name == "SignalEvent"):
        reader = code.expressions(statement)
        if event.edge.name in ("PosEdge", "NegEdge", "BothEdges"):
            place = reader.place(event.expr)
            variable, offset = terms.variable_of(place), (terms.fixed_start(place) or 0) + place.width - 1
            ways = {"PosEdge": [True], "NegEdge": [False], "BothEdges": [True, False]}[event.edge.name]
            edges += [Edge(variable, offset, rising) for rising in ways]
        else:
            listed.update(terms.names_in(reader.value(event.expr)))
    process = add_process(code, edges=tuple(edges))
    if edges or listed:
        process.event, process.listed = statement, None if edges else frozenset(listed)


def add_process(code: Statements, once: bool = False, edges: tuple[Edge, ...] = ()) -> Process:
    circuit, sites = code.symbols.circuit, list(sites_in(code.actions))
    reads = frozenset(variable for site in sites for variable in site.reads)
    process = Process(code.actions, reads, written_by(code.actions), edges, once=once)
    for variable in (circuit.variables[number] for number in process.writes):
        variable.driven = True
        variable.clocked |= bool(edges)
    circuit.processes.append(process)
    code.symbols.sites += len(sites)
    return process


def in_order(processes: Sequence[Process]) -> list[Process]:
    """Return the processes in the order to run them.

    Combinational ones come after what they read, so that each runs once for a change.
    """
    writers: dict[int, list[Process]] = defaultdict(list)
    for process in (process for process in processes if process.waits_on):
        for variable in process.writes:
            writers[variable].append(process)
    ordered = [process for process in processes if not process.waits_on]
    entered, waiting = set(ordered), [(process, False) for process in reversed(processes)]
    while waiting:
        process, ready = waiting.pop()
        if ready:
            ordered.append(process)
        elif process not in entered:
            entered.add(process)
            waiting.append((process, True))
            waiting += [(writer, False) for v in sorted(process.waits_on) for writer in writers.pop(v, [])[::-1]]
    return ordered


def share_names(circuit: Circuit) -> None:
    """Give two variables each other's state names where one is copied to the other, as in `state <= next`."""
    for site in circuit.sites:
        if len(site.reads) == len(site.targets) == 1:
            one, other = circuit.variables[site.reads[0]], circuit.variables[site.targets[0].variable]
            if one.width == other.width > 1 and not one.constant and not (one.names and other.names):
                one.names = other.names = one.names or other.names
