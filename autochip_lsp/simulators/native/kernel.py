"""Running a whole test in machine.c. System tasks and functions stay in Python, where they are remembered."""

import ctypes
import weakref
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_int, c_int64, c_void_p
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.program import NOW, WholeTest
from autochip_lsp.rtl.simulation.kernel import Listener, Stop
from autochip_lsp.rtl.simulation.schedule import Replacement
from autochip_lsp.rtl.simulation.system_tasks import (
    FINISHING,
    Operand,
    SystemFunctions,
    SystemState,
    monitored,
    printed_by,
)
from autochip_lsp.rtl.simulation.values import Value, from_digits, made, parts
from autochip_lsp.simulators.c_library import c_library
from autochip_lsp.simulators.native.assembler import Assembly
from autochip_lsp.simulators.native.terms import CELL_BITS, CELL_BYTES, cells_of, enumeration, from_cells, to_cells
from autochip_lsp.simulators.process.scratch import scratch_folder

Status = Literal["Paused", "Finished", "Stopped", "Runaway"]
_STATUS = enumeration("machine.c", "Status")
_STATUSES: list[Any] = list(_STATUS)
_MOST_BITS = 1 << 25
_LONG_RUN = 100_000
_CALLBACK_WORK = 1500
_REMEMBERED = 1 << 15
_Callback = ctypes.CFUNCTYPE(c_int, c_int64, c_void_p, c_void_p)


class Counts(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("work", "longest_step", "passes")),
        ("novelty", c_int64 * 3),
        *(
            (name, c_int64)
            for name in ("order", "monitor", "timers", "waiters", "skipped", "next_skip", "misses", "cycle_kind")
        ),
    )


class _Shared(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("code", "terms", "logic", "novel", "cells", "first_run", "passes_at")),
        ("callback", _Callback),
        *((name, c_int64) for name in ("cell_count", "site_count", "logic_count", "idle_count", "now", "now_variable")),
        *((name, c_int64) for name in ("design_first", "step_limit")),
        ("counts", Counts),
    )


class Snapshot(NamedTuple):
    """All of a simulation's state between two time steps."""

    machine: "ctypes.Array[ctypes.c_char]"
    system: SystemState
    line: str
    monitored: object
    time: int
    work: int


