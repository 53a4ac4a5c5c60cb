"""What a search may change, and so how it talks to a model and reads the reply. This scope is one module."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.patch import Patch, module_patch
from autochip_lsp.design.preserve_formatting import fit, fit_text
from autochip_lsp.errors import SetupError
from autochip_lsp.explain import Explanation, explain
from autochip_lsp.history import explain_own
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.early_stop import EarlyStop
from autochip_lsp.models import Message, Model, Reply
from autochip_lsp.models.messages import estimate_tokens
from autochip_lsp.search.background_repair import Found, LocalRepair, ModuleRepair
from autochip_lsp.search.extract import extract_lines, extract_module
from autochip_lsp.search.feedback import explained_feedback, raw_feedback
from autochip_lsp.search.options import Options
from autochip_lsp.search.prompts import Turn, conversation
from autochip_lsp.search.tree import USER, Candidate, Tree
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner


@dataclass(frozen=True)
class Attempt:
    """A change that has no verdict yet. `module` is the design's own module, with the patch in place."""

    module: str
    patch: Patch


class UnusableReply(Exception):
    """Raised for a reply that gives nothing to judge. The text goes back to the model."""

    def __init__(self, reason: str, rejected: bool = False) -> None:
        super().__init__(reason)
        self.rejected = rejected


class ModuleScope:
    head_start = 2.0
    """Seconds that local repair has to itself before a model is paid."""
    one_module = True

    def __init__(self, judge: Judge, options: Options) -> None:
        self.judge, self.options, self.design = judge, options, judge.snapshot.design
        self._discarded = {scanner.fingerprint(module) for module in options.discarded}

    def obstacle(self, cancel: Cancel) -> Verdict | None:
        """Return a fault that no candidate could mend."""
        return self.judge.obstacle(cancel)

    def require_room(self, models: Sequence[Model]) -> None:
        """Raise `SetupError` if a reply could not hold what it has to."""
        selection = self.options.selection
        text = selection.text if selection else self.design.module
        for model in models:
            if (tokens := estimate_tokens(text)) > (cap := model.reply_tokens(len(text))):
                what = "The selection" if selection else f"`{self.design.name}`"
                raise SetupError(
                    f"{what} is about {tokens:,} tokens, and a reply of {model.name} holds {cap:,}. Use `autochip fix`, "
                    "which asks for a patch; select just the lines to repair (--lines A:B); or set `no_model` "
                    "(--no-model) for local repair alone.",
                    "too-large",
                )

    @property
    def reply_characters(self) -> int:
        """The rough size of the code that a reply has to hold."""
        return len(self.options.selection.text if self.options.selection else self.design.module)

    def local_repair(self, seconds: float, found: Found) -> LocalRepair:
        region = self.options.selection.region if self.options.selection else None
        return ModuleRepair(self.judge, seconds, found, region)

    def explain(self, candidate: Candidate, cancel: Cancel) -> Explanation | None:
        if candidate.id == USER:
            return explain_own(self.judge, candidate.verdict, cancel)
        return explain(self.judge, candidate.module, candidate.verdict, cancel)

    def feedback(self, candidate: Candidate, explanation: Explanation | None, raw: bool) -> str:
        return raw_feedback(candidate) if raw else explained_feedback(self.judge.project, candidate, explanation)

    def conversation(self, turns: Sequence[Turn], tree: Tree, depth: int) -> tuple[Message, ...]:
        return conversation(self.judge.project, turns, self.options.selection)

    def read(self, reply: Reply, parent: Candidate | None) -> Attempt:
        """Return the change that a reply to the round under `parent` makes. Raises `UnusableReply`."""
        if (module := self._module(reply)) is None:
            raise unusable(reply)
        return Attempt(module, module_patch(self.judge.snapshot, module))

    def key(self, attempt: Attempt) -> str:
        """Return what is equal for attempts that differ only in comments and layout."""
        return scanner.fingerprint(attempt.module)

    def is_discarded(self, attempt: Attempt) -> bool:
        return self.key(attempt) in self._discarded

    def verdict(self, attempt: Attempt, cancel: Cancel, early_stop: EarlyStop | None = None) -> Verdict:
        if early_stop:
            return early_stop.verdict(self.judge, attempt.module, cancel)
        return self.judge.verdict(attempt.module, cancel)

    def attempt_of(self, patch: Patch) -> Attempt | None:
        """Return a patch as an attempt, or None if it leaves this scope."""
        design, selection = self.design, self.options.selection
        text, after = patch.get(design.path, design.text), len(design.text) - design.end
        module = text[design.start : len(text) - after]
        inside = not selection or (module.startswith(selection.before) and module.endswith(selection.after))
        return Attempt(module, patch) if inside and patch == module_patch(self.judge.snapshot, module) else None

    def _module(self, reply: Reply) -> str | None:
        selection, project = self.options.selection, self.judge.project
        if selection is None:
            module = None if reply.truncated and "endmodule" not in reply.text else extract_module(reply.text, project)
            return module and fit(self.design, module)
        part = None if reply.truncated else extract_lines(reply.text)
        if part is not None and re.search(r"\bendmodule\b", scanner.code(part)) and "endmodule" not in selection.text:
            whole = fit(self.design, extract_module(reply.text, project) or "")
            return whole if whole.startswith(selection.before) and whole.endswith(selection.after) else None
        if part is None:
            return None
        return selection.before + fit_text(selection.text, part, lines.newline(self.design.text)) + selection.after


def unusable(reply: Reply) -> UnusableReply:
    cause = "was cut off at the length limit; be brief" if reply.truncated else "held no code in the form asked for"
    return UnusableReply(f"The reply {cause}.")
