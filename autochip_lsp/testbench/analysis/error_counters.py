"""What a piece of a testbench's source would report if it ran, and which of its variables count failures."""

import re
from collections.abc import Iterator

from autochip_lsp.design.project import Project
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import children, find, kind, parse

COUNTER = r"\w*(?:err|fail|mismatch|wrong|bad)\w*"
PRINTS = re.compile(r"\$(?:f?(?:display|write|strobe)[bho]?|warning|info|stop|finish)\b")
_REPORTS = re.compile(rf"\$(?:error|fatal|stop)\b|\b{COUNTER}\s*(?:<?=(?!=)|\+\+|\+=|\()|`{COUNTER}", re.IGNORECASE)
_RISES = r"\s*(?:\+\+|\+=|\+\s*1\b)"
_INCREMENT = re.compile(rf"(?<![\w.])({COUNTER}){_RISES}", re.IGNORECASE)
_COUNTS_PASSES = re.compile(rf"\b(?:\w+_|n|num)?(?:pass(?:ed|es)?|correct)(?:_?(?:count|cnt))?{_RISES}", re.IGNORECASE)
_FAILURE_WORD = re.compile(
    r"(?:n|num|total)?(?:err(?:or)?s?|fail(?:s|ed|ures?)?|mismatch(?:es)?|wrong|bad)(?:count|cnt)?\d*"
)
# A testbench for an error detector counts the errors that it means to cause.
_WANTED_WORD = re.compile(r"inj(?:ect\w*)?|exp(?:ect\w*)?|seen|detect\w*|forced|intent\w*|correct\w*|caught|flag\w*")


def wording_of(text: str) -> str:
    """The outcome that its strings amount to."""
    said = [re.sub(r"%\d*\w", "1", string) for string in scanner.strings(text) if not string.startswith("Hint")]
    return read_output("\n".join(said)).outcome


def says_failure(text: str) -> bool:
    code = re.sub(r"\w+\s*\.\s*\w+", "", scanner.code(text))
    return bool(_REPORTS.search(code)) or wording_of(text) == "fail"


def says_pass(text: str) -> bool:
    """Whether any one of its strings does, or it counts a pass."""
    strings = (wording_of(f'"{string}"') for string in scanner.strings(text))
    return "pass" in strings or bool(_COUNTS_PASSES.search(scanner.code(text)))


def error_counters(project: Project) -> Iterator[str]:
    """The hierarchical names of the top's counts of failures. A right design leaves each at 0."""
    top = project.tops[0]
    source = parse(project.text_of(top))
    code = scanner.code(source.text)
    counted = {name for name in _INCREMENT.findall(code) if _counts_failures(name, code)}
    for module in source.find("ModuleDeclaration")[:1]:
        for member in (member for member in module.members if kind(member) == "DataDeclaration"):
            if re.match(r"(?:integer|int|reg|logic)\b", source.text_of(member)):
                plain = (d.name.valueText for d in children(member.declarators) if not find(d, "VariableDimension"))
                yield from (f"{top}.{name}" for name in plain if name in counted)


def _counts_failures(name: str, code: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().split("_")
    if not any(map(_FAILURE_WORD.fullmatch, words)) or any(map(_WANTED_WORD.fullmatch, words)):
        return False
    # One that is checked against some other number is meant to reach it.
    compared = re.findall(rf"\b{name}\s*[=!]==?\s*([\w'`]+)|([\w'`]+)\s*[=!]==?\s*{name}\b", code)
    return all(re.fullmatch(r"(?:\d*'[bdh]?)?0+", one or other) for one, other in compared)
