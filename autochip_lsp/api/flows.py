"""The test flows beyond plain Icarus: which folder they need trusted, and which of their tools are there."""

from pathlib import Path

from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.judge.flows.command_judge import command_folders
from autochip_lsp.results.commands import DoctorCheck
from autochip_lsp.settings import Settings
from autochip_lsp.settings.trusted_folders import is_trusted
from autochip_lsp.simulators.cocotb.installation import find_cocotb
from autochip_lsp.simulators.selection import describe_verilator


def folder_to_trust(project: Project, settings: Settings) -> Path:
    """Return the folder whose code the project's test runs."""
    if settings.command:
        return command_folders(project, settings)[0]
    return project.cocotb.root if project.cocotb else project.root


def flow_checks(folder: Path | None, settings: Settings) -> list[DoctorCheck]:
    """Return what `doctor` says of Verilator, cocotb and trust. None of the project's code is run."""
    folder = (folder or Path.cwd()).resolve()
    root = Workspace().root_of(folder / "any.v")
    try:
        found = [DoctorCheck("ok", "Verilator", describe_verilator(settings))]
    except SetupError as error:
        needed = settings.verilator or settings.simulator == "verilator"
        use = "" if needed else " It is optional, for SystemVerilog that Icarus lacks."
        found = [DoctorCheck("problem" if needed else "note", "Verilator", f"{error}{use}")]
    try:
        cocotb = find_cocotb(folder, root)
        found.append(DoctorCheck("ok", "cocotb", f"{cocotb.version} in {cocotb.programs.parent}".strip()))
    except SetupError:
        found.append(
            DoctorCheck("note", "cocotb", "not in this project's environment or on PATH. Only its own tests need it")
        )
    try:
        trusted = is_trusted(root)
    except SetupError as error:
        return [*found, DoctorCheck("problem", "Trust", str(error))]
    how = "may run when a file is opened" if trusted else "run only on your command, until you run `autochip trust`"
    return [*found, DoctorCheck("ok", "Trust", f"the Python, Makefiles and commands of {root} {how}")]
