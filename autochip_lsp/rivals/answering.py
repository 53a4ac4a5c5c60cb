"""Reading the designer's reply to a question, and checking it against what the testbench demands."""

from collections.abc import Iterable
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Answer, number, read_answer, read_number
from autochip_lsp.design.patch import Patch
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.judge.after_pass import outputs_for, rows_for, subject_for
from autochip_lsp.judge.verdict import refusal
from autochip_lsp.repair.design_repair import repairs
from autochip_lsp.results.rivals import QuestionInfo
from autochip_lsp.rivals.stimulus import record
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.text.diagnostic import Diagnostic

_BRIEF_SECONDS = 3.0


def with_answers(project: Project, answers: Iterable[Answer]) -> Project:
    """Return the snapshot as it would be with these answers kept."""
    return replace(project, answers=tuple(dict.fromkeys([*project.answers, *answers])))


def read_reply(question: QuestionInfo, reply: str) -> Answer:
    """Return the answer for an option's label, or for any value of the output. Raises SetupError for other text."""
    reply = reply.strip()
    for option in question.options:
        if reply.lower() == option.label.lower():
            return read_answer(option.answer)
    try:
        value = read_number(reply)
    except ValueError:
        labels = ", ".join(option.label for option in question.options)
        raise SetupError(f"`{reply[:40]}` is no answer. Give {labels}, or the right value.", "bad-answer") from None
    if not -(2 ** (question.width - 1)) <= value < 2**question.width:
        raise SetupError(
            f"{reply} does not fit the {question.width} bits of `{question.output}`. Give a smaller value.",
            "bad-answer",
        )
    return replace(read_answer(question.options[0].answer), values=(value % 2**question.width,), excludes=False)


def require_fitting(project: Project, answers: Iterable[Answer]) -> None:
    """Raise SetupError for an answer that names what the design lacks."""
    for answer in answers:
        rows_for(subject_for(project, answer), answer)


def contradicted(judge: Judge, verdict: Verdict, cancel: Cancel | None) -> Verdict:
    """Return the verdict on the user's design, as a set-up error if it fails an answer that no design could pass."""
    answer = verdict.broken_answer
    if answer is None or answer not in judge.project.answers:
        return verdict
    plain = Judge(replace(judge.snapshot, answers=()), judge.settings, judge.confined)
    sentence, place = contradiction(plain, {}, answer, cancel), answer.place or judge.project.design.place
    return refusal("testbench-error", Diagnostic(place, "error", "contradiction", sentence)) if sentence else verdict


def why_no_fix_agrees(judge: Judge, cancel: Cancel) -> str:
    """Return a sentence on the project's answers, if it is they that keep a fix from passing."""
    plain = Judge(replace(judge.snapshot, answers=()), judge.settings, judge.confined)
    passing: Patch = {}
    if not plain.check(cancel).passed:
        if (repair := next(repairs(plain, None, _BRIEF_SECONDS, cancel), None)) is None:
            return ""
        passing = repair.patch
    said = next(filter(None, (contradiction(plain, passing, answer, cancel) for answer in judge.project.answers)), "")
    return said or "No fix was found that agrees with your answers as well as the testbench. A model may find one."


def contradiction(judge: Judge, passing: Patch, answer: Answer, cancel: Cancel | None) -> str:
    """Return a sentence if no design can agree with both the answer and the testbench, or else nothing.

    That is so if the testbench drives the answer's inputs, and fails once the output is forced to the answer's value.
    """
    project = judge.project
    subject = subject_for(project, answer)
    rows, pin = rows_for(subject, answer), next(pin for pin in subject.shape.outputs if pin.name == answer.output)
    allowed = [value for value in range(min(2**pin.width, 8)) if value not in answer.values]
    if answer.excludes and not allowed and pin.width <= 3:
        return f"`{pin.name}` has no other value, so no design can agree with that answer."
    bits = outputs_for(project, judge.settings, [answer], [passing], cancel)[0][0]
    if answer.accepts(bits) or not bits.isdigit():
        return ""
    drive = record(judge, subject, passing, cancel)
    # A design with a clock and no reset only has this past at the very start.
    starts = range(len(drive.rows)) if subject.resets or not subject.clocks else range(1)
    last = next((at + len(rows) - 1 for at in starts if list(drive.rows[at : at + len(rows)]) == rows), None)
    if last is None or answer.vector.before_edge:
        return ""
    signal, value = f"{subject.shape.path}.{pin.escaped}", (allowed or [8])[0] if answer.excludes else answer.values[0]
    start, ends = drive.times[last], drive.times[last + 1 : last + 2]
    release = "".join(f"#({end - start:f}) release {signal};" for end in ends)
    text = f"module autochip_force; initial begin #({start:f}) force {signal} = {pin.width}'d{value}; {release} end endmodule"
    fixed = judge.patched(passing)
    if fixed.verdict(fixed.project.design.module, cancel, Monitor(text, ("autochip_force",))).status != "mismatch":
        return ""
    return (
        f"The answer `{str(answer)[:80]}` contradicts the testbench, which drives the same inputs at time {start:g} and expects "
        f"`{pin.name}` to be {number(int(bits, 2))}. Correct the testbench, or the answer."
    )
