"""The values of a table's column, as bits. A value whose base is in doubt is an error, never a guess."""

import re
from collections.abc import Sequence

BASES = {"bin": 2, "binary": 2, "dec": 10, "decimal": 10, "hex": 16, "hexadecimal": 16}
_WORDS = {"true": "1", "false": "0", "-": "x", "?": "x", "*": "x", "–": "x", "—": "x"}
_PREFIXES = {"0x": 16, "0b": 2, "'h": 16, "'b": 2, "'d": 10, "'o": 8}
_DIGITS = {2: "[01xz?]+", 8: "[0-7xz?]+", 10: r"[-+]?[0-9]+", 16: "[0-9a-fxz?]+"}
_NAMES = {2: "binary", 8: "octal", 10: "decimal", 16: "hex"}


class BadValue(Exception):
    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def is_value(cell: str) -> bool:
    digits, base = _split(cell, None)
    return bool(re.fullmatch(f"{_DIGITS[10]}|{_DIGITS[base or 16]}", digits))


def is_bare_hex(cell: str) -> bool:
    digits, base = _split(cell, None)
    return base is None and bool(re.fullmatch(_DIGITS[16], digits) and re.search("[a-f]", digits))


def read_column(name: str, cells: Sequence[str], width: int, base: int | None, hex_nearby: bool) -> list[str]:
    """Each cell as `width` characters of 0, 1, x and z. `hex_nearby` is whether another column has hex with no prefix."""
    values = [_split(cell, base) for cell in cells]
    for row, cell in enumerate(cells):
        if not cell:
            raise BadValue(row, f"`{name}` has no value. Write one, or x for don't care.")
        if re.fullmatch(r"[\d.,]+E[-+]\d+", cell, re.IGNORECASE):
            message = f"`{cell}` for `{name}` is a spreadsheet's rounding of what was typed."
            raise BadValue(row, f"{message} Format the column as text, and enter the value again.")
        if not is_value(cell):
            raise BadValue(
                row, f"`{cell}` is no value for `{name}`. Write it as 12, 0x0c or 0b1100, or x for don't care."
            )
    bare = {row: digits for row, (digits, own) in enumerate(values) if own is None and digits not in ("x", "z")}
    base = base or _base(name, bare, width, hex_nearby)
    column = []
    for row, (digits, own) in enumerate(values):
        if base == 2 and own == 16 and re.fullmatch(f"0[xX][01]{{{max(width - 2, 0)}}}", cells[row]):
            message = f"`{cells[row]}` for `{name}` is ambiguous: it could be hex, or binary with a don't-care."
            raise BadValue(row, f"{message} Head the column `{name} (bin)`, or write it as 'h{digits}.")
        if (bits := _bits(digits, own or base, width)) is None:
            fault = "is not" if not re.fullmatch(_DIGITS[own or base], digits) else f"does not fit its {width} bits as"
            message = (
                f"`{cells[row]}` for `{name}` {fault} {_NAMES[own or base]}. Correct it, or give its base, as in 0x1f."
            )
            raise BadValue(row, message)
        column.append(bits)
    return column


def _split(cell: str, base: int | None) -> tuple[str, int | None]:
    """The digits, and the base that the cell itself gives."""
    # A spreadsheet keeps leading zeros as '0011 or ="0011", and writes 3 as 3.0 or 3.00.
    text = re.sub(r"""^'(?=\d)|^="(.*)"$""", r"\1", cell.lower().replace("−", "-"))
    text = re.sub(r"(?<=\d)[.,]00?$", "", _WORDS.get(text, text)).replace("_", "")
    found = re.fullmatch(r"(?:\d*(')s?([bodh])|(0[xb]))\s*(\w[\w?]*|\?+)", text)
    if not found or (found[3] == "0b" and (base == 16 or not re.fullmatch(_DIGITS[2], found[4]))):
        return text, None
    if found[3] == "0x" and base != 16 and re.fullmatch("[01]*x[01x]*", found[4]):
        return text, None  # 0xx1 is binary with don't-cares
    if found[3] == "0x" and base == 2:
        return text, None if re.fullmatch(_DIGITS[2], text) else 16
    return found[4], _PREFIXES[found[3] or found[1] + found[2]]


def _base(name: str, bare: dict[int, str], width: int, hex_nearby: bool) -> int:
    """The base of the values that give none: the only one in which all of them fit, or plain decimal."""
    fitting = [base for base in (10, 2, 16) if all(_bits(digits, base, width) for digits in bare.values())]
    long = [row for row, digits in bare.items() if len(digits) > 1]
    if not fitting:
        return 16 if any(re.search("[a-f]", digits) for digits in bare.values()) else 10
    if len(fitting) == 1 or not long:
        return fitting[0]
    padded = any(bare[row].startswith("0") for row in long)
    if 2 in fitting and all(len(digits) == width for digits in bare.values()):
        return 2
    if fitting == [10, 16] and not padded and not hex_nearby:
        return 10
    doubtful = [row for row in long if len({_bits(bare[row], base, width) for base in fitting}) > 1]
    if not doubtful:
        return fitting[0]
    kinds = [_NAMES[base] for base in fitting]
    headings = " or ".join(f"`{name} ({kind[:3]})`" for kind in kinds)
    message = f"`{bare[doubtful[0]]}` for `{name}` is ambiguous: its base could be {' or '.join(kinds)}."
    raise BadValue(doubtful[0], f"{message} Head the column {headings}, or write values as 0b10, 'd10 or 0x10.")


def _bits(digits: str, base: int, width: int) -> str | None:
    if digits in ("x", "z"):
        return digits * width
    if not re.fullmatch(_DIGITS[base], digits) or len(digits) > 4000:
        return None
    if base == 10:
        value = int(digits)
        return f"{value % 2**width:0{width}b}" if -(2 ** (width - 1)) <= value < 2**width else None
    each = base.bit_length() - 1
    bits = "".join(d * each if d in "xz" else f"{int(d, base):0{each}b}" for d in digits.replace("?", "x"))
    spare = bits[:-width]
    return None if "1" in spare or (base == 2 and spare.strip("0")) else bits[-width:].rjust(width, "0")
