"""From a command's arguments to its project and settings."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.sources import Project, canonical
from autochip_lsp.cli.arguments import setting_flags
from autochip_lsp.cli.terminal import say
from autochip_lsp.settings import Settings, load


def caller_of(options: Namespace, defaults: Mapping[str, Any] = {}) -> Caller:
    """Return the user of this command. `defaults` are settings that the flags override."""
    said: set[str] = set()

    @cache
    def settings_in(folder: Path) -> Settings:
        settings = load(folder, flags={**defaults, **setting_flags(options)})
        for notice in settings.notices:
            if notice not in said:
                said.add(notice)
                say(notice, "yellow")
        return settings

    return Caller(settings_in)


def open_design(
    options: Namespace, defaults: Mapping[str, Any] = {}, text: str | None = None
) -> tuple[Project, Settings]:
    """Return the command's test and settings. The flags override `defaults`, and `text` stands in for the file's."""
    path = canonical(options.file)
    caller = replace(caller_of(options, defaults), buffers={} if text is None else {path: text})
    return caller.open(path, options.module, named_files(options))


def named_files(options: Namespace) -> dict[str, list[Path]]:
    """Return the files that the flags name, by the directive that they override."""
    return {
        "testbench": options.testbench or [],
        "reference": [options.reference] if options.reference else [],
        "vectors": [options.vectors] if options.vectors else [],
    }
