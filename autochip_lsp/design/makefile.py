"""Reading a Makefile as text: its variables, conditions and recipes. Nothing in it is run."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError

_MAX_DEPTH = 12
_MAX_EXPANSIONS = 20_000
_MAX_CHARACTERS = 100_000
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_CONDITION = re.compile(r"(else\s+)?if(n?)(eq|def)\b\s*(.*)")
_OF_EACH_WORD: dict[str, Callable[[str], str]] = {
    "notdir": lambda word: word.rpartition("/")[2],
    "dir": lambda word: f"{word.rpartition('/')[0] or '.'}/",
    "basename": lambda word: re.sub(r"\.[^./]*$", "", word),
    "strip": str,
}


def is_makefile(path: Path) -> bool:
    return "makefile" in path.name.lower() or path.suffix.lower() == ".mk"


def unknown(name: str) -> str:
    """Return the word that stands for a value which only running the flow would give."""
    return "\x01" + re.sub(r"\W+", "_", name) + "\x02"


UNKNOWN = re.compile("\x01\\w*\x02")


@dataclass
class Rule:
    targets: list[str]
    prerequisites: list[str]
    recipe: list[str] = field(default_factory=list)


class Makefile:
    """`given` holds the variables that are set from outside, unless the Makefile sets them."""

    def __init__(self, path: Path, given: Mapping[str, str] | None = None) -> None:
        self.folder = path.parent
        self.values = {"PWD": ".", "CURDIR": ".", "MAKEFILE_LIST": path.name}
        self.rules: list[Rule] = []
        self.text = ""
        """Its own text and that of the files that it includes, without comments."""
        self._given, self._expansions = given or {}, 0
        self._read(path, 0)

    def words(self, *names: str) -> list[str]:
        return [word for name in names for word in self.expand(f"$({name})").split()]

    def recipes(self) -> Iterator[str]:
        """Yield each rule's recipe, as the shell would get it. A pattern rule's stem is unknown."""
        return (self.recipe(rule, unknown("stem")) for rule in self.rules if rule.recipe and rule.targets)

    def recipe(self, rule: Rule, stem: str) -> str:
        others = (r for r in self.rules if r is not rule and not r.recipe and rule.targets[0] in r.targets)
        needs = [name.replace("%", stem) for r in (rule, *others) for name in r.prerequisites]
        automatic = {"@": rule.targets[0].replace("%", stem), "*": stem, "<": "".join(needs[:1])}
        automatic |= dict.fromkeys("^+?", " ".join(needs))
        # Each line has a shell of its own.
        return "\n".join(f"({self.expand(line, automatic).lstrip('@-+ ')})" for line in rule.recipe)

    def expand(self, text: str, local: Mapping[str, str] | None = None, depth: int = 0) -> str:
        pieces, at = [], 0
        while (start := text.find("$", at)) >= 0:
            end = _closing(text, start + 1) if text[start + 1 : start + 2] in ("(", "{") else start + 2
            inner = text[start + 2 : end - 1] if end > start + 2 else text[start + 1 : end]
            pieces += [text[at:start], "$" if inner == "$" else self._value(inner, local or {}, depth + 1)]
            at = end
        return "".join([*pieces, text[at:]])[:_MAX_CHARACTERS]

    def _read(self, path: Path, depth: int) -> None:
        try:
            text = re.sub(r"\\\n\s*", " ", textfile.read(path, 1).text.replace("\r\n", "\n"))
        except SetupError:
            return
        self.text += re.sub(r"(?<!\\)#.*", "", text)
        rule: Rule | None = None
        taken: list[bool | None] = []  # For each open condition: in its true branch, before it, or (None) past it.
        lines = iter(text.split("\n"))
        for raw in lines:
            line = re.sub(r"(?<!\\)#.*", "", raw).strip()
            if condition := _CONDITION.fullmatch(line):
                waiting = taken.pop() is False if condition[1] and taken else True
                taken.append(self._holds(condition[3], condition[4]) != bool(condition[2]) if waiting else None)
            elif line in ("else", "endif") and taken:
                last = taken.pop()
                taken += [True if last is False else None] if line == "else" else []
            elif not all(taken) or not line:
                continue
            elif rule and raw.startswith("\t"):
                rule.recipe.append(raw.strip())
            elif block := re.match(r"define\s+([\w.-]+)", line):
                self.values[block[1]] = "\n".join(iter(lambda: next(lines, "endef").strip(), "endef"))
            elif found := _ASSIGNMENT.fullmatch(line):
                rule = None
                self._assign(*found.groups())
            elif included := re.fullmatch(r"[-s]?include\s+(.*)", line):
                for name in self.expand(included[1]).split() if depth < 3 else ():
                    self._read(self.folder / name.replace("\0", ""), depth + 1)
            elif (head := re.fullmatch(r"([^=]*?):+([^=;]*)(?:;(.*))?", self.expand(line))) is not None:
                # In a static pattern rule the last two parts count.
                targets, _, needs = f"{head[1]}:{head[2]}".partition("|")[0].rpartition(":")
                self.rules.append(
                    rule := Rule(targets.split(":")[-1].split(), needs.split(), [*filter(None, [head[3]])])
                )

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            self.values[name] = f"{self.values.get(name, '')} {value}"
        elif operator == "!":
            self.values[name] = unknown(name)
        elif operator != "?" or name not in self.values:
            self.values[name] = self.expand(value).replace("$", "$$") if ":" in operator else value

    def _holds(self, kind: str, condition: str) -> bool:
        if kind == "def":
            return bool(self.values.get(name := self.expand(condition)) or self._given.get(name))
        sides = (
            _arguments(condition[1:-1]) if condition.startswith("(") else condition.replace('"', "'").split("'")[1::2]
        )
        return len({UNKNOWN.sub("", self.expand(side)).strip() for side in sides}) == 1

    def _value(self, inner: str, local: Mapping[str, str], depth: int) -> str:
        self._expansions += 1
        if depth > _MAX_DEPTH or self._expansions > _MAX_EXPANSIONS:
            return unknown(inner)
        if call := re.fullmatch(r"([a-z-]+)\s+(.*)", inner, re.DOTALL):
            with suppress(ValueError):
                return self._call(call[1], _arguments(call[2]), local, depth)
            return unknown(inner)
        name, _, change = self.expand(inner, local, depth).partition(":")
        if name in local:
            value = local[name]
        else:
            value = self.expand(self.values.get(name, self._given.get(name, unknown(name))), local, depth)
        old, equals, new = change.partition("=")
        prefix = "" if "%" in old else "%"
        return " ".join(_substituted(word, prefix + old, prefix + new) for word in value.split()) if equals else value

    def _call(self, function: str, arguments: list[str], local: Mapping[str, str], depth: int) -> str:
        """Return the value of one of make's functions. Raise ValueError for one that is not known, or badly called."""
        values = [self.expand(argument, local, depth) for argument in arguments]
        first, words = values[0].strip(), values[-1].split()
        match function, values:
            case "shell", ["pwd"]:
                return "."
            case "foreach", [_, items, _]:
                return " ".join(self.expand(arguments[2], {**local, first: item}, depth) for item in items.split())
            case "call", _ if first in self.values:
                return self.expand(self.values[first], {**local, **{str(n): v for n, v in enumerate(values)}}, depth)
            case "if", [_, *branches] if branches:
                return [*branches, ""][0 if UNKNOWN.sub("", first).strip() else 1]
            case "subst", [old, new, text]:
                return text.replace(old, new)
            case "patsubst", [_, new, _]:
                words = [_substituted(word, first, new.strip()) for word in words]
            case (("addprefix" | "addsuffix"), [_, _]):
                words = [first + word if function == "addprefix" else word + first for word in words]
            case (("filter" | "filter-out"), [_, _]):
                wanted = function == "filter"
                words = [w for w in words if any(_stem(w, one) is not None for one in first.split()) == wanted]
            case "wildcard", [_]:
                words = [name for word in words for name in self._matches(word)]
            case (("abspath" | "realpath"), [_]):
                words = [os.path.normpath(word) for word in words]
            case (("firstword" | "lastword" | "sort"), [_]):
                words = sorted(set(words)) if function == "sort" else words[:1] if "first" in function else words[-1:]
            case _, [_] if function in _OF_EACH_WORD:
                words = [*map(_OF_EACH_WORD[function], words)]
            case _:
                raise ValueError(function)
        return " ".join(words)

    def _matches(self, pattern: str) -> list[str]:
        return [pattern] if UNKNOWN.search(pattern) else sorted(glob.glob(pattern, root_dir=self.folder))  # noqa: PTH207


def _closing(text: str, opening: int) -> int:
    """Return the offset after the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in re.compile(r"[()]" if text[opening] == "(" else r"[{}]").finditer(text, opening):
        depth += 1 if bracket.group() in "({" else -1
        if not depth:
            return bracket.end()
    return len(text) + 1


def _arguments(text: str) -> list[str]:
    found, depth = [""], 0
    for piece in re.split(r"([(){},])", text):
        depth += (piece in ("(", "{")) - (piece in (")", "}"))
        if piece == "," and not depth:
            found.append("")
        else:
            found[-1] += piece
    return found


def _stem(word: str, pattern: str) -> str | None:
    before, percent, after = map(re.escape, pattern.partition("%"))
    found = re.fullmatch(f"{before}({'.*' if percent else ''}){after}", word)
    return found and found[1]


def _substituted(word: str, pattern: str, replacement: str) -> str:
    return word if (stem := _stem(word, pattern)) is None else replacement.replace("%", stem, 1)
