"""From files with variants in them to the design's own program, and each variant as a replacement of its sites."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.repair.native.variant_text import ANCHOR, COPY, REPLACED
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.lower_test import ProgramReader
from autochip_lsp.rtl.ir.lower_test_statement import FailingArms
from autochip_lsp.rtl.ir.netlist import (
    Action,
    Block,
    Branch,
    Jump,
    Process,
    StatementInstance,
    TaskStep,
    actions_in,
    bodies_of,
    sites_in,
    written_by,
)
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.ir.symbol_table import Ast, Unsupported
from autochip_lsp.verilog.elaboration import Elaboration

_NEVER, _ALWAYS = expression.constant("0"), expression.constant("1")


@dataclass
class ModelledVariant:
    replacement: dict[StatementInstance, Sequence[Action]] = field(default_factory=dict)
    """Empty for an edit of code that this test does not elaborate."""
    widely: bool = False
    """It starts processes of its own, which nothing wakes otherwise."""


class VariantReader(ProgramReader):
    """After `read`, the program behaves as the design does, and `variants` has the edits by their numbers."""

    def __init__(self, project: Project, elaboration: Elaboration, checks: FailingArms, cancel: Cancel) -> None:
        super().__init__(project, elaboration, checks, cancel)
        self.variants = defaultdict[int, ModelledVariant](ModelledVariant)
        self.unfit: set[int] = set()
        """The variants that this program cannot run."""
        self.switches: dict[StatementInstance, list[StatementInstance]] = {}
        """The conditions that are not the design's own, each with the sites that it can go round."""
        self._copies = defaultdict[int, list[Process]](list)
        self._skips: dict[Process, StatementInstance] = {}
        self._in_a_copy = False

    def read(self) -> WholeTest:
        program, replaced = super().read(), self._replaced(self.program.texts)
        for process in program.circuit.processes:
            if self._take_out(process.body):
                process.reads = frozenset(variable for site in sites_in(process.body) for variable in site.reads)
                process.writes = written_by(process.body)
        for number in sorted({*replaced, *self._copies} - self.unfit):
            self._exchange(number, replaced[number], self._copies[number])
        return program

    def instance(self, instance: Ast) -> None:
        if not self._in_a_copy:
            super().instance(instance)

    def _member(self, instance: Ast, member: Ast, names: ChainMap[str, int]) -> None:
        if member.kind.name != "GenerateBlock" or not (copy := COPY.match(member.name)):
            super()._member(instance, member, names)
            return
        number, processes = int(copy[2]), self.program.circuit.processes
        first, self._in_a_copy = len(processes), True
        try:
            for inner in member:
                self._share(inner, member.parentScope)
            super()._member(instance, member, names)
        except Unsupported:
            self.unfit.add(number)
        finally:
            self._in_a_copy = False
        # A function or a macro is lowered where it is first used, and the design may use it later.
        shared = {routine.process for routine in self.program.routines} | self.symbols.macro_processes
        self._copies[number] += [process for process in processes[first:] if process not in shared]
        processes[first:] = [process for process in processes[first:] if process in shared]

    def _share(self, symbol: Ast, scope: Ast) -> None:
        """Make what a copy declares again the design's own signal. Raises `Unsupported` if their types differ."""
        shape = symbol.kind.name
        own: Ast = scope.find(symbol.name) if shape in ("Net", "Variable", "Parameter", "Instance") else None
        if shape == "InstanceArray" or (shape == "Instance" and (own is None or own.kind.name != shape)):
            raise Unsupported
        if shape == "Instance":
            for port in symbol.body.portList:
                self._share(port.internalSymbol, own.body)
        elif own is not None:
            if str(own.type.canonicalType).replace("reg", "logic") != str(symbol.type.canonicalType).replace(
                "reg", "logic"
            ):
                raise Unsupported
            if shape == "Parameter" and own.isOverridden:
                raise Unsupported
            self.symbols.alias(symbol, own)

    def _take_out(self, actions: list[Action]) -> bool:
        """Move the copies of statements out of these actions and into `variants`. Return True if there were any."""
        found = False
        for at, action in enumerate(actions):
            if isinstance(action, Block) and ANCHOR in action.label:
                copies = [
                    (name, one.body)
                    for one in action.body
                    if isinstance(one, Block) and (name := COPY.search(one.label))
                ]
                own, found = action.body[len(copies) :], True
                self._take_out(own)
                skip = self._switch(own)
                actions[at] = Branch([(skip, []), (None, own)], ())
                for name, body in copies:
                    self._put_in(int(name[2]), *_replacing(name[1], int(name[3]), own, body, skip))
            else:
                found |= any([self._take_out(body) for body in bodies_of(action)])  # noqa: C419
        return found

    def _put_in(self, number: int, site: StatementInstance | None, instead: Sequence[Action]) -> None:
        inside = list(actions_in(instead))
        labels = {one.label for one in inside if isinstance(one, Block)}
        if site is None or any(
            isinstance(one, TaskStep) or (isinstance(one, Jump) and one.label not in labels) for one in inside
        ):
            self.unfit.add(number)
        else:
            self.variants[number].replacement[site] = instead

    def _replaced(self, texts: Mapping[Path, str]) -> dict[int, list[Process]]:
        """Return the design's processes that each variant has a copy of."""
        circuit, found = self.program.circuit, defaultdict[int, list[Process]](list)
        spans = {path: list(_spans(text)) for path, text in texts.items()}
        for process in circuit.processes:
            if (site := next(sites_in(process.body), None)) is None:
                continue
            source = circuit.statements[site.statement]
            for start, end, numbers in spans.get(source.path, ()):
                for number in numbers if start <= source.start < end else ():
                    found[number].append(process)
                    # A net with several drivers has a variable for each, which a copy would go round.
                    if site.value.op == "resolve" or (
                        process.is_assignment and not circuit.variables[process.writes[0]].name
                    ):
                        self.unfit.add(number)
        return found

    def _exchange(self, number: int, old: list[Process], new: list[Process]) -> None:
        variant, program = self.variants[number], self.program
        is_plain = all(one.is_assignment and not one.edges and one not in program.threads for one in (*old, *new))
        if is_plain and [one.once for one in old] == [one.once for one in new]:
            for own, copy in zip(old, new, strict=True):
                site, other = next(sites_in(own.body)), next(sites_in(copy.body))
                if (site.value, [*site.written]) != (other.value, [*other.written]):
                    variant.replacement[site] = [other]
            return
        for process in old:
            if process.is_assignment:
                variant.replacement[next(sites_in(process.body))] = []
                continue
            if process not in self._skips:
                self._skips[process] = self._switch(process.body)
                process.body = [Branch([(self._skips[process], []), (None, process.body)], ())]
            variant.replacement[self._skips[process]] = [_holding(self._skips[process])]
        for process in new:
            start, variant.widely = self._switch([]), True
            asleep = replace(process, body=[Branch([(start, process.body)], ())], listed=frozenset())
            variant.replacement[start] = [_holding(start)]
            program.circuit.processes.append(asleep)
            program.threads |= {asleep} if process in program.threads else set()
            if process in program.triggers:
                program.triggers[asleep] = program.triggers.pop(process)

    def _switch(self, skipped: Sequence[Action]) -> StatementInstance:
        """Return a condition that is false until a variant replaces it."""
        site = StatementInstance(0, {}, _NEVER)
        self.switches[site] = list(sites_in(skipped))
        return site


