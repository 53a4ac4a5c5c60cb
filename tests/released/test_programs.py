"""Programs written against 0.1.0 keep working, and what it stored opens whole. support/released.py made the data."""

import functools
import hashlib
import importlib
import json
import os
from pathlib import Path

import pytest
from support import released
from support.lsp_client import editor

from autochip_lsp.search.run_log import read_run

RELEASE = released.HOME / "0.1.0"
# The values that a program may rely on. The rest are wording, times and paths, which only keep their type.
FIXED = {
    "status",
    "score",
    "mismatches",
    "samples",
    "module",
    "source",
    "stop_reason",
    "queries",
    "code",
    "written",
    "solved",
    "healthy",
    "exit",
    "output",
    "actual",
    "expected",
    "file",
}


def recorded(name, folder=released.PLACEHOLDER):
    return json.loads((RELEASE / f"{name}.json").read_text().replace(released.PLACEHOLDER, str(folder)))


@pytest.fixture
def project(tmp_path, monkeypatch):
    released.moved(RELEASE / "project", tmp_path, released.PLACEHOLDER, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def stored(project):
    released.moved(RELEASE / "stored", project, released.PLACEHOLDER, str(project))
    return project


def lost(old, new, at=""):
    """Yield where `new` lacks what a reader of `old` would look for. Of a list, the first item counts."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new or (key in FIXED and new[key] != value and "suspects" not in at):
                yield f"{at}.{key}: {value!r} is now {new.get(key, 'missing')!r}"
            else:
                yield from lost(value, new[key], f"{at}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        yield from lost(old[0], new[0], f"{at}[0]") if old and new else ()
    elif None not in (old, new) and type(old) is not type(new) and {type(old), type(new)} != {int, float}:
        yield f"{at}: {old!r} is now {new!r}"


def test_flags_settings_and_commands_remain():
    # pygls takes `initialized` whether or not we have a handler.
    assert set(recorded("surface")) - set(released.surface()) <= {"initialized"}


def test_calls_still_fit_their_functions():
    broken = []
    for name, old in recorded("signatures").items():
        module, _, path = name.partition(":")
        value = functools.reduce(
            lambda at, part: getattr(at, part, None), path.split("."), importlib.import_module(module)
        )
        new = released.parameters(value) if old is not None else None
        if value is None or (old is not None and not accepts(old, new or [])):
            broken.append(f"{name}: {old} is now {new if value else 'missing'}")
    assert broken == []


def accepts(old, new):
    """Whether each call that fitted `old`, by position or by name, fits `new`."""
    before, after = ([p.strip("=") for p in names if not p.startswith("*")] for names in (old, new))
    was, now = ({p.strip("*="): p.endswith("=") for p in names} for names in (old, new))
    required_already = all(optional or was.get(name) is False for name, optional in now.items())
    return after[: len(before)] == before and was.keys() <= now.keys() and required_already


def test_a_python_program_gets_the_same_results(project):
    assert released.program_output() == recorded("program")


@pytest.mark.parametrize("name", [name for name in released.COMMANDS if name != "report"])
def test_commands_answer_with_all_that_they_did(name, project):
    assert list(lost(recorded("answers", project)[name], released.answer(released.COMMANDS[name]))) == []


def test_a_record_opens_whole(stored):
    written, run = json.loads((stored / "record" / "run.json").read_text()), read_run(stored / "record")
    assert list(lost(written, run)) == []
    assert [candidate["module"] for candidate in run["candidates"]] == [
        (stored / "record" / candidate["id"] / "module.sv").read_text() for candidate in written["candidates"]
    ]
    assert list(lost(recorded("answers", stored)["report"], released.answer(released.COMMANDS["report"]))) == []
    page = (stored / "report.html").read_text()
    assert "replay:gpt-4o" in page and "200/200" in page


def test_bench_results_are_resumed_and_merged_without_a_new_search(stored):
    def results(folder):
        return [json.loads(line) for line in (stored / folder / "results.jsonl").read_text().splitlines()]

    before = results("bench")
    for line, folder in ((released.COMMANDS["bench"], "bench"), ("bench --merge bench --out merged", "merged")):
        assert released.answer(line)["json"]["arms"][0]["solved"] == 1
        assert [{key: now[key] for key in before[0]} for now in results(folder)] == before


async def test_a_waiting_proposal_still_passes_and_can_be_accepted(stored):
    shelf, design = recorded("proposals", stored), stored / "pwm.v"
    proposal = shelf["proposals"]["pwm"]
    proposal["digest"] = hashlib.sha256(proposal["digest"].encode()).hexdigest()
    folder = Path(os.environ["XDG_STATE_HOME"], "autochip", "proposals")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{hashlib.sha256(bytes(design)).hexdigest()[:32]}.json").write_text(json.dumps(shelf))
    async with editor(stored) as client:
        uri = client.open(design)
        offer = await client.command("proposal", uri)
        assert (offer["passes"], offer["earned"], offer["steps"]) == (True, proposal["title"], proposal["steps"])
        assert (await client.command("accept", uri))["applied"] and proposal["replacement"] in client.texts[uri]
        recorded_candidate = {"run_dir": str(stored / "record"), "candidate": "iter0/response0"}
        assert "phase > duty" in (await client.command("proposal", uri, **recorded_candidate))["source"]
