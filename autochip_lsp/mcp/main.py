"""`autochip-mcp`: its arguments, and starting the server on stdio."""

import argparse
import importlib.util
import json
from functools import partial
from pathlib import Path
from typing import Any

from autochip_lsp import __version__


def _editor_settings(text: str) -> dict[str, dict[str, Any]]:
    try:
        given = json.loads(text)
        return {origin: dict(given.get(origin, {})) for origin in ("user", "workspace")}
    except (ValueError, TypeError, AttributeError):
        raise argparse.ArgumentTypeError('write a JSON object such as {"user": {"mcp_write": true}}') from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="autochip-mcp", description="AutoChip's tools for coding agents, on stdio.")
    parser.add_argument(
        "folders", type=Path, nargs="*", metavar="DIR", help="what it may use (default: the current folder)"
    )
    parser.add_argument("--text-only", action="store_true", help="answer with the short text alone, without the JSON")
    parser.add_argument(
        "--editor-settings",
        type=_editor_settings,
        default="{}",
        metavar="JSON",
        help="an editor's settings, under `user` and `workspace`",
    )
    parser.add_argument("--version", action="version", version=f"autochip-mcp {__version__}")
    options = parser.parse_args()
    folders = tuple(folder.expanduser().resolve() for folder in options.folders or [Path.cwd()])
    for folder in folders:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder. Name the project's folder")
    if not options.folders and folders[0] == folders[0].parent:
        parser.error(f"it was started in {folders[0]}. Name the project's folder as an argument")
    if importlib.util.find_spec("mcp") is None:
        parser.error("the MCP SDK is missing. Install it with: pip install 'autochip-lsp[mcp]'")

    from autochip_lsp.mcp.server import make_server
    from autochip_lsp.settings import load

    editor = options.editor_settings
    settings_in = partial(load, editor_user=editor["user"], editor_workspace=editor["workspace"])
    make_server(folders, settings_in, structured=not options.text_only).run()
