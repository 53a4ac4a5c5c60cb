"""The result types, and the files that are generated from them."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from support.projects import counter

from autochip_lsp.cli.main import main
from autochip_lsp.results import commands, editor, verdict
from autochip_lsp.server.main import COMMANDS

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads((ROOT / "protocol_docs" / "results.schema.json").read_text())


def test_the_schema_and_the_extensions_types_are_current():
    done = subprocess.run([sys.executable, ROOT / "scripts" / "protocol.py", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_each_command_of_the_server_has_an_answer_type():
    assert {f"autochip.{name}" for name in editor.ANSWERS} == set(COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        (["check", "counter.v"], commands.CheckResult),
        (["run", "counter.v", "--no-model"], commands.RunResult),
        (["doctor"], commands.DoctorResult),
        (["check", "missing.v"], verdict.SetupFailure),
    ],
)
def test_json_follows_the_schema_and_reads_back(arguments, kind, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(counter(tmp_path).parent)
    main([*arguments, "--json"])
    printed = json.loads(capsys.readouterr().out)
    jsonschema.validate(printed, SCHEMA | {"$ref": f"#/$defs/{kind.__name__}"})
    assert kind.of(printed).as_json() == printed
