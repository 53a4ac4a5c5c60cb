"""Putting first the changes that the explanation of a failure points at."""

from autochip_lsp.cancel import Cancel
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.judge import Judge
from autochip_lsp.repair.neighbours import Chain
from autochip_lsp.repair.variant import Variant

_SLOW_SECONDS = 0.3
_WEIGHT = 1.5
_CURES = {
    "early": ("made-registered", "assignment-kind", "wrong-signal"),
    "late": ("made-combinational", "early-state", "wrong-signal"),
    "inverted": ("polarity", "swapped-branches", "reset-polarity"),
    "never-reset": ("missing-reset", "initial-value", "missing-assignment"),
    "unknown": ("missing-reset", "initial-value", "missing-default", "missing-default-arm"),
    "reset": ("reset-timing", "reset-polarity", "needless-reset", "far-constant"),
    "bits": ("wrong-index", "bit-order", "register-width", "extension"),
    "stuck": ("missing-assignment", "constant-for-signal", "missing-transition"),
    "offset": ("wrong-constant", "far-constant", "off-by-one"),
}


class Steering:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.known: dict[str, Explanation] = {}
        """The explanations that the caller already has, by module."""
        self._clues: dict[Variant, tuple[list[tuple[int, int, float]], set[str]]] = {}

    def ordered(self, variant: Variant, chains: list[Chain], cancel: Cancel) -> list[Chain]:
        if variant not in self._clues:
            self._clues[variant] = self._explained(variant, cancel)
        suspects, cures = self._clues[variant]

        def rank(chain: Chain) -> float:
            change = chain[0]
            at = change.edits[0].start
            blame = max((share for start, end, share in suspects if start <= at <= end), default=0.0)
            # What was solved for is a better bet than anything guessed.
            solved = change.rule.startswith(("solved", "inverted"))
            return change.cost - _WEIGHT * (blame + solved) - 0.3 * (change.rule in cures)

        return sorted(filter(None, chains), key=rank)

    def _explained(self, variant: Variant, cancel: Cancel) -> tuple[list[tuple[int, int, float]], set[str]]:
        """The suspect lines, each with its blame relative to the worst, and the rules that fit the pattern."""
        text, origin, design = variant.text, variant.origin, self._judge.project.design
        if origin.verdict.seconds > _SLOW_SECONDS:
            return [], set()
        verdict = origin.verdict if text == origin.base else self._judge.verdict(text, cancel)
        explanation = self.known.get(text) or explain(self._judge, text, verdict, cancel)
        offset = design.with_module(text).index(text, design.start)
        suspects, cures = [], set[str]()
        for failure in explanation.failures if explanation else ():
            cures.update(_CURES.get(failure.pattern.kind, ()) if failure.pattern else ())
            mine = [suspect for suspect in failure.suspects if suspect.place.file == design.path and suspect.score > 0]
            for suspect in mine:
                start = text.rfind("\n", 0, max(suspect.start - offset, 0)) + 1
                suspects.append((start, suspect.end - offset, (suspect.score / mine[0].score) ** 0.5))
        return suspects, cures
