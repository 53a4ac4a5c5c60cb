"""From an elaborated test to a program: every instance under its top modules, the testbench's own too."""

import contextlib
import re
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pyslang

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ir import expression as terms
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.lower_expression import unconverted
from autochip_lsp.rtl.ir.lower_module import add_process, connect, elaborate, inner_symbol, read_member, share_names
from autochip_lsp.rtl.ir.lower_test_expression import ProgramSymbols, ticks_of
from autochip_lsp.rtl.ir.lower_test_statement import FailingArms, ProgramStatements
from autochip_lsp.rtl.ir.netlist import Action, Edge, Loop, Process, StatementInstance, TaskStep, Variable, actions_in
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.ir.symbol_table import Ast, Unsupported
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import Elaboration, FileSet

_SYSTEM_CALL = re.compile(r"(?:(?<=[;)])|(?<=\bbegin)|(?<=\bend)|(?<=\belse)|(?<=\binitial))\s*(\$\w+[^;]*)(?=;)")
_MAX_REJECTED = 200
_MAX_SITES = 60_000
_PULLS = {"tri1": "1", "tri0": "0", "pullup": "1", "pulldown": "0"}


class TooLarge(Exception):
    """The test has more statements, over all its instances, than are worth simulating in Python."""


def elaborate_test(project: Project, files: FileSet) -> Elaboration:
    """Elaborate without the calls of system tasks that slang rejects, each of which would cost its whole block."""
    elaboration = elaborate(project, files)
    found = elaboration.compilation.getAllDiagnostics()
    rejected = [one.location for one in found if one.isError() or one.code == pyslang.Diags.UnknownSystemName]
    texts = dict(files.texts)
    for path, offset in filter(None, map(elaboration.locate, rejected[:_MAX_REJECTED])):
        calls = _SYSTEM_CALL.finditer(scanner.code(texts[path]), max(0, offset - 2000), offset + 2000)
        if call := next((call for call in calls if call.start(1) <= offset < call.end(1)), None):
            kept = "$finish" if call[1].startswith("$finish") else ""
            blank = kept + scanner.blank(call[1])[len(kept) :]
            texts[path] = texts[path][: call.start(1)] + blank + texts[path][call.end(1) :]
    return elaboration if texts == files.texts else elaborate(project, replace(files, texts=texts))


def read_program(
    project: Project, elaboration: Elaboration, checks: FailingArms = lambda node: None, cancel: Cancel | None = None
) -> WholeTest:
    """Return the whole test. Names are shown without that of the testbench's top module."""
    program = ProgramReader(project, elaboration, checks, cancel or Cancel()).read()
    share_names(program.circuit)
    return program


def pauses(program: WholeTest, actions: Sequence[Action], calling: frozenset[int] = frozenset()) -> bool:
    """Return True if time can pass in these actions, or in a task that they call."""
    steps = [action for action in actions_in(actions) if isinstance(action, TaskStep)]
    called = {step.detail for step in steps if step.op == "call"} - calling
    return any(step.op in ("delay", "event", "fork", "disable") for step in steps) or any(
        pauses(program, program.routines[number].process.body, calling | called) for number in called
    )


