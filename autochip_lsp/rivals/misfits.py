"""Whether a fix makes values fit where they go. Right code seldom gains a width mismatch, and often loses one."""

from collections.abc import Iterator
from functools import cached_property

from autochip_lsp.design.patch import Patch, patched
from autochip_lsp.design.project import Project
from autochip_lsp.rivals.evidence import Clue
from autochip_lsp.rtl.ir.lower_module import elaborate
from autochip_lsp.rtl.signals import COMPARISONS, signals_of, width_of
from autochip_lsp.verilog.syntax_tree import tree_of

_MISFITS = (
    *("WidthExpand", "WidthTruncate", "PortWidthExpand", "PortWidthTruncate", "ConstantConversion"),
    *("VectorLiteralOverflow", "IndexOOB", "RangeOOB", "RangeWidthOOB", "IntBoolConv", "CaseDup", "CaseOutsideRange"),
)
"""slang's warnings that count."""
_CODES = frozenset(f"DiagCode({name})" for name in _MISFITS)


class Misfits:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _own(self) -> int | None:
        return _warnings(self._project)

    def evidence(self, patch: Patch) -> Iterator[Clue]:
        warnings = _warnings(patched(self._project, patch))
        if self._own is None or warnings is None:
            return
        more = warnings - self._own
        more += sum(_uneven(text) - _uneven(self._project.texts[path]) for path, text in patch.items())
        if more > 0:
            yield Clue("new-misfit", 1, "gives a value another width than the place that it goes to")
        elif more < 0:
            yield Clue("cured-misfit", 1, "makes a value as wide as the place that it goes to")


def _warnings(project: Project) -> int | None:
    """Count the misfits of a test and its design. None if errors hide some."""
    elaboration = elaborate(project, project.files()) if project.tops else None
    found = elaboration.compilation.getAllDiagnostics() if elaboration else []
    places = (elaboration and elaboration.locate(one.location) for one in found if one.isError())
    if not elaboration or any(place and place[0] in project.editable for place in places):
        return None
    return sum(str(one.code) in _CODES for one in found)


def _uneven(text: str) -> int:
    """Count the comparisons of a concatenation with something of another width, of which slang says nothing."""
    count = 0
    for module in tree_of(text).find("ModuleDeclaration"):
        joined = [test for test in module.find(*COMPARISONS) if test.child("ConcatenationExpression")]
        signals = signals_of(module) if joined else {}
        widths = ({width_of(side, signals) for side in test.parts} for test in joined)
        count += sum(len(both) > 1 and None not in both for both in widths)
    return count
