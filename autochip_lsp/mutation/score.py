"""How strong a testbench is: seed single bugs into a design that passes, and see which of them it lets through."""

import contextlib
import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.mutation.mutation import Mutation, applied
from autochip_lsp.mutation.operators import RULES, suggestions
from autochip_lsp.simulators.process.runner import cores
from autochip_lsp.text.diagnostic import Place

_BUGS = (
    *("reset-timing", "reset-polarity", "clock-edge", "swapped-branches", "wrong-operator", "polarity", "extra-term"),
    *("wrong-constant", "wrong-state", "loop-bound", "wrong-index", "extra-statement", "extra-guard", "priority"),
)
_PER_PLACE = 2
_MOST = 400
_LEAST_PATIENCE = 5.0
# Even an exhaustive testbench misses the bugs that change nothing, so the line is drawn well below all of them.
_WEAK_SHARE = 0.7
_FEWEST = 5


@dataclass(frozen=True)
class Survivor:
    """A seeded change that passes. It may be a gap in the testbench, or a change that makes no difference."""

    place: Place
    sentence: str


@dataclass(frozen=True)
class Strength:
    seeded: int
    """The bugs that compiled and were tried in the time given."""
    caught: int
    survivors: tuple[Survivor, ...]


def measure_strength(
    judge: Judge, module: str | None = None, seconds: float = 20, cancel: Cancel | None = None
) -> Strength:
    """Seed bugs into the user's module, or into `module` in its place. The judge decides each."""
    design = judge.project.design
    verdict = judge.check(cancel) if module is None else judge.verdict(module, cancel)
    module = design.module if module is None else module
    if not verdict.passed:
        message = f"`{design.name}` {verdict.summary}. A testbench's strength is measured on a design that passes it."
        raise SetupError(message, "not-passing")
    stop = Deadline(seconds, cancel)
    patience = _LEAST_PATIENCE + 20 * verdict.seconds

    def is_caught(text: str) -> bool | None:
        """Return None for a bug that does not compile. One that hangs the test is caught."""
        try:
            status = judge.verdict(text, Deadline(patience, stop)).status
        except Cancelled:
            stop.check()
            return True
        return None if status in ("compile-error", "rejected") else status != "pass"

    results: list[tuple[Mutation, bool]] = []
    with contextlib.suppress(Cancelled), ThreadPoolExecutor(judge.settings.jobs or cores()) as pool:
        bugs = _bugs(module, stop)
        # Read in order, since taking those that happen to end first would flatter the testbench.
        for (bug, _), caught in zip(bugs, pool.map(is_caught, [text for _, text in bugs]), strict=True):
            results += [] if caught is None else [(bug, caught)]
    if cancel is not None:
        cancel.check()
    whole = design.with_module(module)
    offset = whole.index(module, design.start)
    survivors = []
    for bug in sorted((bug for bug, caught in results if not caught), key=lambda bug: bug.edits[0]):
        edit = bug.edits[0]
        start = edit.end - len(module[edit.start : edit.end].lstrip())
        end = max(edit.start + len(module[edit.start : edit.end].rstrip()), start)
        survivors.append(
            Survivor(Place.of_span(design.path, whole, offset + start, offset + end), _sentence(module, bug))
        )
    return Strength(len(results), len(results) - len(survivors), tuple(survivors))


def _bugs(module: str, cancel: Cancel) -> list[tuple[Mutation, str]]:
    """Return the bugs to seed, a few at each place.

    Their order is fixed but scattered, so that any first part is a fair sample.
    """
    places: dict[tuple[str, int], list[tuple[Mutation, str]]] = {}
    seen = {module}
    for bug in suggestions(module, [rule for rule in RULES if rule.name in _BUGS], cancel=cancel):
        here = places.setdefault((bug.rule, bug.edits[0].start), [])
        if bug.places == 1 and len(here) < _PER_PLACE and (text := applied(module, bug)) and text not in seen:
            seen.add(text)
            here.append((bug, text))
    bugs = [bug for here in places.values() for bug in here]
    return sorted(bugs, key=lambda bug: hashlib.sha256(repr(bug[0].edits).encode()).digest())[:_MOST]


def _sentence(module: str, bug: Mutation) -> str:
    edit = bug.edits[0]
    old = module[edit.start : edit.end]
    if len(bug.edits) == 1 and old and edit.text and bug.in_expression and len(old + edit.text) < 60:
        return f"the testbench still passes if this `{old}` is `{edit.text}`"
    return f"the testbench still passes with {bug.sentence}"


def is_weak(strength: Strength) -> bool:
    return strength.seeded >= _FEWEST and strength.caught < _WEAK_SHARE * strength.seeded