class ProgramReader:
    def __init__(self, project: Project, elaboration: Elaboration, checks: FailingArms, cancel: Cancel) -> None:
        self.symbols = ProgramSymbols(elaboration, f"{project.tops[0]}.", project.bench_modules)
        self.checks, self.program, self.cancel, self._top = checks, self.symbols.program, cancel, project.tops[0]
        self.pulls: dict[int, str] = {}

    def read(self) -> WholeTest:
        for top in self.symbols.elaboration.compilation.getRoot().topInstances:
            if top.name == self._top:
                self.program.unit = ticks_of(top.body)[0]
            self.instance(top)
        self._resolve_nets()
        return self.program

    def instance(self, instance: Ast) -> None:
        self._scope(instance, instance.body, ChainMap({}))

    def _resolve_nets(self) -> None:
        """Give each driver of a net that has several a variable of its own, and the net their resolution."""
        circuit, drivers = self.symbols.circuit, defaultdict[int, list[Process]](list)
        for process in circuit.processes:
            site = process.body[0] if process.is_assignment and not (process.once or process.edges) else None
            if isinstance(site, StatementInstance) and len(site.written) == 1 and site.written[0].op == "name":
                drivers[site.written[0].variable].append(process)
        for number in sorted({*drivers, *self.pulls}):
            net, sites = circuit.variables[number], []
            if net.initial != "z" or (len(drivers[number]) < 2 and number not in self.pulls):
                continue
            for process in drivers[number]:
                own = self.symbols.add(Variable("", net.width, initial="z", driven=True))
                if isinstance(site := process.body[0], StatementInstance):
                    sites.append(replace(site, written=[terms.name(own, net.width)]))
                    process.body, process.writes = [sites[-1]], (own,)
            value = Term(
                "resolve", net.width, tuple(site.written[0] for site in sites), bits=self.pulls.get(number, "")
            )
            site = StatementInstance(net.declaration or 0, {}, value, [terms.name(number, net.width)])
            circuit.processes.append(Process([site], frozenset(site.reads), (number,)))

    def _scope(self, instance: Ast, scope: Ast, names: ChainMap[str, int]) -> None:
        """Read a module's body or a generate block. Declarations go first, so that all statements know them."""
        symbols, order = self.symbols, {"Parameter": 0, "Net": 1, "Variable": 1, "Port": 1}
        for member in sorted(scope, key=lambda member: order.get(member.kind.name, 2)):
            symbols.module, symbols.scope = instance.definition.name, names
            self.cancel.check()
            if symbols.sites > _MAX_SITES:
                raise TooLarge
            with contextlib.suppress(Unsupported):
                self._member(instance, member, names)

    def _member(self, instance: Ast, member: Ast, names: ChainMap[str, int]) -> None:
        symbols, shape = self.symbols, member.kind.name
        code = ProgramStatements(symbols, instance.body, self.checks)
        if shape in ("GenerateBlockArray", "InstanceArray"):
            self._scope(instance, member.entries if shape == "GenerateBlockArray" else member.elements, names)
        elif shape == "GenerateBlock":
            self._scope(instance, [] if member.isUninstantiated else member, names.new_child())
        elif shape == "Instance":
            for connection in member.portConnections:
                with contextlib.suppress(Unsupported):
                    self._connect(instance, member, connection)
            self._note_open_ports(member)
            self.instance(member)
        elif shape == "ProceduralBlock":
            symbols.scope = names.new_child()
            self._block(member, code)
        elif shape == "PrimitiveInstance" and member.primitiveType.name in _PULLS:
            for end in member.portConnections:
                net = code.expressions(0).place(end.left if end.kind.name == "Assignment" else end)
                self.pulls[terms.variable_of(net)] = _PULLS[member.primitiveType.name]
        else:
            read_member(symbols, member, code)
            if shape == "Net" and member.netType.name in _PULLS:
                self.pulls[symbols.variable(member)] = _PULLS[member.netType.name]
            site = code.actions[-1] if code.actions else None
            if isinstance(site, StatementInstance) and shape in ("Net", "ContinuousAssign"):
                site.delay = code.expressions(site.statement).fixed_ticks(member.delay)
                site.deferred = site.delay > 0
            elif isinstance(site, StatementInstance) and shape == "Parameter" and member.isOverridden:
                site.statement = symbols.statement_of("parameter", member.initializer)
                statements = symbols.circuit.statements
                statements[site.statement] = replace(statements[site.statement], module=self._parent(instance))

    def _note_open_ports(self, instance: Ast) -> None:
        connected = {one.port.name for one in instance.portConnections if one.expression is not None}
        for port in (port for port in instance.body.portList if port.name not in connected and instance.syntax):
            with contextlib.suppress(Unsupported):
                statement = self.symbols.statement_of("connection", instance.syntax)
                net = self.symbols.scope.get(port.name, -1)
                inner = self.symbols.variable(inner_symbol(port))
                self.program.open_ports.append((statement, inner if port.direction.name == "In" else net))

    def _parent(self, instance: Ast) -> str:
        outer = instance.parentScope.containingInstance
        return str((instance if outer is None else outer).definition.name)

    def _connect(self, outer: Ast, instance: Ast, connection: Ast) -> None:
        end = connection.expression
        if end is not None and connection.port.kind.name == "Port" and connection.port.direction.name == "InOut":
            net = unconverted(end.left if end.kind.name == "Assignment" else end)
            if net.kind.name == "NamedValue":
                self.symbols.alias(inner_symbol(connection.port), net.symbol)
                return
        names, self.symbols.scope = self.symbols.scope, ChainMap({}, self.symbols.scope)
        try:
            connect(self.symbols, instance, connection, ProgramStatements(self.symbols, outer.body, self.checks))
        finally:
            self.symbols.scope.clear()
            self.symbols.scope = names

    def _block(self, block: Ast, code: ProgramStatements) -> None:
        kind, body, symbols, program = block.procedureKind.name, block.body, self.symbols, self.program
        if kind == "Final" or body.kind.name == "ConcurrentAssertion":
            return
        timing = body.timing if kind != "Initial" and body.kind.name == "Timed" else None
        if body.bad:
            code.read_syntax(block.syntax)
        else:
            code.read(body if timing is None or timing.kind.name == "Delay" else body.stmt)
        event = None
        if timing is not None and timing.kind.name != "Delay":
            head = symbols.statement("event", block.syntax.sourceRange.start, timing.sourceRange.end)
            event = None if timing.kind.name == "ImplicitEvent" else code.event(head, timing)
        if kind == "Initial" or pauses(program, code.actions):
            if kind != "Initial":
                code.actions, keyword = [], block.syntax.keyword.range
                code.read(body)
                always = StatementInstance(
                    symbols.statement("loop", keyword.start, keyword.end), {}, terms.constant("1")
                )
                code.actions = [Loop(always, code.actions, ())]
            program.threads.add(process := add_process(code, once=kind == "Initial"))
        elif event is not None and any(edge != "None" for edge in event.detail):
            process = add_process(code, edges=_edges(event))
            program.triggers[process], process.event = event, event.site.statement
        else:
            process = add_process(code)
            if event is not None:
                process.event, process.listed = event.site.statement, frozenset(event.site.reads)
        if symbols.module in program.bench_modules:
            program.bench.add(process)


def _edges(event: TaskStep) -> tuple[Edge, ...]:
    pairs = zip(event.site.value.parts, event.detail, strict=True)
    return tuple(Edge(variable, 0, edge != "NegEdge") for term, edge in pairs for variable in terms.names_in(term)[:1])
