"""Which names a piece of Verilog drives, told from its syntax."""

from collections.abc import Callable, Iterator

from pyslang import syntax

from autochip_lsp.verilog.module_interface import Interface
from autochip_lsp.verilog.parser import Node, children, find, kind, root_name

ASSIGNMENTS = tuple(name for name in dir(syntax.SyntaxKind) if name.endswith("AssignmentExpression"))
STEPS = (
    "PostincrementExpression",
    "PostdecrementExpression",
    "UnaryPreincrementExpression",
    "UnaryPredecrementExpression",
)
_PULLED_NETS = ("supply0", "supply1", "tri0", "tri1")


def targets(node: Node) -> list[str]:
    """Return the names that an expression on the left of an assignment stands for."""
    if name := root_name(node):
        return [name]
    return [] if kind(node).endswith("Select") else [name for child in children(node) for name in targets(child)]


def driven(module: Node, lookup: Callable[[str], Interface | None]) -> Iterator[tuple[str, Node]]:
    """Yield each driven name with what drives it. `lookup` gives the ports of an instantiated module, where known."""
    for node in find(module, *ASSIGNMENTS, *STEPS):
        yield from ((name, node) for name in targets(node.operand if kind(node) in STEPS else node.left))
    for node in find(module, "Declarator"):
        if node.initializer is not None and kind(node.parent) != "ParameterDeclaration":
            yield node.name.valueText, node
    for node in find(module, "NetDeclaration", "NetPortHeader"):
        if node.netType.valueText in _PULLED_NETS:
            declaration = node if kind(node) == "NetDeclaration" else node.parent
            yield from ((declarator.name.valueText, node) for declarator in find(declaration, "Declarator"))
    for node in find(module, "NetAlias"):
        yield from ((name, node) for name in targets(node))
    for node in find(module, "PrimitiveInstantiation"):
        gate = node.type.valueText
        for one in children(node.instances):
            ends = children(one.connections)
            outputs = ends[:2] if "tran" in gate else ends[:-1] if gate in ("buf", "not") else ends[:1]
            yield from ((name, node) for end in outputs for name in targets(end))
    for node in find(module, "HierarchyInstantiation"):
        if (inner := lookup(node.type.valueText)) is not None:
            for one in children(node.instances):
                yield from ((name, node) for name in _driven_by_instance(children(one.connections), inner))


def _driven_by_instance(ends: list[Node], inner: Interface) -> Iterator[str]:
    outputs = {port.name for port in inner.ports if port.direction != "input"}
    named = {end.name.valueText for end in ends if kind(end) == "NamedPortConnection"}
    for position, end in enumerate(ends):
        if kind(end) == "WildcardPortConnection":
            yield from outputs - named
        elif kind(end) == "NamedPortConnection":
            if end.name.valueText in outputs:
                yield from targets(end.expr) if end.expr else [] if end.openParen else [end.name.valueText]
        elif position < len(inner.ports) and inner.ports[position].name in outputs:
            yield from targets(end)
