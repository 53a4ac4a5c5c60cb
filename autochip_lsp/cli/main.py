"""`autochip`: its arguments, and what every command does with an error."""

import argparse
import atexit
import gc
import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from types import ModuleType

from autochip_lsp import __version__
from autochip_lsp.cli import arguments
from autochip_lsp.errors import SetupError
from autochip_lsp.settings.log import set_log_level


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="autochip", description="Make Verilog pass its testbench.", allow_abbrev=False)
    top.add_argument("--version", action="version", version=f"autochip {__version__}")
    commands = top.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
    for name, (summary, declare) in arguments.COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        declare(command)
        command.add_argument("--json", action="store_true", help="print one JSON object on standard output")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    options = parser().parse_args(argv)
    set_log_level()
    try:
        status: int = _command(options.subcommand, own_process=argv is None).main(options)
    except SetupError as error:
        return _report(error, options.json)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        what = f"Cannot use {error.filename}" if error.filename else "The system refused"
        cause = f"{what}: {error.strerror or error}. Check the path, its permissions and the free space."
        return _report(SetupError(cause), options.json)
    return status


def _command(name: str, own_process: bool) -> ModuleType:
    """Import a command, so that its imports cost only those who run it."""
    if not own_process:
        return importlib.import_module(f"autochip_lsp.cli.{name}")
    # Imports make many objects and no garbage. Looking for some among them would take a fifth of a short run.
    gc.disable()
    try:
        return importlib.import_module(f"autochip_lsp.cli.{name}")
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # or pyslang reports its classes as leaks


def _report(error: SetupError, as_json: bool) -> int:
    print(f"autochip: {error}", file=sys.stderr)
    if as_json:
        print(json.dumps(error.as_json()))
    return 2
