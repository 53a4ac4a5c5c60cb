"""Finding the `iverilog` and `vvp` commands in a project's Makefiles, scripts and README. They are read, and never run."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design.makefile import UNKNOWN, Makefile, is_makefile, unknown
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, canonical

_BATCH = (".bat", ".cmd")
_OWN_FOLDER = re.compile(r"""\$\(\s*dirname\s[^()]*(?:\$\([^()]*\)"?\s*)?\)|%~dp0|\$\{0%/\*\}|\$PSScriptRoot""")
_FOLDER_OF = re.compile(r"\$\(\s*(?:cd|realpath|readlink\s+-f)\s+(?:--\s+)?([^()&;>]*?)\s*(?:[&;>][^()]*)?\)")
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`\n]*`")
_VARIABLE = re.compile(
    r"\$\{(\w+)(?:\[[@*]\])?(?::?[-=]([^{}]*)|[^{}]*)\}|\$([A-Za-z_]\w*|[\d@*])|%(\w+)%|%%?~?\w*(\w)"
)
_ASSIGNMENT = re.compile(r"(\w+)(\+?)=(.*)", re.DOTALL)
_SIMULATES_NOTHING = re.compile(r" -(?:[ESV]|t ?(?!vvp)\w+)(?!\S)")
_BEFORE_A_COMMAND = re.compile(
    r"if|then|else|elif|do|while|!|\{|\$|>|time|exec|call|env|timeout|nice|sudo|\d+[sm]?|export|local|readonly|declare|-a|@?set"
)


@dataclass(frozen=True)
class IcarusCommand:
    """An `iverilog` command, with the `vvp` command that runs its output."""

    script: Path
    folder: Path
    """Where it is compiled."""
    words: tuple[str, ...]
    """Its arguments, and the plusargs of the run. A value that only running the script would give is marked as unknown."""
    run_folder: Path

    def for_testbench(self, testbench: Path) -> "IcarusCommand | None":
        """Return the command with what is unknown filled in so that it compiles this testbench; None if it cannot."""
        relative = Path(os.path.relpath(testbench, self.folder)).as_posix()
        sources = [w for w in self.words if w.lower().endswith(SOURCE_SUFFIXES) or UNKNOWN.fullmatch(w)]
        for word in sources:
            if not UNKNOWN.search(word) and testbench.match(str(canonical(Path(glob.escape(str(self.folder)), word)))):
                return self
        for word in sorted(filter(UNKNOWN.search, sources), key=lambda word: bool(UNKNOWN.fullmatch(word))):
            # `$1.v` stands for a name, and `$1` for a path.
            shape = UNKNOWN.sub("(.+)" if UNKNOWN.fullmatch(word) else "([^/]+)", re.escape(os.path.normpath(word)))
            if found := re.fullmatch(shape, relative):
                values = dict(zip(UNKNOWN.findall(os.path.normpath(word)), found.groups(), strict=True))
                pieces = (re.split(f"({UNKNOWN.pattern})", one) for one in self.words)
                return replace(self, words=tuple("".join(values.get(p, p) for p in one) for one in pieces))
        return None


def icarus_commands(script: Path, text: str, root: Path) -> list[IcarusCommand]:
    """Return the commands of a script in their order. Those of a README or a shell script may start in the project's root."""
    if is_makefile(script):
        recipes = Makefile(script).recipes()
        commands = [
            one for recipe in recipes if re.search(r"iverilog|vvp|\+", recipe) for one in _split(recipe, script)
        ]
    else:
        commands = list(_split(text, script))
    found = []
    for number, (folder, (program, *words)) in enumerate(commands):
        if _is_tool(program, "iverilog") and not _SIMULATES_NOTHING.search(" ".join(["", *words])):
            output = _without_output(words)
            runs = ((at, run) for at, run in (*commands[number + 1 :], *commands[:number]) if _runs(run, output))
            run_folder, run = next(runs, (folder, []))
            words += [word for word in run[1:] if word.startswith("+")]
            start = next((base for base in (script.parent, root) if _names_a_file(words, base / folder)), script.parent)
            found.append(IcarusCommand(script, canonical(start / folder), tuple(words), canonical(start / run_folder)))
    return found


def _is_tool(program: str, name: str) -> bool:
    return bool(re.search(rf"(?i)(?:^|[/\x01]){name}(?:\.exe|\x02)?$", program))


def _without_output(words: list[str]) -> str:
    """Remove `-o NAME` from the arguments, and return the output's name."""
    for at, word in enumerate(words):
        if word.startswith("-o"):
            output = "".join(words[at : at + 1 + (word == "-o")])[2:]
            del words[at : at + 1 + (word == "-o")]
            return Path(output).name
    return "a.out"


def _runs(command: list[str], output: str) -> bool:
    names = [Path(word).name for word in (command if _is_tool(command[0], "vvp") else command[:1])]
    return output in names


def _names_a_file(words: list[str], folder: Path) -> bool:
    sources = (word for word in words if not word.startswith(("-", "+")) and "." in word[1:])
    # Where the name is open, its folder tells.
    fixed = (re.sub("[^/]*[*\x01].*", "", word) for word in sources if word[0] not in "*\x01")
    return any(os.path.exists(folder / name) for name in fixed)  # noqa: PTH110 (Path's raises on a long name)


def _split(text: str, script: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each simple command of a script, with the folder that `cd` has led to and with its variables filled in."""
    suffix, values, folders = script.suffix.lower(), {"PWD": "."}, [Path()]
    text = re.sub(r"[\\^]\r?\n", " ", text.replace("\0", ""))
    if suffix == ".md":
        text = text.replace("`", "\n")
    elif suffix in (*_BATCH, ".ps1"):
        text = text.replace("\\", "/")
    text = re.sub(
        r"\b(\w+\+?)=\(([^()]*)\)", lambda array: f"{array[1]}='{' '.join(array[2].split())}'".replace('"', ""), text
    )
    for line in text.splitlines():
        line = _OWN_FOLDER.sub("./", line.replace("$(pwd)", ".").replace("`pwd`", "."))
        line = _SUBSTITUTION.sub(lambda found: unknown(found[0]), _FOLDER_OF.sub(r"\1", line))
        for words in _simple_commands(line):
            if words in (["("], [")"]):
                folders = [*folders, folders[-1]] if words == ["("] else folders[:-1] or folders
                continue
            while words and _BEFORE_A_COMMAND.fullmatch(words[0].lower()):
                words = words[1:]
            if words and (assignment := _ASSIGNMENT.fullmatch(" ".join(words) if suffix in _BATCH else words[0])):
                name, adds, value = assignment.groups()
                values[name] = (f"{values.get(name, '')} " if adds else "") + _filled(value, values)
                words = [] if suffix in _BATCH else words[1:]
            words = [
                part for word in words for part in (_filled(word, values).split() if _VARIABLE.search(word) else [word])
            ]
            if len(words) > 1 and words[0] in ("cd", "pushd"):
                # A folder that is held in a variable is given from where the script starts.
                folders[-1] = Path(words[-1]) if "$" in line else folders[-1] / words[-1]
            elif words:
                yield Path(UNKNOWN.sub(".", str(folders[-1]))), words


def _simple_commands(line: str) -> Iterator[list[str]]:
    """Yield the words of each command in a line, without redirections; and each bracket of a subshell by itself."""
    lexer = shlex.shlex(re.sub(r"(?:^|\s)#.*|\d?>&\d", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip("();<>|&") or not word:
                words.append(word)
            elif ">" in word or "<" in word:
                words = words[:-1] if words[-1:] in (["1"], ["2"]) else words
                next(lexer, None)
            else:
                yield words
                yield from ([bracket] for bracket in word if bracket in "()")
                words = []
    except ValueError:
        return
    yield words


def _filled(word: str, values: dict[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1] or found[3] or found[4] or found[5]
        default = found[2] and _filled(found[2], values)
        return values.get(name, unknown(name) if default is None else default)

    return _VARIABLE.sub(value, word)[:100_000]
