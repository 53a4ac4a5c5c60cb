"""The scope of `fix`: any file of the design under the test."""

from collections.abc import Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, patch_digest, patched
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.early_stop import EarlyStop
from autochip_lsp.models import Message, Model, Reply
from autochip_lsp.search.background_repair import DesignWideRepair, Found, LocalRepair
from autochip_lsp.search.feedback import raw_feedback
from autochip_lsp.search.options import Options
from autochip_lsp.search.prompts import Turn
from autochip_lsp.search.scope import Attempt, ModuleScope, UnusableReply, unusable
from autochip_lsp.search.tree import USER, Candidate, Tree
from autochip_lsp.search.whole_design.prompt import Prompter, failure_account
from autochip_lsp.search.whole_design.reply import read_reply
from autochip_lsp.text.diagnostic import Diagnostic

_REPLY_CHARACTERS = 6000


class DesignScope(ModuleScope):
    one_module = False

    def __init__(self, judge: Judge, options: Options) -> None:
        super().__init__(judge, options)
        self.head_start = judge.settings.repair_seconds / 2
        self._project = judge.snapshot
        self._prompter = Prompter(self._project, judge.settings.prompt_tokens)

    def obstacle(self, cancel: Cancel) -> Verdict | None:
        obstacle, own, editable = self.judge.obstacle(cancel), self.judge.check(cancel), self._project.editable
        if obstacle is None and not own.passed and not editable:
            why = f"{self.design.path.name} {self._project.protected[self.design.path]}"
            message = f"No file under this test may be changed: {why}. To change its module anyway, use `autochip run`."
            problem = Diagnostic(self.design.place, "error", "nothing-editable", message)
            return replace(own, status="testbench-error", diagnostics=(problem, *own.diagnostics))
        if obstacle is None or obstacle.status != "compile-error":
            return obstacle
        return None if any(d.severity == "error" and d.place.file in editable for d in own.diagnostics) else obstacle

    def require_room(self, models: Sequence[Model]) -> None:
        """Do nothing, as any reply has room for a patch."""

    @property
    def reply_characters(self) -> int:
        return _REPLY_CHARACTERS

    def local_repair(self, seconds: float, found: Found) -> LocalRepair:
        return DesignWideRepair(self.judge, seconds, found)

    def explain(self, candidate: Candidate, cancel: Cancel) -> Explanation | None:
        judge = self.judge if candidate.id == USER else self.judge.patched(candidate.patch)
        return explain(judge, None, candidate.verdict, cancel, quick=candidate.id != USER)

    def feedback(self, candidate: Candidate, explanation: Explanation | None, raw: bool) -> str:
        if raw:
            return raw_feedback(candidate)
        return failure_account(patched(self._project, self._changes(candidate)), candidate.verdict, explanation)

    def conversation(self, turns: Sequence[Turn], tree: Tree, depth: int) -> tuple[Message, ...]:
        turn = turns[-1]
        since = 0 if self.judge.settings.context == "full" else depth - 2
        failed = [c for c in tree.candidates if c.depth >= since and c is not turn.attempt and not c.repeats]
        return self._prompter.messages(self._changes(turn.attempt), turn, failed[::-1], depth)

    def read(self, reply: Reply, parent: Candidate | None) -> Attempt:
        base = self._changes(parent) if parent else {}
        changes = read_reply(reply.text, patched(self._project, base), self._prompter.shown)
        if changes is None:
            raise unusable(reply)
        patch = {path: text for path, text in {**base, **changes}.items() if text != self._project.texts[path]}
        if (attempt := self.attempt_of(patch)) is None:
            raise UnusableReply(f"The module `{self.design.name}` must stay.", rejected=True)
        return attempt

    def key(self, attempt: Attempt) -> str:
        return patch_digest(self._project, attempt.patch)

    def is_discarded(self, attempt: Attempt) -> bool:
        one_module = super().attempt_of(attempt.patch)
        return self.key(attempt) in self.options.discarded or bool(
            one_module and super().key(one_module) in self._discarded
        )

    def verdict(self, attempt: Attempt, cancel: Cancel, early_stop: EarlyStop | None = None) -> Verdict:
        return self.judge.verdict_of(attempt.patch, cancel)

    def attempt_of(self, patch: Patch) -> Attempt | None:
        try:
            return Attempt(patched(self._project, patch).design.module, patch)
        except SetupError:
            return None

    @staticmethod
    def _changes(candidate: Candidate) -> Patch:
        return {} if candidate.id == USER else candidate.patch
