"""Choosing the simulator for a project."""

from autochip_lsp.design.project import Project
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.icarus.simulator import Icarus
from autochip_lsp.simulators.simulator import Simulator


def simulator_for(project: Project, settings: Settings) -> Simulator:
    """Return the simulator that judges this project. Raises SetupError if it is not installed."""
    return Icarus(project, settings)
