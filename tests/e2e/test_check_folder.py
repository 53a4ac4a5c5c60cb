"""`autochip check DIR`, as a user or a CI job runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.gates import FILES, WRONG_AND, WRONG_XOR, bench, gate, gates
from support.lsp_client import editor
from support.projects import write

from autochip_lsp.cli.main import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def check(capsys, monkeypatch, tmp_path):
    """Run the command in the project, and return its exit status and its results by test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["check", *arguments, "--json"])
        run.answer = json.loads(capsys.readouterr().out)
        return status, {entry["test"]["name"]: entry for entry in run.answer.get("results", [])}

    return run


def ran(results):
    return {name for name, entry in results.items() if not entry["cached"]}


def test_only_the_tests_that_an_edit_reaches_run_again(check, tmp_path):
    gates(tmp_path)
    status, results = check()
    assert (status, check.answer["status"], ran(results)) == (0, "pass", {"gate_and_tb", "gate_xor_tb", "half_tb"})
    assert ran(check()[1]) == set()
    write(tmp_path, WRONG_XOR)
    status, results = check(".")
    assert (status, check.answer["status"], ran(results)) == (1, "mismatch", {"gate_xor_tb", "half_tb"})
    suspect = results["half_tb"]["explanation"]["failures"][0]["suspects"][0]
    assert (Path(suspect["file"]).name, suspect["line"]) == ("gate_xor.v", 2)
    again = check()[1]
    assert again["half_tb"] == results["half_tb"] | {"cached": True}
    assert len(ran(check("--no-cache")[1])) == 3


ROM = """module rom (input a, input b, output y);
    reg bits [0:3];
    initial $readmemb("NAME", bits);
    assign y = bits[{a, b}];
endmodule
"""


@pytest.mark.parametrize("absolute", [False, True])
def test_changed_data_is_seen_even_with_the_same_size_and_time(check, tmp_path, absolute):
    data = tmp_path / "rom.mem"
    rom = ROM.replace("NAME", str(data) if absolute else data.name)
    write(tmp_path, {"rom.v": rom, "rom_tb.v": bench("rom", "a & b"), "rom.mem": "0 0 0 1\n"})
    assert check()[0] == 0
    before = data.stat()
    data.write_text("0 0 1 1\n")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert check()[0] == 1


@pytest.mark.parametrize(
    "change",
    [
        {"rtl/op.vh": "`define OP |\n"},
        {"autochip.toml": 'compile_options = ["-DOTHER"]\n'},
    ],
)
def test_a_header_or_a_setting_is_an_input(check, tmp_path, change):
    body = '`include "op.vh"\n`ifdef OTHER\n assign y = a;\n`else\n assign y = a `OP b;\n`endif'
    gates(tmp_path, {"rtl/gate_and.v": gate("gate_and", body), "rtl/op.vh": "`define OP &\n"})
    assert check()[0] == 0
    write(tmp_path, change)
    assert check()[1]["gate_and_tb"]["status"] == "mismatch"


def test_a_subfolders_own_settings_count(check, tmp_path):
    body = "`ifdef OTHER\n assign y = a;\n`else\n assign y = a & b;\n`endif"
    gates(
        tmp_path / "block", {"rtl/gate_and.v": gate("gate_and", body), "autochip.toml": 'compile_options = ["-DOTHER"]'}
    )
    assert check()[1]["gate_and_tb"]["status"] == "mismatch"


def test_a_damaged_cache_is_only_a_cold_one(check, tmp_path):
    gates(tmp_path)
    check()
    for number, stored in enumerate(Path(os.environ["XDG_STATE_HOME"], "autochip", "checks").iterdir()):
        stored.write_text(["[1", "[]", '{"version": 1}'][number % 3])
    status, results = check()
    assert (status, len(ran(results))) == (0, 3)


