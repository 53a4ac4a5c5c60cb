"""The access that a memory lacks: a write to one that never stores data, or a read of one that nothing reads."""

from collections.abc import Iterator
from itertools import product

from autochip_lsp.mutation.mutation import Mutation, change, quoted
from autochip_lsp.mutation.operators.missing_statements import Option
from autochip_lsp.mutation.operators.statements import branches_of, mark_of
from autochip_lsp.mutation.rewrite.statements import added
from autochip_lsp.rtl.dataflow import AlwaysBlock, ModuleAnalysis, items
from autochip_lsp.rtl.signals import DeclaredSignal

_MOST = 4


def missing_access(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add the write or the read to each branch, first to an empty one and with signals that nothing else reads."""
    for memory in (one for one in module.signals.values() if one.array and one.role == "internal"):
        writes = [one for one in module.assignments if memory.name in one.targets]
        is_written = any(not module.is_constant(one.right) and not one.in_reset for one in writes)
        for process in module.processes:
            statements = [] if is_written or not process.edges else list(_writes(module, memory, process))
            statements += [] if module.is_read(memory.name) else _reads(module, memory, process)
            for (branch, where), (text, cost) in product(branches_of(module, process), statements):
                yield change(
                    f"{quoted(text)} added {where}", *added(branch, text), cost=cost + 0.5 * bool(items(branch))
                )


def _writes(module: ModuleAnalysis, memory: DeclaredSignal, process: AlwaysBlock) -> Iterator[Option]:
    for (index, first), (data, second) in product(_indices(module, memory), _sources(module, {memory.width})):
        if index != data:
            yield f"{memory.name}[{index}] {mark_of(module, process)} {data};", first + second


def _reads(module: ModuleAnalysis, memory: DeclaredSignal, process: AlwaysBlock) -> Iterator[Option]:
    names = [*module.written(process.part), *(one.name for one in module.undriven if one.variable)]
    known = (module.signals[name] for name in dict.fromkeys(names) if name in module.signals)
    targets = [one.name for one in known if one.width == memory.width and not one.array]
    for (index, cost), target in product(_indices(module, memory), targets[:_MOST]):
        yield f"{target} {mark_of(module, process)} {memory.name}[{index}];", cost


def _indices(module: ModuleAnalysis, memory: DeclaredSignal) -> list[Option]:
    """Return the indices of the memory's other accesses, and the signals that are as wide as one of those."""
    selects = (select for use in module.uses(memory.name) for select in use.find("BitSelect")[:1])
    lefts = (
        select for one in module.assignments if memory.name in one.targets for select in one.left.find("BitSelect")[:1]
    )
    used = [one.parts[0] for one in (*selects, *lefts) if not module.is_constant(one.parts[0])]
    used = [one for one in used if module.role(one) != "index"]
    found = dict(_sources(module, {module.width(one) for one in used})) | {one.text: 0.25 for one in used}
    return sorted(found.items(), key=lambda option: option[1])[: 2 * _MOST]


def _sources(module: ModuleAnalysis, widths: set[int | None]) -> list[Option]:
    fitting = (one for one in module.signals.values() if one.width in widths and not one.array)
    found = [
        (one.name, 0.0 if not module.is_read(one.name) else 0.1 if one.role == "input" else 0.3)
        for one in fitting
        if one.role in ("input", "internal")
    ]
    return sorted(found, key=lambda option: option[1])[:_MOST]
