"""Putting a candidate through the gate as Icarus's preprocessor will expand it."""

import re
import secrets
from collections import deque
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge.candidate_rules import UNREADABLE, Gate, Violation
from autochip_lsp.simulators.simulator import Simulator
from autochip_lsp.text.diagnostic import Diagnostic, Place
from autochip_lsp.verilog import scanner

_CURE = "Write plain synthesizable logic that depends only on the module's inputs and its own state."


class Admission:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.project = simulator, simulator.project
        self.gate = Gate(self.project)
        self._allowed: set[Violation] | None = None
        self._admitted: deque[str] = deque(maxlen=16)
        """The last modules with no objection. One that passes comes again, for each fresh stream."""

    def objections(self, module: str, cancel: Cancel | None = None) -> list[Violation]:
        """What the candidate does that the user's own module does not."""
        if module in tuple(self._admitted):
            return []
        if self._allowed is None:
            own = self._findings(self.project.design.module, cancel)
            # That the user's module has a syntax error excuses nothing.
            self._allowed = {finding for finding in own if finding.reason != UNREADABLE}
        objections = [found for found in dict.fromkeys(self._findings(module, cancel)) if found not in self._allowed]
        if not objections:
            self._admitted.append(module)
        return objections

    def diagnostic(self, module: str, finding: Violation) -> Diagnostic:
        design = self.project.design
        text = design.with_module(module)
        start = text.index(module, design.start) + min(max(finding.offset, 0), len(module))
        place = Place.of_line(design.path, text, Place.of_span(design.path, text, start, start).line)
        what = f" (`{finding.what}`)" if finding.what else ""
        return Diagnostic(place, "error", "rejected", f"The module {finding.reason}{what}. {_CURE}")

    def _findings(self, module: str, cancel: Cancel | None) -> list[Violation]:
        found = list(self.gate.foreign_includes(module))
        if "`" not in scanner.without_comments(module):
            return found + self.gate.findings(module)
        if found and module != self.project.design.module:
            return found
        expanded, around = self._expand(module, cancel)
        if expanded is None:
            return [*found, Violation(UNREADABLE, "")]
        if (
            re.search(r"`(?:define|undef)", module)
            and around != self._expand(self.project.design.module, cancel, module)[1]
        ):
            found.append(Violation("changes a macro that other files use", ""))
        return found + self.gate.findings(expanded)

    def _expand(self, module: str, cancel: Cancel | None, files_of: str | None = None) -> tuple[str | None, str]:
        """The module after preprocessing, and a fingerprint of all the rest."""
        design, mark = self.project.design, f" fence_{secrets.token_hex(8)} "
        files = self.project.files(files_of or module)
        placed = files_of or module
        text = files.texts[design.path]
        start = design.with_module(placed).index(placed, design.start) if placed else design.start
        fenced = f"{text[:start]}{mark}\n{module}\n{mark}{text[start + len(placed) :]}"
        output = self.simulator.preprocess(replace(files, texts={**files.texts, design.path: fenced}), cancel)
        pieces = (output or "").split(mark.strip())
        if len(pieces) != 3:
            return None, ""
        inside = re.sub(r"(?m)^`(?:line\b.*|begin_keywords \"[\w-]+\"|end_keywords)$", "", pieces[1])
        return inside, scanner.fingerprint(pieces[0] + pieces[2])
