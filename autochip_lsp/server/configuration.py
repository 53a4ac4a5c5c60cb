"""What the editor tells the server: its settings, its keys and what it shows for itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings, load

_NOT_SETTINGS = ("keys", "client", "user", "workspace", "autochip", "settings")


def _table(value: object) -> dict[str, Any]:
    """Return the value as a dict, or an empty one: Lua sends an empty table as a list."""
    return dict(value) if isinstance(value, Mapping) else {}


def _flat(table: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in table.items() if name not in _NOT_SETTINGS}


class Configuration:
    def __init__(self, options: object) -> None:
        table = _table(options)
        table |= _table(table.get("settings"))
        table |= _table(table.get("autochip"))
        self._user = _flat(table) | _table(table.get("user"))
        self._workspace = _table(table.get("workspace"))
        self.keys: dict[str, str] = {}
        self.set_keys(table.get("keys"))
        client = _table(table.get("client"))
        self.wants_notifications = client.get("notifications") is True
        self.shows_messages = client.get("messages") is True
        self.shows_progress = client.get("progress") is True

    def set_keys(self, keys: object) -> None:
        self.keys = {name: key for name, key in _table(keys).items() if isinstance(key, str)}

    def update(self, settings: object) -> None:
        """Take new settings. Those that are not split by origin are trusted no further than a workspace's."""
        if "autochip" not in _table(settings):
            return
        table = _table(_table(settings)["autochip"])
        self._user = _table(table["user"]) if "user" in table else self._user
        self._workspace = _flat(table) | _table(table.get("workspace"))

    def settings(self, folder: Path | None, flags: Mapping[str, Any] = {}) -> Settings:
        return load(folder, editor_user=self._user, editor_workspace=self._workspace, flags=flags, lenient=True)

    def live_settings(self, folder: Path) -> Settings:
        """Return the settings for live checks, which go on even if a settings file cannot be read."""
        try:
            return self.settings(folder)
        except SetupError as error:
            # What the user meant is unknown, and it may have been not to simulate.
            return Settings(
                simulate_on_open=False, simulate_on_save=False, simulate_on_pause=False, notices=(str(error),)
            )
