"""From what the user points at to the project that a command works on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from autochip_lsp.design.design_file import Design, choose_design, read_designs
from autochip_lsp.design.project import Project
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog.module_interface import mentioned


def open_project(
    path: Path, workspace: Workspace, module: str | None = None, named: Mapping[str, Sequence[Path]] | None = None
) -> Project:
    """`module` may also be a submodule of the file's design, in any file, which is then tested through that design."""
    text = workspace.read(path)
    designs = read_designs(path, text)
    direct = None
    if not module or any(design.name in (module, "") for design in designs):
        direct = snapshot(choose_design(path, text, module), workspace, named)
        if not module or direct.testbench or direct.oracle or direct.problems:
            return direct
    for parent in designs:
        if parent.name and parent.name != module and (found := _submodule(parent, module, workspace, named)):
            return found
    if direct is None:
        names = ", ".join(design.name for design in designs)
        raise SetupError(
            f"{path.name} neither holds nor uses a module `{module}`. It holds: {names}.", "unknown-module"
        )
    return direct


def _submodule(
    parent: Design, name: str, workspace: Workspace, named: Mapping[str, Sequence[Path]] | None
) -> Project | None:
    whole = snapshot(parent, workspace, named)
    if not (whole.tops or whole.oracle) or name not in whole.reachable(mentioned(parent.module)):
        return None
    path = whole.units[name].path
    design = choose_design(path, whole.texts[path], name)
    return snapshot(design, workspace, {**(named or {}), "testbench": whole.testbench}, parent)
