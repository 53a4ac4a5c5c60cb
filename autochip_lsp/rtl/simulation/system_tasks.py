"""The system tasks and functions of a simulation, with Icarus's random numbers. Nothing here writes a file."""

import posixpath
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.simulation.values import ALL_X, Unknown, Value, from_digits, to_digits, two_state

UNSAID = "\x01"
"""Stands in a printed line for what the model cannot format as the simulator does, such as `%t` or `%m`."""

FINISHING = ("$finish", "$stop", "$fatal")

Operand = Any
"""A string, or a value with its width and whether it is signed. The width of a `string` variable is 0."""

_FORMAT = re.compile(r"%-?(\d*)(?:\.\d+)?([a-zA-Z%])")
_DIGIT_BITS = {"b": 1, "o": 3, "h": 4, "x": 4}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_FIELDS = {"d": r"\s*([-+]?[\d_]+|[xXzZ])", "s": r"\s*(\S+)", "c": r"([\s\S])"}
_WORD = 0xFFFFFFFF
_SEVERITIES = {"$error": "ERROR", "$fatal": "FATAL", "$warning": "WARNING", "$info": "INFO"}


class SystemState(NamedTuple):
    seed: int = 0
    unsigned_seed: int = 0
    files: tuple[tuple[str, int], ...] = ()
    """The text of each file that was opened for reading, and how far it has been read."""
    scanned: tuple[Value, ...] = ()


