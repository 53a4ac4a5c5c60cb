"""The log that a testbench's output must equal: the one that `@golden` names, or one that was saved beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.design.workspace import Workspace
from autochip_lsp.text.diagnostic import Diagnostic, Place

MISSING = "missing-golden"


@dataclass(frozen=True)
class GoldenLog:
    path: Path
    text: str | None
    """None while there is no such file."""


def find_golden(
    named: tuple[Path, Place] | None, testbench: Sequence[Path], workspace: Workspace
) -> tuple[GoldenLog | None, list[Diagnostic]]:
    """Return the test's log, and the problem if one is named that does not exist."""
    if not testbench:
        return None, []
    path = named[0] if named else testbench[0].with_suffix(".golden")
    if workspace.exists(path):
        return GoldenLog(path, workspace.read(path)), []
    message = (
        f"@golden: {path.name} does not exist. Once the design is right, write it with `autochip check --save-golden`."
    )
    return GoldenLog(path, None), [Diagnostic(named[1], "error", MISSING, message)] if named else []
