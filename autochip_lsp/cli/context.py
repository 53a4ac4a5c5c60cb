"""From a command's arguments to its project and settings."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from autochip_lsp.api.sources import Project, canonical, open_project, workspace_for
from autochip_lsp.cli.arguments import setting_flags
from autochip_lsp.cli.terminal import say
from autochip_lsp.settings import Settings, load


def open_design(
    options: Namespace, defaults: Mapping[str, Any] = {}, text: str | None = None
) -> tuple[Project, Settings]:
    """`defaults` are settings that the flags override, and `text` stands in for the file's."""
    path = canonical(options.file)
    settings = load(path.parent, flags={**defaults, **setting_flags(options)})
    for notice in settings.notices:
        say(notice, "yellow")
    named = {
        "testbench": options.testbench or [],
        "reference": [options.reference] if options.reference else [],
        "vectors": [options.vectors] if options.vectors else [],
    }
    workspace = workspace_for(settings, {} if text is None else {path: text})
    return open_project(path, workspace, options.module, named), settings
