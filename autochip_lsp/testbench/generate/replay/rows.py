"""What another design would have to do at the pins to pass a recorded test."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, groupby

from autochip_lsp.testbench.generate.replay.recording import (
    NO_SITE,
    Action,
    Assertion,
    PinRead,
    PinRecording,
    RecordedTest,
    ReplayRow,
    ValueRange,
)

_MAX_ROWS_AFTER_FAILURE = 6000
_CHECKS = ("check", "within", "differ", "known")


def replay_rows(recording: PinRecording) -> list[ReplayRow]:
    """Return the replay in order of time, cut some way after the first failure.

    A failure that does not say what it wanted is left out if another test has one that does.
    """
    is_told = any(map(_is_told, recording.tests))
    rows = [
        *recording.writes,
        *(row for test in recording.tests for row in _rows(test, not _is_told(test) and (is_told or not test.failure))),
    ]
    rows.sort(key=lambda row: row.moment)
    first = next((n for n, row in enumerate(rows) if row.site is not None), len(rows))
    # All the bits of a word that is gathered slowly belong to the first failure.
    ends = [test.failure.moment for test in recording.tests if test.failure and (_is_told(test) or not is_told)]
    first = max(first, sum(row.moment <= ends[0] for row in rows) if ends else 0)
    after = sum(total <= _MAX_ROWS_AFTER_FAILURE for total in accumulate(row.toggles or 1 for row in rows[first:]))
    checks = [n + 1 for n, row in enumerate(rows[: first + after]) if row.action in _CHECKS]
    return rows[: max(checks, default=0)]


def _is_told(test: RecordedTest) -> bool:
    """Return True if the test fails, and a replay can show what was wanted instead."""
    return test.failure is not None and any(read.usable and read.is_wrong for read in test.failure.reads)


def _rows(test: RecordedTest, only_settled: bool) -> Iterator[ReplayRow]:
    yield ReplayRow(test.moment, "begin")
    failure, settled = test.failure, test.settled
    moments = [one.moment for one in test.assertions]
    is_unseen = failure is not None and not failure.known and not failure.reads
    for read in (read for read in test.reads if read.usable and not (only_settled and read.moment > settled)):
        doubtful = read.moment > settled
        # A value that went out of sight may have reached an assertion whose operands came from nowhere.
        at = bisect_left(moments, read.moment)
        hidden = is_unseen if doubtful else any(one.exact and not one.reads for one in test.assertions[at : at + 1])
        is_idle = not read.is_asserted and not read.steering and not read.staying
        whole = is_idle and (hidden or (len(read.bits) == 1 and not read.followed))
        yield from _steering(read, set(range(len(read.bits))) if whole else read.steering, doubtful)
        yield from _asserted(read)
    if failure is not None and not only_settled and not _is_told(test):
        yield from _otherwise(test, failure)


def _runs(bits: set[int]) -> Iterator[list[int]]:
    """Yield each run of adjacent bits, from its highest."""
    for _, run in groupby(enumerate(sorted(bits)), lambda pair: pair[1] - pair[0]):
        yield [bit for _, bit in run][::-1]


def _row(read: PinRead, action: Action, run: list[int], site: int | None = None) -> ReplayRow:
    bits = "".join(read.wanted.get(bit, read.bits[-1 - bit]) for bit in run)
    return ReplayRow(read.moment, action, read.path, bits, run[-1], site)


def _range_row(read: PinRead, action: Action, values: ValueRange, site: int | None = None) -> ReplayRow:
    first, reach = (format(number, f"0{values.size}b") for number in (values.first, values.values - 1))
    return ReplayRow(read.moment, action, read.path, first, values.low, site, reach)


def _asserted(read: PinRead) -> Iterator[ReplayRow]:
    site = (NO_SITE if read.site is None else read.site) if read.is_wrong else None
    yield from (_row(read, "check", run, site) for run in _runs(set(read.wanted)))
    yield from (_range_row(read, "within", values, site) for values in sorted(read.allowed))
    yield from (_row(read, "known", run, site) for run in _runs(read.numeric - read.wanted.keys()))


def _staying(read: PinRead) -> list[ValueRange]:
    """Return the ranges that the read is in, and that another value could leave."""
    return [one for one in sorted(read.staying) if one.values < 2**one.size and one.admits(read.bits)]


def _steering(read: PinRead, bits: set[int], doubtful: bool) -> Iterator[ReplayRow]:
    """Yield what keeps the test on its recorded course. Before a `doubtful` part, a design must keep to that."""
    asserted = {*read.wanted, *read.numeric, *(bit for values in read.allowed for bit in values.bits)}
    # A value that ends a polling loop and is then asserted may rightly come later.
    overruled = asserted if read.is_wrong or not doubtful else set()
    free = {bit for bit in bits - overruled if doubtful or read.bits[-1 - bit] in "01"}
    yield from (_row(read, "follow" if doubtful else "check", run) for run in _runs(free))
    right = "".join(read.wanted.get(bit, read.bits[-1 - bit]) for bit in reversed(range(len(read.bits))))
    for values in _staying(read):
        if overruled.isdisjoint(values.bits) or (doubtful and read.wanted and values.admits(right)):
            yield _range_row(read, "stay" if doubtful else "within", values)


def _otherwise(test: RecordedTest, failure: Assertion) -> Iterator[ReplayRow]:
    """Yield a row that fails a design which takes the same course, for a failure that does not say what it wanted."""
    before = [read for read in test.reads if read.usable and read.moment <= failure.moment and not read.is_asserted]
    steering = [read for read in before if read.steering or read.staying]
    subjects = (
        [read for read in failure.reads if read.usable and not read.is_asserted]
        or [read for read in before if read.path == test.awaited]
        or sorted(steering, key=lambda read: read.waited_since or read.moment)
        or before
    )
    if not subjects:
        return
    read, site = subjects[-1], NO_SITE if failure.site is None else failure.site
    ranges = _staying(read)
    row = _row(read, "differ", next(_runs(read.steering or set(range(len(read.bits))))), site)
    if (read.steering or not ranges) and not row.bits.strip("01"):
        ranges = [ValueRange(row.low, len(row.bits), int(row.bits, 2), 1)]
    yield _range_row(read, "within", ranges[0].complement, site) if ranges else row
