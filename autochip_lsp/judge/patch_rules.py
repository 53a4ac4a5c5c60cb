"""Rejecting a patch that changes what a fix may not, or that could pass by acting on the testbench."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project, outside_modules
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned
from autochip_lsp.verilog.parser import is_keyword

# Outside a module there is no tree to examine, so none of these may become more frequent there.
_REACHES_OUT = re.compile(
    r"\$(?!clog2|bits|(?:un)?signed)\w+|#|``|`(?:un|ifn?)def|`(?:include|timescale|default_nettype|else|endif)|[A-Za-z_\]]\s*\.\s*[A-Za-z_\\`]"
    r"|\b(?:force|release|bind|defparam|initial|final|program|import|assert|assume|module|time(?:unit|precision))\b|\\\S"
)
_SUBROUTINE = re.compile(r"\b(function|task)\b[^;(]*?(\w+)\s*[;(].*?\bend\1\b", re.DOTALL)


def module_texts(text: str) -> dict[str, str]:
    """Return the text of each module of a file. Of two with one name, the first counts."""
    return {span.name: text[span.start : span.end] for span in reversed(scanner.modules(text))}


def changed_modules(project: Project, patch: Patch) -> dict[str, str]:
    """Return the new text of each module that the patch changes, followed by the modules that it adds to that file."""
    changed = {}
    for path, text in patch.items():
        old, new = module_texts(project.texts.get(path, "")), module_texts(text)
        added = [body for name, body in new.items() if name not in old]
        for name in old.keys() & new.keys():
            if new[name] != old[name]:
                changed[name] = "\n".join([new[name], *added])
    return changed


def violations(project: Project, patch: Patch) -> Iterator[Diagnostic]:
    """Yield each way in which the patch leaves the design. What it does inside a module is the gate's to examine."""
    editable, under_test, changed = project.editable, project.under_test, changed_modules(project, patch)
    for path, text in patch.items():
        name, before = layout.shown(path, project.root), project.texts.get(path, "")
        if path not in editable:
            why = project.protected.get(path, "belongs to the testbench, or is no part of the design under it")
            yield _rejection(path, f"{name} {why}, and may not be changed.")
            continue
        old, new = module_texts(before), module_texts(text)
        for module in old:
            if module not in new:
                yield _rejection(path, f"The module `{module}` must stay in {name}.")
            elif module not in under_test and scanner.fingerprint(new[module]) != scanner.fingerprint(old[module]):
                yield _rejection(path, f"`{module}` is no part of the design under this test, and may not be changed.")
        count = len(scanner.modules(text)) - len(new)
        if count > len(scanner.modules(before)) - len(old) or (new.keys() - old.keys() and not old.keys() & changed):
            yield _rejection(path, f"{name} gains a module that is defined twice, or that nothing in it uses.")
        elif count and _repeated(before) != _repeated(text):
            yield _rejection(path, f"{name} defines a module twice, and only the first may be changed.")
        yield from _outside(project, path, outside_modules(before), outside_modules(text))


def _repeated(text: str) -> list[str]:
    first = {span.name: span for span in reversed(scanner.modules(text))}
    return [text[span.start : span.end] for span in scanner.modules(text) if first[span.name] != span]


def _outside(project: Project, path: Path, before: str, after: str) -> Iterator[Diagnostic]:
    """Yield what is wrong with a change to macros, packages and included fragments."""
    before, after = (re.sub(r";[\s;]*", "; ", scanner.without_comments(text) + ";") for text in (before, after))
    if scanner.fingerprint(before) == scanner.fingerprint(after):
        return
    for word in Counter(_REACHES_OUT.findall(after)) - Counter(_REACHES_OUT.findall(before)):
        yield _rejection(path, f"Outside a module, a fix may change values and logic, but may not add `{word}`.")
    files = project.files().texts
    bench = [project.text_of(name) for name in project.bench_modules]
    bench += [text for at, text in files.items() if at not in project.editable and not scanner.modules(text)]
    bench += [outside_modules(files[at]) for at in project.testbench if at in files and at != path]
    bench += project.oracle.texts.values() if project.oracle else ()
    ours = set().union(*(scanner.words(files[at]) for at in project.editable if at not in project.testbench))
    theirs = set().union(*map(scanner.words, bench)) - ours - scanner.words(before)
    if borrowed := sorted(word for word in scanner.words(after) & theirs if not is_keyword(word)):
        yield _rejection(path, f"`{borrowed[0]}` is a name of the testbench, which the design may not use.")
    if shared := sorted(_macros_used(bench, files, _differing(scanner.macros(before), scanner.macros(after)))):
        yield _rejection(path, f"The testbench uses `{shared[0]} too, so changing it would change the test.")
    names = _affected(_declarations(before), _declarations(after))
    sees_it = path in project.preamble or any(
        scanner.packages(before) & mentioned(text)
        or any(Path(i.name).name == path.name for i in scanner.includes(text))
        for text in bench
    )
    if sees_it and (shared := sorted(name for name in names if any(name in scanner.words(text) for text in bench))):
        yield _rejection(path, f"The testbench uses `{shared[0]}` too, so changing it would change the test.")


def _differing(old: dict[str, str], new: dict[str, str]) -> set[str]:
    return {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}


def _macros_used(bench: list[str], files: Patch, changed: set[str]) -> set[str]:
    """Return the changed macros that the testbench uses, directly or through others."""
    bodies = [item for text in files.values() for item in scanner.macros(text).items()]
    used = {name for text in bench for name in scanner.macro_uses(text)}
    used |= {name for text in bench for name in re.findall(r"`(?:ifn?def|elsif)\s+(\w+)", text)}
    while more := {inner for name, body in bodies if name in used for inner in scanner.macro_uses(body)} - used:
        used |= more
    return used & changed


def _declarations(text: str) -> dict[str, frozenset[str]]:
    """Return each statement or subroutine outside the macros, with the names that it may declare."""
    for start, end in reversed(scanner.definitions(text)):
        text = text[:start] + text[end:]
    found = {scanner.fingerprint(match[0]): frozenset([match[2]]) for match in _SUBROUTINE.finditer(text)}
    for statement in _SUBROUTINE.sub(";", text).split(";"):
        declared = scanner.words(re.sub(r"=[^,}]*", "", statement))
        found[scanner.fingerprint(statement)] = frozenset(name for name in declared if not is_keyword(name))
    return found


def _affected(old: dict[str, frozenset[str]], new: dict[str, frozenset[str]]) -> set[str]:
    """Return the names whose declarations differ, and those that are computed from them."""
    both = old | new
    names = {name for text in old.keys() ^ new.keys() for name in both[text]}
    while more := {name for text, own in both.items() if scanner.words(text) & names for name in own} - names:
        names |= more
    return names


def _rejection(path: Path, message: str) -> Diagnostic:
    return Diagnostic(Place(path), "error", "rejected", message)