def test_a_hang_and_a_compile_error_do_not_stop_the_others(check, tmp_path):
    endless = bench("gate_and", "a & b").replace("initial begin", "initial begin\n        while (1) #1 i = 0;")
    broken = {"rtl/half.v": gate("half", "assign y = a + ;"), "autochip.toml": "simulate_seconds = 3"}
    gates(tmp_path, {"tb/gate_and_tb.v": endless}, broken)
    status, results = check()
    statuses = {name: entry["status"] for name, entry in results.items()}
    assert (status, statuses) == (1, {"gate_and_tb": "timeout", "gate_xor_tb": "pass", "half_tb": "compile-error"})


def test_a_folder_with_no_tests_is_never_a_pass(check, tmp_path):
    write(tmp_path, {"gate.v": gate("lone", "assign y = a;")})
    assert check("--junit", "out/results.xml") == (2, {})
    assert check.answer["status"] == "no-testbench" and "No test was found" in check.answer["summary"]
    assert ElementTree.parse("out/results.xml").getroot().get("errors") == "1"


def test_the_table_ends_with_the_failure_and_the_count(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(gates(tmp_path, WRONG_AND))
    assert main(["check"]) == 1
    out, err = capsys.readouterr()
    *_, row, where, total = out.splitlines()
    assert row.split()[:3] == ["mismatch", "gate_and_tb", "tb/gate_and_tb.v"] and "rtl/gate_and.v:2: error" in where
    assert total == "2 of 3 tests passed, 1 failed." and "[3/3]" in err


def test_output_stays_text_in_both_reports(check, tmp_path):
    noisy = bench("gate_and", "a & b", r" \033[31m\001 </failure> ]]> & \377")
    gates(tmp_path, WRONG_AND, {"tb/gate_and_tb.v": noisy})
    (tmp_path / "rtl").rename(tmp_path / "my rtl#é")
    check("--junit", "results.xml", "--sarif", "results.sarif")
    suite = ElementTree.parse("results.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert r"\x1b[31m\x01 </failure> ]]> &" in suite.find("testcase/system-out").text
    assert "my rtl#é/gate_and.v:2" in suite.find("testcase/failure").text
    (error,) = [
        r for r in json.loads(Path("results.sarif").read_bytes())["runs"][0]["results"] if r["level"] == "error"
    ]
    where = error["locations"][0]["physicalLocation"]
    assert (where["artifactLocation"]["uri"], where["region"]["startLine"]) == ("my%20rtl%23%C3%A9/gate_and.v", 2)


def test_a_report_does_not_replace_a_source(check, tmp_path):
    gates(tmp_path)
    assert check("--junit", "rtl/half.v")[0] == 2
    assert (tmp_path / "rtl/half.v").read_text() == FILES["rtl/half.v"]


def test_the_manuals_ci_recipe(tmp_path, tool):
    recipe = re.search(r"run: (autochip check .*)", (ROOT / "docs" / "ci.md").read_text())[1]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for change, status, failures in (({}, 0, "0"), (WRONG_AND, 1, "1")):
        gates(tmp_path, *filter(None, [change]))
        assert subprocess.run([tool("sh"), "-ec", recipe], cwd=tmp_path, env=environment).returncode == status
        assert ElementTree.parse(tmp_path / "reports/junit.xml").getroot().get("failures") == failures
        assert json.loads((tmp_path / "reports/autochip.sarif").read_bytes())["version"] == "2.1.0"


async def test_an_editor_runs_the_same_tests_on_its_unsaved_text(tmp_path):
    async with editor(gates(tmp_path), options={"client": {"notifications": True}}) as client:
        tests = (await client.command("tests"))["tests"]
        assert [test["name"] for test in tests] == ["gate_and_tb", "gate_xor_tb", "half_tb"]
        client.open(tmp_path / "rtl/gate_xor.v", WRONG_XOR["rtl/gate_xor.v"])
        answer = await client.command("runTests", tests=[tests[0]["id"], tests[2]["id"]])
        assert [entry["status"] for entry in answer["results"]] == ["pass", "mismatch"]
