"""What every command does with its one argument, `{uri, module?, ...options}`, and with an error."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types

from autochip_lsp.api.sources import Design, Project, choose_design, is_testbench, open_project, read_designs
from autochip_lsp.cancel import in_thread
from autochip_lsp.errors import SetupError
from autochip_lsp.results.result import Result
from autochip_lsp.server.session import Session
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines

T = TypeVar("T")
_FILES = ("testbench", "reference", "vectors")
_OWN = {
    *_FILES,
    "uri",
    "module",
    "line",
    "lines",
    "scope",
    "force",
    "with_model",
    "out",
    "run_dir",
    "candidate",
    "replace_edits",
    "seconds",
}
_SHORT = {"k": "candidates", "d": "depth"}


@dataclass(frozen=True)
class Call:
    session: Session
    options: Mapping[str, Any]
    """With names in snake case."""

    def option(self, name: str, kind: type[T]) -> T | None:
        value = self.options.get(name)
        if value is not None and not isinstance(value, kind):
            raise SetupError(f"The option `{name}` must be a {kind.__name__}, not {value!r}.", "usage")
        return value

    @property
    def path(self) -> Path:
        if not (uri := self.option("uri", str)):
            raise SetupError('This command takes one object with the file\'s "uri".', "usage")
        return self.session.documents.path(uri)

    @property
    def module(self) -> str | None:
        """The module that the command names, or else the one at `line`."""
        line = self.option("line", int)
        if self.option("module", str) or line is None:
            return self.option("module", str)
        text = self.session.documents.text(self.path)
        design = design_at(read_designs(self.path, text), lines.line_span(text, line + 1)[0])
        return design.name or None if design and not is_testbench(design) else None

    @property
    def design(self) -> Design:
        return choose_design(self.path, self.session.documents.text(self.path), self.module)

    @property
    def named(self) -> dict[str, list[Path]]:
        given = {name: value for name in _FILES if (value := self.options.get(name))}
        listed = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
        return {name: [self.file(str(one)) for one in values] for name, values in listed.items()}

    def file(self, name: str) -> Path:
        """Return the file that a URI names, or a path relative to the design."""
        return self.session.documents.path(name) if name.startswith("file:") else self.path.parent / name

    async def open(self) -> tuple[Project, Settings]:
        flags = {_SHORT.get(name, name): value for name, value in self.options.items() if name not in _OWN}
        path, module, named = self.path, self.module, self.named
        settings = await self.session.settings(path, flags)
        workspace = self.session.documents.workspace(settings)
        return await in_thread(lambda _: open_project(path, workspace, module, named)), settings


def design_at(designs: Sequence[Design], offset: int) -> Design | None:
    """Return the module at an offset. Its comment counts as part of it."""
    return next((design for design in designs if offset <= design.end), None)


async def execute(
    session: Session, command: Callable[[Call], Awaitable[Result | None]], arguments: Sequence[Any]
) -> object:
    given = arguments[0] if arguments and isinstance(arguments[0], Mapping) else {}
    options = {
        re.sub(r"[A-Z]", lambda m: f"_{m.group().lower()}", name).replace("-", "_"): v for name, v in given.items()
    }
    try:
        answer = await command(Call(session, options))
    except SetupError as error:
        session.tell_result(str(error), types.MessageType.Error)
        return error.as_json()
    return None if answer is None else answer.as_json()
