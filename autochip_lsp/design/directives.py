"""The `@name arguments` lines of a spec comment."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from autochip_lsp.verilog.scanner import NAME

SUMMARIES = {
    "spec": "The spec starts here, which leaves out a licence banner above",
    "testbench": "PATH...: the testbench and its files, or a cocotb test, Makefile or runner",
    "sources": "PATH...: other files of the design, as paths, globs or .f lists",
    "include": "DIR: a folder to search for `include files",
    "libdir": "DIR: a folder to search for modules",
    "define": "NAME=VALUE: a macro",
    "param": "NAME=VALUE: a parameter of the top module",
    "plusarg": "TEXT: a plusarg for the simulation",
    "options": "OPTION...: options as in a command file, such as -gspecify or +timescale+1ns/1ps",
    "exclude": "PATH...: files, folders or globs that no fix may change",
    "simulator": "icarus|verilator: the simulator",
    "top": "NAME: the testbench's top module",
    "pass": "REGEX: a line of output that means a pass",
    "fail": "REGEX: a line of output that means a failure",
    "golden": "PATH: a log that the testbench's output must equal",
    "reference": "PATH: a known-good module to compare with",
    "vectors": "PATH: a table of expected values; with no path, the table on the next lines",
    "clock": "NAME...: the clocks for @reference or @vectors, or none",
    "reset": "NAME low|high: a reset for @reference or @vectors, or none",
    "cycles": "N: how long @reference's generated stimulus runs",
    "sample": "before|after: on which side of the clock edge a row of @vectors is checked",
}
TAKE_FILES = ("testbench", "sources", "reference", "vectors", "golden")
TAKE_FOLDERS = ("include", "libdir")
# Documentation tags that resemble a directive without being a slip.
_OTHER_TAGS = {
    "optional",
    "exception",
    "test",
    "tests",
    "file",
    "ref",
    "def",
    "params",
    "tparam",
    "par",
    "todo",
    "see",
    "type",
    "references",
}
# As documentation tags these names are common, so a line of any other shape is prose: `@clock 50 MHz`.
_SHAPES = {
    "param": rf"{NAME}\s*=.*",
    "clock": rf"{NAME}(?:\[\d+\])?(?:,?\s+{NAME}(?:\[\d+\])?){{0,3}}",
    "reset": rf"(?!active\s){NAME}(?:\s+(?:low|high))?",
    "options": r"[-+].*",
    "cycles": r"[1-9]\d{0,7}",
    "sample": "before|after",
}
_DISTINCTIVE = [name for name in SUMMARIES if name == "param" or name not in _SHAPES]
_LINE = re.compile(r"\s*[@＠]([A-Za-z][A-Za-z_-]*)(?:\s*[:：]|(?=\s)|$)\s*(.*?)\s*$")
_ARGUMENT = re.compile(r"""(?:"[^"]*"|“[^”]*”|(?<!\S)'[^']*'|[^\s"])+|\"""")
_QUOTES = {'"': '"', "'": "'", "“": "”"}


@dataclass(frozen=True)
class Argument:
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Directive:
    name: str
    start: int
    end: int
    arguments: tuple[Argument, ...] = ()
    problem: str = ""
    """Why it cannot be used, with the cure."""


def read_directive(line: str, offset: int = 0) -> Directive | None:
    """Return the directive on one line of comment text that starts at `offset`, or None if the line is prose."""
    found = _LINE.match(line)
    if not found:
        return None
    name, rest, rest_start = found.group(1).lower(), found.group(2), offset + found.start(2)
    start, end = offset + found.start(1) - 1, offset + len(line.rstrip())
    if name not in SUMMARIES:
        close = [] if name in _OTHER_TAGS else get_close_matches(name, _DISTINCTIVE, 1, 0.74)
        problem = f"@{found.group(1)} is not a directive. Did you mean @{close[0]}?" if close else ""
        return Directive(name, start, offset + found.end(1), (), problem) if close else None
    if name in _SHAPES and not re.fullmatch(rf"(?:{_SHAPES[name]})(?:\s+//.*)?", rest, re.IGNORECASE):
        return None
    if name in ("spec", "pass", "fail"):
        text = rest if name == "spec" else _unquoted(rest)
        arguments: tuple[Argument, ...] = (Argument(text, rest_start, rest_start + len(rest)),) if text else ()
    else:
        arguments = _arguments(name, rest, rest_start)
    return Directive(name, start, end, arguments, _problem(name, arguments))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and _QUOTES.get(text[0]) == text[-1] else text


def _arguments(name: str, rest: str, offset: int) -> tuple[Argument, ...]:
    if name in ("define", "param") and (spaced := re.fullmatch(rf"({NAME})\s*=\s*([^=]*)", rest)):
        return (Argument("=".join(spaced.groups()), offset, offset + len(rest)),)
    arguments = []
    for found in _ARGUMENT.finditer(rest):
        if found.group() == "//":
            break
        word = found.group() if name in ("plusarg", "options") else found.group().removesuffix(",")
        text = _unquoted(word)
        if name in TAKE_FILES + TAKE_FOLDERS:
            text = text.replace("\\", "/")
        if word:
            arguments.append(Argument(text, offset + found.start(), offset + found.start() + len(word)))
    return tuple(arguments)


def _problem(name: str, arguments: tuple[Argument, ...]) -> str:
    texts = [argument.text for argument in arguments]
    usage = f"Write @{name} {SUMMARIES[name].partition(':')[0]}."
    if name == "spec" or (name == "vectors" and not texts):
        return ""
    if not texts or "" in texts or any("\0" in text for text in texts):
        return f"@{name} needs an argument. {usage}"
    if name in ("pass", "fail"):
        try:
            if re.search(texts[0], ""):
                return f"@{name} {texts[0]} matches every line. Give text that only such a line holds."
        except (re.error, OverflowError, RecursionError) as error:
            return f"@{name} is not a regular expression: {error}. Put a backslash before special characters."
    elif '"' in texts:
        return f"@{name} has a quote that is not closed. Close it."
    elif name == "simulator" and [text.lower() for text in texts] not in (["icarus"], ["verilator"]):
        return f"@simulator does not know `{' '.join(texts)}`. {usage} For another, use --command."
    elif name == "top" and (len(texts) > 1 or not re.fullmatch(NAME, texts[0])):
        return f"@top takes one module's name. {usage}"
    elif name in ("define", "param"):
        shape = rf"{NAME}(=.*)?" if name == "define" else rf"{NAME}=.+"
        if bad := [text for text in texts if not re.fullmatch(shape, text)]:
            return f"@{name} cannot use `{bad[0]}`. {usage}"
    return ""
