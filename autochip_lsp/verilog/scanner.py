"""What can be told without parsing: comments, strings, compiler directives and where each module lies.

These answers hold for half-typed and broken files, and cost little enough to ask of every neighbouring file.
"""

import re
from dataclasses import dataclass

from autochip_lsp.text.cache import text_cache

NAME = r"[A-Za-z_][\w$]*"
DIRECTIVES = frozenset(
    """define undef undefineall ifdef ifndef elsif else endif include timescale default_nettype resetall celldefine
    endcelldefine line pragma begin_keywords end_keywords unconnected_drive nounconnected_drive __FILE__ __LINE__
    """.split()  # noqa: SIM905
)
_OPAQUE = re.compile(r'//[^\r\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\r\n]|\\.)*"|\\\S+', re.DOTALL)
_VISIBLE = re.compile(r"[^\r\n]")
_BOUNDARY = re.compile(
    rf"(?<![\w$`\\])(?:(?:macro)?module\s+(?:(?:automatic|static)\s+)?({NAME})|endmodule\b(?:[ \t]*:[ \t]*{NAME})?)"
)
_INCLUDE = re.compile(rf'`include[ \t]*("[^"\r\n]*"|`{NAME})')
_DEFINE = re.compile(rf"`define[ \t]+({NAME})((?:\\\r?\n|[^\r\n])*)")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\\\S+|[\w$\'`]+|[-+*/%&|^~!<>=]+|\S')


@dataclass(frozen=True)
class ModuleSpan:
    name: str
    start: int
    end: int
    name_start: int
    closed: bool


@dataclass(frozen=True)
class Include:
    """`start` and `end` enclose the argument. `name` is the quoted path, or a macro's name with its backtick."""

    start: int
    end: int
    name: str


def blank(text: str) -> str:
    """Return the text with a space for each character but the line endings."""
    return _VISIBLE.sub(" ", text) if "\n" in text or "\r" in text else " " * len(text)


def comments(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _OPAQUE.finditer(text) if found.group()[0] == "/"]


def strings(text: str) -> list[str]:
    return [found.group()[1:-1] for found in _OPAQUE.finditer(text) if found.group()[0] == '"']


@text_cache(1024, characters=1_000_000)
def without_comments(text: str) -> str:
    """Return the text with its comments blanked. Offsets are kept."""
    return _OPAQUE.sub(lambda found: blank(found.group()) if found.group()[0] == "/" else found.group(), text)


@text_cache(2048, characters=3_000_000)
def code(text: str) -> str:
    """Return the text with comments and the insides of strings blanked. Offsets are kept."""

    def hide(found: re.Match[str]) -> str:
        piece = found.group()
        return blank(piece) if piece[0] == "/" else f'"{blank(piece[1:-1])}"' if piece[0] == '"' else piece

    return _OPAQUE.sub(hide, text)


def tokens(text: str) -> list[re.Match[str]]:
    """Return the words, strings and runs of operators, which is fine enough to compare two texts."""
    return list(_TOKEN.finditer(without_comments(text)))


def fingerprint(text: str) -> str:
    """Return a string that is equal for texts that differ only in comments and layout."""
    bare = without_comments(text)
    # A line ending closes a macro's definition, so there it is more than layout.
    bare = _DEFINE.sub(lambda found: found.group() + " `", bare)
    return " ".join(_TOKEN.findall(bare))


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(rf"(?<![\w$'`]){NAME}", code(text)))


@text_cache(2048)
def modules(text: str) -> tuple[ModuleSpan, ...]:
    """Return where each module lies. A module with no `endmodule` ends with its last code before the next one."""
    masked = _DEFINE.sub(lambda found: blank(found.group()), code(text))
    found: list[ModuleSpan] = []
    opened: re.Match[str] | None = None

    def close(head: re.Match[str], end: int, closed: bool) -> None:
        found.append(ModuleSpan(head.group(1), head.start(), end, head.start(1), closed))

    for mark in _BOUNDARY.finditer(masked):
        if not mark.group(1):
            if opened:
                close(opened, mark.end(), True)
            opened = None
        elif opened is None or opened.group(1) != mark.group(1):  # one name twice: headers under `ifdef and `else
            if opened:
                close(opened, len(masked[: mark.start()].rstrip()), False)
            opened = mark
    if opened:
        close(opened, len(masked.rstrip()), False)
    return tuple(found)


def includes(text: str) -> list[Include]:
    if "`include" not in text:
        return []
    spans = [found.span(1) for found in _INCLUDE.finditer(code(text))]
    return [Include(start, end, text[start:end].strip('"')) for start, end in spans]


def macros(text: str) -> dict[str, str]:
    """Return the macros that the text defines, under any `ifdef`, each with its body."""
    if "`define" not in text:
        return {}
    return {found.group(1): found.group(2).strip() for found in _DEFINE.finditer(without_comments(text))}


def definitions(text: str) -> list[tuple[int, int]]:
    """Return where each `define stands, with its continuation lines."""
    return [found.span() for found in _DEFINE.finditer(without_comments(text))] if "`define" in text else []


def macro_uses(text: str) -> set[str]:
    """Return the names that follow a backtick, directives included."""
    return set(re.findall(rf"`({NAME})", code(text))) if "`" in text else set()


def packages(text: str) -> set[str]:
    """Return the names of the packages and interfaces, which other files name but do not have to instantiate."""
    if "endpackage" not in text and "endinterface" not in text:
        return set()
    return set(re.findall(rf"\b(?:package|interface)\s+(?:automatic\s+)?({NAME})", code(text)))


def primitives(text: str) -> set[str]:
    return set(re.findall(rf"\bprimitive\s+({NAME})", code(text))) if "endprimitive" in text else set()


def timescale(text: str) -> str | None:
    found = re.search(r"`timescale[ \t]*(\d+\s*\w+\s*/\s*\d+\s*[munpf]?s)", code(text)) if "`" in text else None
    return found.group(1) if found else None


def is_encrypted(text: str) -> bool:
    return bool(re.search(r"`(?:pragma\s+protect\s+(?:begin_protected|data_block)|protected\w*)\b", text))


def has_include_guard(text: str) -> bool:
    return bool(re.match(rf"\s*`ifndef\s+({NAME})\s+`define\s+\1\b", code(text)))


def defined_names(text: str) -> frozenset[str]:
    """Return the names of the modules, packages, interfaces and primitives."""
    return frozenset({span.name for span in modules(text)} | packages(text) | primitives(text))


def has_ports(module: str) -> bool:
    """Return False only if a module's header plainly lists no ports. `module` has no comments."""
    head = re.match(rf"(?:macro)?module\s+(?:(?:automatic|static)\s+)?{NAME}\s*(?:import\b[^;]*;\s*)*", module)
    at = head.end() if head else 0
    if module.startswith("#", at):
        depth = 0
        for bracket in re.finditer(r"[()]", module[at:]):
            depth += 1 if bracket.group() == "(" else -1
            if depth == 0:
                at += bracket.end()
                break
    return not re.compile(r"\s*(?:\(\s*\)\s*)?;").match(module, at)
