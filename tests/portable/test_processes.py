"""Child processes, with Python in place of a simulator. These run on Windows too."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from autochip_lsp.cancel import Cancel, Cancelled
from autochip_lsp.simulators.icarus import vvp
from autochip_lsp.simulators.process.programs import find_program
from autochip_lsp.simulators.process.runner import Limits, run

LIMITS = Limits(120, 512, 1)
PARENT = """
import subprocess, sys, time
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"], stdin=subprocess.DEVNULL).pid, flush=True)
time.sleep(200)
"""


def python(code):
    return [sys.executable, "-I", "-S", "-c", code]


def has_ended(pid):
    try:
        psutil.Process(pid).wait(5)
        return True
    except psutil.NoSuchProcess:
        return True
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_output_and_status(tmp_path):
    result = run(python("print('a'); print('b'); raise SystemExit(3)"), tmp_path, LIMITS)
    assert (result.code, result.output, result.limit) == (3, "a\nb\n", None)


@pytest.mark.parametrize(
    ("code", "limits", "limit"),
    [
        ("import time; time.sleep(200)", Limits(0.5, 512, 1), "time"),
        ("while True: print('x' * 999)", LIMITS, "output"),
        ("import time; kept = b'x' * 150_000_000; time.sleep(200)", Limits(60, 100, 1), "memory"),
    ],
)
def test_limits(tmp_path, code, limits, limit):
    assert run(python(code), tmp_path, limits).limit == limit


def test_cancelling_ends_the_program_s_children_too(tmp_path):
    cancel, said = Cancel(), bytearray()

    def cancel_once_started(piece):
        said.extend(piece)
        if b"\n" in said:
            cancel.set()
        return False

    with pytest.raises(Cancelled):
        run(python(PARENT), tmp_path, LIMITS, cancel, cancel_once_started)
    assert has_ended(int(said))


def test_they_end_when_we_are_killed(tmp_path):
    code = f"""
import os, sys
from autochip_lsp.simulators.process.runner import Limits, run
run({python(PARENT)!r}, {str(tmp_path)!r}, Limits(120, 512, 1), until=lambda piece: not os.write(1, piece))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as ours:
        grandchild = int(ours.stdout.readline())
        ours.kill()
    assert has_ended(grandchild)


def test_a_program_is_found_by_path_or_name_but_never_in_the_current_folder(tmp_path, monkeypatch):
    program = tmp_path / ("tool.exe" if os.name == "nt" else "tool")
    program.touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".")
    assert (find_program("tool"), find_program(tmp_path / "tool")) == (None, program)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_program(Path("tool")) == program


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_compiled_program_is_read_with_either_line_ending(tmp_path, ending):
    rows = [b'S_1 .scope module, "tb" "tb" 2 1;', b'    %vpi_call/w 2 3 "$dumpfile", "waves.vcd" {0 0 0};', b""]
    (tmp_path / "program").write_bytes(ending.join(rows))
    program = vvp.read_program(tmp_path / "program")
    assert (vvp.instance_paths(program, "tb"), vvp.unconfined_call(program)) == (["tb"], None)
