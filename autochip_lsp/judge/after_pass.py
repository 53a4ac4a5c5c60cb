"""What a design that passes its testbench must also hold to: the user's answers, and a proof against the reference."""

import math
from collections.abc import Sequence
from dataclasses import replace

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.answers import Answer, Row, number
from autochip_lsp.design.patch import Patch, module_patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.playback import Subject, play, subject_of
from autochip_lsp.judge.proof import Proof, prove
from autochip_lsp.judge.verdict import Verdict, refusal
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.yosys.equivalence import find_yosys
from autochip_lsp.text.diagnostic import Diagnostic, Place

PROVED = "proved"
"""The code of the diagnostic that a verdict has when it rests on a full proof."""
_UNASKED_PROOF_SECONDS = 1.0
_NEARLY = 0.99


class AfterPass:
    """It keeps each counterexample, so that a later candidate with the same fault fails without another proof."""

    def __init__(self, project: Project, settings: Settings, unasked: bool) -> None:
        self._project, self._settings = project, settings
        proves = project.oracle is not None and project.oracle.kind == "reference" and find_yosys() is not None
        self._seconds = min(settings.proof_seconds, _UNASKED_PROOF_SECONDS if unasked else math.inf) if proves else 0.0
        self._counterexamples: list[Answer] = []
        self._proofs: dict[str, Proof] = {}

    def verdict(self, verdict: Verdict, module: str, cancel: Cancel | None) -> Verdict:
        """Return the testbench's verdict on `module`, or the mismatch that an answer or a counterexample shows."""
        if not verdict.passed or self._settings.preset == "paper" or not (self._project.answers or self._seconds):
            return verdict
        project = patched(self._project, module_patch(self._project, module))
        try:
            if failure := self._first_failure(project, [*project.answers, *self._counterexamples], verdict, cancel):
                return failure
        except BadAnswer as error:
            place = error.place or project.design.place
            return refusal("testbench-error", Diagnostic(place, "error", error.code, str(error)))
        if not self._seconds:
            return verdict
        if (proof := self._proofs.get(module)) is None:
            proof = self._proofs[module] = prove(project, self._settings, self._seconds, cancel)
        if proof.counterexample is None:
            return _with_proof(verdict, proof, project.design.place)
        self._counterexamples += [proof.counterexample] if proof.exact else []
        return self._first_failure(project, [proof.counterexample], verdict, cancel) or verdict

    def _first_failure(
        self, project: Project, answers: Sequence[Answer], verdict: Verdict, cancel: Cancel | None
    ) -> Verdict | None:
        values = outputs_for(project, self._settings, answers, [{}], cancel)[0]
        for answer, bits in zip(answers, values, strict=True):
            if not answer.accepts(bits):
                asked = answer in project.answers
                got = number(int(bits, 2)) if bits.isdigit() else "unknown"
                source = "your answer" if asked else "the reference, on inputs that Yosys found"
                message = f"The testbench passes, but `{answer.output}` is {got}, against {source}: {answer}"
                code = "failing-answer" if asked else "counterexample"
                found = Diagnostic(answer.place or project.design.place, "error", code, message)
                return Verdict(
                    "mismatch",
                    _NEARLY,
                    diagnostics=(found, *(d for d in verdict.diagnostics if d.severity == "warning")),
                    failures=(message,),
                    simulator_output=f"{message}\n",
                    seconds=verdict.seconds,
                    broken_answer=answer,
                )
        return None


def _with_proof(verdict: Verdict, proof: Proof, place: Place) -> Verdict:
    proved = proof.result == "proved"
    found = [
        replace(d, message=d.message.removesuffix(" That is simulation and no proof.")) if proved else d
        for d in verdict.diagnostics
    ]
    note = Diagnostic(place, "information", PROVED if proved else "not-proved", proof.sentence)
    return replace(verdict, diagnostics=(*found, note))


class BadAnswer(SetupError):
    def __init__(self, answer: Answer, fault: str) -> None:
        super().__init__(f"The answer `{str(answer)[:80]}` {fault}. Correct it, or delete it.", "bad-answer")
        self.place = answer.place


def outputs_for(
    project: Project, settings: Settings, answers: Sequence[Answer], patches: Sequence[Patch], cancel: Cancel | None
) -> list[list[str]]:
    """Return, for each patch, the bits of the output that each answer is about. They are empty if it did not run."""
    groups: dict[object, list[Answer]] = {}
    for answer in answers:
        groups.setdefault((answer.vector.module, answer.vector.clocks), []).append(answer)
    found: list[dict[Answer, str]] = [{} for _ in patches]
    for group in groups.values():
        subject = subject_for(project, group[0])
        names = [pin.name for pin in subject.shape.outputs]
        played = play(project, settings, subject, patches, [rows_for(subject, answer) for answer in group], cancel)
        for values, traces in zip(found, played, strict=True):
            for answer, trace in zip(group, traces, strict=True) if traces else ():
                values[answer] = trace[-2 if answer.vector.before_edge else -1].split()[names.index(answer.output)]
    return [[values.get(answer, "") for answer in answers] for values in found]


def subject_for(project: Project, answer: Answer) -> Subject:
    """Return the module that an answer is about, clocked as the answer says."""
    name = answer.vector.module
    if name not in project.under_test:
        raise BadAnswer(answer, f"is about `{name}`, which this test does not reach")
    if (subject := subject_of(project, name)) is None:
        raise BadAnswer(answer, f"is about `{name}`, whose ports are not all plain inputs and outputs")
    return replace(subject, clocks=answer.vector.clocks)


def rows_for(subject: Subject, answer: Answer) -> list[Row]:
    """Return an answer's rows in the order of the module's inputs. An input that it does not name is 0."""
    vector, widths = answer.vector, {pin.name: pin.width for pin in subject.shape.inputs}
    outputs = {pin.name: pin.width for pin in subject.shape.outputs}
    if strange := [name for name in (*vector.inputs, *dict(vector.clocks)) if name not in widths]:
        raise BadAnswer(answer, f"names `{strange[0]}`, which is no input of `{subject.module}`")
    if answer.output not in outputs:
        raise BadAnswer(answer, f"names `{answer.output}`, which is no output of `{subject.module}`")
    rows = [dict(zip(vector.inputs, row, strict=True)) for row in vector.rows]
    values = [*(pair for row in rows for pair in row.items()), *((answer.output, value) for value in answer.values)]
    for name, value in values:
        if value >> (width := (widths | outputs)[name]):
            raise BadAnswer(answer, f"gives `{name}` the value {number(value)}, which does not fit its {width} bits")
    return [tuple(row.get(pin.name, 0) for pin in subject.inputs) for row in rows]
