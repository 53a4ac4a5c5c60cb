"""Finding the reads behind a failed comparison by their names and values, where the recorder lost track of them."""

import re
from collections.abc import Sequence
from typing import Any

from autochip_lsp.testbench.generate.replay.recording import PinRead


def matched(reads: Sequence[PinRead], sides: list[Any], names: frozenset[str]) -> list[tuple[PinRead, int, str]]:
    """Return the wanted bits of the reads that hold one side of a failed comparison, found by their values.

    This is for values that went through a library, such as a fixed-point number.
    """
    signals: dict[str, list[PinRead]] = {}
    for read in reads[-20_000:]:
        signals.setdefault(read.path, []).append(read)
    hinted = [path for path in signals if names & {path.rpartition(".")[2], re.split(r"[._]", path)[-1]}]
    for got, want in (sides, sides[::-1]) if sides and None not in sides else ():
        many = isinstance(got, list)
        if many != isinstance(want, list) or (many and len(got) != len(want)):
            continue
        for path in hinted or (signals if many and len(got) > 3 else ()):
            history = signals[path]
            width = len(history[0].bits)
            scales = [1] if not isinstance(got, float) else [2**n for n in range(width + 1)]
            for scale in scales:
                had, needed = ([value * scale for value in (side if many else [side])] for side in (got, want))
                if all(value % 1 == 0 for value in (*had, *needed)) and (run := _latest_run(history, had, width)):
                    pairs = zip(run, needed, strict=True)
                    return [(read, bit, str(int(value) >> bit & 1)) for read, value in pairs for bit in range(width)]
    return []


def _latest_run(history: Sequence[PinRead], values: Sequence[float], width: int) -> Sequence[PinRead]:
    if not all(-(2**width) < value < 2**width for value in values):
        return []
    wanted = [format(int(value) % 2**width, f"0{width}b") for value in values]
    seen = [read.bits for read in history]
    ends = range(len(seen), len(wanted) - 1, -1) if len(wanted) > 1 else [len(seen)]
    return next((history[end - len(wanted) : end] for end in ends if seen[end - len(wanted) : end] == wanted), [])
