"""Checking a file around the macros that something else defines, such as a Makefile or a missing header."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from autochip_lsp.text import edits, lines
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner

_USE = re.compile(rf"`({scanner.NAME})")
_UNKNOWN = re.compile(rf"unknown macro or compiler directive '`({scanner.NAME})'")
_ENDS_A_STATEMENT = re.compile(r"(?:\A|[;:)]|\b(?:begin|end\w*|else|fork|join\w*)|[:`]\s*\w+)\Z")
_CLOSES = re.compile(r"(?i)(?:^|_)end|end$")
_ENDS_ITS_LINE = re.compile(r"[ \t]*(;?)[ \t]*(?:[\r\n]|\Z)")


@dataclass(frozen=True)
class Stubbed:
    """A text with a name or an empty statement in place of each unknown macro. No offset has moved."""

    text: str
    doubtful: frozenset[int]
    """The lines on which an error may come from a stub: its own, and those of the tokens on either side."""
    may_close: bool
    """Whether a macro is named as if it held the end of a block."""

    def certain(self, found: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Return the errors that no stub can have caused. After a doubtful syntax error, none is certain."""
        errors = [d for d in found if d.severity == "error"]
        syntax = [d for d in errors if d.code == "syntax"]
        if syntax and syntax[0].place.line in self.doubtful:
            return syntax[:1] if syntax[0].message == "expected 'end'" and not self.may_close else []
        return [d for d in syntax or errors if d.place.line not in self.doubtful]


def unknown_macro(diagnostic: Diagnostic) -> str | None:
    """Return the macro's name if this is slang's error about an undefined one."""
    return found[1] if (found := _UNKNOWN.match(diagnostic.message)) else None


def foreign_macros(texts: Iterable[str], text: str) -> set[str]:
    """Return the macros that `text` uses and none of the `texts` defines."""
    return scanner.macro_uses(text).difference(scanner.DIRECTIVES, *map(scanner.macros, texts))


def stubbed(text: str, names: Collection[str]) -> Stubbed:
    """Return the text with the uses of these macros replaced."""
    code, changes, doubtful, done = scanner.code(text), [], set[int](), 0
    for use in _USE.finditer(code):
        if use[1] not in names or use.start() < done:
            continue
        done = _after_arguments(code, use.end())
        before = code[max(0, use.start() - 2000) : use.start()].rstrip()
        alone = _ENDS_ITS_LINE.match(code, done)
        stub = f"_{use[1]}"
        if alone and _ENDS_A_STATEMENT.search(before[-80:]):
            stub = "" if alone[1] else ";"
        changes.append(edits.TextEdit(use.start(), done, stub + scanner.blank(code[use.start() + len(stub) : done])))
        following = re.compile(r"\s*").match(code, done)
        ends = (max(0, use.start() - 2000) + len(before), following.end() if following else done)
        first, last = (lines.position(text, offset)[0] for offset in ends)
        doubtful.update(range(first, last + 1))
    return Stubbed(edits.apply(text, changes), frozenset(doubtful), any(map(_CLOSES.search, names)))


def _after_arguments(code: str, at: int) -> int:
    """Return the offset after the parentheses that open at `at`, if any do."""
    depth = 0
    if re.compile(r"[ \t]*\(").match(code, at):
        for bracket in re.compile(r"[()]").finditer(code, at):
            depth += 1 if bracket[0] == "(" else -1
            if depth == 0:
                return bracket.end()
    return at
