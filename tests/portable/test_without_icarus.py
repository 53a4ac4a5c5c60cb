"""The terminal and the editor on a machine that has no simulator. These run on Windows too."""

import json
import os
import subprocess
import sys

from support.lsp_client import editor
from support.projects import GOOD, counter, write

CLI = [sys.executable, "-c", "from autochip_lsp.cli.main import main; raise SystemExit(main())"]


def autochip(folder, *arguments):
    environment = os.environ | {"PATH": str(folder)}
    done = subprocess.run([*CLI, *arguments], cwd=folder, env=environment, input=b"", capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done.returncode, done.stdout


def test_doctor_and_check_say_how_to_install_icarus_here(tmp_path):
    cure = {"win32": "pacman", "darwin": "brew"}.get(sys.platform, "apt")
    status, report = autochip(tmp_path, "doctor")
    assert status != 0 and cure.encode() in report
    status, answer = autochip(tmp_path, "check", counter(tmp_path / "my chip é"), "--json")
    assert (status, json.loads(answer)["code"]) == (2, "no-icarus")


def as_vs_code_spells(path):
    return path.as_uri().replace(path.drive, path.drive.lower().replace(":", "%3A"), 1)


async def test_live_diagnostics_with_crlf_drive_letters_and_a_header_that_changes(tmp_path):
    folder = tmp_path / "my chip é"
    text = ('`include "inc\\step.vh"\n' + GOOD.replace("4'd1", "`STEP")).replace("\n", "\r\n")
    path = write(folder, {"counter.v": text.encode(), "inc/step.vh": "`define STEP 4'd1\n"})
    async with editor(folder, {"PATH": str(folder)}) as session:
        uri = session.open(path, uri=as_vs_code_spells(path))
        await session.diagnosed(uri)
        session.replace(uri, "(en)", "(enable)")
        (error,) = await session.diagnosed(uri, "undeclared")
        assert (
            text.replace("(en)", "(enable)")
            .split("\r\n")[error.range.start.line][error.range.start.character :]
            .startswith("enable")
        )
        session.replace(uri, "(enable)", "(en)")
        await session.diagnosed(uri)
        await session.settled()
        write(folder, {"inc/step.vh": "`define STEP missing\n"})
        await session.diagnosed(uri, "undeclared")
    assert len(session.messages) == 1 and "Install it with" in session.messages[0]
