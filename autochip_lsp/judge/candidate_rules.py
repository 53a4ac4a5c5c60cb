"""Rejecting a candidate that could pass by acting on the testbench and not by being right.

A finding is only held against a candidate if the user's own module lacks it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from autochip_lsp.design.project import Project
from autochip_lsp.testbench.monitors.check_coverage import bench_files
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.drivers import driven
from autochip_lsp.verilog.module_interface import Interface, interface, mentioned
from autochip_lsp.verilog.parser import Node, Source, ancestors, find, kind, parse, root_name

_PURE = frozenset(
    """signed unsigned clog2 bits size left right low high increment dimensions unpacked_dimensions countones countbits
    onehot onehot0 isunknown rtoi itor realtobits bitstoreal ln log10 exp sqrt pow floor ceil sin cos tan asin acos atan
    atan2 hypot sinh cosh tanh abs min max""".split()  # noqa: SIM905
)
_SYSTEM_REASONS = (
    (r"finish\w*|stop|exit|fatal", "ends the simulation"),
    (r"f?(?:display|write|monitor|strobe)[bho]?|error|warning|info", "prints"),
    (r"s?time|realtime|simtime|abstime", "reads the simulation's time"),
    (r"u?random\w*|dist_\w+|mti_\w+", "draws random numbers"),
    (r"root|unit", "names something outside the module"),
    (r".*", "uses files or the system"),
)
_KEYWORD_REASONS = {
    "force": "forces a signal",
    "release": "forces a signal",
    "bind": "reaches outside the module",
    "specify": "adds delays",
    "assert": "prints, through an assertion",
    "assume": "prints, through an assertion",
    "program": "ends the simulation, through a program block",
    "timeunit": "changes the unit of time",
    "timeprecision": "changes the unit of time",
}
_DECLARING = ("Declarator", "InstanceName", "NamedBlockClause", "NamedLabel", "FunctionPrototype")
_SCOPES = (
    "ModuleDeclaration",
    "FunctionDeclaration",
    "TaskDeclaration",
    "GenerateBlock",
    "SequentialBlockStatement",
    "ParallelBlockStatement",
    "StructType",
    "UnionType",
    "ForLoopStatement",
    "CompilationUnit",
    "PackageDeclaration",
)
UNREADABLE = "is written in a way that could not be checked for tricks; use plain Verilog"


@dataclass(frozen=True)
class Violation:
    reason: str
    """A phrase that follows "The module"."""
    what: str
    offset: int = field(default=0, compare=False)


class Gate:
    def __init__(self, project: Project) -> None:
        self.project = project

    def findings(self, module: str) -> list[Violation]:
        """`module` has been through Icarus's preprocessor, or needs none."""
        source = parse(module)
        found = [*_by_words(module, source.legacy), *_delays(source), *self._modules(module)]
        found += [*self._outside_names(source), *self._driven_inputs(source)]
        return [*found, Violation(UNREADABLE, "")] if source.errors else found

    def foreign_includes(self, module: str) -> Iterator[Violation]:
        project = self.project
        for include in scanner.includes(module):
            target = project.includes.get((project.design.path, include.name))
            if target in project.testbench or (target is None and re.search(r"^[`/\\~]|\.\.|:", include.name)):
                yield Violation("includes a file from outside the design", include.name, include.start)

    def _modules(self, module: str) -> Iterator[Violation]:
        project = self.project
        own = {span.name for span in scanner.modules(module)}
        for name in sorted((own | scanner.packages(module) | scanner.primitives(module)) & set(project.units)):
            if name in project.bench_modules:
                yield Violation("redefines a module of the testbench", name, module.find(name))
            elif name in project.reachable(project.tops):
                yield Violation("redefines a module that exists elsewhere", name, module.find(name))
        for used in sorted(mentioned(module) - own):
            if borrowed := [name for name in project.reachable([used]) if name in project.bench_modules]:
                yield Violation("uses a module of the testbench", borrowed[0], module.find(used))

    @cached_property
    def _bench_names(self) -> frozenset[str]:
        """What Verilog's upward search could find from inside the module: scopes, tasks, functions and globals."""
        project = self.project
        names = set(project.tops)
        for name in project.reachable(project.tops):
            source = parse(project.text_of(name))
            names |= {name, *(_declared_name(node) for node in source.find(*_DECLARING[1:]))}
        # A header that the design includes too is shared, and what it declares is the design's as much.
        shared = project.files(with_testbench=False).texts.keys() - {project.design.path}
        for path in {*project.testbench, *bench_files(project)} - shared:
            # With a single declaration, slang would make that the root.
            source = parse(f"{project.texts[path]}\nmodule last; endmodule")
            names |= {
                n
                for node in source.find(*_DECLARING)
                if kind(_scope(node)) == "CompilationUnit" and (n := _declared_name(node))
            }
        return frozenset(names - {project.design.name})

    def _outside_names(self, source: Source) -> Iterator[Violation]:
        declared: dict[str, list[tuple[int, int]]] = {}
        for node in source.find(*_DECLARING):
            declared.setdefault(_declared_name(node), []).append(_extent(source, node))
        foreign = bool(re.search(r"\bimport\b", scanner.code(source.text)))
        for node in source.find("IdentifierName", "IdentifierSelectName"):
            parent, name, start = node.parent, node.identifier.valueText, source.span(node)[0]
            scoped = kind(parent) == "ScopedName"
            if scoped and source.span(parent.left)[0] != start:
                continue
            dotted = scoped and parent.separator.valueText == "."
            is_local = any(first <= start <= last for first, last in declared.get(name, ()))
            if is_local and not (dotted and name in self._bench_names and not _is_scope(source, name)):
                continue
            if name in self._bench_names or (dotted and not foreign) or name.startswith("autochip_"):
                whole = source.text_of(parent if scoped else node)
                yield Violation("names something outside the module", "".join(whole.split()), start)

    def _driven_inputs(self, source: Source) -> Iterator[Violation]:
        project = self.project
        local = {span.name for span in scanner.modules(source.text)}

        def lookup(name: str) -> Interface | None:
            return interface(source.text, name) if name in local else project.interface_of(name)

        promised = project.interface_of(project.design.name) or Interface()
        for module in source.find("ModuleDeclaration"):
            name = module.header.name.valueText
            ports = interface(source.text, name).ports
            inputs = {port.name for port in ports if port.direction == "input"}
            if name == project.design.name:
                inputs |= set(promised.names("input"))
                for port in ports:
                    if port.name in promised.names("input") and port.direction != "input":
                        yield Violation("could drive its input, by changing its direction", port.name)
            shadowing = [(d.name.valueText, _extent(source, d)) for d in find(module, "Declarator") if _is_inner(d)]
            for signal, node in driven(module, lookup):
                at = source.span(node)[0]
                if signal in inputs and not any(n == signal and first <= at <= last for n, (first, last) in shadowing):
                    yield Violation("drives its input", signal, at)


