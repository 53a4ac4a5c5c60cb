"""Merging two sets of changes to one text, line by line."""

from difflib import SequenceMatcher

from autochip_lsp.text import lines

_Hunk = tuple[int, int, tuple[str, ...]]


def merged(original: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Return `theirs` with our changes to `original`, and whether one of theirs had to give way to one of ours.

    The result has their line endings.
    """
    if theirs == original:
        return ours, False
    ending = lines.newline(theirs)
    if ending != lines.newline(original):
        original, ours = lines.with_newline(original, ending), lines.with_newline(ours, ending)
    base = lines.split(original)
    mine = _hunks(base, lines.split(ours))
    other = [hunk for hunk in _hunks(base, lines.split(theirs)) if hunk not in mine]
    kept = [hunk for hunk in other if not any(_overlap(hunk, one) for one in mine)]
    for start, end, new in sorted([*mine, *kept], reverse=True):
        base[start:end] = new
    return "".join(base), len(kept) < len(other)


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    found: list[_Hunk] = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new, autojunk=len(old) > 3000).get_opcodes():
        if tag == "replace" and i_end - i == j_end - j:
            found += [(i + n, i + n + 1, (new[j + n],)) for n in range(i_end - i)]
        elif tag != "equal":
            found.append((i, i_end, tuple(new[j:j_end])))
    return found


def _overlap(one: _Hunk, other: _Hunk) -> bool:
    return (one[0] < other[1] and other[0] < one[1]) or one[:2] == other[:2]
