"""How alike two signals' names are."""

import os
import re
from functools import lru_cache
from itertools import pairwise

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_AFFIXES = frozenset(("i", "o", "in", "out", "w", "r", "q", "d", "reg", "wire", "new", "next", "nxt", "comb", "tmp"))


@lru_cache(maxsize=16384)
def likeness(one: str, other: str) -> float:
    """Return from 0 to 1 how much of their starts and ends two names share."""
    shared = len(os.path.commonprefix([one, other])) + len(os.path.commonprefix([one[::-1], other[::-1]]))
    return min(2 * shared / (len(one) + len(other) or 1), 1.0)


@lru_cache(maxsize=16384)
def shared_words(one: str, other: str) -> float:
    """Return from 0 to 1 how many of their words two names share, such affixes as `_i` and `_next` aside."""
    ours, theirs = words_of(one), words_of(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


@lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """Return the words of a name, without its affixes unless it has nothing else."""
    words = frozenset(word.lower() for word in _WORDS.findall(name))
    return words - _AFFIXES or words


def shared_pairs(name: str, other: str) -> float:
    """Return from 0 to 1 how many pairs of letters two names share, less their instances."""
    pairs, others = (set(pairwise(f" {one.rpartition('.')[2]} ")) for one in (name, other))
    return len(pairs & others) / len(pairs | others)
