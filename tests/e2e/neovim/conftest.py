"""Headless Neovim for the tests here. The user's side of each test is a Lua script beside it."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import write

SCRIPTS = Path(__file__).parent


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my chip é").mkdir()
    return tmp_path / "my chip é"


@pytest.fixture
def neovim(tool, tmp_path, folder):
    """Run a script in the project's folder, with that text as init.lua."""
    program = tool("nvim")

    def run(script, init, env=None):
        homes = {f"XDG_{kind}_HOME": str(tmp_path / kind.lower()) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
        paths = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LUA_PATH": f"{SCRIPTS}/?.lua;;",
        }
        done = subprocess.run(
            [
                program,
                "-n",
                "-i",
                "NONE",
                "--headless",
                "-u",
                write(tmp_path, {"init.lua": init}),
                "-l",
                SCRIPTS / script,
            ],
            cwd=folder,
            env=os.environ | homes | paths | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        if not done.stdout.endswith("finished"):
            pytest.fail(done.stderr, pytrace=False)

    return run


@pytest.fixture
def icarus(tool, folder):
    """What plain Icarus prints for these files, with nothing of ours in between."""

    def cap_memory():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    def run(*files):
        capped = {"cwd": folder, "timeout": 60, "preexec_fn": cap_memory, "text": True}
        subprocess.check_output([tool("iverilog"), "-g2012", "-o", "simulation", *files], **capped)
        return subprocess.check_output([tool("vvp"), "-n", "simulation"], **capped)

    return run
