"""What a release promises, read from whichever version is on the path.

`PYTHONPATH=RELEASE:RELEASE/tests python tests/support/released.py` stores it under tests/released/, with the data that the
release writes. The project's folder is stored as `PLACEHOLDER`.
"""

import argparse
import asyncio
import contextlib
import hashlib
import inspect
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

HOME = Path(__file__).parents[1] / "released"
PLACEHOLDER = "@PROJECT@"
COMMANDS = {
    "check": "check pwm.v",
    "check-error": "check pwm.v --module pwn",
    "run": "run pwm.v --no-model --out by-repair",
    "run-replayed": "run pwm.v --model replay:replies.jsonl -k 1 -d 1 --with-model --repair-seconds 0 --out record",
    "report": "report record --out report.html",
    "bench": "bench . --tasks pwm --replies replies.jsonl --repair-seconds 0 --out bench",
    "doctor": "doctor",
}


def answer(line):
    """Return the exit status and the JSON of a command, run in the current folder."""
    from autochip_lsp.cli.main import main

    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main([*line.split(), "--json"])
    return {"exit": status, "json": json.loads(out.getvalue())}


def program_output():
    done = subprocess.run([sys.executable, HOME / "program.py", "pwm.v"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def parameters(function):
    """Return each parameter as `name`, `name=` if it is optional, and with `*` before it if it is keyword-only."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        f"{'*' if p.kind == p.KEYWORD_ONLY else ''}{p.name}{'' if p.default is p.empty else '='}"
        for p in found
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


def signatures():
    """Return the parameters of each released function, class and method; None for a property."""
    found, seen = {}, set()
    for line in (HOME / "names.txt").read_text().splitlines():
        module, names = line.split(": ")
        imported = __import__(module, fromlist=names.split())
        for name in names.split():
            value = getattr(imported, name)
            if callable(value) and value.__module__.startswith("autochip_lsp") and value not in seen:
                seen.add(value)
                found[f"{module}:{name}"] = parameters(value)
                for member, kind in vars(value).items() if inspect.isclass(value) else ():
                    if not member.startswith("_") and (inspect.isfunction(kind) or isinstance(kind, property)):
                        found[f"{module}:{name}.{member}"] = parameters(kind)
    return found


def surface():
    """Return the names of all flags, settings and LSP commands."""
    from autochip_lsp.cli.main import parser
    from autochip_lsp.server import main as server
    from autochip_lsp.settings import schema

    commands = next(a for a in parser()._actions if isinstance(a, argparse._SubParsersAction)).choices
    flags = [f"{name} {flag}" for name, command in commands.items() for flag in command._option_string_actions]
    methods = [*server.COMMANDS, *server.FEATURES, *getattr(server, "NOTIFICATIONS", ())]
    return sorted([*flags, *methods, *(f"setting {name}" for name in schema()["properties"])])


def moved(source, target, old, new):
    """Copy a folder of text files, with one path in place of another."""
    for path in source.rglob("*"):
        if path.is_file() and path.name != ".lock":
            (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


async def _waiting_proposal(folder):
    """Return the stored proposal, with the text that its digest is made from in place of the digest."""
    from support.lsp_client import editor

    from autochip_lsp.design.target import open_project
    from autochip_lsp.design.workspace import Workspace

    async with editor(folder) as client:
        await client.command("run", client.open(folder / "pwm.v"), no_model=True, out="by-server")
    stored = json.loads(next((folder / "state").rglob("*.json")).read_text())
    proposal = stored["proposals"]["pwm"]
    with mock.patch("hashlib.sha256", wraps=hashlib.sha256) as hashed:
        assert open_project(folder / "pwm.v", Workspace()).digest(proposal["replacement"]) == proposal["digest"]
    proposal["digest"] = hashed.call_args.args[0].decode()
    return stored


def _store():
    import autochip_lsp

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        os.environ |= {"XDG_STATE_HOME": str(folder / "state"), "AUTOCHIP_CONFIG": str(folder / "none.toml")}
        home = HOME / autochip_lsp.__version__
        shutil.copytree(home / "project", folder, dirs_exist_ok=True)
        os.chdir(folder)
        answers = {name: answer(line) for name, line in COMMANDS.items()}
        for finding in answers["doctor"]["json"]["findings"]:
            finding["text"] = ""  # It names this machine's programs.
        facts = {
            "answers": answers,
            "program": program_output(),
            "signatures": signatures(),
            "surface": surface(),
            "proposals": asyncio.run(_waiting_proposal(folder)),
        }
        for name, value in facts.items():
            rows = json.dumps(value, indent=None if name in ("answers", "signatures") else 1)
            (home / f"{name}.json").write_text(rows.replace(str(folder), PLACEHOLDER) + "\n")
        for name in ("record", "bench"):
            moved(folder / name, home / "stored" / name, str(folder), PLACEHOLDER)


if __name__ == "__main__":
    _store()
