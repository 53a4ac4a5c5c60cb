"""Moving declarations above their first use, which Icarus 13 demands, without moving any line."""

from functools import lru_cache

from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import module_node
from autochip_lsp.verilog.parser import Node, Source, children, find, kind, parse

_MOVABLE = (
    "NetDeclaration",
    "DataDeclaration",
    "ParameterDeclarationStatement",
    "TypedefDeclaration",
    "PortDeclaration",
)


@lru_cache(maxsize=256)
def declare_before_use(module: str) -> str:
    source = parse(module)
    node = module_node(source)
    if node is None or source.errors:
        return module
    scopes = [node, *find(node, "GenerateBlock")]
    changes = [edit for scope in scopes for edit in _hoist(source, _members(scope))]
    try:
        return edits.apply(module, changes)
    except ValueError:  # one macro that stands for several members
        return module


def _members(scope: Node) -> list[Node]:
    return [inner for m in scope.members for inner in (_members(m) if kind(m) == "GenerateRegion" else [m])]


def _hoist(source: Source, members: list[Node]) -> list[edits.TextEdit]:
    spans = [source.span(member) for member in members]
    texts = [source.text[start:end] for start, end in spans]
    declared: dict[str, list[int]] = {}
    for index, member in enumerate(members):
        if kind(member) in _MOVABLE:
            names = [d.name.valueText for d in find(member, "Declarator")]
            for name in [*names, member.name.valueText] if kind(member) == "TypedefDeclaration" else names:
                declared.setdefault(name, []).append(index)
    changes: list[edits.TextEdit] = []
    placed: set[int] = set()

    def pull(text: str, to: int) -> None:
        late = {i for word in scanner.words(text) if declared.get(word, [-1])[0] > to for i in declared[word]}
        for index in sorted(late):
            if index not in placed:
                placed.add(index)
                moved, left = _split(source, members[index], texts[index])
                pull(moved, to)
                one_line = " ".join(scanner.without_comments(moved).split())
                changes.extend(
                    [edits.TextEdit(spans[to][0], spans[to][0], f"{one_line} "), edits.TextEdit(*spans[index], left)]
                )
                texts[index] = left

    for index in range(len(members)):
        pull(texts[index], index)
    return changes


def _split(source: Source, member: Node, text: str) -> tuple[str, str]:
    """Return the part of a declaration that moves up and the part that stays. A net's value stays, as an `assign`."""
    declarators = children(member.declarators) if kind(member) == "NetDeclaration" else []
    if not declarators or not all(d.initializer for d in declarators) or member.delay or member.strength:
        return text, scanner.blank(text)
    prefix = text[: source.span(declarators[0])[0] - source.span(member)[0]]
    moved = prefix + ", ".join(declarator.name.rawText + " " for declarator in declarators) + ";"
    return moved, f"assign {scanner.blank(prefix)}{text[len(prefix) :]}"
