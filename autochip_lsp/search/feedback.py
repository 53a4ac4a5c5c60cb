"""The tools' account of a candidate, for a model."""

from collections.abc import Sequence

from autochip_lsp.design.project import Project
from autochip_lsp.explain import Explanation
from autochip_lsp.judge import Verdict
from autochip_lsp.judge.error_attribution import in_module
from autochip_lsp.search.other_tests import BREAKS_ANOTHER
from autochip_lsp.search.tree import Candidate
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.text import lines

_MAX_MESSAGES = 8
_MAX_RAW = 6000
_MAX_OUTPUT = 700


def raw_feedback(candidate: Candidate) -> str:
    """Return what the tools printed, as the paper does."""
    verdict = candidate.verdict
    if verdict.status == "compile-error":
        return f"Icarus Verilog says:\n{shortened(verdict.compiler_output, _MAX_RAW)}"
    if verdict.status == "mismatch":
        return f"It compiles, but fails its testbench, which prints:\n{shortened(verdict.simulator_output, _MAX_RAW)}"
    return plain_feedback(verdict)


def explained_feedback(project: Project, candidate: Candidate, explanation: Explanation | None) -> str:
    verdict = candidate.verdict
    if verdict.status == "compile-error":
        return f"It does not compile:\n{_messages(project, candidate, 'error')}"
    if verdict.status != "mismatch":
        return plain_feedback(verdict)
    hints = verilogeval.hints(verdict.simulator_output)
    said = [*(hint for hint in hints if not (explanation and "Output '" in hint)), *verdict.failures]
    parts = [f"It {verdict.summary}. The testbench prints:\n{shortened(chr(10).join(said), _MAX_OUTPUT)}"]
    parts += [explanation.feedback()] if explanation else []
    parts += [f"The compiler warns:\n{warnings}"] if (warnings := _messages(project, candidate, "warning")) else []
    return "\n\n".join(parts)


def remarks(last_round: Sequence[Candidate], parent: Candidate) -> str:
    """Return what went wrong with the other replies of a round, so that the next ones do not do the same."""
    others = [c for c in last_round if c is not parent]
    said = [
        d.message
        for c in others
        if not c.usable or c.verdict.score == BREAKS_ANOTHER
        for d in c.verdict.diagnostics[:1]
    ]
    if any(candidate.repeats for candidate in others):
        said.append("You repeated a module that had been tried already. Try a different approach.")
    return "".join(f"\n\nAbout an earlier reply: {text}" for text in list(dict.fromkeys(said))[:3])


def plain_feedback(verdict: Verdict) -> str:
    """Return the account of a verdict that is neither a mismatch nor a compile error."""
    if verdict.passed:
        return "It passes its testbench. Check it against the spec, and correct whatever the testbench may have missed."
    reasons = " ".join(d.message.replace(d.advice, "") for d in verdict.diagnostics[:3] if d.severity != "warning")
    return f"It {verdict.summary}. {reasons}"


def _messages(project: Project, candidate: Candidate, severity: str) -> str:
    """Return the diagnostics for a prompt, each with its source line, as a model does not count lines well."""
    module = candidate.module or ""
    text, found = project.design.with_module(module), []
    for diagnostic in (d for d in candidate.verdict.diagnostics if d.severity == severity):
        place = diagnostic.place
        if in_module(project, place, module):
            found.append(f"- {diagnostic.message[:300]}\n  at: {lines.line_text(text, place.line).strip()[:200]}")
        else:
            found.append(f"- {diagnostic.message[:300]} (in {place.file.name})")
    return "\n".join(found[:_MAX_MESSAGES])


def shortened(output: str, limit: int) -> str:
    """Return the start of a long output, which has the first failures, and its end, which has the totals."""
    output = output.strip()
    return output if len(output) <= limit else f"{output[: limit * 2 // 3]}\n[...]\n{output[-limit // 3 :]}"
