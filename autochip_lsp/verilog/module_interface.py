"""What a module shows to the outside, and which modules it instantiates."""

import re
from dataclasses import dataclass

from autochip_lsp.text.cache import text_cache
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import (
    Node,
    Source,
    ancestors,
    bare,
    children,
    find,
    is_keyword,
    kind,
    parse,
    root_name,
)

_HEADER_MEMBERS = ("PortDeclaration", "ParameterDeclarationStatement", "PackageImportDeclaration", "TypedefDeclaration")
_DECLARATIONS = ("DataDeclaration", "NetDeclaration")
_INSTANCE_SHAPE = re.compile(
    rf"(?<![\w$.`'])(?<!\bmodule\s)({scanner.NAME})(?=\s*#|\s+`|\s+(?:{scanner.NAME}|\\\S+)\s*[\[(])"
)
_PORT_TYPE = re.compile(
    rf"(?:[(,]|\bvirtual\s(?:\s*interface\s)?)\s*({scanner.NAME})(?:\.\w+)?\s+{scanner.NAME}\s*[,)\[;]"
)


@dataclass(frozen=True)
class Port:
    name: str
    direction: str
    """`input`, `output` or `inout`; empty where the module does not say."""
    dimensions: str = ""
    """As written, without spaces: `[W-1:0]`."""


@dataclass(frozen=True)
class Connection:
    port: str
    """Empty for a connection by position."""
    expression: str
    signal: str
    """The name at the root of the expression, if it has one."""


@dataclass(frozen=True)
class Instance:
    module: str
    name: str
    offset: int
    """Of the module's name, in the text that was parsed."""
    connections: tuple[Connection, ...]
    parameters: tuple[tuple[str, str], ...]
    wildcard: bool
    conditional: bool
    """Inside a generate construct, so perhaps never elaborated."""


@dataclass(frozen=True)
class Interface:
    name: str = ""
    ports: tuple[Port, ...] = ()
    instances: tuple[Instance, ...] = ()
    header: str = ""
    """The module's text as far as a caller needs it: the header, and the port declarations of the old style."""
    has_body: bool = False

    def names(self, direction: str) -> list[str]:
        return [port.name for port in self.ports if port.direction == direction]

    def port_at(self, position: int, connection: Connection) -> Port | None:
        if connection.port:
            return next((port for port in self.ports if port.name == connection.port), None)
        return self.ports[position] if position < len(self.ports) else None


@text_cache(512)
def interface(text: str, name: str = "") -> Interface:
    """Return the ports, instances and header of the module `name` in the text, or of the first one."""
    source = parse(text)
    module = module_node(source, name)
    if module is None:
        return Interface(name, has_body=source.too_complex)
    ports = _ports(source, module)
    port_names = {port.name for port in ports}
    outside, has_body = [source.text_of(module.header)], False
    old_style = module.header.ports is not None and kind(module.header.ports) == "NonAnsiPortList"
    for member in module.members:
        if kind(member) in _HEADER_MEMBERS:
            outside += [f"    {source.text_of(member)}"] if old_style else []
        elif kind(member) in _DECLARATIONS and all(
            d.name.valueText in port_names for d in children(member.declarators)
        ):
            has_body |= any(d.initializer is not None for d in children(member.declarators))
        elif kind(member) != "EmptyMember":
            has_body = True
    if not has_body:
        # Text that slang skipped as nonsense, or a macro, is still the user's body.
        rest = scanner.code(text)[source.span(module.header)[1] : source.span(module)[1]]
        has_body = bool(re.search(r"`|\b(?:assign|always\w*|begin)\b", rest))
    return Interface(module.header.name.valueText, ports, _instances(source, module), "\n".join(outside), has_body)


def module_node(source: Source, name: str = "") -> Node | None:
    return next((m for m in source.find("ModuleDeclaration") if not name or m.header.name.valueText == name), None)


@text_cache(1024)
def mentioned(text: str) -> frozenset[str]:
    """Return a superset of the modules and packages that the text uses, under every `ifdef` and in broken code too."""
    code = scanner.code(text)
    return frozenset(_INSTANCE_SHAPE.findall(code)) | _scopes(code) | port_types(text)


@text_cache(256)
def port_types(text: str) -> frozenset[str]:
    """Return the names that may be an interface's, as they stand for the type of a port or after `virtual`."""
    return frozenset(name for name in _PORT_TYPE.findall(scanner.code(text)) if not is_keyword(name))


def _scopes(code: str) -> frozenset[str]:
    return frozenset(re.findall(rf"({scanner.NAME})\s*::", code) if "::" in code else ())


def _ports(source: Source, module: Node) -> tuple[Port, ...]:
    listed = module.header.ports
    if listed is None or kind(listed) == "WildcardPortList":
        return ()
    if kind(listed) == "AnsiPortList":
        ports: list[Port] = []
        for node in children(listed.ports):
            if kind(node) == "ImplicitAnsiPort" and (name := node.declarator.name.valueText):
                direction, dimensions = _shape(source, node.header)
                if not direction and ports:
                    direction, dimensions = ports[-1].direction, dimensions or ports[-1].dimensions
                ports.append(Port(name, direction, dimensions))
        return tuple(ports)
    declared = {
        declarator.name.valueText: _shape(source, member.header)
        for member in module.members
        if kind(member) == "PortDeclaration"
        for declarator in children(member.declarators)
    }
    names = [reference.name.valueText for reference in find(listed, "PortReference")]
    return tuple(Port(name, *declared.get(name, ("", ""))) for name in names if name)


def _shape(source: Source, header: Node) -> tuple[str, str]:
    direction = getattr(header, "direction", None)
    dimensions = "".join("".join(source.text_of(d).split()) for d in find(header, "VariableDimension"))
    return (direction.valueText if direction else ""), dimensions


def _instances(source: Source, module: Node) -> tuple[Instance, ...]:
    found = []
    for node in find(module, "HierarchyInstantiation"):
        parameters = tuple(
            (p.name.valueText if kind(p) == "NamedParamAssignment" else "", source.text_of(p.expr) if p.expr else "")
            for p in (children(node.parameters.parameters) if node.parameters else [])
        )
        conditional = any(kind(above).endswith("Generate") for above in ancestors(node))
        for one in children(node.instances):
            ends = children(one.connections)
            connections = tuple(_connection(source, end) for end in ends if kind(end) != "WildcardPortConnection")
            name = one.decl.name.valueText if one.decl else ""
            offset, wildcard = source.span(node.type)[0], len(connections) < len(ends)
            found.append(Instance(node.type.valueText, name, offset, connections, parameters, wildcard, conditional))
    return tuple(found)


def _connection(source: Source, node: Node) -> Connection:
    port = node.name.valueText if kind(node) == "NamedPortConnection" else ""
    expression = getattr(node, "expr", None)
    if expression is None:
        implied = port if port and not node.openParen else ""
        return Connection(port, implied, implied)
    expression = bare(expression)
    return Connection(port, source.text_of(expression), root_name(expression))
