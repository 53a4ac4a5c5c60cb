"""Helix in a terminal, set up as the manual says, from a mismatch to a saved repair."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte
import pytest
from support.projects import write

ROOT = Path(__file__).parents[2]
COLUMNS, ROWS = 200, 40


class Terminal:
    def __init__(self, command, folder, environment):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
        os.close(theirs)
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def sees(self, pattern):
        deadline = time.monotonic() + 120
        while not re.search(pattern, shown := "\n".join(self._screen.display)):
            assert select.select([self._ours], [], [], max(0, deadline - time.monotonic()))[0], f"{pattern}?\n{shown}"
            # pyte knows no underline styles, and no questions about the keyboard.
            self._stream.feed(re.sub(rb"\x1b\[(?:[\d;]*:[\d:;]*m|[?<>=]\d*u)", b"", os.read(self._ours, 65536)))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)


@pytest.fixture
def helix(tool, tmp_path):
    manual = (ROOT / "docs" / "editors.md").read_text(encoding="utf-8")
    languages, config = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[:2]
    write(tmp_path / "config" / "helix", {"languages.toml": languages, "config.toml": config})
    shutil.copytree(ROOT / "examples" / "pwm", tmp_path / "pwm")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TERM": "xterm-256color",
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    terminal = Terminal([tool("hx"), "pwm.v"], tmp_path / "pwm", environment)
    yield terminal
    terminal.close()


def test_from_a_mismatch_to_a_saved_repair(helix, tmp_path):
    path = tmp_path / "pwm" / "pwm.v"
    original = path.read_text()
    helix.sees("●")
    helix.type("]d")
    helix.sees("pulse is 1, expected 0")
    helix.type(" a")
    helix.sees("Repair with AutoChip")
    helix.type("\r")
    helix.sees("passes 200/200")
    helix.type(" a")
    helix.sees("Apply AutoChip's proposal")
    helix.type("\r")
    helix.sees("phase < duty")
    helix.type(":wq\r")
    assert helix.process.wait(60) == 0
    assert path.read_text() == original.replace("phase <= duty", "phase < duty")
