"""A test that consists of one answer or counterexample, so that its failure can be traced like any other."""

from dataclasses import replace

from autochip_lsp.design.answers import Answer
from autochip_lsp.design.directives import Argument, Directive
from autochip_lsp.design.patch import focused, module_patch, patched
from autochip_lsp.design.project import Oracle
from autochip_lsp.judge.after_pass import rows_for, subject_for
from autochip_lsp.judge.judge import Judge
from autochip_lsp.judge.playback import modules_below


def judge_of_answer(judge: Judge, module: str | None, answer: Answer) -> Judge | None:
    """Return a judge whose test is a table with the answer's rows; None for an answer that only rules values out.

    `module` stands in for the design's.
    """
    if answer.excludes:
        return None
    project, vector, subject = judge.snapshot, answer.vector, subject_for(judge.project, answer)
    project = project if module is None else patched(project, module_patch(project, module))
    if project.design.name not in modules_below(project, subject.module):
        project = focused(project, subject.module)
    clocks = [name for name, _ in vector.clocks]
    table = [[*(pin.name for pin in subject.inputs), *clocks, answer.output]]
    table += [[*map(hex, row), *["C"] * len(clocks), "x"] for row in rows_for(subject, answer)]
    table[-1][-1] = hex(answer.values[0])
    settings = {
        "clock": clocks or ["none"],
        "reset": ["none"],
        "param": [f"{name}={value}" for name, value in subject.shape.values],
        "sample": ["before" if vector.before_edge else "after"],
    }
    directives = tuple(
        Directive(name, 0, 0, tuple(Argument(v, 0, 0) for v in values)) for name, values in settings.items()
    )
    path, place = project.answers_file, answer.place or project.design.place
    oracle = Oracle("vectors", subject.module, place, path, {path: "\n".join(map(",".join, table))})
    design = replace(project.design, directives=directives)
    return Judge(
        replace(project, design=design, oracle=oracle, tops=(), testbench=(), answers=()),
        judge.settings,
        judge.confined,
    )
