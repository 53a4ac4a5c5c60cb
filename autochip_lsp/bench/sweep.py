"""From the values to sweep over to the arms of an experiment: one for each way of searching."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autochip_lsp.api.models import Rung, ladder
from autochip_lsp.bench.recorded import Replay
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings, load

# The bench's total is what limits spending, so that no search is quietly cut short by the editor's default.
_UNLIMITED = 1e6


@dataclass(frozen=True)
class Arm:
    settings: Settings
    rungs: tuple[Rung, ...] = ()
    replay: Replay | None = None
    raw_feedback: bool = False
    baseline: str | None = None
    """The id of the zero-shot arm that has the same budget of replies."""

    @property
    def models(self) -> tuple[str, ...]:
        return self.replay.models if self.replay else tuple(rung.model.name for rung in self.rungs)

    @property
    def repairs(self) -> bool:
        return self.settings.repair_seconds > 0

    @property
    def label(self) -> str:
        settings = self.settings
        models = " > ".join(name.partition(":")[2] for name in self.models)
        traits = {
            models or "no model": True,
            f"k={settings.candidates} d={settings.depth}": bool(models),
            "paper": settings.preset == "paper",
            "full context": settings.context == "full",
            "raw feedback": self.raw_feedback,
            f"repair {settings.repair_seconds:g} s": self.repairs,
        }
        return ", ".join(trait for trait, holds in traits.items() if holds)

    @cached_property
    def definition(self) -> dict[str, Any]:
        """All that makes two arms differ. It holds no path, so shards on other machines agree on it."""
        names = ("preset", "candidates", "depth", "context", "repair_seconds", "reply_tokens")
        return {name: getattr(self.settings, name) for name in names} | {
            "models": list(self.models),
            "starts": [rung.start_depth for rung in self.rungs],
            "feedback": "raw" if self.raw_feedback or self.settings.preset == "paper" else "explained",
            "task_budget": None if self.settings.budget == _UNLIMITED else self.settings.budget,
            "replay": self.replay and self.replay.digest,
        }

    @cached_property
    def id(self) -> str:
        digest = hashlib.sha256(json.dumps(self.definition, sort_keys=True).encode()).hexdigest()[:8]
        return re.sub(r"[^\w.]+", "-", self.label.replace("=", ""))[:80].strip("-.") + f"-{digest}"

    def as_json(self) -> dict[str, Any]:
        return {"label": self.label, **self.definition, "baseline": self.baseline}


@dataclass(frozen=True)
class Sweep:
    """Every combination is an arm. An empty axis leaves its setting alone."""

    folder: Path | None = None
    """Whose project settings apply."""
    sources: Sequence[Mapping[str, Any] | Replay] = ()
    """Each is a recording, or the settings that name the models."""
    axes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Values by the name of their setting."""
    feedback: Sequence[str] = ()
    task_budget: float | None = None
    baselines: bool = False

    def arms(self) -> list[Arm]:
        if self.baselines and self.task_budget is not None:
            raise SetupError(
                "A baseline asks for all its replies at once, so --task-budget would leave it fewer than its arm gets. "
                "Limit the total with --budget alone.",
                "usage",
            )
        axes = {name: values for name, values in self.axes.items() if values}
        found: dict[str, Arm] = {}
        for source, feedback, *values in itertools.product(
            self.sources or [{}], self.feedback or ["explained"], *axes.values()
        ):
            arm = self._arm(source, dict(zip(axes, values, strict=True)), feedback == "raw")
            for one in _with_baseline(arm) if self.baselines else [arm]:
                found.setdefault(one.id, one)
        return list(found.values())

    def _arm(self, source: Mapping[str, Any] | Replay, flags: dict[str, Any], raw: bool) -> Arm:
        flags["budget"] = _UNLIMITED if self.task_budget is None else self.task_budget
        if isinstance(source, Replay):
            if source.final and flags.pop("depth", 1) > 1:
                raise SetupError("A replayed ladder has one round for each of its two recordings. Leave out -d.")
            flags = {"candidates": source.candidates, "depth": source.depth} | flags
        else:
            flags |= source
        settings = load(self.folder, flags=flags)
        paper = settings.preset == "paper"
        # What makes no difference to a search must not make a second arm of it.
        settings = replace(
            settings,
            repair_seconds=0.0 if paper else float(settings.repair_seconds),
            context=settings.context if settings.depth else "succinct",
        )
        raw = raw and not paper
        if isinstance(source, Replay):
            return Arm(settings, (), source, raw)
        return Arm(settings, ladder(settings), None, raw)


def _with_baseline(arm: Arm) -> Iterator[Arm]:
    """Yield the arm, and a baseline that asks its first model for as many replies, with no feedback or repair."""
    settings = arm.settings
    replies = settings.candidates * (settings.depth + 1)
    if not arm.models or not (settings.depth or arm.repairs):
        yield arm
        return
    replay = arm.replay and Replay(arm.replay.first)
    if replay and replay.candidates < replies:
        raise SetupError(
            f"The baseline of {arm.label} needs {replies} replies at depth 0, and the recording has "
            f"{replay.candidates}. Lower -k or -d, or leave out --baselines."
        )
    zero_shot = replace(settings, candidates=replies, depth=0, context="succinct", repair_seconds=0.0)
    baseline = Arm(zero_shot, arm.rungs[:1], replay)
    yield replace(arm, baseline=baseline.id)
    yield baseline
