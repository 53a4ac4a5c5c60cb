"""What the judge says of one module."""

from dataclasses import dataclass
from typing import Literal

from autochip_lsp.design.answers import Answer
from autochip_lsp.results.verdict import SETUP_STATUSES as SETUP_STATUSES
from autochip_lsp.results.verdict import Status as Status
from autochip_lsp.results.verdict import VerdictInfo
from autochip_lsp.testbench.log.verilogeval import OutputTally as OutputTally
from autochip_lsp.text.diagnostic import Diagnostic


@dataclass(frozen=True)
class Verdict:
    status: Status
    score: float = -1.0
    """1 only for a pass."""
    mismatches: int | None = None
    samples: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    outputs: tuple[OutputTally, ...] = ()
    failures: tuple[str, ...] = ()
    """The first lines of the simulation's output that report a failure."""
    compiler_output: str = ""
    simulator_output: str = ""
    seconds: float = 0.0
    """Processor time spent simulating, so that what is planned by it does not change with the machine's load."""
    broken_answer: Answer | None = None
    """For a design that passes its testbench: the user's answer, or the proof's counterexample, that it fails."""
    reason: str = ""
    """What the verdict rests on: "3 checks ran 200 times and none failed; ended at tb.v:41"."""
    first_unknown: Literal["output", "expected"] | None = None
    """Which side of the first check that failed, or that was blind, held an X or a Z."""

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    @property
    def warnings(self) -> int:
        return sum(diagnostic.severity == "warning" for diagnostic in self.diagnostics)

    @property
    def summary(self) -> str:
        """A phrase that follows the module's name."""
        if self.passed:
            return f"passes {self.samples}/{self.samples} samples" if self.samples else "passes its testbench"
        if self.status == "mismatch" and self.mismatches:
            count = f"{self.mismatches} mismatch{'es' * (self.mismatches != 1)}"
            return f"has {count} in {self.samples} samples" if self.samples else f"has {count}"
        return {
            "mismatch": "fails its testbench",
            "compile-error": "does not compile",
            "no-module": "is not written yet",
            "rejected": "was rejected",
            "timeout": "ran into a limit",
            "no-testbench": "has no testbench",
            "no-verdict": "got no verdict",
            "testbench-error": "cannot be tested as set up",
        }[self.status]

    def as_json(self) -> dict[str, object]:
        return VerdictInfo.of(self).as_json()


def refusal(status: Status, *diagnostics: Diagnostic) -> Verdict:
    """Return a verdict that is neither a pass nor a mismatch. Its reason is its first message's first sentence."""
    reason = diagnostics[0].message.partition(". ")[0].rstrip(".") if diagnostics else ""
    return Verdict(status, -2.0 if status == "no-module" else -1.0, diagnostics=diagnostics, reason=reason)
