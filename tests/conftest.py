import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path_factory):
    """No test sees the keys, endpoints or settings of whoever runs it."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AUTOCHIP_TODAY", "2026-12-25")  # The default models change with the date.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path_factory.getbasetemp() / "no-config.toml"))


@pytest.fixture
def busy_machine(monkeypatch):
    """From the call on, each simulation waits so many seconds for a core."""

    def begin(seconds):
        start = subprocess.Popen

        def late(command, **options):
            waiting = ["sh", "-c", 'sleep "$0"; exec "$@"', str(seconds)] if Path(command[0]).name == "vvp" else []
            return start([*waiting, *command], **options)

        monkeypatch.setattr(subprocess, "Popen", late)

    return begin


def _lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI may not skip")
    pytest.skip(f"{what} is missing")


@pytest.fixture
def tool():
    """The path of a program that the test needs."""
    return lambda name: shutil.which(name) or _lacking(name)


@pytest.fixture(scope="session")
def hidden_verilator(tmp_path_factory):
    """A folder with a `verilator` that does not work."""
    program = tmp_path_factory.mktemp("hidden") / "verilator"
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    return program.parent


@pytest.fixture(autouse=True)
def icarus_alone(request, monkeypatch):
    """Verilator takes over only in the tests that ask for it, whether or not the machine has one."""
    if "verilator" not in request.fixturenames and shutil.which("verilator"):
        monkeypatch.setenv("PATH", f"{request.getfixturevalue('hidden_verilator')}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def verilator(tool, monkeypatch, tmp_path_factory):
    """Verilator, with one ccache for all the workers, since its own library takes most of a build."""
    shared = tmp_path_factory.getbasetemp().parent / "ccache"
    monkeypatch.setenv("CCACHE_DIR", os.environ.get("CCACHE_DIR", str(shared)))
    # As in an activated conda environment, whose compiler lies beside it.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(tool('verilator')).resolve().parent}")


@pytest.fixture
def cocotb(tool, monkeypatch):
    """Activate the environment of one version of cocotb, which scripts/tools.py makes, and return its folder."""

    def activate(version="2.1.0"):
        folder = Path(tool(f"cocotb-config-{version}")).resolve().parents[1]
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
        return folder

    return activate


@pytest.fixture
def corpus():
    """The folder of the public benchmark data, which is no part of this project."""
    return Path(os.environ.get("AUTOCHIP_CORPUS") or _lacking("AUTOCHIP_CORPUS"))
