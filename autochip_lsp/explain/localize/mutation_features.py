"""Spending a failure's share of work on changes to its suspects, and the signs that come of them."""

import math
from collections.abc import Iterable, Mapping, Sequence

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain.localize.mutant_effect import Attempts, Effect
from autochip_lsp.explain.localize.mutant_search import Cure, find_cures
from autochip_lsp.explain.localize.ranking import log_odds
from autochip_lsp.explain.localize.spectrum_features import Evidence, Features
from autochip_lsp.explain.localize.value_forcing import best_effects

# Counted in steps of the replay and not in seconds, so that an explanation is the same on every machine.
_WORK = (120_000, 15_000, 8_000, 4_000)
_WORK_FOR_EACH_SUSPECT = 3_500
_SHARE_FOR_VALUES = 0.08


class Experiments:
    """For the failures of one circuit, earliest first."""

    def __init__(self, cancel: Cancel) -> None:
        self._cancel, self._works = cancel, iter(_WORK)
        self._convincing: list[Cure] = []

    def signs(self, evidence: Evidence) -> dict[int, Features]:
        """Those of every statement: the evidence's own, and what the work allows on top."""
        signs, failure, replay = evidence.signs(), evidence.failure, evidence.replay
        work = min(next(self._works, 0), _WORK_FOR_EACH_SUSPECT * (len(evidence.involved) + 4))
        if not failure.faithful or failure.output not in replay.stretch.samples[failure.sample].expected:
            return signs

        def likeliest(statements: Iterable[int]) -> list[int]:
            return sorted(statements, key=lambda statement: -log_odds(signs[statement]))

        def add(more: Mapping[int, Features]) -> None:
            for statement, found in more.items():
                signs[statement] |= found

        attempts = Attempts(replay, failure)
        # One fault often spoils several outputs.
        again = [cure._replace(effect=attempts.effect(cure.change, None)) for cure in self._convincing if work]
        if any(cure.effect.perfect for cure in again):
            add(_of_edits({cure.change.statement: [cure] for cure in again}, evidence))
            return signs
        # An event that never came led to nothing, and may be the fault for that very reason.
        events: dict[int, list[int]] = {n: [] for n, one in signs.items() if "event" in one and "cone" in one}
        for_values = int(work * _SHARE_FOR_VALUES)
        effects = best_effects(attempts, {n: events[n] for n in likeliest(events)}, 2 * for_values, self._cancel)
        # Another edge is an edit already, so only its rivals are left to find.
        settled = any(effect.convincing for effect in effects.values())
        add({event: {"edge cures": effect.perfect} for event, effect in effects.items()})
        uses = {n: evidence.involved[n] for n in likeliest(evidence.involved) if n not in events}
        effects |= best_effects(attempts, uses, for_values, self._cancel)
        add(_of_values(effects))
        ran = likeliest(statement for statement, runs in enumerate(replay.tracer.runs) if runs)
        tried = find_cures(evidence, attempts, ran, for_values if settled else work - for_values, self._cancel)
        add(_of_edits(tried, evidence))
        if not self._convincing:
            self._convincing = [cures[-1] for cures in tried.values() if cures[-1].effect.convincing][:3]
        return signs


def _of_values(effects: Mapping[int, Effect]) -> dict[int, Features]:
    furthest = max((effect.reach for effect in effects.values()), default=0) or 1
    best = max((effect.gain for effect in effects.values()), default=0)
    return {
        statement: {
            "tried": 1,
            "closer": effect.closer,
            "mends": effect.mends,
            "gain": effect.gain,
            "best gain": effect.mends and effect.gain == best,
            "reach": effect.reach / furthest,
            "perfect": effect.perfect,
        }
        for statement, effect in effects.items()
    }


def _of_edits(tried: Mapping[int, Sequence[Cure]], evidence: Evidence) -> dict[int, Features]:
    furthest = max((cure.effect.reach for cures in tried.values() for cure in cures), default=0) or 1
    found = {}
    for statement, cures in tried.items():
        found[statement] = {"edits tried": min(1, math.log(1 + len(cures)) / 4)}
        if likely := [(cure.effect, 1 / (1 + cure.cost / 2)) for cure in cures if cure.effect.closer]:
            found[statement] |= {
                "edit closer": max(odds for _, odds in likely),
                "edit mends": max(effect.mends * odds for effect, odds in likely),
                "edit gain": max(effect.gain * odds for effect, odds in likely),
                "edit reach": max(effect.reach / furthest * odds for effect, odds in likely),
                "edit cures": max(effect.perfect * odds for effect, odds in likely),
                "edit convinces": any(effect.convincing for effect, _ in likely),
            }
            # With no part in the failure, it has none of the other signs to speak for it.
            if statement not in evidence.involved:
                found[statement]["edit cures aside"] = found[statement]["edit cures"]
    return found
