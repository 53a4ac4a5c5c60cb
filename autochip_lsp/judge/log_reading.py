"""Scoring a run that was not watched, as in a batch screen, by its log and by what the testbench's prints mean."""

from dataclasses import replace

from autochip_lsp.design.project import Project
from autochip_lsp.judge.golden import golden_difference
from autochip_lsp.testbench.analysis.segments import find_segments
from autochip_lsp.testbench.analysis.testbench import analyse
from autochip_lsp.testbench.log.failure_lines import printed_by
from autochip_lsp.testbench.log.parser import Reading, read_output


class LogReader:
    """Reads a log by its words, except for banners that only sound like failures, and failures that sound like nothing."""

    def __init__(self, project: Project) -> None:
        self._project, self._patterns = project, (project.values("pass"), project.values("fail"))
        analysis = analyse(project)
        self._by_words = bool(analysis.unreadable or analysis.counts_samples or any(self._patterns))
        failing = {text for one, level in analysis.failures.items() if level != "doubtful" for text in one.formats}
        judged = {statement for one in analysis.failures for statement in one.statements}
        others = [one for one in find_segments(analysis.flow) if judged.isdisjoint(one.statements) and one.statements]
        harmless = {text for one in others for text in one.formats}
        self._failing = failing - harmless
        unlabelled = {text for one in others if not one.labels and not one.raises for text in one.formats} - failing
        self._banners = {text for text in unlabelled if read_output(text).outcome == "fail"}
        self._can_be_silent = not analysis.closings and not analysis.only_prints

    def read(self, output: str) -> Reading:
        if self._project.has_golden:
            differs = golden_difference(self._project, output)
            return Reading("fail", differs.mismatches, differs.samples) if differs else Reading("pass", closed=True)
        if self._by_words:
            return read_output(output, *self._patterns)
        lines = output.split("\n")
        banners = set(printed_by(self._banners, lines))
        reading = read_output("\n".join(line for line in lines if line not in banners))
        if reading.outcome != "fail" and (failures := tuple(printed_by(self._failing, lines))):
            return Reading("fail", len(failures), failures=failures[:20])
        return replace(reading, outcome="pass") if reading.outcome == "silent" and self._can_be_silent else reading
