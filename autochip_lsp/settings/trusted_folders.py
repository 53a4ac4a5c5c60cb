"""The folders whose Python, Makefiles and commands may run unasked. The list lies beside the user's own settings."""

import json
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.settings.locations import user_config_path

_VERSION = 1


def trust_file() -> Path:
    return user_config_path().with_name("trusted.json")


def trusted_folders() -> list[Path]:
    path = trust_file()
    if not path.is_file():
        return []
    try:
        stored = json.loads(textfile.read(path).text)
        return [Path(folder) for folder in stored["folders"] if Path(folder).is_absolute()]
    except (ValueError, KeyError, TypeError) as error:
        message = f"{path} is not a list of trusted folders. Delete it, and run `autochip trust` again."
        raise SetupError(message, "bad-setting") from error


def is_trusted(path: Path) -> bool:
    """Return True if the user has trusted this file or folder, or a folder above it."""
    return any(path.resolve().is_relative_to(folder) for folder in trusted_folders())


def set_trust(folder: Path, trusted: bool) -> None:
    """Add a folder to the list, or take it and all under it off."""
    folder = folder.resolve()
    if trusted and not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Name the project's folder.", "missing-file")
    kept = [other for other in trusted_folders() if not other.is_relative_to(folder)]
    if not trusted and (above := next((other for other in kept if folder.is_relative_to(other)), None)):
        raise SetupError(f"{folder} is trusted as a part of {above}. Revoke that folder.", "bad-setting")
    folders = sorted(map(str, [*kept, folder] if trusted else kept))
    trust_file().parent.mkdir(parents=True, exist_ok=True)
    textfile.write_atomically(trust_file(), json.dumps({"version": _VERSION, "folders": folders}, indent=2).encode())
