"""Reading the options of a command file, as Icarus and other simulators spell them."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from autochip_lsp.design.compile_options import GENERATIONS
from autochip_lsp.errors import SetupError
from autochip_lsp.text import lines

OptionKind = Literal[
    "file", "list", "library", "libdir", "include", "define", "flags", "standard", "timescale", "roots", "parameters",
    "plusargs", "vpi", "vpi-folder", "unknown",
]  # fmt: skip

_WITH_VALUE: dict[str, OptionKind] = {
    **dict.fromkeys(("-f", "-F", "-c", "-file"), "list"),
    **dict.fromkeys(("-I", "-incdir", "-i", "--include"), "include"),
    **dict.fromkeys(("-D", "-define", "-d", "--define"), "define"),
    **dict.fromkeys(("-s", "-top", "--top", "--top-module"), "roots"),
    **dict.fromkeys(("-timescale", "--timescale"), "timescale"),
    **dict.fromkeys(("-L", "-M"), "vpi-folder"),
    "-l": "library",
    "-y": "libdir",
    "-P": "parameters",
    "-G": "parameters",
    "-m": "vpi",
}
_PLUS: dict[str, OptionKind] = {
    "incdir": "include",
    "libdir": "libdir",
    "libdir-nocase": "libdir",
    "define": "define",
    "timescale": "timescale",
}
_FEATURES = "specify|interconnect|xtypes|io-range-error|strict-ca-eval|strict-expr-width|shared-loop-index|std-include"
_FLAG = re.compile(rf"-g(?:no-)?(?:{_FEATURES}|assertions|supported-assertions|icarus-misc)|-T(?:min|typ|max)")
_SYSTEM_VERILOG = ("-sv", "--sv", "-sverilog", "+sv")
# These only say where output goes, what is warned of, or where to look for what the index finds anyway.
_NO_EFFECT = re.compile(r"-W[\w-]*|-[nNqu]|-Y.+|\+libext\+.*|-g(?:no-)?relative-include|-quiet|-full64|-t(?:vvp)")
_NO_EFFECT_WITH_VALUE = ("-o", "-work", "-Y", "-t")
_OTHER_TOOLS = re.compile(
    r"\+(?:(?:integer-width|width-cap|vhdl-\w+|liborder|systemverilogext|verilog\d+ext|acc|access|vcs|lint|warn)\b.*"
    r"|to(?:upper|lower)-filename|v2k|nospecify|notimingchecks?|(?:min|typ|max)delays|delay_mode_\w+)"
)
_TIMESCALE = re.compile(r"10{0,2}\s*[munpf]?s\s*/\s*10{0,2}\s*[munpf]?s")


@dataclass(frozen=True)
class CommandOption:
    kind: OptionKind
    value: str


def words_of(text: str, name: str, is_file: Callable[[str], bool]) -> list[str]:
    """Split the command file `name` into words. A line that is a file's name stays whole, spaces and all."""
    words: list[str] = []
    for line in lines.split(re.sub(r"(?<!\S)/\*.*?\*/", " ", text, flags=re.DOTALL)):
        line = re.sub(r"(?:^|\s)(?://|#).*", "", line).strip().removesuffix("\\").replace("\\", "/")
        # The quotes of a string belong to the value: +define+MODE="fast".
        kept = re.sub(r'(?<==)"([^"]*)"', r'"\\"\1\\""', line.replace("'", "\\'"))
        try:
            words += [line] if line and is_file(line) else shlex.split(kept)
        except ValueError as error:
            raise SetupError(f"{name} has a quote that is not closed, in: {line}", "bad-directive") from error
    return words


def options_of(words: Iterable[str], is_file: Callable[[str], bool]) -> Iterator[CommandOption]:
    """Yield what each option asks for. One that is not understood is yielded as `unknown`, and never dropped."""
    stream = iter(words)
    for word in stream:
        if word in ("-g", "-T"):
            word += next(stream, "")
        name, _, values = word[1:].partition("+")
        if not word.startswith(("+", "-")) or is_file(word):
            yield CommandOption("file", word)
        elif word == "-v" and (ahead := next(stream, "")).startswith("-"):
            # On Icarus's command line it asks for more output.
            yield from options_of([ahead, *stream], is_file)
        elif word == "-v":
            yield _checked("library", ahead, word)
        elif word in _WITH_VALUE:
            value = next(stream, "")
            # To other simulators `-l` names the log.
            yield from [] if word == "-l" and value.endswith(".log") else [_checked(_WITH_VALUE[word], value, word)]
        elif word in _NO_EFFECT_WITH_VALUE:
            next(stream, "")
        elif _FLAG.fullmatch(word):
            yield CommandOption("flags", word)
        elif word in _SYSTEM_VERILOG or (word.startswith("-g") and word[2:] in GENERATIONS):
            yield CommandOption("standard", GENERATIONS.get(word[2:], GENERATIONS["2012"]))
        elif _NO_EFFECT.fullmatch(word):
            continue
        elif word.startswith("+parameter+"):
            yield _checked("parameters", values, word)
        elif word.startswith("+") and name in _PLUS:
            yield from (_checked(_PLUS[name], value, word) for value in values.split("+") if value)
        elif word.startswith("+") and not _OTHER_TOOLS.fullmatch(word):
            yield CommandOption("plusargs", word)
        elif "=" in word and (joined := _WITH_VALUE.get(word.partition("=")[0])) and len(word.partition("=")[0]) > 2:
            yield _checked(joined, word.partition("=")[2], word)
        elif re.fullmatch(r"-[IDPGL].+|-[ycf].*[./].*|-m\w+\.vpi|-s\w*(?:tb|test|top)\w*", word):
            yield _checked(_WITH_VALUE[word[:2]], word[2:], word)
        else:
            yield CommandOption("unknown", word)


def _checked(kind: OptionKind, value: str, word: str) -> CommandOption:
    shapes = {
        "timescale": _TIMESCALE.pattern,
        "roots": r"[A-Za-z_][\w$]*",
        "parameters": r"(?:[A-Za-z_][\w$]*\.)?[A-Za-z_][\w$]*=.+",
        "define": r"[A-Za-z_][\w$]*(?:=.*)?",
    }
    if re.fullmatch(shapes.get(kind, ".+"), value):
        return CommandOption(kind, value)
    return CommandOption("unknown", word if value in word else f"{word} {value}")
