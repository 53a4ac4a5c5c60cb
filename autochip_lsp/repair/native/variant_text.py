"""Writing many variants into the design's files, each beside what it replaces, so that slang reads them all at once.

`y <= a;` becomes `begin : autochip_at3 begin : autochip_statement_7_0 y <= b; end y <= a; end`. An edit of anything
but a statement is a copy of the module's members that it touches, in a generate block.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from autochip_lsp.judge.batch.selector import Edit
from autochip_lsp.judge.batch.sensitivity import Wrap
from autochip_lsp.judge.batch.switches import CONTAINERS, Alternative, blame, edited_copy, flat, nodes_around, wrapped
from autochip_lsp.rtl.dataflow import ALWAYS
from autochip_lsp.rtl.source_files import SourceFile
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.syntax_tree import SyntaxNode

ANCHOR = "autochip_at"
COPY = re.compile(r"autochip_(statement|condition|selector|label|members)_(\d+)_(\d+)$")
"""The name of a variant's block: what it replaces, the variant's number, and for a label the number of its arm."""
REPLACED = re.compile(r"/\*autochip (from|to) ([\d ]+)\*/")
"""Stands on either side of a member that these variants replace."""

_IN_THE_HEADER = ("ImplicitAnsiPort", "ParameterDeclaration")
_MEMBERS = (
    *ALWAYS,
    *("InitialBlock", "ContinuousAssign", "HierarchyInstantiation", "PrimitiveInstantiation"),
    *("DataDeclaration", "NetDeclaration", "PortDeclaration", "ParameterDeclarationStatement"),
)
_FOLDED = (
    *("VariableDimension", "ElementSelect", "ParameterValueAssignment", "ParameterDeclaration", "DelayControl"),
    *("FunctionDeclaration", "DefParam", "CastExpression", "EnumType"),
)
_COUNTED = ("MultipleConcatenationExpression", "IfGenerate", "CaseGenerate")
_DIRECTION = re.compile(r"^(?:input|output)\b\s*(?:(wire|reg|logic)\b)?")


@dataclass(frozen=True)
class Copy:
    """Edited text, and where it goes: before the statement `beside`, or at the end of that scope."""

    kind: str
    text: str
    beside: SyntaxNode
    arm: int = 0
    members: tuple[SyntaxNode, ...] = ()
    """Those that it replaces."""


def copies_of(edit: Edit, place: Callable[[Edit], bool]) -> list[Copy]:
    """Return what to write for an edit. Nothing if it changes a width, a macro or the like, which the model has folded."""
    if place(edit) and all(one.switch.kind != "continuous" for one in edit.placed or ()):
        return [_of_a_statement(one) for one in edit.placed or ()]
    scopes = defaultdict[SyntaxNode | None, list[TextEdit]](list)
    for change in edit.changes:
        path = reversed([*nodes_around(edit.source, change.start, change.end)])
        scopes[next((node for node in path if node.kind in CONTAINERS), None)].append(change)
    found = [scope and _of_members(edit.source, scope, changes) for scope, changes in scopes.items()]
    return [copy for copy in found if copy] if all(found) else []


def with_copies(source: SourceFile, variants: Mapping[int, Sequence[Copy]]) -> str:
    """Return the user's file with these variants of it."""
    blocks, replaced = defaultdict[SyntaxNode, str](str), defaultdict[SyntaxNode, list[str]](list)
    for number, copies in variants.items():
        for at, copy in enumerate(copies):
            head, arm = ("if (1) ", at) if copy.kind == "members" else ("", copy.arm)
            blocks[copy.beside] += (
                f"\n{head}begin : autochip_{copy.kind}_{number}_{arm} {copy.text} end {blame(number)}"
            )
            for member in copy.members:
                replaced[member].append(str(number))
    wraps: list[Wrap] = [
        (member, *(f"/*autochip {side} {' '.join(numbers)}*/" for side in ("from", "to")))  # type: ignore[misc]
        for member, numbers in replaced.items()
    ]
    for node, text in blocks.items():
        is_scope = node.kind in CONTAINERS
        wraps.append(
            (node.tokens[-1], text, "") if is_scope else (node, f"begin : {ANCHOR}{node.number}{text}", " end ")
        )
    return wrapped(source, wraps)


def _of_a_statement(one: Alternative) -> Copy:
    """Return a copy of a statement, or of only the head of an `if`, a `case` or one of its arms."""
    source, owner, node = one.switch.source, one.switch.owner, one.switch.node
    if one.switch.kind != "operand":
        return Copy(one.switch.kind, one.text if node is owner else f"if ({one.text}) ;", owner)
    arms = [part for part in owner.parts if part.kind == "StandardCaseItem"]
    arm = next((at for at, part in enumerate(arms) if part is node.parent), None)
    subject, *labels = (
        one.text if part is node else flat(source, part)
        for part in (owner.parts[0], *(arms[arm or 0].parts[:-1] if arms else ()))
    )
    text = f"case ({subject}) {', '.join(labels) or 'default'}: ; endcase"
    return Copy("selector" if arm is None else "label", text, owner, arm or 0)


def _of_members(source: SourceFile, scope: SyntaxNode, changes: Sequence[TextEdit]) -> Copy | None:
    header = scope.child("ModuleHeader")
    listed = [*(header.find(*_IN_THE_HEADER) if header else ()), *(part for part in scope.parts if part is not header)]
    members = [one for one in listed if any(_touches(change, one) for change in changes)]
    if not scope.tokens or any(_is_folded(member, change) for member in members for change in changes):
        return None
    texts = []
    for low, high in _merged([(one.start, one.end) for one in (*members, *changes)]):
        text = edited_copy(source, low, high, [one for one in changes if low <= one.start and one.end <= high])
        if text is None:
            return None
        texts.append(
            _DIRECTION.sub(lambda found: f"{found[1] or 'wire'} ", text) + ";" * bool(header and high <= header.end)
        )
    return Copy("members", " ".join(texts), scope, members=tuple(members))


def _touches(change: TextEdit, node: SyntaxNode) -> bool:
    return change.start <= node.end and node.start <= change.end


def _merged(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    (low, high), *others = sorted(spans)
    for start, end in others:
        if start > high:
            yield low, high
            low = start
        high = max(high, end)
    yield low, high


def _is_folded(member: SyntaxNode, change: TextEdit) -> bool:
    """Return True if an edit may change what elaboration has already worked out: a width, a count or a hierarchy."""
    if member.kind not in (*_MEMBERS, *_IN_THE_HEADER):
        return True
    if any(_touches(change, part) for part in member.find("ParameterValueAssignment")):
        return True
    module, is_parameter = member.above("ModuleDeclaration"), member.kind.startswith("Parameter")
    names = [part.name for part in member.find("Declarator") if _touches(change, part)] if is_parameter else []
    return module is None or not _folded_names(module).isdisjoint(names)


@lru_cache(maxsize=64)
def _folded_names(module: SyntaxNode) -> frozenset[str]:
    heads = [part for loop in module.find("LoopGenerate") for part in loop.parts[:-1]]
    parts = (*module.find(*_FOLDED), *(part.parts[0] for part in module.find(*_COUNTED)), *heads)
    return frozenset(name for part in parts for name in part.mentions())
