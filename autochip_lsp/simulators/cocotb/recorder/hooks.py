"""The functions that a rewritten test calls. Importing this in a simulation starts the recording."""

import os
import sys

from . import pins
from .conditions import checked, compared, decided, logged, tested
from .failures import guarded, muted
from .values import applied, attribute, bit_of, indexed, iterated, method, operated, steering, unary
from .waits import awaited

__all__ = [
    "applied",
    "attribute",
    "awaited",
    "bit_of",
    "checked",
    "compared",
    "decided",
    "guarded",
    "indexed",
    "iterated",
    "logged",
    "method",
    "muted",
    "operated",
    "sliced",
    "steering",
    "tested",
    "unary",
]

sliced = slice

if "AUTOCHIP_RECORDING" in os.environ and "cocotb" in sys.modules:
    pins.install(os.environ["AUTOCHIP_RECORDING"])