def text_of(operand: Operand) -> str:
    if isinstance(operand, str):
        return operand
    value = operand[0]
    if type(value) is Unknown:
        return UNSAID
    return int(value).to_bytes((value.bit_length() + 7) // 8).decode("latin-1").replace("\0", "")


def formatted(operands: Sequence[Operand], base: str = "d") -> str:
    """Return what `$write` prints."""
    rest, pieces = iter(operands), []
    for operand in rest:
        if isinstance(operand, str) or not operand[1]:
            pieces.append(_FORMAT.sub(lambda found: _field(found[2].lower(), found[1], rest), text_of(operand)))
        else:
            pieces.append(_field(base, "", iter([operand])))
    return "".join(pieces)


def printed_by(name: str, operands: Sequence[Operand]) -> str | None:
    """Return what a system task prints, or None for one that does not."""
    if name.startswith(("$display", "$write", "$strobe", "$monitor")) and not name.startswith("$writemem"):
        return formatted(operands, name[-1] if name[-1] in "bho" else "d") + ("" if name.startswith("$write") else "\n")
    if name not in _SEVERITIES:
        return None
    told = operands[1:] if name == "$fatal" and operands and not isinstance(operands[0], str) else operands
    return f"{_SEVERITIES[name]}: {UNSAID}:{UNSAID}: {formatted(told)}\n"


def monitored(terms: Sequence[Term], operands: Sequence[Operand]) -> list[Operand]:
    """Return the operands of `$monitor` whose changes make it print. The time is not one."""
    return [one for one, term in zip(operands, terms, strict=True) if term.parts and term.parts[0].op != "resize"]


def _digit(bits: str) -> str:
    """Return the digit for some bits. It is a capital if only some of them are X or Z."""
    if bits.isdigit():
        return f"{int(bits, 2):x}"
    return bits[0] if len(set(bits)) == 1 else "X" if "x" in bits else "Z"


def _field(letter: str, size: str, operands: Iterator[Operand]) -> str:
    if letter in "%ml":
        return "%" if letter == "%" else UNSAID
    operand = next(operands, UNSAID)
    if letter == "s" or isinstance(operand, str):
        return text_of(operand)
    (value, width, signed), least = operand, min(int(size or 0), 999)
    if letter in _DIGIT_BITS and width:
        digits, step = to_digits(value, width), _DIGIT_BITS[letter]
        groups = [digits[max(0, end - step) : end] for end in range(width, 0, -step)][::-1]
        shown = "".join(map(_digit, groups))
        return shown.lstrip("0") or "0" if size == "0" else shown.rjust(least, "0" if size[:1] == "0" else " ")
    if letter not in "dc" or type(value) is Unknown or width > 4096:
        return UNSAID
    if letter == "c":
        return chr(value & 255)
    number = value - (1 << width) if signed and value >> width - 1 else int(value)
    return str(number).zfill(least) if size[:1] == "0" else str(number).rjust(least or len(str(1 << width)) + signed)


def next_seed(seed: int) -> int:
    return (69069 * (seed & _WORD or 259341593) + 1) & _WORD


def _uniform(seed: int, low: float, high: float) -> float:
    """Return the number that IEEE 1364's generator draws with a seed that has just been advanced."""
    fraction = float(struct.unpack("f", struct.pack("I", seed >> 9 | 0x3F800000))[0])
    return (high - low) * (fraction + fraction * 2**-23 - 1) + low


def _random(seed: int) -> int:
    value = (_uniform(seed, -(2.0**31), 2.0**31 - 1) + 2.0**31) / (2.0**32 - 1) * 2.0**32 - 2.0**31
    return int(value if value >= 0 else value - 1)


def _in_range(seed: int, low: int, high: int) -> int:
    if high - low == _WORD:
        return _random(seed) + 2**31
    value = _uniform(seed, low - 2.0**31, high + 1 - 2.0**31)
    return min(max(int(value if value >= 0 else value - 1) + 2**31, low), high)


def _parsed(digits: str, letter: str) -> Value:
    digits = digits.replace("_", "").lower().replace("?", "z")
    if letter in "sc":
        return int.from_bytes(digits.encode("latin-1", "replace"))
    if letter not in _DIGIT_BITS:
        return ALL_X if digits in "xz" else int(digits)
    step = _DIGIT_BITS[letter]
    return from_digits("".join(d * step if d in "xz" else f"{int(d, 16):0{step}b}" for d in digits) or "0")


@lru_cache(maxsize=8)
def _memory_words(text: str, letter: str) -> tuple[tuple[bool, Value], ...]:
    """Return the words and addresses of a `$readmem` file, each after whether it is an address."""
    tokens = re.findall(r"(@?)([0-9a-fA-FxXzZ_]+)", _COMMENT.sub(" ", text))
    return tuple((bool(mark), _parsed(digits, "h" if mark else letter)) for mark, digits in tokens)


def _scan(text: str, position: int, pattern: str) -> tuple[int, list[Value]]:
    values = []
    for letter, literal in re.findall(r"%\d*([a-zA-Z])|([\s\S])", pattern):
        letter = letter.lower()
        wanted = _FIELDS.get(letter, r"\s*([0-9a-fA-FxXzZ_?]+)") if letter else re.escape(literal)
        if not (found := re.compile(r"\s*" if literal.isspace() else wanted).match(text, position)):
            break
        position = found.end()
        values += [_parsed(found[1], letter if letter in "sdcboxh" else "h")] if letter else []
    return position, values


class SystemFunctions:
    """`read` gives the text of a data file by the name that the test uses, or None."""

    def __init__(self, read: Callable[[str], str | None], plusargs: Sequence[str]) -> None:
        self.read, self.plusargs = read, [text.removeprefix("+") for text in plusargs]

    def call(self, state: SystemState, name: str, operands: Sequence[Operand]) -> tuple[SystemState, Value]:
        """Return the state after a call, and its result."""
        if name == "scanned":
            return state, state.scanned[operands[0]]
        if name in ("$random", "$urandom", "next seed") and operands:
            seed = next_seed(0 if type(operands[0]) is Unknown else operands[0])
            return state, seed if name == "next seed" else _random(seed) + (2**31 if name == "$urandom" else 0)
        if name == "$random":
            return state._replace(seed=(seed := next_seed(state.seed))), _random(seed)
        if name.startswith("$urandom"):
            ends = [0 if type(one[0]) is Unknown else one[0] & _WORD for one in operands] or [_WORD]
            low, high = sorted([*ends, 0][:2])
            seed = state.unsigned_seed if low == high else next_seed(state.unsigned_seed)
            return state._replace(unsigned_seed=seed), _in_range(seed, low, high)
        if name == "$sformatf":
            return state, int.from_bytes(re.sub(r"[^\0-~]", UNSAID, formatted(operands)).encode())
        if name == "$test$plusargs":
            return state, any(text.startswith(text_of(operands[0])) for text in self.plusargs)
        if name == "$value$plusargs":
            values = next(filter(None, (_scan(text, 0, text_of(operands[0]))[1] for text in self.plusargs)), [])
            return state._replace(scanned=tuple(values)), len(values)
        if name == "$sscanf":
            values = _scan(text_of(operands[0]), 0, text_of(operands[1]))[1]
            return state._replace(scanned=tuple(values)), len(values)
        return self._on_file(state, name, operands)

    def words_read(self, name: str, width: int, file: Operand, left: int, right: int, *ends: Value) -> dict[int, Value]:
        """Return the words that `$readmem` stores in a memory with these bounds, by their distance from the left one."""
        address, found = two_state(ends[0]) if ends else min(left, right), {}
        for is_address, value in _memory_words(self.read(text_of(file)) or "", name[-1]):
            if not is_address and min(left, right) <= address <= max(left, right):
                found[abs(address - left)] = value & (1 << width) - 1
            address = two_state(value) if is_address else address + 1
        return found

    def _on_file(self, state: SystemState, name: str, operands: Sequence[Operand]) -> tuple[SystemState, Value]:
        if name == "$fopen":
            reading = len(operands) > 1 and text_of(operands[1]).startswith("r")
            text = self.read(text_of(operands[0])) if reading else ""
            opened = state._replace(files=(*state.files, (text or "", 0)))
            return (state, 0) if text is None else (opened, 2**31 + 3 + len(state.files))
        number = -1 if type(operands[0][0]) is Unknown else operands[0][0] - 2**31 - 3
        if not 0 <= number < len(state.files):
            return state, -1
        (text, position), values = state.files[number], list[Value]()
        if name == "$feof":
            return state, position > len(text)
        if name == "$fgetc":
            position, result = position + 1, ord(text[position]) if position < len(text) else -1
        else:
            position, values = _scan(text, position, text_of(operands[1]))
            position += position == len(text) or (not values and text[position:].isspace()) * len(text)
            result = len(values) or -(position > len(text))
        files = (*state.files[:number], (text, position), *state.files[number + 1 :])
        return state._replace(files=files, scanned=tuple(values)), result


def functions_for(project: Project) -> SystemFunctions:
    """Return the system functions of a project's test, which can read its data files and no others."""
    paths = {posixpath.normpath(file.name): file.path for file in project.data}

    @cache
    def read(name: str) -> str | None:
        try:
            return paths[posixpath.normpath(name.replace("\\", "/"))].read_text("latin-1")
        except (KeyError, OSError):
            return None

    return SystemFunctions(read, project.values("plusarg"))
