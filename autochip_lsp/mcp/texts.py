"""The text of each tool's answer: short, with files and lines, and ending with how to get more."""

import contextlib
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.api.result_text import Namer, check_text, clipped, diagnostic_text
from autochip_lsp.errors import SetupError
from autochip_lsp.results.commands import CheckResult, FixResult, ProposalInfo, StrengthResult
from autochip_lsp.results.explanation import SuspectInfo
from autochip_lsp.results.folder import FolderResult, Listing
from autochip_lsp.results.signals import SignalsResult, WhyResult
from autochip_lsp.results.verdict import VerdictInfo, exit_status
from autochip_lsp.text import lines as text_lines

_TESTS = 60
_FAILING_TESTS = 15
_SURVIVORS = 12
_EXCERPTS = 2
_CONTEXT = 4
_DIFF_LINES = 80
_ALTERNATIVES = 3
_VALUE_CHARACTERS = 70
_TRUST = "An agent's call runs none of a project's own code. The user can allow it with `autochip trust` in its folder."


def listing(found: Listing, name: Namer) -> str:
    rows = [f"{name(t.file)}:{t.line} {t.name} tests {t.module} ({name(t.design_file)})" for t in found.tests]
    if not rows:
        return "No test was found. A test is a module with no ports that instantiates a design."
    return "\n".join(_first(rows, _TESTS, "send a subfolder or a file as `path`"))


def check(result: CheckResult, name: Namer) -> str:
    lines = [check_text(result, name)]
    if result.explanation and result.explanation.failures:
        lines += _excerpts(result.explanation.failures[0].suspects[:_EXCERPTS], name)
    if _needs_trust(result):
        lines.append(_TRUST)
    elif result.status in ("mismatch", "timeout"):
        lines.append(
            "Next: read only around the suspects. If none is wrong, `why` traces a value to its cause, `signals` shows "
            "values, and `fix` searches for an edit."
        )
    return "\n".join(lines)


def _excerpts(suspects: Sequence[SuspectInfo], name: Namer) -> list[str]:
    """Return the lines of code around these suspects, so that an agent need not open their files."""
    rows = []
    for file in dict.fromkeys(suspect.file for suspect in suspects):
        with contextlib.suppress(SetupError):  # A generated testbench is in no file.
            source = text_lines.split(textfile.read(Path(file)).text)
            near = {n for s in suspects if s.file == file for n in range(s.line - _CONTEXT, s.line + _CONTEXT + 1)}
            shown = [n for n in sorted(near) if 1 <= n <= len(source) and source[n - 1].strip()]
            rows += [f"In {name(file)}:", *(f"{n:5} {clipped(source[n - 1])}" for n in shown)]
    return rows


def folder(result: FolderResult, name: Namer) -> str:
    """Return a line for each test that needs attention, and the first failing one in full."""
    troubled = sorted((entry for entry in result.results if not entry.passed), key=lambda e: exit_status(e.status))
    changed = [f"{name(e.test.file)}: {e.testbench_change.message}" for e in result.results if e.testbench_change]
    lines = [result.summary, *changed]
    rows = []
    for entry in troubled[1:]:
        errors = [diagnostic_text(d, name) for d in entry.diagnostics if d.severity == "error"]
        rows.append(clipped(" ".join([f"{name(entry.test.file)}: {entry.label}.", *errors[:1]]), 240))
    if troubled:
        lines += ["", check(troubled[0], name)]
    if rows:
        lines += ["", "The others (`check` one for its details):", *_first(rows, _FAILING_TESTS, "`check` a subfolder")]
    return "\n".join(lines)


def fix(result: FixResult, originals: Mapping[str, str], name: Namer) -> str:
    """Return the outcome, the diff, and the other edits that pass."""
    lines = [result.summary]
    for change in result.changes:
        lines += _first(_diff(originals[change.file], change.source, name(change.file)), _DIFF_LINES, "see `changes`")
    if result.proposal is None and not result.passed:
        lines += _without_a_fix(result, name)
    elif result.proposal is not None:
        lines += _doubts(result.proposal)
        lines.append("It has been written." if result.written else "Nothing was written.")
    return "\n".join(lines)


