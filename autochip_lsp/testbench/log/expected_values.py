"""The expected value, for a testbench that gives it only in the text of a message."""

import re
from collections.abc import Mapping, Sequence

from autochip_lsp.rtl.ir import four_state

_VALUE = r"(?:\s+(?:value|result|output|to be|be|was|is))?(?:\s+\w+\s*=)?\s*[:=]?\s*(-?(?:(?:0x)?\d*'[bdh]|0[xb])?[0-9a-fxz_]+)\b"
_EXPECTED = re.compile(rf"\b(?:exp(?:ect(?:ed|ing)?)?|want(?:ed)?|should)(?![a-z]){_VALUE}", re.IGNORECASE)
_ACTUAL = re.compile(rf"\b(?:got|actual(?:ly)?|received|found|saw|observed)(?![a-z]){_VALUE}", re.IGNORECASE)
_PREFIXES = {"'b": 2, "0b": 2, "'d": 10, "'h": 16, "0x": 16}


def expected_in(lines: Sequence[str], outputs: Mapping[str, str]) -> dict[str, str]:
    """From the first line that has one. `outputs` has the values then, which tell the output and the base meant."""
    line, wanted = next(((line, found) for line in lines if (found := _EXPECTED.search(line))), ("", None))
    if wanted is None:
        return {}
    named = {name: bits for name, bits in outputs.items() if re.search(rf"\b{re.escape(name)}\b", line)}
    for name, bits in (named or outputs).items():
        shown = _ACTUAL.search(line) or re.search(rf"\b{re.escape(name)}{_VALUE}", line.replace(wanted.group(), ""))
        if shown is None and len(named or outputs) > 1:
            continue
        for base in (2, 10, 16) if len(wanted.group(1)) == len(bits) else (10, 16, 2):
            value = _parsed(wanted.group(1), base, len(bits))
            fits = shown is None or _parsed(shown.group(1), base, len(bits)) == (
                bits if four_state.known(bits) else None
            )
            if value is not None and value != bits and fits:
                return {name: value}
    return {}


def _parsed(text: str, base: int, width: int) -> str | None:
    prefixed = re.fullmatch(r"(?:(?:0x)?\d*('[bdh])|(0[xb]))(.+)", text.lower())
    if prefixed and not (base == 16 and prefixed.group(2) == "0b"):
        text, base = prefixed.group(3), _PREFIXES[prefixed.group(1) or prefixed.group(2)]
    try:
        value = int(text, base)
    except ValueError:
        return None
    return four_state.bits_of(value, width) if abs(value) >> width == 0 else None
