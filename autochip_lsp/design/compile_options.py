"""How a project is compiled and run, beyond which files and macros it has."""

from dataclasses import dataclass
from pathlib import Path

GENERATIONS = {
    "1995": "1364-1995",
    "2001": "1364-2001",
    "2001-noconfig": "1364-2001-noconfig",
    "2005": "1364-2005",
    "2005-sv": "1800-2005",
    "2009": "1800-2009",
    "2012": "1800-2012",
}
"""The argument of Icarus's `-g`, and the name of that standard's keywords."""


@dataclass(frozen=True)
class CompileOptions:
    flags: tuple[str, ...] = ()
    """Icarus's switches of features and delays, such as `-gspecify` or `-Tmax`."""
    standard: str = ""
    """A value of `GENERATIONS`. Empty where it is told from each file."""
    timescale: str = ""
    """For files that state none."""
    roots: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    """`top.NAME=VALUE`, or `NAME=VALUE` for the testbench's top."""
    plusargs: tuple[str, ...] = ()
    vpi_modules: tuple[Path, ...] = ()
    """Compiled code for the simulator to load, which needs the user's trust."""