def _holding(switch: StatementInstance) -> StatementInstance:
    return replace(switch, value=_ALWAYS)


def _spans(text: str) -> Iterator[tuple[int, int, list[int]]]:
    marks = REPLACED.finditer(text)
    for start, end in zip(marks, marks, strict=False):
        yield start.end(), end.start(), [int(number) for number in start[2].split()]


def _replacing(
    kind: str, arm: int, own: list[Action], copy: list[Action], skip: StatementInstance
) -> tuple[StatementInstance | None, Sequence[Action]]:
    """Return the site of a statement that a copy of it, or of its head, replaces, and what with."""
    if kind == "statement":
        return skip, [_holding(skip), *copy]
    if len(own) != len(copy) or not own or not isinstance(own[-1], Branch) or not isinstance(copy[-1], Branch):
        return None, ()
    if kind == "selector":
        old, new = next(sites_in(own)), next(sites_in(copy))
        return old, [replace(new, written=old.written)]
    site, other = own[-1].arms[arm][0], copy[-1].arms[0][0]
    if site is None or other is None or len(own) > 1 + (kind == "label"):
        return None, ()
    parts = (site.value.parts[0], *other.value.parts[1:])
    return site, [replace(other, value=site.value._replace(parts=parts)) if kind == "label" else other]