@cache
def _machine() -> ctypes.CDLL | None:
    """Return the library. Only `machine_run_long` lets other threads run, since getting the interpreter back is slow."""
    if (data := c_library(Path(__file__).with_name("machine.c"))) is None:
        return None
    with scratch_folder() as folder:
        (folder / "machine.so").write_bytes(data)
        try:
            library: Any = ctypes.PyDLL(str(folder / "machine.so"))
        except OSError:  # The temporary folder's file system may forbid running code.
            return None
    signatures: dict[str, Sequence[Any]] = {
        "new": (c_void_p,),
        "free": (None,),
        "start": (c_int, c_int64, c_int64),
        "run": (c_int, c_int64),
        "transfer": (c_int64, c_void_p, c_int),
        "make_due": (None, c_int64),
        "store": (None, c_int64, c_int64, c_int64, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"machine_{name}")
        function.restype, function.argtypes = result, [c_void_p, *arguments]
    library.machine_run_long = ctypes.CFUNCTYPE(c_int, c_void_p, c_int64)(("machine_run", library))
    return cast(ctypes.CDLL, library)


def can_run(program: WholeTest) -> bool:
    """Return True if there is a machine here, and the test's state is small enough to copy for every trial."""
    return sum(one.width for one in program.circuit.variables) <= _MOST_BITS and _machine() is not None


def _address(words: "array[int]") -> int:
    return words.buffer_info()[0]


class NativeKernel:
    """The listener hears of lines and of checks that fail, and may raise `Stop`. The machine counts those that pass."""

    def __init__(
        self,
        assembly: Assembly,
        functions: SystemFunctions,
        listener: Listener,
        design_first: bool = True,
    ) -> None:
        library, sites = _machine(), len(assembly.model.sites) + 1
        assert library is not None
        self.assembly, self.model, self.functions, self.listener = assembly, assembly.model, functions, listener
        self._library, self._variables = library, assembly.program.circuit.variables
        self.first_run, self.passes_at = array("q", bytes(8 * sites)), array("q", bytes(8 * sites))
        """By site: 1 more than the work done when it first ran, or 0; and how often its check has passed."""
        self._cells = array("q")
        for one in self._variables:
            every = made(*(-bit for bit in parts(from_digits(one.initial))))
            self._cells += to_cells(every, one.width)
        self._cells.frombytes(bytes(assembly.terms.cell_count * CELL_BYTES - 8 * len(self._cells)))
        self._logic, self.kinds = array("q", assembly.logic), array("B", bytes(sites))
        """By site, 0, 1 or 2: the entry of `counts.novelty` that its first run adds to."""
        self._system, self._line, self._monitored = SystemState(), "", None
        self._error: BaseException | None = None
        self._call = lru_cache(_REMEMBERED)(self._function)
        self._told = lru_cache(_REMEMBERED)(self._printed)
        self._read = lru_cache(8)(self._runs_read)
        self._task_bytes = [_bytes_of(step.site.value.parts) for step in assembly.steps]
        arrays = (self._logic, self.kinds, self._cells, self.first_run, self.passes_at)
        sizes = (
            assembly.terms.cell_count,
            sites,
            len(self._logic),
            len(assembly.idle_tests),
            assembly.terms.first_cells[NOW],
            NOW,
        )
        self._shared = _Shared(0, 0, *map(_address, arrays), _Callback(self._callback), *sizes, design_first, 1 << 28)
        self.counts: Counts = self._shared.counts
        if not (handle := library.machine_new(ctypes.byref(self._shared))):
            raise MemoryError
        self._handle = handle
        weakref.finalize(self, library.machine_free, handle)
        self._before_start = self.snapshot()
        self.size = len(self._before_start.machine) // 64
        """The work of taking a snapshot or going back to one."""

    @property
    def time(self) -> int:
        return int(self.value(NOW))

    def value(self, variable: int) -> Value:
        first = 2 * self.assembly.terms.first_cells[variable]
        return from_cells(self._cells[first : first + 2 * cells_of(self._variables[variable].width)].tobytes())

    def store(self, variable: int, value: Value) -> None:
        width = self._variables[variable].width
        self._store(variable, 0, width, to_cells(value, width))

    def limit_steps(self, work: int) -> None:
        """Take a time step of more work than this for a loop that never ends."""
        self._shared.step_limit = work

    def start(self, preset: Collection[tuple[int, Value]] = ()) -> Status:
        """Go to the start of time 0, with other initial values for some variables."""
        self.restore(self._before_start)
        for variable, value in preset:
            self.store(variable, value)
        return self._entered(self._library.machine_start, self.assembly.initialisers, self.assembly.threads)

    def run(self, work: int) -> Status:
        """Simulate at least one time step, and until this much work is done."""
        is_long = work - self.counts.work > _LONG_RUN
        status = self._entered(self._library.machine_run_long if is_long else self._library.machine_run, work)
        if status == "Finished" and self._line:
            try:
                self._print("\n", -1)
            except Stop:
                return "Stopped"
        return status

    def snapshot(self) -> Snapshot:
        buffer = ctypes.create_string_buffer(self._library.machine_transfer(self._handle, None, 0))
        self._library.machine_transfer(self._handle, buffer, 0)
        return Snapshot(buffer, self._system, self._line, self._monitored, self.time, self.counts.work)

    def restore(self, state: Snapshot, due: int = 0) -> None:
        """Go back to a snapshot, and have the logic in the mask `due` run again."""
        self._library.machine_transfer(self._handle, state.machine, 1)
        self._system, self._line, self._monitored = state.system, state.line, state.monitored  # type: ignore[assignment]
        while due:
            self._library.machine_make_due(self._handle, due.bit_length() - 1)
            due ^= 1 << due.bit_length() - 1

    @contextmanager
    def edited(self, replacement: Replacement, widely: bool = False) -> Iterator[int]:
        """Put other code in place of some sites, and give the mask of the logic that must then run again."""
        with self.assembly.edit(replacement, widely) as patches:
            saved = [(words, at, words[at : at + len(new)]) for words, at, new in patches]
            try:
                for words, at, new in patches:
                    words[at : at + len(new)] = array("q", new)
                yield self.model.due_after_edit(replacement)
            finally:
                for words, at, old in saved:
                    words[at : at + len(old)] = old

    def _point(self) -> None:
        """Tell the machine where the arrays are, which an edit may have moved."""
        self._shared.code, self._shared.terms = _address(self.assembly.code), _address(self.assembly.terms.words)

    def _entered(self, function: Any, *arguments: int) -> Status:
        self._point()
        status: Status = _STATUSES[function(self._handle, *arguments)]
        if (error := self._error) is not None:
            self._error = None
            raise error
        return status

    def _callback(self, number: int, operands: int, result: int) -> int:
        self.counts.work += _CALLBACK_WORK
        try:
            if number < 0:
                return _STATUS[self._task(~number, ctypes.string_at(operands, self._task_bytes[~number]))]
            term = self.assembly.terms.calls[number]
            self._system, cells = self._call(self._system, term, ctypes.string_at(operands, _bytes_of(term.parts)))
            ctypes.memmove(result, cells, len(cells))
            return _STATUS["Paused"]
        except Stop:
            pass
        except BaseException as error:  # It cannot pass through C, so it is raised once the machine has returned.
            self._error = error
        return _STATUS["Stopped"]

    def _function(self, state: SystemState, term: Term, data: bytes) -> tuple[SystemState, bytes]:
        state, value = self.functions.call(state, term.bits, _operands(term.parts, data))
        return state, to_cells(value, term.width).tobytes()

    def _task(self, number: int, data: bytes) -> Status:
        step = self.assembly.steps[number]
        if step.op == "check":
            self.listener.checked(self.model.numbers[self.model.program.guards[step.site] or step.site], True, None)
        elif step.detail.startswith("$readmem"):
            for run in self._read(number, data):
                self._store(step.site.written[0].variable, *run)
        else:
            text, watched = self._told(number, data)
            if watched is not None:
                text, self._monitored = None if watched == self._monitored else text, watched
            if text is not None:
                self._print(text, self.model.numbers[step.site])
        return "Finished" if step.detail in FINISHING else "Paused"

    def _printed(self, number: int, data: bytes) -> tuple[str | None, Any]:
        """Return what a task prints and, for a `$monitor`, what has to change for it to print again."""
        step = self.assembly.steps[number]
        terms = step.site.value.parts
        operands = _operands(terms, data)
        watched = (number, monitored(terms, operands)) if step.detail.startswith("$monitor") else None
        return printed_by(step.detail, operands), watched

    def _print(self, text: str, site: int) -> None:
        *lines, self._line = (self._line[-2000:] + text).split("\n")
        for line in lines:
            self.listener.printed(line, site, ())

    def _runs_read(self, number: int, data: bytes) -> list[tuple[int, int, "array[int]"]]:
        """Return what a `$readmem` stores, as the lowest bit, the width and the cells of each run of words."""
        step = self.assembly.steps[number]
        if step.site.written[0].op != "name" or (memory := self._variables[step.site.written[0].variable]).word == 1:
            return []
        words = self.functions.words_read(step.detail, memory.word, *_operands(step.site.value.parts, data))
        runs: list[list[int]] = []
        for key in sorted(key for key in words if 0 <= key < memory.width // memory.word):
            if not runs or runs[-1][-1] != key - 1 or len(runs[-1]) >= 256:
                runs.append([])
            runs[-1].append(key)
        found = []
        for keys in runs:
            bits, unknown, width = 0, 0, len(keys) * memory.word
            for word_bits, word_unknown in (parts(words[key]) for key in keys):
                bits, unknown = bits << memory.word | word_bits, unknown << memory.word | word_unknown
            found.append((memory.width - (keys[-1] + 1) * memory.word, width, to_cells(made(bits, unknown), width)))
        return found

    def _store(self, variable: int, low: int, width: int, cells: "array[int]") -> None:
        low += CELL_BITS * self.assembly.terms.first_cells[variable]
        self._point()
        self._library.machine_store(self._handle, variable, low, width, _address(cells))


def _bytes_of(terms: Sequence[Term]) -> int:
    return CELL_BYTES * sum(cells_of(term.width) for term in terms if term.op != "text")


def _operands(terms: Sequence[Term], data: bytes) -> list[Operand]:
    found, start = list[Operand](), 0
    for term in terms:
        value = term.bits if term.op == "text" else from_cells(data[start : (start := start + _bytes_of([term]))])
        found.append((value, 0 if term.bits else term.width, term.signed) if term.op == "list" else value)
    return found
