"""Reading a model's fix for a design: search-and-replace blocks, a unified diff, or whole modules."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.preserve_formatting import fit_text
from autochip_lsp.design.project import Project
from autochip_lsp.search.extract import answer_of, blocks_of, modules_in
from autochip_lsp.search.scope import UnusableReply
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned

_BLOCK = re.compile(
    r"^[ \t]*<{5,9} ?(?:SEARCH|ORIGINAL)\b([^\n]*)\n(.*?)^[ \t]*={5,9}[ \t]*\n(.*?)^[ \t]*>{5,9}[^\n]*$",
    re.M | re.S | re.I,
)
_FILE_NAME = re.compile(r"[\w./\\-]*\w\.\w{1,4}\b")
_DIFF_FILE = re.compile(r"(?:\+\+\+|\*\*\* Update File:)\s+\"?([^\t\"]+)")
_TOKEN = re.compile(r"[\w$]+|\S")
_ELISION = re.compile(r"\.\.\.|…|\b(?:unchanged|omitted|not shown|as before|rest of)\b", re.IGNORECASE)
_LARGE_TOKENS = 600


@dataclass(frozen=True)
class ReplyEdit:
    file: str
    """As the reply names it; empty if it does not."""
    old: str
    new: str
    line: int | None = None


def read_reply(reply: str, project: Project, shown: Mapping[Path, Collection[int]]) -> dict[Path, str] | None:
    """Return the new text of each file that the reply changes, or None if it holds no change in any known form.

    `shown` are the lines that the model saw. Raises `UnusableReply` for a patch that does not apply.
    """
    answer, texts = answer_of(reply), dict(project.texts)
    hunks = list(_replacements(answer)) or list(_diff_hunks(answer))
    for hunk in hunks:
        path, start, end = _locate(hunk, project, texts, shown)
        texts[path] = _replaced(texts[path], start, end, hunk.new)
    blocks = blocks_of(_BLOCK.sub("", answer))
    blocks = (
        [block for block in blocks if not re.search(r"(?m)^(?:@@|[-+](?:-- |\+\+ |\s))", block)] if hunks else blocks
    )
    # Beside a patch, a module that is quoted as it stands is only a quotation, and changes nothing.
    found = _take_modules(blocks, project, texts) if blocks else False
    found |= not hunks and _take_definitions(blocks, project, texts)
    return {path: text for path, text in texts.items() if text != project.texts[path]} if hunks or found else None


def _replacements(answer: str) -> Iterator[ReplyEdit]:
    file, done = "", 0
    for block in _BLOCK.finditer(answer):
        lead = [line for line in answer[done : block.start()].split("\n") if re.search(r"\w\.\w", line)][-1:]
        names = _FILE_NAME.findall(" ".join([*lead, block[1]]))
        file, done = next((name for name in names[::-1] if re.search(r"\.s?vh?$", name)), file), block.end()
        old, new = (re.sub(r"(?m)^[ \t]*```\w*[ \t]*$", "", part) for part in (block[2], block[3]))
        yield ReplyEdit(file, old, new)


def _diff_hunks(answer: str) -> Iterator[ReplyEdit]:
    """Yield a unified diff's hunks. Models miscount lines, so the numbers only choose among equal places."""
    file, line, body, inside = "", None, list[str](), False
    for text in [*answer.split("\n"), "```"]:
        named, head = _DIFF_FILE.match(text), re.match(r"@@(?:\s*-(\d+))?|```diff", text)
        if inside and not (named or head or text.startswith("--- ")) and text[:1] in ("", " ", "\t", "+", "-", "\\"):
            body.append(text)
            continue
        if any(one[:1] in ("+", "-") for one in body):
            old, new = ("\n".join(one[1:] for one in body if one[:1] not in (other, "\\")) for other in "+-")
            yield ReplyEdit(file, old, new, line)
        body, inside = [], bool(head or named)
        file = named[1].strip() if named else file
        line = int(head[1]) if head and head[1] else None


def _locate(
    hunk: ReplyEdit, project: Project, texts: dict[Path, str], shown: Mapping[Path, Collection[int]]
) -> tuple[Path, int, int]:
    """Return where the hunk's old code stands, whatever its comments and spacing."""
    editable, name = project.editable, re.sub(r"^(?:[ab]/|\./)", "", hunk.file.replace("\\", "/"))
    named = [path for path in texts if name and path.name == name.rpartition("/")[2]]
    named = [path for path in named if path.as_posix().endswith(f"/{name}")] or named
    if named and not set(named) & set(editable):
        why = project.protected.get(named[0], "belongs to the testbench, or is no part of the design under it")
        raise UnusableReply(f"{layout.shown(named[0], project.root)} {why}, and may not be changed.", rejected=True)
    wanted = _TOKEN.findall(scanner.without_comments(hunk.old))
    if not wanted:
        raise UnusableReply("The patch does not apply: an edit quotes no code. Quote the lines beside the place.")
    places = {path: _occurrences(texts[path], wanted) for path in editable}
    found = [(path, *span) for path in named if path in places for span in places[path]]
    found = found or [(path, *span) for path, spans in places.items() for span in spans]
    numbers = {place: lines.position(texts[place[0]], place[1])[0] for place in found}
    found = [place for place in found if numbers[place] in shown.get(place[0], ())] or found
    if len(found) > 1 and hunk.line is not None and len({place[0] for place in found}) == 1:
        found = [min(found, key=lambda place: abs(numbers[place] - (hunk.line or 0)))]
    # Of places with the same code, one that is indented as quoted is meant.
    found = [p for p in found if _as_quoted(hunk.old, lines.line_text(texts[p[0]], numbers[p]))] or found
    if len(found) == 1:
        return found[0]
    first = next(line.strip() for line in scanner.without_comments(hunk.old).split("\n") if line.strip())[:120]
    if found:
        reason = f"stands in {len(found)} places. Quote more lines, so that it is unique"
    else:
        reason = f"is not in {name or 'the design'}. Quote the lines exactly as they are, leaving none out"
    raise UnusableReply(f"The patch does not apply: the code that starts with `{first}` {reason}.")


