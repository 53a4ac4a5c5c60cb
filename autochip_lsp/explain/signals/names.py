"""Finding the signal that a person means by a name such as `state`, `dut.core.state` or `regs[5]`."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.ir.lower_module import elaborate
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog.elaboration import Elaboration

_SELECT = re.compile(r"(.*?)(?:\[(\d+)(?::(\d+))?\])?", re.DOTALL)
_SHOWN = 8


@dataclass(frozen=True)
class NamedSignal:
    path: str
    """Its hierarchical name, from the testbench's top."""
    place: Place
    module: str
    width: int
    """Of one word, for a memory."""
    words: range | None = None
    """A memory's indices, in the order declared."""
    bits: tuple[int, int] = (0, 0)
    """The declared indices of its left and right bit."""
    states: dict[int, str] = field(default_factory=dict)
    """The names of an enum's values."""
    word: int | None = None
    part: tuple[int, int] | None = None
    """The word or the bits that were asked for."""

    @property
    def name(self) -> str:
        if self.part:
            return (
                f"{self.path}[{self.part[0]}]"
                if self.part[0] == self.part[1]
                else f"{self.path}[{self.part[0]}:{self.part[1]}]"
            )
        return self.path if self.word is None else f"{self.path}[{self.word}]"


def find_signals(project: Project, names: list[str]) -> list[NamedSignal]:
    """Return the signal for each name, which is the end of a hierarchical name or `module.signal`.

    Of several that fit, the one nearest the top is meant. Raises `SetupError` with the names that could be sent.
    """
    elaboration = elaborate(project, project.files())
    tops = elaboration.compilation.getRoot().topInstances
    signals = [signal for top in tops for signal in _declared(top.body, top.definition.name, elaboration)]
    return [_selected(name.strip(), signals) for name in names]


def _declared(scope: Any, module: str, elaboration: Elaboration) -> Iterator[NamedSignal]:
    for member in scope:
        kind = member.kind.name
        if kind == "Instance":
            yield from _declared(member.body, member.definition.name, elaboration)
        elif (
            kind in ("GenerateBlockArray", "InstanceArray")
            or (kind == "StatementBlock" and member.name)
            or (kind == "GenerateBlock" and not member.isUninstantiated)
        ):
            yield from _declared(member, module, elaboration)
        elif kind in ("Variable", "Net") and (signal := _signal(member, module, elaboration)):
            yield signal


def _signal(symbol: Any, module: str, elaboration: Elaboration) -> NamedSignal | None:
    kind, words = symbol.type.canonicalType, None
    if kind.isUnpackedArray and kind.hasFixedRange:
        left, right = kind.fixedRange.left, kind.fixedRange.right
        step = 1 if left <= right else -1
        kind, words = kind.elementType.canonicalType, range(left, right + step, step)
    if not kind.isIntegral or (at := elaboration.locate(symbol.location)) is None:
        return None
    path: Path = at[0]
    place = Place.of_span(path, elaboration.files.texts[path], at[1], at[1] + len(symbol.name))
    states = {int(v.value.value): v.name for v in (kind if kind.isEnum else ()) if not v.value.hasUnknown()}
    whole = kind.fixedRange.width == kind.bitWidth
    bits = (kind.fixedRange.left, kind.fixedRange.right) if whole else (0, 0)
    return NamedSignal(symbol.hierarchicalPath, place, module, kind.bitWidth, words, bits, states)


def _selected(name: str, signals: list[NamedSignal]) -> NamedSignal:
    found = _SELECT.fullmatch(name)
    assert found is not None
    signal = _matching(found[1], signals)
    if signal.words is not None:
        if found[2] is None or found[3] or int(found[2]) not in signal.words:
            first, last = signal.words[0], signal.words[-1]
            raise SetupError(
                f"{signal.path} is a memory. Name a word from {found[1]}[{first}] to {found[1]}[{last}].", "usage"
            )
        return replace(signal, word=int(found[2]))
    if found[2] is None:
        return signal
    left, right = int(found[2]), int(found[3] or found[2])
    inside = min(signal.bits) <= min(left, right) and max(left, right) <= max(signal.bits)
    if not inside or signal.bits == (0, 0) or (left - right) * (signal.bits[0] - signal.bits[1]) < 0:
        raise SetupError(f"{signal.path} has no bits {name[len(found[1]) :]}. Name it whole.", "usage")
    return replace(signal, part=(left, right), width=abs(left - right) + 1, states={})


def _matching(name: str, signals: list[NamedSignal]) -> NamedSignal:
    leaf = name.rpartition(".")[2]
    fits = [signal for signal in signals if f".{signal.path}".endswith(f".{name}")]
    fits = fits or [signal for signal in signals if f"{signal.module}.{signal.path.rpartition('.')[2]}" == name]
    nearest = [signal for signal in fits if signal.path.count(".") == min(one.path.count(".") for one in fits)]
    if len(nearest) == 1:
        return nearest[0]
    if nearest:
        raise SetupError(f"`{name}` fits several signals. Name one of: {_listed(nearest)}.", "usage")
    leaves = difflib.get_close_matches(leaf, {signal.path.rpartition(".")[2] for signal in signals}, 4)
    close = [signal for one in leaves for signal in signals if signal.path.endswith(f".{one}")]
    cure = f"Did you mean: {_listed(close)}?" if close else f"Some that it has: {_listed(signals)}."
    raise SetupError(f"The test has no signal `{name}`. {cure}", "usage")


def _listed(signals: list[NamedSignal]) -> str:
    return ", ".join(signal.path for signal in signals[:_SHOWN])


def shown(bits: str, signal: NamedSignal | None = None) -> str:
    """Return bits as an engineer reads them: a state's name, a small number, or hex. Unknown bits stay x and z."""
    if set(bits) <= {"0", "1"}:
        value = int(bits, 2)
        return (signal.states.get(value) if signal else None) or (str(value) if value < 10 else f"0x{value:x}")
    if len(set(bits)) == 1:
        return bits[0]
    if len(bits) <= 16:
        return f"{len(bits)}'b{bits}"
    nibbles = [bits[max(end - 4, 0) : end] for end in range(len(bits), 0, -4)][::-1]
    return f"{len(bits)}'h" + "".join(f"{int(one, 2):x}" if set(one) <= {"0", "1"} else "x" for one in nibbles)
