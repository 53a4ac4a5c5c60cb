"""What a user should know about a proposal that the testbench cannot tell them."""

import re
from collections import Counter

from autochip_lsp.design.project import Project
from autochip_lsp.verilog import pragmas, scanner
from autochip_lsp.verilog.lint import lint
from autochip_lsp.verilog.module_interface import Port, interface
from autochip_lsp.verilog.parser import kind, parse

_ASSERTION, _IFDEF, _ATTRIBUTE = (f"removes an {what} of yours" for what in ("assertion", "`ifdef", "attribute"))
LOSSES = frozenset((_ASSERTION, _IFDEF, _ATTRIBUTE))
"""The caveats about code that is gone, and that no simulation would miss."""


def caveats(project: Project, module: str) -> list[str]:
    """Return what is worth knowing about a new module, as phrases that follow "It"."""
    design = project.design
    found = []
    if design.module and (change := _port_change(interface(design.module).ports, interface(module, design.name).ports)):
        found.append(f"changes the ports ({change})")
    if _initial_values(module) > _initial_values(design.module):
        found.append("adds initial values, which an ASIC does not have")
    if _latches(project, module) > (0 if design.generate else _latches(project, design.module)):
        found.append("adds a latch")
    if pragmas.hidden_lines(module) - pragmas.hidden_lines(design.module):
        found.append("has new code under `translate_off`, which synthesis will drop")
    if _own_checks(module) < _own_checks(design.module):
        found.append(_ASSERTION)
    if _conditions(design.module) - _conditions(module):
        found.append(_IFDEF)
    if _attributes(design.module) - _attributes(module):
        found.append(_ATTRIBUTE)
    if lost := (_comments(design.module) - _comments(module)).total():
        found.append(f"removes {lost} of your comments" if lost > 1 else "removes a comment of yours")
    return found


def _port_change(before: tuple[Port, ...], after: tuple[Port, ...]) -> str:
    old, new = {port.name: port for port in before}, {port.name: port for port in after}
    changes = [f"adds {name}" for name in new if name not in old] + [
        f"removes {name}" for name in old if name not in new
    ]
    changes += [f"redeclares {name}" for name in old if new.get(name, old[name]) != old[name]]
    return ", ".join(changes) or ("reorders them" if list(old) != list(new) else "")


def _initial_values(module: str) -> int:
    source = parse(module)
    count = len(source.find("InitialBlock"))
    for node in source.find("Declarator"):
        held = kind(node.parent) == "ImplicitAnsiPort" or (
            kind(node.parent) == "DataDeclaration" and not kind(node.parent.parent).endswith("Statement")
        )
        count += held and node.initializer is not None
    return count


def _latches(project: Project, module: str) -> int:
    found = lint(project.files(module, with_testbench=False), project.design.path)
    return sum(diagnostic.code == "latch" for diagnostic in found) + scanner.code(module).count("always_latch")


def _own_checks(module: str) -> int:
    return len(re.findall(r"\b(?:assert|assume|cover)\b|\$(?:error|fatal)\b", scanner.code(module)))


def _conditions(module: str) -> Counter[str]:
    return Counter(re.findall(r"`(?:ifn?def|elsif)\s+(\w+)", scanner.code(module)))


def _attributes(module: str) -> Counter[str]:
    return Counter("".join(str(node.name).split()) for node in parse(module).find("AttributeSpec"))


def _comments(module: str) -> Counter[str]:
    return Counter(" ".join(module[start:end].split()) for start, end in scanner.comments(module))
