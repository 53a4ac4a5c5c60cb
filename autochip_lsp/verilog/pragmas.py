"""Comments that hide code from synthesis. No simulation can tell where they stand."""

import re
from collections import Counter

from autochip_lsp.text import edits, lines
from autochip_lsp.verilog import scanner

_SWITCH = re.compile(r"\W*\w+\s+(?:translate|synthesis)[_ ](off|on)\b", re.IGNORECASE)


def hidden_lines(text: str) -> Counter[str]:
    """Count each line of code after a `translate_off` and before its `translate_on`, without its layout."""
    hidden, start = [], None
    for begin, end, state in _switches(text):
        if state == "off" and start is None:
            start = end
        elif state == "on" and start is not None:
            hidden.append(text[start:begin])
            start = None
    hidden += [] if start is None else [text[start:]]
    found = (line for part in hidden for line in lines.split(scanner.without_comments(part)))
    return Counter(scanner.fingerprint(line) for line in found if line.strip())


def is_paired(text: str) -> bool:
    states = [state for _, _, state in _switches(text)]
    return states == ["off", "on"] * (len(states) // 2)


def without_switches(text: str) -> str:
    """Return the text without its `translate_off` and `translate_on` comments, and lines that held nothing else."""
    changes = []
    for begin, end, _ in _switches(text):
        before, after = text[:begin].rstrip(" \t"), re.match(r"[ \t]*(?:\r\n|\r|\n)", text[end:])
        alone = after and before[-1:] in "\r\n"
        changes.append(
            edits.TextEdit(len(before), end + after.end(), "") if after and alone else edits.TextEdit(begin, end, " ")
        )
    return edits.apply(text, changes)


def _switches(text: str) -> list[tuple[int, int, str]]:
    found = ((begin, end, _SWITCH.match(text, begin, end)) for begin, end in scanner.comments(text))
    return [(begin, end, switch[1].lower()) for begin, end, switch in found if switch]
