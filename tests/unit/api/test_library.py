"""`import autochip_lsp`."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.gates import WRONG_AND, bench, gates
from support.projects import BAD, GOOD, counter

import autochip_lsp

ROOT = Path(__file__).parents[3]


def test_importing_loads_no_engine_and_no_dependency():
    program = "import sys; a = set(sys.modules); import autochip_lsp; print(*set(sys.modules) - a)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {m for m in loaded if m.partition(".")[0] not in sys.stdlib_module_names} == {
        "autochip_lsp",
        "autochip_lsp.released",
    }
    assert all(getattr(autochip_lsp, name) for name in autochip_lsp.__all__)


def test_a_result_is_true_only_for_a_pass(tmp_path):
    failing = autochip_lsp.check(str(counter(tmp_path)))
    assert isinstance(failing, autochip_lsp.CheckResult) and not failing
    assert failing.explanation.failures[0].suspects[0].line == 5
    assert autochip_lsp.check(counter(tmp_path, GOOD))
    assert not autochip_lsp.check(gates(tmp_path / "gates", WRONG_AND))


def test_run_writes_only_when_asked(tmp_path):
    path, heard = counter(tmp_path), []
    result = autochip_lsp.run(path, no_model=True, on_progress=heard.append)
    assert result and not result.written and BAD in path.read_text() and heard[-1].finished
    assert autochip_lsp.run(path, no_model=True, write=True).written and path.read_text() == result.source


def test_the_manuals_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "pwm", tmp_path / "pwm"))
    scope = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        exec(block, scope)
    checked, fixed, awaited = capsys.readouterr().out.splitlines()
    assert checked == f"{awaited} See line 19." and "passes" in fixed and "pwm.v" in fixed
    with pytest.raises(AssertionError, match="11 mismatches"):
        scope["test_pwm"]()


def test_strength(tmp_path):
    result = autochip_lsp.strength(gates(tmp_path) / "rtl/gate_and.v", seconds=120)
    assert result.seeded == result.caught > 0


@pytest.mark.parametrize("keywords", [{"module": "nothing"}, {"simulate_secs": 1}, {"testbench": "lost.v"}])
def test_bad_arguments_are_named(tmp_path, keywords):
    with pytest.raises(autochip_lsp.SetupError, match=r"nothing|simulate_secs|lost\.v"):
        autochip_lsp.strength(counter(tmp_path, GOOD), **keywords)


async def test_both_forms_work_inside_a_running_loop(tmp_path):
    path = counter(tmp_path, GOOD)
    assert autochip_lsp.check(path) == await autochip_lsp.check_async(path)


async def test_cancelling_ends_the_simulators(tmp_path):
    def simulators():
        """Return the processor time of each that runs."""
        mine = {child.pid for child in psutil.Process().children(recursive=True)}
        found = (process.info for process in psutil.process_iter(["pid", "name", "cpu_times"]))
        return [one["cpu_times"].user for one in found if one["pid"] in mine and one["name"] == "vvp"]

    endless = bench("gate_and", "a & b").replace("initial begin", "initial begin\n        while (1) #1 i = i + 1;")
    task = asyncio.create_task(autochip_lsp.check_async(gates(tmp_path, {"tb/gate_and_tb.v": endless})))
    while not any(seconds > 0.1 for seconds in simulators()):
        await asyncio.sleep(0.05)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and simulators() == []


def test_lines_and_answers_in_the_command_lines_form(tmp_path):
    path = counter(tmp_path, GOOD)
    with pytest.raises(autochip_lsp.SetupError, match=r"lines=\(40, 52\)"):
        autochip_lsp.run(path, lines="3:3", no_model=True)
    with pytest.raises(autochip_lsp.SetupError, match="The answer `nonsense`"):
        autochip_lsp.fix(path, answers="nonsense", no_model=True)
