"""Renaming modules and packages, in text that need not parse."""

import re
from collections.abc import Collection, Iterator, Mapping

from autochip_lsp.text import edits
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner

_DEFINES = re.compile(
    r"\b(?:(?:(?:macro)?module|package|primitive)\s+(?:automatic\s+)?|end(?:module|package)\s*:\s*)\Z"
)
_USES = re.compile(rf"\s*(?:#|::)|\s+(?!or\b)(?:{scanner.NAME}|\\\S+)\s*[\[(]")
_SELECTS = re.compile(r"\s*\.")


def renames(text: str, names: Mapping[str, str], roots: Collection[str] = ()) -> Iterator[TextEdit]:
    """Yield an edit wherever one of the words names a module or a package: a port may be called as its module is.

    Those in `roots` are top modules, which are also renamed at the start of a hierarchical name.
    """
    changed = "|".join(re.escape(name) for name, new in names.items() if new != name)
    code = scanner.code(text)
    for word in re.finditer(rf"(?<![\w$.`'])(?:{changed})(?![\w$])", code) if changed else ():
        defined = _DEFINES.search(code[max(word.start() - 80, 0) : word.start()])
        if defined or _USES.match(code, word.end()) or (word[0] in roots and _SELECTS.match(code, word.end())):
            yield TextEdit(*word.span(), names[word[0]])


def renamed(text: str, names: Mapping[str, str], roots: Collection[str] = ()) -> str:
    return edits.apply(text, renames(text, names, roots))
