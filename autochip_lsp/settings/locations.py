"""Where the user's own files are kept, outside any project."""

import os
from pathlib import Path

import platformdirs


def user_config_path() -> Path:
    """Return where the user's settings are, or would be."""
    if named := os.environ.get("AUTOCHIP_CONFIG"):
        return Path(named).expanduser()
    return platformdirs.user_config_path("autochip", appauthor=False) / "config.toml"


def cache_folder(name: str) -> Path:
    """Return a folder for what can be made again, such as builds. It may not exist yet."""
    return platformdirs.user_cache_path("autochip", appauthor=False) / name