def _by_words(module: str, legacy: bool) -> Iterator[Violation]:
    code = scanner.code(module)
    for found in re.finditer(r"(?<![A-Za-z_$])\$([\w$]+)", code):
        if found.group(1) not in _PURE and not re.search(
            r"[A-Za-z_][\w$]*$", code[max(found.start() - 80, 0) : found.start()]
        ):
            reason = next(reason for pattern, reason in _SYSTEM_REASONS if re.fullmatch(pattern, found.group(1)))
            said = scanner.strings(module[found.end() : found.end() + code[found.end() :].find(";")])
            yield Violation(reason, found.group() + (f'("{said[0]}")' if said else ""), found.start())
    for found in re.finditer(rf"(?<![\w$\\])({'|'.join(_KEYWORD_REASONS)})(?![\w$])\s*([\w.]*)", code):
        if not legacy or found.group(1) in ("force", "release", "specify"):
            yield Violation(_KEYWORD_REASONS[found.group(1)], " ".join(found.group().split()), found.start())
    for found in re.finditer(r'\b(?:import|export)\s*"', code):
        yield Violation("calls C through DPI", "", found.start())
    for found in re.finditer(r"`(\w+)[^\n]*", code):
        yield Violation("changes how other files are compiled", found.group().strip(), found.start())


def _delays(source: Source) -> Iterator[Violation]:
    for node in source.find("DelayControl", "Delay3", "CycleDelay", "OneStepDelay"):
        yield Violation("adds a delay", "".join(source.text_of(node).split()), source.span(node)[0])


def _declared_name(node: Node) -> str:
    return root_name(node.name) if kind(node) == "FunctionPrototype" else str(node.name.valueText)


def _scope(node: Node) -> Node:
    """The scope in which a declaration can be seen. A block's or a function's own name is seen outside it."""
    above = [scope for scope in ancestors(node) if kind(scope) in _SCOPES]
    if kind(node) in ("NamedBlockClause", "NamedLabel", "FunctionPrototype") and kind(node.parent) in _SCOPES:
        above = [scope for scope in above[1:] if kind(scope) != "ForLoopStatement"]
    return above[0] if above else [node, *ancestors(node)][-1]


def _extent(source: Source, node: Node) -> tuple[int, int]:
    scope = _scope(node)
    return (0, len(source.text)) if kind(scope) == "PackageDeclaration" else source.span(scope)


def _is_inner(node: Node) -> bool:
    return kind(_scope(node)) != "ModuleDeclaration"


def _is_scope(source: Source, name: str) -> bool:
    """Icarus resolves `a.b` among scopes first, so a local variable `tb` does not hide the testbench."""
    return any(_declared_name(node) == name for node in source.find("InstanceName", "NamedBlockClause"))
