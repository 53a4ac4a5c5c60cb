"""The terminal commands, as a user runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, counter, fenced, write
from support.provider_stub import Fault, ProviderStub

from autochip_lsp.cli.main import main

AUTOCHIP = Path(sys.executable).with_name("autochip")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def autochip(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def stub(monkeypatch):
    with ProviderStub(fenced(GOOD)) as stub:
        for name, value in stub.env.items():
            monkeypatch.setenv(name, value)
        yield stub


def test_check_explains_with_an_excerpt_and_a_table(autochip, tmp_path):
    status, out, _ = autochip("check", counter(tmp_path))
    assert status == 1
    assert out.startswith("counter.v:5:") and "5 |         else if (en) q <= q - 4'd1;" in out and "expected" in out


def test_check_as_json(autochip, tmp_path):
    status, out, _ = autochip("check", counter(tmp_path, GOOD.replace("(en)", "(enable)")), "--json")
    result = json.loads(out)
    (error,) = result["diagnostics"]
    assert (status, result["status"], result["score"], result["samples"]) == (1, "compile-error", -1, None)
    assert (error["line"], error["column"], error["severity"]) == (5, 18, "error")


def test_the_example_is_repaired_with_no_key_and_the_diff_applies(autochip, tmp_path, tool):
    shutil.copytree(EXAMPLES / "pwm", tmp_path, dirs_exist_ok=True)
    status, out, _ = autochip("run", "pwm.v")
    assert status == 0 and "+            pulse <= phase < duty;" in out and "passes 200/200 samples" in out
    assert autochip("check", "pwm.v")[0] == 1
    subprocess.run([tool("patch"), "-p0"], input=out, text=True, check=True)
    assert autochip("check", "pwm.v")[:2] == (0, "pwm passes 200/200 samples\n")


def test_the_example_with_only_a_spec_is_generated(autochip, tmp_path, stub):
    shutil.copytree(EXAMPLES / "generate", tmp_path, dirs_exist_ok=True)
    stub.script = "```verilog\nassign code = binary ^ (binary >> 1);\n```"
    assert autochip("run", "gray.v", "--write", "--model", "anthropic:claude-haiku-5-5")[0] == 0
    assert autochip("check", "gray.v")[0] == 0


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [("utf-16", "计数"), ("utf-8-sig", "🙂"), ("gbk", "计数器复位"), ("shift_jis", "表示する"), ("latin-1", "Zähler")],
)
def test_write_keeps_every_other_byte_the_mode_and_a_link(autochip, tmp_path, stub, encoding, comment):
    def saved(module):
        return f"// {comment}\n{SPEC}{module} // {comment}".replace("\n", "\r\n").encode(encoding)

    real = write(tmp_path, {"-a b/counter.v": saved(BAD), "-a b/counter_tb.v": TESTBENCH})
    real.chmod(0o750)
    (tmp_path / "link.v").symlink_to(real)
    assert autochip("run", "link.v", "--write", "--repair-seconds", 0, "-k", 1)[0] == 0
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (saved(GOOD), 0o750)
    assert (tmp_path / "link.v").is_symlink()


def test_write_leaves_a_file_that_changed_meanwhile_and_a_result_that_fails(autochip, tmp_path, stub):
    path = counter(tmp_path, HEADER)
    stub.script = fenced(BAD)
    assert autochip("run", path, "--write", "-k", 1, "-d", 0, "--repair-seconds", 0)[0] == 1
    assert path.read_text() == f"{SPEC}{HEADER}\n"
    stub.script = lambda _: path.write_text("typed meanwhile") and fenced(GOOD)
    status, _, err = autochip("run", path, "--write", "-k", 1)
    assert (status, path.read_text()) == (2, "typed meanwhile") and "nothing was written" in err


def test_the_original_tools_config(autochip, tmp_path, stub):
    general = {
        "prompt": "p.sv",
        "name": "counter",
        "testbench": "t.sv",
        "model_family": "ChatGPT",
        "model_id": "gpt-4o",
    }
    general |= {"num_candidates": 1, "iterations": 1, "outdir": "out", "log": "log.txt", "mixed-models": True}
    mixed = {
        "small": {"start_iteration": 0, "model_family": "Claude", "model_id": "claude-haiku-5-5"},
        "large": {"start_iteration": -1, "model_family": "ChatGPT", "model_id": "gpt-4o"},
    }
    config = json.dumps({"general": general, "mixed-models": mixed})
    write(tmp_path, {"config.json": config, "p.sv": f"{SPEC}It's not a comment.\n{HEADER}", "t.sv": TESTBENCH})
    stub.script = [fenced(BAD), fenced(GOOD)]
    status, out, err = autochip("run", "--config", "config.json", "--repair-seconds", 0, "--json")
    assert (status, json.loads(out)["run_dir"]) == (0, str(tmp_path / "out"))
    assert [request.model for request in stub.requests] == ["claude-haiku-5-5", "gpt-4o"]
    assert "It's not a comment." in stub.requests[0].prompt and stub.host in err
    assert "handing off" in (tmp_path / "out/log.txt").read_text() and (tmp_path / "out/iter1/response0").is_dir()


@pytest.mark.parametrize(
    ("files", "arguments", "cure"),
    [
        ({"other.v": ""}, [], "does not exist"),
        ({"counter.v": SPEC + BAD}, [], "@testbench"),
        ({"counter.v": HEADER, "counter_tb.v": TESTBENCH}, [], "no spec"),
        ({"counter.v": SPEC + HEADER, "counter_tb.v": TESTBENCH}, [], "OPENAI_API_KEY"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, ["--model", "gpt-4o"], "PROVIDER:ID"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, ["-k", "0"], "candidates"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, ["--lines", "90:99"], "lines 2 to 6"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, ["--module", "nope"], "counter"),
        ({"counter.v": SPEC + BAD, "counter_tb.v": TESTBENCH}, ["--out", "counter.v"], "--out"),
        ({"counter.v": SPEC + BAD, "autochip.toml": "bugdet = 1"}, [], "budget"),
        ({"counter.v": SPEC + BAD, "autochip.toml": "budget = "}, [], "TOML"),
    ],
)
def test_bad_input_gets_its_cure(autochip, tmp_path, files, arguments, cure):
    write(tmp_path, files)
    status, out, err = autochip("run", "counter.v", *arguments)
    assert status == 2 and cure in out + err
    assert json.loads(autochip("run", "counter.v", "--json", *arguments)[1])["status"] in (
        "setup-error",
        "no-testbench",
    )


def test_a_model_that_the_provider_does_not_know(autochip, tmp_path, stub):
    stub.script = Fault.NOT_FOUND
    status, out, err = autochip("run", counter(tmp_path, HEADER), "--model", "openai:gpt-4o", "--json")
    assert (status, json.loads(out)["stop_reason"], json.loads(out)["cost_usd"]) == (2, "provider-error", 0)
    assert "gpt-4o" in err


def test_ctrl_c_ends_with_the_result_so_far(tmp_path, stub):
    stub.script = [fenced(BAD), Fault.HANG]
    command = [AUTOCHIP, "run", counter(tmp_path, HEADER), "-k", "1", "--repair-seconds", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        stub.wait_for_requests(2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (json.loads(out)["stop_reason"], process.returncode) == ("cancelled", 1)
    assert BAD in json.loads(out)["source"] and "\x1b" not in err and "Traceback" not in err


def test_ctrl_c_says_that_the_search_was_interrupted(tmp_path, stub):
    stub.script = [Fault.HANG]
    command = [AUTOCHIP, "run", counter(tmp_path, HEADER), "-k", "1", "--repair-seconds", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        stub.wait_for_requests(1)
        process.send_signal(signal.SIGINT)
        assert "The search was interrupted" in process.communicate()[0]


def test_doctor(autochip, tmp_path, stub, monkeypatch):
    status, out, _ = autochip("doctor")
    assert status == 0 and "compiles and simulates" in out and "gpt-4o-mini" in out
    assert os.environ["OPENAI_API_KEY"] not in out and not stub.requests
    monkeypatch.setenv("PATH", str(tmp_path))
    status, out, _ = autochip("doctor")
    assert status == 2 and "Install it with" in out
