"""Makes Verilog pass its testbench. `check`, `fix`, `run` and `strength` do what the commands of those names do.

The engine is imported on first use, so importing this package is quick.
"""

import importlib
from typing import TYPE_CHECKING

from autochip_lsp import released

if TYPE_CHECKING:
    from autochip_lsp.api.library import check, check_async, fix, fix_async, run, run_async, strength, strength_async
    from autochip_lsp.errors import SetupError
    from autochip_lsp.results.commands import CheckResult, FixResult, RunProgress, RunResult, StrengthResult
    from autochip_lsp.results.folder import FolderEntry, FolderResult

__version__ = "0.1.0"
__all__ = [
    "CheckResult",
    "FixResult",
    "FolderEntry",
    "FolderResult",
    "RunProgress",
    "RunResult",
    "SetupError",
    "StrengthResult",
    "check",
    "check_async",
    "fix",
    "fix_async",
    "run",
    "run_async",
    "strength",
    "strength_async",
]
_HOMES = ("errors", "results.commands", "results.folder", "api.library")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home in _HOMES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"{__name__}.{home}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


released.install()
