"""A header for a module that has only a spec, from the way that the testbench instantiates it."""

import re
from typing import Any

from pyslang import ast

from autochip_lsp.design.project import Project
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.drivers import driven
from autochip_lsp.verilog.elaboration import Elaboration
from autochip_lsp.verilog.literals import size_of
from autochip_lsp.verilog.module_interface import Connection, Instance, interface, module_node
from autochip_lsp.verilog.parser import children, find, parse


def infer_header(project: Project) -> str:
    """Return a header for the design, from its instance in the testbench.

    A port that the testbench drives is an input, and any other an output.
    """
    name = project.design.name
    for parent in project.reachable(project.tops):
        text = project.text_of(parent)
        for instance in interface(text, parent).instances:
            if instance.module == name:
                return _header(project, parent, instance)
    return f"module {name};"


def _header(project: Project, parent: str, instance: Instance) -> str:
    source = parse(project.text_of(parent))
    module = module_node(source, parent)
    assert module is not None
    inputs = {
        signal for signal, _ in driven(module, lambda n: project.interface_of(n) if n != instance.module else None)
    }
    inputs |= set(interface(source.text, parent).names("input"))
    connections = list(instance.connections)
    if instance.wildcard:
        taken = {connection.signal for connection in connections} | {connection.port for connection in connections}
        declarations = [m for m in find(module, "DataDeclaration", "NetDeclaration") if m.parent is module]
        signals = [
            d.name.valueText
            for m in declarations
            if not _is_counter(source.text_of(m))
            for d in children(m.declarators)
        ]
        connections += [Connection(signal, signal, signal) for signal in signals if signal not in taken]
    elaboration = Elaboration(project.files(), [parent])
    tops = list(elaboration.compilation.getRoot().topInstances)
    scope = tops[0].body if tops else None
    ports = []
    for position, connection in enumerate(connections):
        carried = {connection.signal} if connection.signal else scanner.words(connection.expression)
        plain = bool(connection.signal) or connection.expression.startswith("{")
        direction = "input" if connection.expression and (not plain or carried & inputs) else "output"
        width = _width(scope, connection)
        dimension = f"[{width - 1}:0] " if width > 1 else ""
        ports.append(f"    {direction} {dimension}{connection.port or connection.signal or f'port{position}'}")
    parameters = [
        f"parameter {parameter or f'P{position}'} = {_value(scope, value)}"
        for position, (parameter, value) in enumerate(instance.parameters)
    ]
    listed = f" #({', '.join(parameters)})" if parameters else ""
    return f"module {instance.module}{listed} (\n" + ",\n".join(ports) + "\n);"


def _is_counter(declaration: str) -> bool:
    return bool(re.match(r"(?:integer|int|real|time|string|event)\b", declaration))


def _width(scope: Any, connection: Connection) -> int:
    expression = "".join(connection.expression.split())
    if size := size_of(expression):
        return size
    if part := re.search(r"\[(\d+):(\d+)\]$", expression):
        return abs(int(part.group(1)) - int(part.group(2))) + 1
    names = re.findall(scanner.NAME, expression) if expression.startswith("{") else [expression.lstrip("~")]
    symbols = [scope.find(name) if scope is not None else None for name in names]
    return sum(max(int(symbol.type.bitWidth), 1) if isinstance(symbol, ast.ValueSymbol) else 1 for symbol in symbols)


def _value(scope: Any, expression: str) -> str:
    symbol = scope.find(expression) if scope is not None else None
    if isinstance(symbol, ast.ParameterSymbol):
        return str(symbol.value)
    return expression if expression and not scanner.words(expression) else "1"
