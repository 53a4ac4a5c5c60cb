"""Laying a model's module out like the user's, so that the proposal changes only what it has to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from autochip_lsp.design.design_file import Design
from autochip_lsp.text import edits, lines
from autochip_lsp.verilog import pragmas, scanner

_LOOKAHEAD = 4


@dataclass(frozen=True)
class _Line:
    """A line of code, with the comments and blank lines above it."""

    above: str
    indent: str
    code: str
    comment: str
    ending: str

    @property
    def text(self) -> str:
        return self.above + self.indent + self.code + self.comment + self.ending


def fit(design: Design, module: str) -> str:
    """Return the same code as `module`, with the user's lines, comments, indentation and line endings wherever it agrees."""
    return fit_text(design.module, module, lines.newline(design.text))


def fit_text(original: str, module: str, ending: str) -> str:
    module = lines.with_newline(module.strip(), ending)
    mine, theirs = _lines(original, ending), _lines(module, ending)
    my_step, their_step = _step(mine), _step(theirs)

    def adopted(line: _Line) -> str:
        if not my_step or not their_step:
            return line.text
        return re.sub(f"(?m)^(?:{their_step})+", lambda m: my_step * (len(m.group()) // len(their_step)), line.text)

    old_keys, new_keys = ([scanner.fingerprint(line.code) for line in side] for side in (mine, theirs))
    pieces: list[str] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old_keys, new_keys, autojunk=len(mine) > 3000).get_opcodes():
        if tag == "equal":
            pieces += [line.text for line in mine[i:i_end]]
            continue
        for old, new in _paired(mine[i:i_end], theirs[j:j_end]):
            if old is None:
                pieces.append(adopted(new))
            else:
                code = _merged(old.code, new.code) + (old.comment or new.comment)
                pieces.append(old.above + old.indent + code + old.ending)
    merged = "".join(pieces).rstrip()
    meant = pragmas.hidden_lines(original) + pragmas.hidden_lines(module)
    if pragmas.hidden_lines(merged).keys() - meant.keys() or (
        pragmas.is_paired(original) and not pragmas.is_paired(merged)
    ):
        # The user's `translate_off` would now hide other code from synthesis.
        merged = pragmas.without_switches(merged)
    return merged if scanner.fingerprint(merged) == scanner.fingerprint(module) and _ends_in_code(merged) else module


def _paired(mine: list[_Line], theirs: list[_Line]) -> Iterator[tuple[_Line | None, _Line]]:
    """Yield each new line with the old one that it is a version of, if any."""
    if len(mine) == len(theirs):
        yield from zip(mine, theirs, strict=True)
        return
    for new in theirs:
        likeness = [SequenceMatcher(None, old.code, new.code).ratio() for old in mine[:_LOOKAHEAD]]
        if max(likeness, default=0) < 0.6:
            yield None, new
        else:
            index = likeness.index(max(likeness))
            yield mine[index], new
            mine = mine[index + 1 :]


def _merged(old: str, new: str) -> str:
    """Return the new line, with the old one's spacing and comments round the words that the two share."""
    mine, theirs = scanner.tokens(old), scanner.tokens(new)
    matcher = SequenceMatcher(None, [token.group() for token in mine], [token.group() for token in theirs])
    if matcher.ratio() < 0.5 or not mine:
        return new
    changes = []
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag == "replace":
            text = new[theirs[j].start() : theirs[j_end - 1].end()]
            changes.append(edits.TextEdit(mine[i].start(), mine[i_end - 1].end(), text))
        elif tag != "equal":
            # The space on either side of what comes or goes is the new line's.
            start, end = (
                mine[i - 1].end() if i else mine[0].start(),
                mine[i_end].start() if i_end < len(mine) else len(old),
            )
            text = new[theirs[j - 1].end() if j else 0 : theirs[j_end].start() if j_end < len(theirs) else len(new)]
            changes.append(edits.TextEdit(start, end, text))
    merged = edits.apply(old, changes)
    return merged if scanner.fingerprint(merged) == scanner.fingerprint(new) else new


def _ends_in_code(text: str) -> bool:
    """Return False if the text ends in a comment, which would swallow what follows the module on its line."""
    return not scanner.without_comments(text)[-1:].isspace()


def _lines(text: str, ending: str) -> list[_Line]:
    found, above = [], ""
    for line, bare in zip(lines.split(text), lines.split(scanner.without_comments(text)), strict=True):
        if not bare.strip():
            above += line
            continue
        content = line.rstrip("\r\n")
        start, end = len(content) - len(content.lstrip()), len(bare.rstrip())
        found.append(_Line(above, content[:start], content[start:end], content[end:], line[len(content) :] or ending))
        above = ""
    return found


def _step(side: list[_Line]) -> str:
    """Return the lines' unit of indentation."""
    steps = Counter(b.indent[len(a.indent) :] for a, b in pairwise(side) if len(b.indent) > len(a.indent))
    return steps.most_common(1)[0][0] if steps else ""
