"""What a caller may ask of one search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from autochip_lsp.design.answers import Answer
from autochip_lsp.design.selection import Selection
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.rivals import Fix


@dataclass(frozen=True)
class Options:
    force: bool = False
    """Ask a model even if the module passes, and offer the best result even if it is no better."""
    with_model: bool = False
    """Go straight to a model, without trying local repair on the user's module."""
    selection: Selection | None = None
    discarded: Collection[str] = ()
    """Modules that the user has turned down, and the `patch_digest` of each such patch."""
    patient: bool = False
    """Give local repair half of its remaining time before each hand-off, where nobody is waiting."""
    raw_feedback: bool = False
    weigh: bool = False
    """Take a moment to find whether a pass rests on a weak testbench, and whether it has rivals."""
    scope: Literal["module", "design"] = "module"
    """What a candidate may change: the design's one module, or any file of the design under the test."""
    workspace: Workspace | None = None
    """Where to look for other tests, which a fix must not break."""
    answers: Sequence[Answer] = ()
    """Vectors that a fix must pass too, besides those kept beside the testbench."""
    known: Sequence[Fix] = ()
    """Fixes that passed before the last of the answers. The search starts with them and their rivals."""
