"""One text parsed by slang, with Python string offsets for its nodes."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import pyslang
from pyslang import parsing, syntax

from autochip_lsp.text.cache import text_cache
from autochip_lsp.verilog import scanner

Node = Any
"""A pyslang syntax node or token. It is only valid while its `Source` lives."""

_WRAPPERS = ("ParenthesizedExpression", "SimplePropertyExpr", "SimpleSequenceExpr", "ParenthesizedPropertyExpr")
_MAX_OPERATORS = 8000
_MAX_EXPANSION = 50_000
STAND_IN = "\x7f"
"""What slang is given for a character beyond ASCII."""
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")


def ascii_only(text: str) -> str:
    """Return the text with one byte for each character, so that slang's byte offsets equal Python's."""
    return text if text.isascii() and "\0" not in text else _NOT_ASCII.sub(STAND_IN, text)


def too_complex(text: str) -> bool:
    """Return True if slang, which runs in our process, could overflow the stack or expand macros for ever."""
    if len(text) > _MAX_OPERATORS:
        long = (statement for statement in scanner.code(text).split(";") if len(statement) > _MAX_OPERATORS)
        if any(len(re.findall(r"[-+*/%&|^<>=?.\[]", statement)) > _MAX_OPERATORS for statement in long):
            return True
    bodies = scanner.macros(text)
    if not bodies:
        return False
    sizes = {name: len(body) for name, body in bodies.items()}
    uses = {name: re.findall(r"`(\w+)", body) for name, body in bodies.items() if "`" in body}
    for _ in range(32):
        grown = {
            name: len(bodies[name]) + sum(sizes.get(n, 0) for n in used if n != name) for name, used in uses.items()
        }
        if all(sizes[name] == size for name, size in grown.items()):
            break
        sizes |= grown
    return max(sizes.values()) > _MAX_EXPANSION or bool(re.search(r"(?:`\w+\s*\(\s*){12}", text))


def options(legacy: bool = False, defines: Mapping[str, str] | None = None, includes: bool = False) -> Any:
    preprocessor, lexer = parsing.PreprocessorOptions(), parsing.LexerOptions()
    preprocessor.predefines = ["__ICARUS__=1", *(f"{name}={value}" for name, value in (defines or {}).items())]
    if not includes:
        preprocessor.ignoreDirectives = {"include"}
    if legacy:
        preprocessor.languageVersion = lexer.languageVersion = pyslang.LanguageVersion.v1364_2005
    return pyslang.Bag([preprocessor, lexer])


def kind(node: Node) -> str:
    # `name` is a descriptor written in Python, and this is the commonest call of every analysis.
    return str(node.kind._name_)


def ancestors(node: Node) -> Iterator[Node]:
    while (node := node.parent) is not None:
        yield node


def children(node: Node) -> list[Node]:
    """Return the nodes of a node or a separated list, without tokens."""
    return [child for child in node if isinstance(child, syntax.SyntaxNode)]


def find(under: Node, *kinds: str) -> list[Node]:
    """Return the nodes of these `SyntaxKind` names, in source order."""
    found: list[Node] = []
    collect: Callable[[Node], None] = found.append
    under.visit(lookup_table={getattr(syntax.SyntaxKind, name): collect for name in kinds})
    return found


def bare(node: Node) -> Node:
    """Return an expression without parentheses, and without the nodes that slang puts round an argument or a condition."""
    while True:
        if (shape := kind(node)) == "ConditionalPredicate" and len(node.conditions) == 1:
            node = node.conditions[0].expr
        elif shape in _WRAPPERS or (shape in ("OrderedArgument", "NamedArgument") and node.expr is not None):
            node = node.expression if shape == "ParenthesizedExpression" else node.expr
        else:
            return node


def end_of_use(manager: Any, end: Any) -> Any:
    """Return a location that ends a range or, for one inside a macro, the end of the macro's use."""
    while manager.isMacroLoc(end):
        end = manager.getExpansionRange(end).end
    return end


