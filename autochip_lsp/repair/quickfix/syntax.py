"""Slips of syntax. Each function gives the name that its mend is about, if any, and the change."""

import re
from collections.abc import Iterator

import pyslang

from autochip_lsp.mutation.mutation import Mutation, change, quoted
from autochip_lsp.text import edits, lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import Source
from autochip_lsp.verilog.syntax_tree import readable, tree_of

Found = Iterator[tuple[str, Mutation]]
_CLOSERS = ("end", "endcase", "endmodule", "endfunction", "endtask", "endgenerate")


def missing_token(text: str) -> Found:
    """Only at the first error, since those after it may be its echo."""
    source = readable(text)
    first = next((d for d in source.tree.diagnostics if d.isError() and d.code != pyslang.Diags.UnknownDirective), None)
    if first is None:
        return
    code = scanner.code(text)
    at = len(code[: source.manager.getFullyExpandedLoc(first.location).offset].rstrip())
    line_start = lines.line_span(text, lines.position(text, at)[0])[0]
    options = [(f"missing `{mark}` added", TextEdit(at, at, mark)) for mark in ";),"]
    options += [(f"missing `{word}` added", _closing(text, at, word)) for word in _CLOSERS]
    if earlier := len(code[:line_start].rstrip()):
        options.append(("missing `;` added", TextEdit(earlier, earlier, ";")))

    errors, sentence, edit = min(
        ((Source(edits.apply(source.text, [e]), source.legacy).errors, n, e) for n, e in options), key=lambda o: o[0]
    )
    if errors < source.errors:
        yield "", change(sentence, edit)


def last_comma(text: str) -> Found:
    for ports in tree_of(text).find("AnsiPortList", "NonAnsiPortList"):
        if comma := re.compile(r",(?=\s*\)\Z)").search(scanner.code(text), ports.start, ports.end):
            yield "", change("the `,` after the last port removed", TextEdit(*comma.span(), ""))


def braces(text: str) -> Found:
    """Braces as in C."""
    code, opened = scanner.code(text), []
    found: list[TextEdit] = []
    for mark in re.finditer(r"[{}]|\bbegin\b|\bend\b", code):
        if mark[0] in ("{", "begin"):
            block = mark[0] == "begin" or bool(
                re.search(r"(?:\)|\belse)\s*\Z", code[max(mark.start() - 80, 0) : mark.start()])
                and re.match(r"[ \t]*[\r\n]", code[mark.end() :])
            )
            opened.append(block)
            found += [TextEdit(*mark.span(), "begin")] if block and mark[0] == "{" else []
        elif opened and opened.pop() and mark[0] == "}":
            found.append(TextEdit(*mark.span(), "end"))
    if found and readable(text).errors:
        yield "", change("braces around statements made `begin` and `end`", *found)


def bare_replication(text: str) -> Found:
    code = scanner.code(text)
    for found in re.finditer(r"(?<=\{)\s*(\w+\s*\{[^{}]*\})\s*,|,\s*(\w+\s*\{[^{}]*\})(?=\s*[,}])", code):
        start, end = found.span(found.lastindex or 0)
        yield (
            "",
            change(
                f"the replication {quoted(text[start:end])} given its own braces",
                TextEdit(start, start, "{"),
                TextEdit(end, end, "}"),
            ),
        )


def sized_by_name(text: str) -> Found:
    for found in re.finditer(r"(?<![\w'`])([A-Za-z_]\w*)'[bdh]0\b", scanner.code(text)):
        yield "", change(f"`{found[0]}` written as a replication", TextEdit(*found.span(), f"{{{found[1]}{{1'b0}}}}"))


def procedural_genvar(text: str) -> Found:
    loops = {loop.start for loop in tree_of(text).find("LoopGenerate")}
    for found in re.finditer(r"\bfor\s*\(\s*(genvar)\s+(\w+)", scanner.code(text)):
        if found.start() not in loops:
            yield (
                "",
                change(
                    f"`{found[2]}` made an `integer`, as its loop is procedural", TextEdit(*found.span(1), "integer")
                ),
            )


def _closing(text: str, at: int, word: str) -> TextEdit:
    """On a line of its own, one level to the left of the line before."""
    start, end = lines.line_span(text, lines.position(text, at)[0])
    if scanner.code(text)[at:end].strip():
        return TextEdit(at, at, f" {word}")
    indents = [lines.indent(line) for line in lines.split(text[:end]) if line.strip()]
    outer = next((indent for indent in reversed(indents) if len(indent) < len(indents[-1])), "") if start else ""
    return TextEdit(end, end, lines.newline(text) + ("" if word == "endmodule" else outer) + word)
