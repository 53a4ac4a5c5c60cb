"""Lowering the modules of a testbench, and the instances between them, to a `Program`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pyslang import parsing

from autochip_lsp.testbench.analysis.connectivity import code_of
from autochip_lsp.testbench.analysis.lower_statement import StatementLowering
from autochip_lsp.testbench.analysis.program import BenchProcess, Expr, PortBinding, Program
from autochip_lsp.testbench.analysis.scopes import Resolver, Scope, written
from autochip_lsp.verilog.elaboration import Elaboration
from autochip_lsp.verilog.module_interface import Port
from autochip_lsp.verilog.parser import Node, children, find, kind

_UNITS = ("ModuleDeclaration", "InterfaceDeclaration", "ProgramDeclaration")
_ROUTINES = ("TaskDeclaration", "FunctionDeclaration")
_PROCESSES: dict[str, Literal["initial", "always", "final"]] = {
    "InitialBlock": "initial",
    "FinalBlock": "final",
    "AlwaysBlock": "always",
    "AlwaysFFBlock": "always",
    "AlwaysCombBlock": "always",
    "AlwaysLatchBlock": "always",
}
_WRAPPERS = ("GenerateRegion", "ClassMethodDeclaration", "ClassPropertyDeclaration")
_GENERATES = (
    "GenerateBlock",
    "LoopGenerate",
    "IfGenerate",
    "CaseGenerate",
    "ElseClause",
    "StandardCaseItem",
    "DefaultCaseItem",
)
_INTEGRAL = ("IntegerType", "IntType", "RegType", "LogicType", "BitType", "LongIntType", "ShortIntType", "ByteType")


def lower_testbench(elaboration: Elaboration, tops: Sequence[str], tested: Mapping[str, tuple[Port, ...]]) -> Program:
    """Return the program of the modules that the tops reach. `tested` has the ports of the design's modules."""
    return _Lowering(elaboration, tested).lower(tops)


def _members(node: Node, generated: bool = False) -> Iterator[tuple[Node, bool]]:
    """Yield each member with its generate constructs opened, and whether it is inside one."""
    for member in children(node):
        if kind(member) in (*_WRAPPERS, *_GENERATES):
            yield from _members(member, generated or kind(member) in _GENERATES)
        else:
            yield member, generated


