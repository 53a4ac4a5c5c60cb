"""Which searches a bench will run, and the most that they can cost."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.api.models import Message, Model, Request, conversation
from autochip_lsp.bench.results import total
from autochip_lsp.bench.suites import Task
from autochip_lsp.bench.sweep import Arm

_FEEDBACK_BYTES = 8000
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Job:
    arm: Arm
    task: Task

    @property
    def key(self) -> tuple[str, str]:
        return self.arm.id, self.task.name


@dataclass(frozen=True)
class TaskFacts:
    """What a bench has to know of a task before it runs."""

    digest: str
    prompt_bytes: int
    module_chars: int


@dataclass(frozen=True)
class Ceiling:
    replies: int
    dollars: float | None
    """None where a price is unknown."""


def survey(task: Task) -> TaskFacts:
    project = task.project()
    texts = [task.text, *sorted(project.files().texts.values())]
    texts += sorted(project.oracle.texts.values()) if project.oracle else []
    texts += sorted(_digest_of(file.path) for file in project.data)
    digest = hashlib.sha256(repr(texts).encode("utf-8", "replace")).hexdigest()[:16]
    prompt = "".join(message.text for message in conversation(project, ())) + project.design.module
    return TaskFacts(digest, len(prompt.encode("utf-8", "replace")), len(project.design.module))


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def jobs_of(arms: Sequence[Arm], tasks: Sequence[Task], shard: tuple[int, int] = (1, 1)) -> list[Job]:
    """Return a shard's jobs task by task, so that the arms of a bench that stops early can still be compared."""
    number, shards = shard
    # Each task starts one shard further on, so that no shard gets all of the dearest arm.
    return [
        Job(arm, task)
        for row, task in enumerate(tasks)
        for column, arm in enumerate(arms)
        if (row + column) % shards == number - 1
    ]


def ceiling(jobs: Sequence[Job], surveys: Sequence[TaskFacts]) -> Ceiling:
    """Return the most that can be spent: every round played, each reply at its cap, each prompt the longest."""
    live = [job.arm for job in jobs if job.arm.rungs]
    counts, arms = Counter(arm.id for arm in live), {arm.id: arm for arm in live}
    prompt = max((one.prompt_bytes for one in surveys), default=0)
    module = max((one.module_chars for one in surveys), default=0)
    costs = {name: _search_ceiling(arm, prompt, module) for name, arm in arms.items()}
    replies = sum(arm.settings.candidates * (arm.settings.depth + 1) for arm in live)
    return Ceiling(replies, total(cost and cost * counts[name] for name, cost in costs.items()))


def _search_ceiling(arm: Arm, prompt_bytes: int, module_chars: int) -> float | None:
    settings = arm.settings
    turn = _FEEDBACK_BYTES + _BYTES_PER_TOKEN * max(rung.model.reply_tokens(module_chars) for rung in arm.rungs)
    rounds: list[float | None] = []
    for depth in range(settings.depth + 1):
        turns = depth if settings.context == "full" else min(depth, 1)
        messages = (Message("user", " " * (prompt_bytes + _FEEDBACK_BYTES * (not depth) + turns * turn)),)
        each = [m.worst_case(Request(messages, m.reply_tokens(module_chars))) for m in _possible(arm, depth)]
        rounds.append(None if None in each else settings.candidates * max(cost or 0.0 for cost in each))
    whole = total(rounds)
    return whole and min(whole, settings.budget)


def _possible(arm: Arm, depth: int) -> list[Model]:
    """Return the models that could take this round."""
    early = arm.settings.preset != "paper" and depth > 0
    models = [rung.model for rung in arm.rungs if early or rung.start_depth <= depth]
    return [*models, *(model.successor for model in models if model.successor)]
