"""How strong a testbench is: seed single bugs into a design that passes, and see which of them it lets through."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel, Cancelled, Deadline
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.judge.batch.screen import Screen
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
_BATCH = 40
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
    """Of the user's module, or of `module` in its place. Each survivor has passed the judge alone."""
    design = judge.project.design
    verdict = judge.check(cancel) if module is None else judge.verdict(module, cancel)
    module = design.module if module is None else module
    if not verdict.passed:
        message = f"`{design.name}` {verdict.summary}. A testbench's strength is measured on a design that passes it."
        raise SetupError(message, "not-passing")
    stop, bugs = Deadline(seconds, cancel), _bugs(module)
    screen = Screen(judge, module, verdict, cancel)
    size = max(min(screen.size(module, Trial()), _BATCH), 1)

    def trial(batch: list[tuple[Mutation, str]]) -> list[tuple[Mutation, bool]]:
        """Each bug that was decided in time, and whether it was caught."""
        decided = []
        try:
            for (bug, text), outcome in zip(batch, screen.run([text for _, text in batch], Trial(), stop), strict=True):
                if outcome is not None and not outcome.clean and outcome.expected is None:
                    decided.append((bug, True))
                # Differing from a reference is not yet being caught: the testbench may not compare that output.
                elif (status := judge.verdict(text, stop).status) not in ("compile-error", "rejected"):
                    decided.append((bug, status != "pass"))
        except Cancelled:
            # Caught bugs are decided sooner than survivors, so half a batch would flatter the testbench.
            return []
        return decided

    with ThreadPoolExecutor(judge.settings.jobs or cores()) as pool:
        results = [
            pair
            for found in pool.map(trial, [bugs[at : at + size] for at in range(0, len(bugs), size)])
            for pair in found
        ]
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


def _bugs(module: str) -> list[tuple[Mutation, str]]:
    """A few at each place, in an order that is fixed but scattered, so that any first part is a fair sample."""
    places: dict[tuple[str, int], list[tuple[Mutation, str]]] = {}
    seen = {module}
    for bug in suggestions(module, [rule for rule in RULES if rule.name in _BUGS]):
        here = places.setdefault((bug.rule, bug.edits[0].start), [])
        if (
            not bug.sentence.endswith(" places")
            and len(here) < _PER_PLACE
            and (text := applied(module, bug))
            and text not in seen
        ):
            seen.add(text)
            here.append((bug, text))
    bugs = [bug for here in places.values() for bug in here]
    return sorted(bugs, key=lambda bug: hashlib.sha256(repr(bug[0].edits).encode()).digest())[:_MOST]


def _sentence(module: str, bug: Mutation) -> str:
    edit = bug.edits[0]
    old = module[edit.start : edit.end]
    if len(bug.edits) == 1 and old and edit.text and " changed to " in bug.sentence and len(old + edit.text) < 60:
        return f"the testbench still passes if this `{old}` is `{edit.text}`"
    return f"the testbench still passes with {bug.sentence}"


def is_weak(strength: Strength) -> bool:
    return strength.seeded >= _FEWEST and strength.caught < _WEAK_SHARE * strength.seeded
