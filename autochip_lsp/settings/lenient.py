"""Leaving out the settings that are wrong, for an editor, where one slip should not stop everything."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.settings.model import SETTINGS, Settings
from autochip_lsp.settings.validation import checked, setting_names, snake_case

# Without one of these, the default could spend more, or send the design elsewhere, than the user meant.
_PROTECTIVE = (
    "model",
    "final_model",
    "ladder",
    "no_model",
    "local_only",
    "budget",
    "token_limit",
    "providers",
    "prices",
)


@dataclass
class Sieve:
    notices: list[str] = field(default_factory=list)
    safe: dict[str, Any] = field(default_factory=dict)
    """The cautious values that stand in for what was left out."""

    def passed(self, raw: Mapping[str, Any], source: str) -> dict[str, Any]:
        """Return the entries that are right, and take note of each other one."""
        kept: dict[str, Any] = {}
        for key, value in raw.items():
            try:
                checked(setting_names(kept | {key: value}, source), source)
            except SetupError as error:
                self._leave_out(snake_case(key), str(error))
            else:
                kept[key] = value
        return kept

    def applied(self, settings: Settings) -> Settings:
        return replace(settings, notices=(*self.notices, *settings.notices), **self.safe)

    def _leave_out(self, name: str, problem: str) -> None:
        meant = next(iter(difflib.get_close_matches(name, SETTINGS, 1)), "")
        if meant in _PROTECTIVE:
            self.safe |= {"no_model": True, "model_held_by": problem}
            self.notices.append(f"{problem} The other settings apply, but no model is asked until it is corrected.")
            return
        if meant and SETTINGS[meant].metadata["scope"] == "off":
            self.safe[meant] = False
        self.notices.append(f"{problem} The other settings apply.")
