"""slang's syntax tree as plain Python data, which is quick to walk many times and safe to share between threads."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cache, lru_cache

from pyslang import syntax

from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import Node, Source, parse

NAMES = ("IdentifierName", "IdentifierSelectName")
_TRANSPARENT = ("ConditionalPredicate", "ConditionalPattern", "SimplePropertyExpr", "SimpleSequenceExpr")
_MAX_DEPTH = 300
_MACRO = re.compile(
    r"`(?!(?:include|define|undef|ifn?def|elsif|else|endif|timescale|default_nettype|resetall|line|pragma|\w*celldefine)\b)"
)


@dataclass
class _Index:
    order: list["SyntaxNode"] = field(default_factory=list)
    kinds: dict[str, list[int]] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class SyntaxNode:
    """A node or a token. `kind` is slang's name for it."""

    kind: str
    start: int
    end: int
    whole: str = field(repr=False)
    parent: "SyntaxNode | None" = field(default=None, repr=False)
    parts: list["SyntaxNode"] = field(default_factory=list, repr=False)
    tokens: list["SyntaxNode"] = field(default_factory=list, repr=False)
    index: _Index = field(default_factory=_Index, repr=False)
    number: int = 0
    last: int = 0
    """It and the nodes below it are `index.order[number:last]`."""

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]

    @property
    def name(self) -> str:
        """The first identifier among its own tokens."""
        return next((token.text for token in self.tokens if token.kind == "Identifier"), "")

    @property
    def bare(self) -> "SyntaxNode":
        """The expression without the parentheses around it."""
        return self.parts[0].bare if self.kind == "ParenthesizedExpression" and self.parts else self

    def walk(self) -> list["SyntaxNode"]:
        """Return this node and all below it, in the order of the text."""
        return self.index.order[self.number : self.last]

    def find(self, *kinds: str) -> list["SyntaxNode"]:
        if self.last - self.number < 40:
            return [part for part in self.walk() if part.kind in kinds]
        lists = [self.index.kinds.get(kind, []) for kind in kinds]
        found = [
            n for numbers in lists for n in numbers[bisect_left(numbers, self.number) : bisect_left(numbers, self.last)]
        ]
        return [self.index.order[number] for number in sorted(found)]

    def child(self, *kinds: str) -> "SyntaxNode | None":
        return next((part for part in self.parts if part.kind in kinds), None)

    def token(self, *kinds: str) -> "SyntaxNode | None":
        return next((token for token in self.tokens if token.kind in kinds), None)

    def above(self, *kinds: str) -> "SyntaxNode | None":
        part = self.parent
        while part is not None and part.kind not in kinds:
            part = part.parent
        return part

    def terms(self, kinds: tuple[str, ...]) -> list["SyntaxNode"]:
        """Return the operands of a chain of these operators, as in `a | b | c`; this node alone if it is no such chain."""
        return [term for side in self.parts for term in side.terms(kinds)] if self.kind in kinds else [self]

    def holds(self, other: "SyntaxNode") -> bool:
        return self.start <= other.start and other.end <= self.end

    def mentions(self) -> list[str]:
        return list(dict.fromkeys(part.name for part in self.find(*NAMES)))

    def to(self, text: str) -> TextEdit:
        return TextEdit(self.start, self.end, text)

    def before(self, text: str) -> TextEdit:
        return TextEdit(self.start, self.start, text)

    def after(self, text: str) -> TextEdit:
        return TextEdit(self.end, self.end, text)


def readable(text: str) -> Source:
    """Parse the text, with each macro taken for a name where that parses better, since its definition may be in another file."""
    source = parse(text)
    if "`" not in text or not source.errors:
        return source
    uses = [TextEdit(use.start(), use.start() + 1, "_") for use in _MACRO.finditer(scanner.code(text))]
    return min(source, parse(edits.apply(text, uses)), key=lambda option: option.errors)


@lru_cache(maxsize=64)
def tree_of(text: str) -> SyntaxNode:
    """Return the text's syntax tree.

    What came from a macro is a leaf of the kind `Macro`, so that no edit lands inside one.
    """
    source = readable(text)
    root = SyntaxNode("Text", 0, len(text), text)
    root.index.order.append(root)
    _mirror(source, source.root, root, 0, "`" in text)
    root.last = len(root.index.order)
    return root


def _mirror(source: Source, node: Node, parent: SyntaxNode, depth: int, macros: bool) -> None:
    name, part, index = _name(node.kind), parent, parent.index
    if name not in _TRANSPARENT:
        start, end = source.span(node) if macros else _plain_span(node.sourceRange)
        if depth > _MAX_DEPTH or (
            parent.whole[start : start + 1] == "`" and source.span(node.getFirstToken()) == (start, end)
        ):
            name = "Macro"
        part = SyntaxNode(name, start, end, parent.whole, parent, [], [], index, len(index.order))
        parent.parts.append(part)
        index.order.append(part)
        index.kinds.setdefault(name, []).append(part.number)
    for child in node if name != "Macro" else ():
        if isinstance(child, syntax.SyntaxNode):
            _mirror(source, child, part, depth + 1, macros)
        elif child is not None and not child.isMissing:
            start, end = source.span(child) if macros else _plain_span(child.range)
            part.tokens.append(SyntaxNode(_name(child.kind), start, end, parent.whole, part, [], [], index))
    part.last = len(index.order)


def _plain_span(extent: Node) -> tuple[int, int]:
    start = extent.start.offset
    return start, max(start, extent.end.offset)


@cache
def _name(kind: Node) -> str:
    return str(kind.name)