def _without_a_fix(result: FixResult, name: Namer) -> list[str]:
    """Return the first error with its suspects, which saves a call of `check`, and what to try next."""
    lines = []
    for first in sorted(result.diagnostics, key=lambda diagnostic: diagnostic.severity != "error")[:1]:
        lines += [
            diagnostic_text(first, name),
            *(f"  {name(r.file)}:{r.line} {clipped(r.message)}" for r in first.related),
        ]
    if _needs_trust(result):
        lines.append(_TRUST)
    elif result.status in ("mismatch", "timeout") and result.stop_reason != "cancelled":
        lines.append(
            "No passing edit was found in the time given. Read the suspects, try `why`, or send more `seconds`."
        )
    return lines


def _needs_trust(result: VerdictInfo) -> bool:
    return any(diagnostic.code == "needs-command" for diagnostic in result.diagnostics)


def _doubts(proposal: ProposalInfo) -> list[str]:
    lines = [f"It {reason}." for reason in proposal.reasons]
    if proposal.alternatives:
        rows = [
            f"- {clipped('; '.join(other.steps) or f'an edit by {other.author}')}" for other in proposal.alternatives
        ]
        lines += ["Other edits that pass, and behave differently:", *_first(rows, _ALTERNATIVES, "see `alternatives`")]
    if question := proposal.question:
        choices = [f"- {option.label}: {clipped(option.answer, 400)}" for option in question.options if option.steps]
        lines += [clipped(question.text, 400), *filter(None, [question.waveform])]
        lines += ["To settle it, call `fix` again with the right line in `answers`:", *choices] if choices else []
    return lines


def _diff(old: str, new: str, file: str) -> list[str]:
    rows = difflib.unified_diff(text_lines.split(old), text_lines.split(new), file, file, n=1)
    return [row.rstrip("\r\n") for row in rows]


def signals(result: SignalsResult) -> str:
    lines = [f"Changes as time:value. The last before | is the value once t={result.time:.15g} has settled."]
    for signal in result.signals:
        earlier = [f"{change.time}:{change.value}" for change in signal.changes if change.time <= result.time]
        later = [f"{change.time}:{change.value}" for change in signal.changes if change.time > result.time]
        lines.append(" ".join([signal.name, *earlier, "|", *later]))
    ended = "The simulation ended earlier, at" if result.end < result.time else "Followed until"
    return "\n".join([*lines, f"{ended} t={result.end}."])


def why(result: WhyResult, name: Namer) -> str:
    before = "" if result.before is None else f" (before: {result.before})"
    lines = [
        f"{result.signal} is {result.value} at t={result.time:.15g}, since t={result.since}{before}. {result.note}".strip()
    ]
    file = ""
    for cause in result.causes:
        # Causes are mostly in one file, so its path is only given when it changes.
        where, file = f"{name(cause.file) if cause.file != file else ''}:{cause.line}", cause.file
        value = clipped(cause.value, _VALUE_CHARACTERS)
        said = {
            "assignment": f"`{clipped(cause.text, 120)}` gave {value} at t={cause.time}",
            "condition": f"`{clipped(cause.text, 120)}` was {value} at t={cause.time}",
            "testbench": f"the testbench set {cause.signal} to {value} at t={cause.time}",
            "unwritten": f"{cause.signal} had never been written",
        }[cause.kind]
        lines.append(f"{'  ' * cause.depth}{where} {said}")
    if result.other_writers:
        lines.append(f"Also written at: {', '.join(f'{name(p.file)}:{p.line}' for p in result.other_writers)}")
    return "\n".join(lines)


def strength(result: StrengthResult, name: Namer) -> str:
    rows = [f"{name(survivor.file)}:{survivor.line} {clipped(survivor.message)}" for survivor in result.survivors]
    return "\n".join([result.summary, *_first(rows, _SURVIVORS, "the structured result has all")])


def _first(rows: Sequence[str], count: int, how: str) -> list[str]:
    return [*rows[:count], f"and {len(rows) - count} more; {how}"] if len(rows) > count else list(rows)
