"""Run what needs no simulator on Windows' own Python, under Wine: python scripts/check_windows.py [PYTEST ARGUMENTS]

conda-forge has no Icarus for Windows, so nothing here compiles or simulates.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tools import HOME, conda_client

ROOT = Path(__file__).resolve().parents[1]
PYTHON = HOME / "windows"
LINKER = "x86_64-w64-mingw32-ld"
PACKAGES = PYTHON / "Lib" / "site-packages"
TESTS = ["tests/portable", "tests/unit/settings", "tests/unit/server", "tests/unit/models/test_ladder.py"]
TESTS += [
    "tests/unit/models/test_replay.py",
    "tests/unit/search/test_extract.py",
    "tests/unit/bench/test_statistics.py",
]
TESTS += ["-k", "not no_link_that_leads_out"]  # Wine 8 makes no symbolic links.
# pip reads markers for the system that it runs on, so what only Windows needs is named here.
FOR_TESTS = ["colorama", "hypothesis", "pytest", "pytest-asyncio", "pytest-lsp", "pytest-timeout"]


def install() -> None:
    wanted = [*tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], *FOR_TESTS]
    mark = PYTHON / f"installed-{hashlib.sha256(repr(wanted).encode()).hexdigest()[:12]}"
    if mark.exists():
        return
    if (client := conda_client()) is None:
        sys.exit("Windows' Python comes from conda-forge. Install a conda client, such as micromamba.")
    print("Installing Python for Windows and its packages into .tools/windows", flush=True)
    shutil.rmtree(PYTHON, ignore_errors=True)
    create = [client, "create", "-q", "-y", "-p", str(PYTHON), "--override-channels", "-c", "conda-forge"]
    subprocess.run(
        [*create, "python=3.11"], env=os.environ | {"CONDA_SUBDIR": "win-64"}, stdout=subprocess.DEVNULL, check=True
    )
    wheels = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:", "--no-compile"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", str(PACKAGES), *wheels, *wanted], check=True
    )
    mark.touch()


def add_random_source() -> None:
    """Give Wine 8 the DLL from which Rust extensions, such as pydantic's, take random numbers. It only forwards."""
    exports = PYTHON / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    subprocess.run([LINKER, "--shared", "-e", "0", "-o", exports.with_suffix(".dll"), exports], check=True)


def main() -> int:
    install()
    add_random_source()
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(HOME),
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(HOME / "wine"),
        "WINEDLLOVERRIDES": "mscoree,mshtml=",
        "WINEDEBUG": "-all",
        "PYTHONPATH": f"Z:{ROOT}",
    }
    command = [
        "wine",
        str(PYTHON / "python.exe"),
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *(sys.argv[1:] or TESTS),
    ]
    # Through pipes, since Python cannot start on the handles that Wine makes of a terminal or a file.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as tests:
        shutil.copyfileobj(tests.stdout.raw, sys.stdout.buffer)
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main())