def _as_quoted(old: str, line: str) -> bool:
    return next((one for one in old.split("\n") if scanner.without_comments(one).strip()), "").rstrip() == line.rstrip()


def _occurrences(text: str, wanted: list[str]) -> list[tuple[int, int]]:
    pattern = r"\s*".join(
        rf"(?<![\w$]){word}(?![\w$])" if word[-1].isalnum() else word for word in map(re.escape, wanted)
    )
    return [found.span() for found in re.finditer(pattern, scanner.without_comments(text))]


def _replaced(text: str, start: int, end: int, new: str) -> str:
    """Return the text with `new`'s code in the span, laid out like what was there."""
    code = scanner.without_comments(new)
    new = new[len(code) - len(code.lstrip()) : len(code.rstrip())]
    if not new.strip():
        start = len(text[:start].rstrip(" \t"))
        if text[start - 1 : start] == "\n" and (rest := re.match(r"[ \t]*\r?\n", text[end:])):
            end += rest.end()
        return text[:start] + text[end:]
    indent = re.search(r"[ \t]*$", text[:start][-200:])
    lead = indent[0] if indent else ""
    fitted = fit_text(lead + text[start:end], new, lines.newline(text))
    return text[:start] + fitted.lstrip() + text[end:]


def _take_modules(blocks: list[str], project: Project, texts: dict[Path, str]) -> bool:
    """Put the last version of each of the project's modules in the blocks into `texts`. Return False if there is none."""
    given: dict[str, str] = {}
    for name, text in (module for block in blocks for module in modules_in(block)):
        if interface(text).has_body or name not in given:
            given[name] = text
    known = {project.design.name: project.design.path}
    known |= {name: project.units[name].path for name in project.reachable([*project.modules, *project.tops])}
    for name in given.keys() & known.keys():
        path, text = known[name], given[name]
        span = next((span for span in scanner.modules(project.texts[path]) if span.name == name), None)
        old = project.texts[path][span.start : span.end] if span else text
        if scanner.fingerprint(old) == scanner.fingerprint(text) or not interface(text).has_body:
            continue
        if name not in project.under_test:
            why = project.protected.get(path, "belongs to the testbench")
            raise UnusableReply(f"`{name}` {why}, and may not be changed.", rejected=True)
        _require_whole(name, old, text)
        helpers = [given[used] for used in _needed(text, given, project.units.keys() | known.keys())]
        ending = lines.newline(texts[path])
        new = lines.with_newline("\n\n".join([fit_text(old, text, ending), *helpers]), ending) if helpers else None
        texts[path] = texts[path].replace(old, new or fit_text(old, text, ending), 1)
    return bool(given.keys() & known.keys())


def _needed(text: str, given: Mapping[str, str], existing: Collection[str]) -> list[str]:
    """Return the new modules of the reply that a text needs."""
    needed: list[str] = []
    for user in (waiting := [text]):
        fresh = sorted(name for name in mentioned(user) if name in given and name not in (*existing, *needed))
        needed += fresh
        waiting += [given[name] for name in fresh]
    return needed


def _require_whole(name: str, old: str, new: str) -> None:
    """Refuse a module with parts left out, which could pass a test and still lose the user's code."""
    before, after = len(scanner.tokens(old)), len(scanner.tokens(new))
    remarks = {new[start:end] for start, end in scanner.comments(new)}
    elided = any(_ELISION.search(remark) and remark not in old for remark in remarks)
    if (elided and after < 0.95 * before) or (before > _LARGE_TOKENS and after < before / 2):
        raise UnusableReply(f"The reply's `{name}` leaves out part of the module. Send only the edits.")


def _take_definitions(blocks: list[str], project: Project, texts: dict[Path, str]) -> bool:
    """Put the reply's versions of the design's macros and packages into `texts`. Return False if there is none."""
    found = False
    for block in blocks:
        for name, new in _definitions(block).items():
            holders = [(path, old) for path in project.editable if (old := _definitions(texts[path]).get(name))]
            found |= bool(holders)
            if len(holders) == 1 and scanner.fingerprint(holders[0][1]) != scanner.fingerprint(new):
                path, old = holders[0]
                start = scanner.without_comments(texts[path]).index(old)
                texts[path] = _replaced(texts[path], start, start + len(old), new)
    return found


def _definitions(text: str) -> dict[str, str]:
    """Return each package, and each macro that is defined just once, by name. Comments are blanked."""
    bare = scanner.without_comments(text)
    macros = [bare[start:end].rstrip() for start, end in scanner.definitions(text)]
    named = [(re.split(r"[\s(]+", macro)[1], macro) for macro in macros]
    named += [(found[1], found[0]) for found in re.finditer(r"(?s)\bpackage\s+(\w+)\s*;.*?\bendpackage\b", bare)]
    names = [name for name, _ in named]
    return {name: code for name, code in named if names.count(name) == 1}
