"""What a model is told. Nothing here may come from the source of the testbench or the reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autochip_lsp.design.project import Project
from autochip_lsp.design.selection import Selection
from autochip_lsp.explain import Explanation
from autochip_lsp.models import Message
from autochip_lsp.search.tree import USER, Candidate
from autochip_lsp.text import lines
from autochip_lsp.verilog.module_interface import interface

_ROLE = (
    "You are a careful digital designer. You write synthesizable {language} that Icarus Verilog compiles. "
    "{answer} Use no testbench, delays, system tasks or hierarchical names. Follow the spec exactly, and when you "
    "mend code, change only what is wrong."
)
_WHOLE = "Answer with the complete module, from `module` to `endmodule`, in one code block, and add no explanation."
_PART = "Answer with only the lines that replace the selected ones, in one code block, and add no explanation."
_MAX_NEIGHBOURS = 20


@dataclass(frozen=True)
class Turn:
    """An attempt, and what the tools said of it."""

    attempt: Candidate
    feedback: str
    explanation: Explanation | None = None


def conversation(project: Project, turns: Sequence[Turn], selection: Selection | None = None) -> tuple[Message, ...]:
    language = "Verilog" if project.design.path.suffix.lower() == ".v" else "SystemVerilog"
    system = _ROLE.format(language=language, answer=_PART if selection else _WHOLE)
    messages = [Message("system", system), Message("user", _task(project, selection))]
    again = "Give the corrected lines." if selection else "Give the corrected module."
    for turn in turns:
        module = turn.attempt.module
        code = fence(selection.part_of(module) if selection else module) if module else "(no module)"
        if turn.attempt.author == USER and len(messages) == 2:
            mine = "These are the selected lines" if selection else "This is my module so far"
            messages[1] = Message("user", f"{messages[1].text}\n\n{mine}:\n{code}\n\n{turn.feedback}\n\n{again}")
        else:
            messages += [Message("assistant", code), Message("user", f"{turn.feedback}\n\n{again}")]
    return tuple(messages)


def fence(code: str, language: str = "verilog") -> str:
    mark = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{mark}{language}\n{lines.with_newline(code)}\n{mark}"


def _task(project: Project, selection: Selection | None) -> str:
    design = project.design
    unspecified = f"The module `{design.name}` has no spec. Tell what it is meant to do from its code and its test."
    parts = [f"The spec of the module `{design.name}`:\n{design.spec}" if design.spec else unspecified]
    if selection:
        declarations, lead = selection.context()
        parts.append(f"Only some lines of it are selected, and may change. They rely on:\n{fence(declarations)}")
        parts += [f"They continue this block, which stays as it is:\n{fence(lead)}"] if lead else []
    elif not design.module:
        parts.append(f"Its ports, as far as they can be told from how it is instantiated:\n{fence(project.header)}")
    else:
        opening = re.sub(r"\s*\bendmodule\b[\s\w:]*$", "", design.module) if design.generate else project.header
        parts.append(f"Keep its name and ports:\n{fence(opening)}")
    wanted = [name for name in project.offered if not selection or name in selection.text]
    if headers := [
        header for name in wanted[:_MAX_NEIGHBOURS] if (header := interface(project.text_of(name), name).header)
    ]:
        parts.append(
            "These modules exist already. You may instantiate them; do not define them:\n" + fence("\n".join(headers))
        )
    return "\n\n".join(parts)
