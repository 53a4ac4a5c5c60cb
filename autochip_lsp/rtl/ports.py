"""A module's ports with their widths, as slang elaborates them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from autochip_lsp.design.project import Project
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.elaboration import Elaboration, FileSet
from autochip_lsp.verilog.parser import is_keyword, is_legacy

_DIRECTIONS = {"In": "input", "Out": "output"}


@dataclass(frozen=True)
class Pin:
    name: str
    direction: str
    width: int
    """0 for a port that is no plain vector of bits."""
    bounds: str = ""
    """As in `[4:1]`."""
    signed: bool = False

    @property
    def range(self) -> str:
        return self.bounds or (f"[{self.width - 1}:0]" if self.width > 1 else "")

    @property
    def escaped(self) -> str:
        """The name as SystemVerilog takes it, whatever language the module is in."""
        plain = re.fullmatch(scanner.NAME, self.name) and not is_keyword(self.name)
        return self.name if plain else f"\\{self.name} "

    def signal(self, prefix: str) -> str:
        """Return the name of a testbench's signal for this port."""
        return prefix + re.sub(r"\W", lambda found: f"${ord(found.group()):x}", self.name, flags=re.ASCII)


@dataclass(frozen=True)
class PortList:
    pins: tuple[Pin, ...] = ()
    parameters: frozenset[str] = frozenset()
    values: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """The parameters that this instance overrides, each with its value as a literal."""
    path: str = field(default="", compare=False)
    """The instance's hierarchical name."""

    @property
    def inputs(self) -> list[Pin]:
        return [pin for pin in self.pins if pin.direction == "input"]

    @property
    def outputs(self) -> list[Pin]:
        return [pin for pin in self.pins if pin.direction == "output"]

    def overrides(self, values: Mapping[str, str]) -> str:
        """Return the `#(...)` of an instance, with those of the values that are for this module."""
        own = [f".{name}({value})" for name, value in values.items() if name in self.parameters]
        return f"#({', '.join(own)})" if own else ""

    def header(self, name: str, values: Mapping[str, str]) -> str:
        ports = [
            " ".join(filter(None, (pin.direction, "signed" * pin.signed, pin.range, pin.escaped))) for pin in self.pins
        ]
        own = [f"parameter {name} = {value}" for name, value in values.items() if name in self.parameters]
        listed = f" #({', '.join(own)})" if own else ""
        return f"module {name}{listed} (\n    " + ",\n    ".join(ports) + "\n);"


def parameter_values(project: Project) -> dict[str, str]:
    return {name: value for name, _, value in (text.partition("=") for text in project.values("param"))}


def hollow(project: Project) -> str:
    """Return an empty module to stand in for the design, which half-typed would swallow the files after it."""
    return f"module {project.design.name}; endmodule"


def shape_of(project: Project, name: str, module: str | None = None) -> PortList:
    """Return the ports of the module `name` under the design's `@param` values. `module` stands in for the design's."""
    files, path = replace(project, tops=(name,), testbench=()).files(module), Path("autochip shape")
    values = ", ".join(f".{parameter}({value})" for parameter, value in parameter_values(project).items())
    text = f"module autochip_shape; {name} #({values}) only (); endmodule"
    files = replace(files, texts={**files.texts, path: text}, roots=[*files.roots, path])
    return shapes_in(files, ["autochip_shape"], name).get(("autochip_shape", "only"), PortList())


def shapes_in(files: FileSet, tops: list[str], name: str) -> dict[tuple[str, str], PortList]:
    """Return the ports of each instance of a module, by the module that holds it and its own name."""
    legacy = any(path.suffix.lower() != ".sv" and is_legacy(text) for path, text in files.texts.items())
    elaboration = Elaboration(files, tops, legacy)
    waiting, found = list(elaboration.compilation.getRoot().topInstances), {}
    for host in waiting:
        for instance in _instances(host.body):
            if instance.definition.name == name:
                found[host.definition.name, instance.name] = _shape(instance.body)
            else:
                waiting.append(instance)
    return found


def _instances(scope: Any) -> Iterator[Any]:
    for member in scope:
        if member.kind.name == "Instance":
            yield member
        elif member.kind.name == "GenerateBlockArray":
            yield from _instances(member.entries)
        elif member.kind.name == "GenerateBlock" and not member.isUninstantiated:
            yield from _instances(member)


def _shape(body: Any) -> PortList:
    pins = []
    for port in body.portList:
        if port.kind.name != "Port" or not port.type.isIntegral:
            plain = port.kind.name == "Port"
            pins.append(Pin(port.name, _DIRECTIONS.get(port.direction.name, "inout") if plain else "inout", 0))
            continue
        width, bounds = int(port.type.bitWidth), port.type.canonicalType.fixedRange
        written = f"[{bounds.left}:{bounds.right}]" if bounds.width == width and (bounds.left or bounds.right) else ""
        direction = _DIRECTIONS.get(port.direction.name, "inout")
        pins.append(Pin(port.name, direction, width, written, bool(port.type.isSigned)))
    parameters = [one for one in body.parameters if not one.isLocalParam]
    values = tuple((one.name, _literal(one)) for one in parameters if one.kind.name == "Parameter" and one.isOverridden)
    return PortList(tuple(pins), frozenset(one.name for one in parameters), values, body.hierarchicalPath)


def _literal(parameter: Any) -> str:
    """Return a parameter's value as Verilog. slang shortens a long number when it prints one, so the bits are read one by one."""
    if not parameter.type.isIntegral or parameter.value.value is None:
        return str(parameter.value)
    number = parameter.value.value
    bits = "".join(str(number[at]) for at in reversed(range(number.bitWidth)))
    return f"{number.bitWidth}'{'s' if number.isSigned else ''}b{bits}"
