"""The log, which goes to standard error."""

import logging
import os
import sys

_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "info": logging.INFO, "debug": logging.DEBUG}


def set_log_level(level: str = "warning") -> None:
    """Set the level of our own log, unless AUTOCHIP_LOG does. Libraries stay at warnings: below that they log keys."""
    logging.basicConfig(level=logging.WARNING, stream=sys.stderr, format="%(levelname)s %(name)s: %(message)s")
    wanted = os.environ.get("AUTOCHIP_LOG", "").strip().lower()
    logging.getLogger("autochip_lsp").setLevel(_LEVELS.get(wanted, _LEVELS[level]))
