"""From a model's reply to a judged candidate."""

import asyncio
import re
from collections.abc import Collection

from autochip_lsp.design.fit import fit, fit_text
from autochip_lsp.design.selection import Selection
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.cancel import in_thread
from autochip_lsp.judge.verdict import Status, refusal
from autochip_lsp.models import Reply
from autochip_lsp.search.extract import extract_lines, extract_module
from autochip_lsp.search.tree import USER, Candidate
from autochip_lsp.verilog import lexical, lines
from autochip_lsp.verilog.diagnostic import Diagnostic


class Appraiser:
    def __init__(self, judge: Judge, selection: Selection | None, discarded: Collection[str]) -> None:
        self._judge, self._selection = judge, selection
        self._design = judge.project.design
        self._paper = judge.settings.preset == "paper"
        self._discarded = {lexical.fingerprint(module) for module in discarded}
        self._seen: dict[str, asyncio.Future[Candidate]] = {}

    def remember(self, candidate: Candidate) -> None:
        """A module that has its verdict already: the user's own."""
        known = asyncio.get_running_loop().create_future()
        known.set_result(candidate)
        self._seen[self._key(candidate.module or "")] = known

    def is_discarded(self, module: str) -> bool:
        return lexical.fingerprint(module) in self._discarded

    async def appraise(self, name: str, author: str, depth: int, parent: str | None, reply: Reply) -> Candidate:
        def candidate(module: str | None, verdict: Verdict, repeats: str | None = None) -> Candidate:
            return Candidate(name, author, module, verdict, depth, parent, repeats=repeats)

        module = await in_thread(lambda _: self._module(reply))
        if module is None:
            cause = (
                "was cut off at the length limit; be brief" if reply.truncated else "held no code in the form asked for"
            )
            return candidate(None, self._refusal("no-module", f"The reply {cause}."))
        if self.is_discarded(module):
            return candidate(module, self._refusal("rejected", "The designer has discarded this very module."))
        key = self._key(module)
        if key in self._seen:
            first = await asyncio.shield(self._seen[key])
            return candidate(first.module, first.verdict, None if self._paper and first.id != USER else first.id)
        judged = self._seen[key] = asyncio.Future[Candidate]()
        try:
            judged.set_result(candidate(module, await in_thread(lambda cancel: self._judge.verdict(module, cancel))))
        finally:
            if judged.cancel():
                del self._seen[key]
        return judged.result()

    def _key(self, module: str) -> str:
        """The paper tells modules apart by their length, so there only the very same text shares a verdict."""
        return module if self._paper else lexical.fingerprint(module)

    def _refusal(self, status: Status, message: str) -> Verdict:
        return refusal(status, Diagnostic(self._design.place, "error", status, message))

    def _module(self, reply: Reply) -> str | None:
        selection, project = self._selection, self._judge.project
        if selection is None:
            module = None if reply.truncated and "endmodule" not in reply.text else extract_module(reply.text, project)
            return module and fit(self._design, module)
        part = None if reply.truncated else extract_lines(reply.text)
        if part is not None and re.search(r"\bendmodule\b", lexical.code(part)) and "endmodule" not in selection.text:
            whole = fit(self._design, extract_module(reply.text, project) or "")
            return whole if whole.startswith(selection.before) and whole.endswith(selection.after) else None
        if part is None:
            return None
        return selection.before + fit_text(selection.text, part, lines.newline(self._design.text)) + selection.after
