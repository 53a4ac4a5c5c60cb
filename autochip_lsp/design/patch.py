"""A candidate as new text for some files, and the snapshots that follow from one."""

import hashlib
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp.design.design_file import choose_design
from autochip_lsp.design.project import Project, Unit, units_of, uses_of
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned

Patch = Mapping[Path, str]
"""The whole new text of each changed file."""


@dataclass(frozen=True)
class FileChange:
    """One file's whole text, before and after a patch."""

    file: Path
    original: str
    source: str


def patch_digest(project: Project, patch: Patch) -> str:
    """Return what is equal for patches that differ only in comments and layout."""
    codes = {path: scanner.fingerprint(text) for path, text in patch.items()}
    changed = sorted(item for item in codes.items() if item[1] != scanner.fingerprint(project.texts[item[0]]))
    return hashlib.sha256(repr(changed).encode("utf-8", "replace")).hexdigest()


def module_patch(project: Project, module: str) -> Patch:
    """Return the patch that puts `module` in place of the project's design."""
    return {project.design.path: project.design.with_module(module)}


def focused(project: Project, name: str) -> Project:
    """Return the same test with the module `name` as its design, for work that changes one module at a time."""
    design = project.design
    if name == design.name:
        return project
    path = project.units[name].path
    inner = choose_design(path, project.texts[path], name)
    units = {other: unit for other, unit in project.units.items() if other != name}
    units[design.name] = _unit(project, design.name, design.path, design.start, design.end)
    return replace(
        project,
        design=replace(inner, directives=design.directives),
        units=units,
        offered=tuple(other for other in project.reachable(mentioned(inner.module)) if other != name),
        header=interface(inner.module).header,
    )


def patched(project: Project, patch: Patch) -> Project:
    """Return the snapshot as it would be with the patch saved. The patch must keep the design's module."""
    design = project.design
    if design.path in patch:
        new = choose_design(design.path, patch[design.path], design.name)
        design = replace(design, text=new.text, start=new.start, end=new.end)
    project = replace(project, design=design, texts={**project.texts, **patch})
    units = {name: unit for name, unit in project.units.items() if unit.path not in patch}
    for path, text in patch.items():
        for unit in units_of(path, text):
            if unit.name != design.name and unit.name not in units:
                units[unit.name] = _unit(project, unit.name, path, unit.start, unit.end)
    return replace(project, units=units)


def _unit(project: Project, name: str, path: Path, start: int, end: int) -> Unit:
    text = project.texts[path][start:end]
    macros = ChainMap(dict(project.defines), *map(scanner.macros, project.texts.values() if "`" in text else ()))
    return Unit(name, path, start, end, uses_of(text, path, project.texts, project.includes, macros) - {name})
