"""slang's syntax tree as plain Python data, which is quick to walk many times and safe to share between threads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from pyslang import syntax

from autochip_lsp.verilog.edits import Edit
from autochip_lsp.verilog.source import Node, Source, kind, parse

NAMES = ("IdentifierName", "IdentifierSelectName")
_TRANSPARENT = ("ConditionalPredicate", "ConditionalPattern", "SimplePropertyExpr", "SimpleSequenceExpr")
_MAX_DEPTH = 300


@dataclass(eq=False, slots=True)
class Part:
    """A node or a token. `kind` is slang's name for it."""

    kind: str
    start: int
    end: int
    whole: str = field(repr=False)
    parent: "Part | None" = field(default=None, repr=False)
    parts: list["Part"] = field(default_factory=list, repr=False)
    tokens: list["Part"] = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]

    @property
    def name(self) -> str:
        """The first identifier among its own tokens."""
        return next((token.text for token in self.tokens if token.kind == "Identifier"), "")

    @property
    def bare(self) -> "Part":
        """Without the parentheses around it."""
        return self.parts[0].bare if self.kind == "ParenthesizedExpression" and self.parts else self

    def walk(self) -> Iterator["Part"]:
        waiting = [self]
        while waiting:
            part = waiting.pop()
            yield part
            waiting += reversed(part.parts)

    def find(self, *kinds: str) -> list["Part"]:
        return [part for part in self.walk() if part.kind in kinds]

    def child(self, *kinds: str) -> "Part | None":
        return next((part for part in self.parts if part.kind in kinds), None)

    def token(self, *kinds: str) -> "Part | None":
        return next((token for token in self.tokens if token.kind in kinds), None)

    def above(self, *kinds: str) -> "Part | None":
        part = self.parent
        while part is not None and part.kind not in kinds:
            part = part.parent
        return part

    def holds(self, other: "Part") -> bool:
        return self.start <= other.start and other.end <= self.end

    def mentions(self) -> list[str]:
        return list(dict.fromkeys(part.name for part in self.find(*NAMES)))

    def to(self, text: str) -> Edit:
        return Edit(self.start, self.end, text)

    def before(self, text: str) -> Edit:
        return Edit(self.start, self.start, text)

    def after(self, text: str) -> Edit:
        return Edit(self.end, self.end, text)


@lru_cache(maxsize=32)
def tree_of(text: str) -> Part:
    """What came from a macro is a leaf of the kind `Macro`, so that no edit lands inside one."""
    source = parse(text)
    root = Part("Text", 0, len(text), text)
    _mirror(source, source.root, root, 0)
    return root


def _mirror(source: Source, node: Node, parent: Part, depth: int) -> None:
    name = kind(node)
    part = parent
    if name not in _TRANSPARENT:
        start, end = source.span(node)
        if depth > _MAX_DEPTH or (source.text[start : start + 1] == "`" and _is_one_use(source, node, start, end)):
            parent.parts.append(Part("Macro", start, end, source.text, parent))
            return
        part = Part(name, start, end, source.text, parent)
        parent.parts.append(part)
    for child in node:
        if isinstance(child, syntax.SyntaxNode):
            _mirror(source, child, part, depth + 1)
        elif child is not None and not child.isMissing:
            part.tokens.append(Part(kind(child), *source.span(child), source.text, part))


def _is_one_use(source: Source, node: Node, start: int, end: int) -> bool:
    return source.span(node.getFirstToken()) == (start, end)
