"""Telling a licence banner from the spec that may stand in the same comment."""

import re

_LEGAL = re.compile(
    r"copyright|\(c\)\s*\d{4}|©|spdx-|\blicen[cs](?:e[ds]?|ing|ors?)\b(?! plate)|all rights reserved|\bwarrant(?:y|ies)\b"
    r"|permission (?:is hereby|to use|notice)|redistribut|\bliab(?:le|ility)\b|public domain|free software|merchantability"
    r"|source (?:code )?form|applicable law|disclaimer|endorse or promote|unencumbered|proprietary",
    re.IGNORECASE,
)
_ONE_LINE = re.compile(r"\W*(?:copyright|\(c\)|©|spdx-|licen[cs]e\s*:|all rights reserved)", re.IGNORECASE)


def without_licence(comment: str) -> str:
    """Return a comment without its notices of copyright, licence and warranty."""
    if not _LEGAL.search(comment):
        return comment
    kept = []
    for paragraph in comment.split("\n\n"):
        lines = paragraph.split("\n")
        legal = [number for number, line in enumerate(lines) if _LEGAL.search(line)]
        if legal and all(_ONE_LINE.match(lines[number]) for number in legal):
            lines = [line for number, line in enumerate(lines) if number not in legal]
        elif legal:
            # A notice runs from the start of its first sentence to the end of its last.
            ends = [number for number, line in enumerate(lines) if re.search(r"[.!)>]\W*$", line)]
            first = max((number + 1 for number in ends if number < legal[0]), default=0)
            first = legal[0] if _ONE_LINE.match(lines[legal[0]]) else first
            last = min((number for number in ends if number >= legal[-1]), default=len(lines))
            lines[first : last + 1] = []
        if not re.fullmatch(r"\s*(?:<?https?://\S+\s*)?", "".join(lines)):
            kept.append("\n".join(lines))
    return "\n\n".join(kept)