def root_name(node: Node) -> str:
    """Return the first identifier of a name: `a` for `a`, `a[3]` and `a.b[0].c`; empty for what is not a name."""
    while kind(node) in ("ScopedName", "ElementSelectExpression", "MemberAccessExpression"):
        node = node.left
    return str(node.identifier.valueText) if kind(node) in ("IdentifierName", "IdentifierSelectName") else ""


class Source:
    """Includes are not read, and a macro that the text does not define is left out."""

    def __init__(self, text: str, legacy: bool = False) -> None:
        self.text = text
        self.legacy = legacy
        self.too_complex = too_complex(text)
        self.manager = pyslang.SourceManager()
        try:
            self.tree = self._parse("" if self.too_complex else ascii_only(text))
        except RuntimeError:  # slang's limit on nesting
            self.too_complex, self.tree = True, self._parse("")
        self.root: Node = self.tree.root

    def _parse(self, text: str) -> Any:
        return syntax.SyntaxTree.fromText(text, self.manager, "source", "", options(self.legacy))

    @property
    def errors(self) -> int:
        """The number of syntax errors, other than the use of a macro from another file."""
        ignored = pyslang.Diags.UnknownDirective
        return self.too_complex + sum(bool(d.isError()) and d.code != ignored for d in self.tree.diagnostics)

    def span(self, node: Node) -> tuple[int, int]:
        """Return where the node stands in the text. A part that came from a macro counts as the macro's whole use."""
        extent = node.range if isinstance(node, parsing.Token) else node.sourceRange
        start, end = extent.start, end_of_use(self.manager, extent.end)
        while self.manager.isMacroLoc(start):
            start = self.manager.getExpansionRange(start).start
        return start.offset, max(start.offset, end.offset)

    def text_of(self, node: Node) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def find(self, *kinds: str) -> list[Node]:
        return find(self.root, *kinds)


_SYSTEM_VERILOG_ONLY = re.compile(r"\b(?:always_(?:comb|ff|latch)|typedef|endpackage)\b")


@text_cache(16, characters=300_000)
def parse(text: str) -> Source:
    """Parse as SystemVerilog, or as Verilog-2005 where that reads better: `bit` and `do` were once plain names."""
    modern = Source(text)
    errors = modern.errors
    if errors and not modern.too_complex and not _SYSTEM_VERILOG_ONLY.search(scanner.code(text)):
        legacy = Source(text, legacy=True)
        if legacy.errors < errors and _names_a_keyword(legacy):
            return legacy
    return modern


def _names_a_keyword(legacy: Source) -> bool:
    """Return True if it declares a name that SystemVerilog reserves. `logic x;` with its `;` missing does not count."""
    declared = legacy.find("Declarator", "InstanceName", "NamedPortConnection", "NamedBlockClause")
    names = {
        node.name.valueText
        for node in declared
        if kind(node) != "Declarator" or re.match(r"\s*[,;=)\[]", legacy.text[legacy.span(node.name)[1] :][:80])
    }
    names |= {root_name(prototype.name) for prototype in legacy.find("FunctionPrototype")}
    return any(is_keyword(name) for name in names if name)


@lru_cache(maxsize=4096)
def is_keyword(name: str, legacy: bool = False) -> bool:
    """Return True if SystemVerilog reserves the name, or with `legacy` Verilog-2005."""
    return (
        name.islower() and name.isidentifier() and bool(Source(f"module m; wire A, {name}; endmodule", legacy).errors)
    )


@text_cache(256)
def is_legacy(text: str) -> bool:
    """Return True if the text uses a SystemVerilog keyword as a name."""
    as_a_name = r"\b([a-z_]{2,})\b(?=\s*(?:\[[^][]*\]\s*)?(?:[,;)=]|<=|\(\s*\.))|\.([a-z_]{2,})\b"
    suspects = re.findall(as_a_name, scanner.code(text))
    suspects += [(name, "") for name in re.findall(r"\b(?:task|function)\b[^;(]*?\b([a-z_]+)\s*\(", scanner.code(text))]
    return (
        any(is_keyword(a or b) and not is_keyword(a or b, legacy=True) for a, b in set(suspects)) and parse(text).legacy
    )
