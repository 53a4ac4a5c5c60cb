"""From a variant that screened clean to a repair: trimmed, looked over, judged alone and confirmed."""

from collections import Counter
from dataclasses import dataclass, replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.batch.score import Trial
from autochip_lsp.judge.batch.screen import Screen
from autochip_lsp.judge.reseed import Stimulus, confirmation
from autochip_lsp.judge.vacuity import activity, is_vacuous
from autochip_lsp.mutation.mutation import applied, footprints, leaving_out, replayed
from autochip_lsp.mutation.operators import RULES, suggestions
from autochip_lsp.repair.code_smells import flaws, lint_findings
from autochip_lsp.repair.variant import Origin, Variant
from autochip_lsp.text import lines

_TIDYING = [rule for rule in RULES if rule.name.startswith("extra-")]
_POLISHINGS = 8


@dataclass(frozen=True)
class Repair:
    module: str
    verdict: Verdict
    origin: str
    """The offered text that it started from."""
    steps: tuple[str, ...]
    """A plain sentence for each change."""
    stimulus: Stimulus | None
    """None for a partial gain."""
    undo: bool = False
    """It only takes back what was changed since the last version that passed."""


class Acceptance:
    def __init__(self, judge: Judge, screen: Screen, region: tuple[int, int]) -> None:
        self._judge, self._screen, self._region = judge, screen, region
        self._hurdles: list[Trial] = []
        """Trials that have exposed a variant which had seemed right. Every later one meets them before it is judged."""
        self._lint: dict[Origin, Counter[str]] = {}
        self._activity: dict[Origin, dict[str, int]] = {}

    def sift(self, variants: list[Variant], cancel: Cancel) -> tuple[list[Variant], list[Variant]]:
        """Those that clear every hurdle, and the others, each with the trial that it failed."""
        fallen = []
        for trial in self._hurdles:
            size = max(self._screen.size(variants[0].text, trial), 1) if variants else 1
            texts = [variant.text for variant in variants]
            outcomes = [
                o for at in range(0, len(texts), size) for o in self._screen.run(texts[at : at + size], trial, cancel)
            ]
            tried = [(v, outcome) for v, outcome in zip(variants, outcomes, strict=True) if outcome]
            fallen += [replace(v, trial=trial, outcome=outcome) for v, outcome in tried if not outcome.clean]
            variants = [variant for variant, outcome in tried if outcome.clean]
        return variants, fallen

    def trimmed(self, variant: Variant, cancel: Cancel) -> Variant:
        """Without the steps that it does as well without."""
        while len(variant.steps) > 1:
            module = variant.origin.module
            shorter = [steps for n in range(len(variant.steps)) if (steps := leaving_out(module, variant.steps, n))]
            options = [replace(variant, text=replayed(module, steps), steps=steps) for steps in shorter]
            if not (good := self._as_good(variant, options, cancel)):
                break
            variant = min(good, key=lambda option: (not self.is_tidy(option), option.cost))
        return variant

    def polished(self, variant: Variant, cancel: Cancel) -> Variant:
        """Trimmed, and with what its steps have made needless taken out: `c ? 1 : 1` becomes `1`."""
        variant = self.trimmed(variant, cancel)
        for _ in range(_POLISHINGS):
            text, count = variant.text, flaws(variant.text).total()
            if not count:
                break
            touched = {lines.position(text, span.start)[0] for spans in footprints(variant.steps) for span in spans}
            options = [
                replace(variant, text=new, steps=(*variant.steps, replace(change, cost=0.1)))
                for change in suggestions(text, _TIDYING, cancel=cancel, region=self._region)
                if len(change.edits) == 1
                and any(
                    lines.position(text, change.edits[0].start)[0]
                    <= n
                    <= lines.position(text, change.edits[0].end - 1)[0]
                    for n in touched
                )
                and (new := applied(text, change))
            ]
            options = [option for option in options[:40] if flaws(option.text).total() < count]
            if not (good := self._as_good(variant, options, cancel)):
                break
            variant = self.trimmed(min(good, key=lambda option: len(option.text)), cancel)
        return variant

    def is_tidy(self, variant: Variant) -> bool:
        origin, project = variant.origin, self._judge.project
        if flaws(variant.text) - origin.flaws:
            return False
        if origin not in self._lint:
            self._lint[origin] = lint_findings(project, origin.base)
        # slang only warns of what it can compile, so an error in the base hides warnings that were there all along.
        hidden = any(code in ("syntax", "semantic", "undeclared") for code in self._lint[origin])
        return hidden or not lint_findings(project, variant.text) - self._lint[origin]

    def _as_good(self, variant: Variant, options: list[Variant], cancel: Cancel) -> list[Variant]:
        outcomes = self._screen.run([option.text for option in options], variant.trial, cancel)
        tried = zip(options, outcomes, strict=True)
        return self.sift(
            [o for o, outcome in tried if outcome and outcome.distance <= variant.outcome.distance], cancel
        )[0]

    def decide(self, variant: Variant, cancel: Cancel) -> Repair | Variant | None:
        """A repair; or the variant on a trial that shows what is still wrong with it; or None if it leads nowhere."""
        verdict = self._judge.verdict(variant.text, cancel)
        if not verdict.passed:
            return self.exposed(variant, Trial(), cancel)
        if verdict.warnings > variant.origin.verdict.warnings or self.has_gone_quiet(variant, True, cancel):
            return None
        confirmed = confirmation(self._judge, variant.text, cancel, at_once=verdict.seconds < 1)
        if confirmed.stimulus == "stock-only":
            return self.exposed(variant, Trial(confirmed.stream), cancel)
        return self.told(variant, verdict, confirmed.stimulus) if variant.steps else None

    def exposed(self, variant: Variant, trial: Trial | None, cancel: Cancel) -> Variant | None:
        """The variant on this trial, or on a longer one if that is what it takes to see it fail."""
        while trial is not None and (outcome := self._screen.run([variant.text], trial, cancel)[0]):
            if not outcome.clean:
                self._hurdles += [trial] if trial not in (*self._hurdles, Trial()) else []
                return replace(variant, trial=trial, outcome=outcome)
            trial = self._screen.longer(outcome, trial)
        return None

    def has_gone_quiet(self, variant: Variant, passes: bool, cancel: Cancel) -> bool:
        if variant.outcome.expected is not None and variant.outcome.clean:
            return False  # every output was seen to equal the reference's
        origin = variant.origin
        if origin not in self._activity:
            ended = origin.verdict.status != "timeout"
            self._activity[origin] = activity(self._judge, origin.base, cancel) if ended else {}
        return is_vacuous(self._judge, variant.text, self._activity[origin], passes, cancel)

    def told(self, variant: Variant, verdict: Verdict, stimulus: Stimulus | None) -> Repair:
        """A step that lies within one line names it, as the line is numbered in the repaired file."""
        design, module = self._judge.project.design, variant.origin.module
        whole = design.with_module(variant.text)
        above = lines.position(whole, whole.index(variant.text, design.start))[0] - 1
        sentences = []
        for n, step in enumerate(variant.steps):
            at, end = min(edit.start for edit in step.edits), max(edit.end for edit in step.edits)
            local = "\n" not in module[at:end].strip() and "`" in step.sentence
            for later in variant.steps[n + 1 :]:
                at += sum(len(edit.text) - (edit.end - edit.start) for edit in later.edits if edit.end <= at)
            line = above + lines.position(variant.text, min(at, len(variant.text)))[0]
            sentences.append(f"{step.sentence} (line {line})" if local else step.sentence)
            module = replayed(module, [step])
        return Repair(variant.text, verdict, variant.origin.module, tuple(sentences), stimulus)