class _Lowering:
    def __init__(self, elaboration: Elaboration, tested: Mapping[str, tuple[Port, ...]]) -> None:
        self.root, self.tested = elaboration.tree.root, tested
        self.names, self.program = Resolver(elaboration, frozenset(tested)), Program()
        self.nodes: dict[Scope, Node] = {}
        self.ports: dict[str, list[tuple[str, str]]] = {}
        self.instances: dict[str, list[tuple[str, str]]] = {}

    def lower(self, tops: Sequence[str]) -> Program:
        units = {node.header.name.valueText: node for node in find(self.root, *_UNITS)}
        self.names.shared.append(self._declare("$unit", self.root, None))
        for package in find(self.root, "PackageDeclaration"):
            self.names.shared.append(self._declare(package.header.name.valueText, package, None))
        reached = [top for top in tops if top in units]
        for name in reached:
            scope = self._declare(name, units[name], None)
            self.ports[name] = _ports(units[name])
            reached += {of: None for of in scope.types.values() if of in units and of not in (*reached, *self.tested)}
        for scope, node in self.nodes.items():
            self._define(scope, node)
        waiting = [(top, top) for top in tops]
        for module, path in waiting:
            self.program.paths.setdefault(module, []).append(path)
            if len(waiting) < 200:
                waiting += [(of, f"{path}.{name}") for name, of in self.instances.get(module, ())]
        if self.names.saw_macro:
            self.root.visit(self._keep_expansion)
        return self.program

    def _keep_expansion(self, token: Node) -> None:
        made = isinstance(token, parsing.Token) and self.names.elaboration.manager.isMacroLoc(token.location)
        if made and token.rawText and (anchor := self.names.anchor(token)) and anchor.token:
            tokens = self.program.expansions.setdefault((anchor.path, anchor.start), [])
            tokens.append((anchor.token, self.names.token_text(token)))

    def _declare(self, key: str, node: Node, outer: Scope | None) -> Scope:
        scope = Scope(key, outer)
        self.nodes[scope] = node
        if kind(node) not in _ROUTINES:
            self.names.scopes[key] = scope
        for member, generated in _members(node):
            shape = kind(member)
            if shape in _ROUTINES:
                name = code_of(member.prototype.name).split()[-1]
                scope.routines[name] = self._declare(f"{key}.{name}", member, scope)
            elif shape == "ClassDeclaration":
                self._declare(member.name.valueText, member, scope)
            elif shape == "HierarchyInstantiation":
                named = [one.decl for one in children(member.instances) if one.decl is not None]
                scope.types |= {one.name.valueText: member.type.valueText for one in named}
                if not generated:
                    plain = (one.name.valueText for one in named if not children(one.dimensions))
                    self.instances.setdefault(key, []).extend((name, member.type.valueText) for name in plain)
            elif shape not in (*_UNITS, "PackageDeclaration"):
                for one in find(member, "Declarator"):
                    self._declarator(one, scope, top=one.parent is member and not generated and outer is None)
        self.program.declared |= {f"{key}.{name}" for name in scope.names}
        return scope

    def _declarator(self, node: Node, scope: Scope, top: bool) -> None:
        name, parent = node.name.valueText, node.parent
        if kind(parent) in ("ParameterDeclaration", "EnumType"):
            scope.parameters[name] = node.initializer.expr if node.initializer is not None else None
            if kind(parent) == "EnumType" and children(parent.members)[0].name.valueText == name:
                scope.first_enumerators.add(name)
        elif kind(parent) != "StructUnionMember":
            scope.names.add(name)
        if kind(parent) == "DataDeclaration":
            if kind(parent.type) == "NamedType":
                scope.types[name] = code_of(parent.type).split()[-1]
            if top and kind(parent.type) in _INTEGRAL and not children(node.dimensions):
                self.program.scalars.add(f"{scope.key}.{name}")
        elif kind(parent) == "ImplicitAnsiPort" and kind(parent.header) == "InterfacePortHeader":
            scope.types[name] = parent.header.nameOrKeyword.valueText

    def _define(self, scope: Scope, node: Node) -> None:
        program, module = self.program, list(scope.chain())[-1].key
        statements = StatementLowering(self.names, scope)
        if kind(node) in _ROUTINES:
            formals = [(f"{scope.key}.{name}", direction) for name, direction in _ports(node)]
            routine = program.routines[scope.key] = BenchProcess("routine", module, scope.key, formals)
            routine.may_wait = kind(node) == "TaskDeclaration"
            program.processes.append(routine)
            statements.fill(routine.body, children(node.items))
            return
        for member, _ in _members(node):
            shape = kind(member)
            if shape in _PROCESSES:
                process = BenchProcess(
                    _PROCESSES[shape], module, implicit=shape in ("AlwaysCombBlock", "AlwaysLatchBlock")
                )
                process.body.span = self.names.span(member.statement)
                process.may_wait = shape in ("InitialBlock", "AlwaysBlock")
                program.processes.append(process)
                statements.fill(process.body, [member.statement])
            elif shape == "ContinuousAssign":
                for one in (one for one in children(member.assignments) if kind(one) == "AssignmentExpression"):
                    self._flow(self.names.expr(one.left, scope), self.names.expr(one.right, scope))
            elif shape in ("DataDeclaration", "NetDeclaration", "ModuleHeader"):
                for one in find(member, "Declarator"):
                    if shape == "NetDeclaration" and member.netType.valueText in ("supply0", "supply1", "tri0", "tri1"):
                        program.flows.append((f"{scope.key}.{one.name.valueText}", Expr("const")))
                    if one.initializer is not None and one.name.valueText in scope.names:
                        value = self.names.expr(one.initializer.expr, scope)
                        program.flows.append((f"{scope.key}.{one.name.valueText}", value))
            elif shape in ("HierarchyInstantiation", "PrimitiveInstantiation"):
                for instance in children(member.instances):
                    self._connect(member.type.valueText, instance, scope)

    def _flow(self, target: Expr, value: Expr) -> None:
        self.program.flows += [(key, value) for key in written(target)]

    def _connect(self, module: str, instance: Node, scope: Scope) -> None:
        ports = self.ports.get(module) or [(port.name, port.direction) for port in self.tested.get(module, ())]
        ends: dict[str, Expr] = {}
        for position, end in enumerate(children(instance.connections)):
            if kind(end) == "WildcardPortConnection":
                ends = {name: Expr("name", name=f"{scope.key}.{name}") for name, _ in ports} | ends
            elif kind(end) == "NamedPortConnection":
                name = end.name.valueText
                if end.expr is not None:
                    ends[name] = self.names.test(end.expr, scope)
                else:
                    ends[name] = Expr("const") if end.openParen.rawText else Expr("name", name=f"{scope.key}.{name}")
            elif kind(end) == "OrderedPortConnection":
                ends[ports[position][0] if position < len(ports) else str(position)] = self.names.test(end.expr, scope)
        directions = dict(ports)
        for position, (name, outer) in enumerate(ends.items()):
            direction, inner = directions.get(name, ""), Expr("name", name=f"{module}.{name}")
            if module in self.tested:
                self.program.connections.append(PortBinding(name, direction, outer, self.names.span(instance)))
            elif module not in self.ports:
                if position == 0:  # a gate, whose first terminal is its output
                    self._flow(outer, Expr("other", tuple(ends.values())[1:]))
            else:
                if direction != "output":
                    self._flow(inner, outer)
                if direction != "input":
                    self._flow(outer, inner)


def _ports(node: Node) -> list[tuple[str, str]]:
    """Return the name and direction of each port of a module, task or function, in order."""
    routine = kind(node) in _ROUTINES
    listed = node.prototype.portList if routine else node.header.ports
    found: dict[str, str] = {}
    direction = "input"
    for port in children(listed.ports) if listed is not None and hasattr(listed, "ports") else ():
        if kind(port) in ("FunctionPort", "ImplicitAnsiPort"):
            said = getattr(port if routine else port.header, "direction", None)
            direction = (said.valueText if said is not None else "") or direction
            found[port.declarator.name.valueText] = direction
        else:
            found[code_of(port)] = ""
    for member in children(node.items if routine else node.members):
        if kind(member) == "PortDeclaration" and hasattr(member.header, "direction"):
            found |= {one.name.valueText: member.header.direction.valueText for one in children(member.declarators)}
    return list(found.items())
