"""Bringing the reference's modules into the design's project, under names and in files that collide with none of its."""

from dataclasses import dataclass, replace

from autochip_lsp.design.data_files import REFERENCE_PREFIX
from autochip_lsp.design.project import Oracle, Project, Unit
from autochip_lsp.testbench.generate.reference.isolation import isolated
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned
from autochip_lsp.verilog.rewrite.rename import renamed


@dataclass(frozen=True)
class Merged:
    project: Project
    module: str
    """What the reference is called there."""


def merge(project: Project, oracle: Oracle) -> Merged:
    """The reference gets its own copy of a file that the design uses too, so that no candidate can change it."""
    design = project.design
    ours = project.reachable([*mentioned(design.module), *project.tops, *project.offered, oracle.subject])
    taken = {design.path, *project.testbench, *project.preamble, *(project.units[name].path for name in ours)}
    libraries = {name for name, unit in oracle.units.items() if name in scanner.packages(oracle.texts[unit.path])}
    shared = {name for name in libraries if oracle.units[name].path in taken}
    theirs = {name: unit for name, unit in oracle.units.items() if name not in shared}
    paths = {
        unit.path: unit.path.with_name(f"{unit.path.stem} (reference){unit.path.suffix}")
        if unit.path in taken
        else unit.path
        for unit in theirs.values()
    }
    units = {name: unit for name, unit in project.units.items() if unit.path not in paths.values()}
    names = {name: REFERENCE_PREFIX + name if name in units or name == design.name else name for name in theirs}
    own = isolated(project, oracle)
    texts = {**oracle.texts, **project.texts, **own}
    texts |= {new: renamed(own.get(old, oracle.texts[old]), names) for old, new in paths.items()}
    for name, unit in theirs.items():
        path, new = paths[unit.path], names[name]
        spans = [(span.start, span.end) for span in scanner.modules(texts[path]) if span.name == new]
        uses = frozenset(names.get(used, used) for used in unit.uses)
        units[new] = Unit(new, path, *(spans[0] if spans else (0, len(texts[path]))), uses)
    includes = {(paths.get(path, path), name): target for (path, name), target in oracle.includes.items()}
    # Where the reference shares the design's file, its original is there too.
    original = {oracle.module} if oracle.module in units and units[oracle.module].path == oracle.path else set()
    # A package in a file of its own is there for any module to import.
    public = {name for name in libraries if oracle.units[name].path != oracle.path}
    hidden = {*names.values(), *original} - public
    merged = replace(
        project,
        texts=texts,
        units={**{name: oracle.units[name] for name in shared}, **units},
        includes={**oracle.includes, **includes, **project.includes},
        bench_modules=project.bench_modules | hidden,
        offered=tuple(name for name in project.offered if name not in hidden),
        copies={new: old for old, new in paths.items() if new != old},
    )
    return Merged(merged, names[oracle.module])
