"""The order of settings, what a project is trusted with, and bad input."""

import json
import pickle
import re
from pathlib import Path

import pytest

from autochip_lsp.errors import SetupError
from autochip_lsp.settings import (
    Price,
    ProviderSettings,
    Settings,
    Step,
    load,
    project_config_path,
    reference_table,
    schema,
    user_config_path,
)

MANUAL = Path(__file__).parents[3] / "docs" / "settings.md"
LOCAL = 'model = "ollama:coder"'


@pytest.fixture
def settle(tmp_path, monkeypatch):
    """Load the settings of a folder inside a project, given the text of the two files."""
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    (tmp_path / "rtl").mkdir()

    def settle(user="", project="", encoding="utf-8", **mappings):
        user_config_path().write_bytes(user.encode(encoding))
        (tmp_path / "autochip.toml").write_bytes(project.encode(encoding))
        return load(tmp_path / "rtl", **mappings)

    return settle


def test_with_no_files_the_defaults_hold(settle):
    assert load(None) == settle() == Settings()


def test_later_sources_win(settle):
    sources = {
        "user": "depth = 1",
        "project": "depth = 2",
        "editor_user": {"depth": 3},
        "editor_workspace": {"depth": 4},
        "flags": {"depth": 6},
    }
    assert [settle(**dict(list(sources.items())[:n])).depth for n in range(1, 6)] == [1, 2, 3, 4, 6]


def test_the_nearest_project_file_is_the_only_one(settle, tmp_path):
    (tmp_path / "rtl" / "autochip.toml").write_text("depth = 1")
    assert project_config_path(tmp_path / "rtl" / "deeper") == tmp_path / "rtl" / "autochip.toml"
    assert settle(project="depth = 2\ncandidates = 2") == Settings(depth=1)


def test_a_project_file_that_the_user_names_is_the_user_s(settle, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "autochip.toml"))
    assert settle(project="budget = 3") == Settings(budget=3)


def test_an_editor_s_spelling_and_empty_boxes(settle):
    editor = {"finalModel": "OpenAI:gpt-4o", "model": "", "ladder": [], "replyTokens": None, "memoryMb": 64.0}
    assert settle(LOCAL, editor_user=editor) == Settings("ollama:coder", "openai:gpt-4o", memory_mb=64)


def test_tables(settle):
    settings = settle(
        'ladder = [{model = "lab:a"}, {model = "lab:b", start_depth = -2}]\niverilog = "~/bin/iverilog"\n'
        '[providers.lab]\nbase_url = "http://127.0.0.1:1/v1"\n[prices."lab:a"]\ninput = 1\noutput = 2',
        editor_user={"providers": {"vllm": {"keyVariable": "VLLM_KEY"}}},
    )
    assert settings.ladder == (Step("lab:a", 0), Step("lab:b", -2))
    assert settings.providers == {
        "lab": ProviderSettings("http://127.0.0.1:1/v1"),
        "vllm": ProviderSettings(key_variable="VLLM_KEY"),
    }
    assert settings.prices == {"lab:a": Price(1, 2)}
    assert settings.iverilog == str(Path.home() / "bin" / "iverilog")
    assert {pickle.loads(pickle.dumps(settings))} == {settings}


def test_a_model_flag_means_that_model_only(settle):
    user = 'ladder = [{model = "openai:a"}]\nfinal_model = "openai:b"\nno_model = true'
    assert settle(user, flags={"model": "ollama:c", "final_model": None}) == Settings(model="ollama:c")
    assert settle(user, flags={"model": "ollama:c", "no_model": True}).no_model


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk", "shift_jis"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_however_they_were_saved(settle, encoding, newline):
    text = newline.join(["# 回路の深さ", "depth = 2", '\tcontext = "full"'])
    settings = settle(text, text.replace("depth", "candidates"), encoding)
    assert (settings.depth, settings.candidates, settings.context) == (2, 2, "full")


@pytest.mark.parametrize("place", ["project", "editor_workspace"])
@pytest.mark.parametrize(
    ("user", "name", "value"),
    [
        ("", "providers", {"openai": {"base_url": "http://127.0.0.1:1"}}),
        ("", "providers", {"ollama": {"key_variable": "OPENAI_API_KEY"}}),
        ("", "providers", "not even a table"),
        ("", "prices", {"openai:gpt-4o": {"input": 0, "output": 0}}),
        ("", "iverilog", "./tools/iverilog"),
        ("", "keep_runs", 1),
        ("", "budget", 50),
        ("budget = 0.1", "budget", 0.4),
        ("candidates = 20", "candidates", 900),
        ("", "model", "Replay:replies.jsonl"),
        ("", "ladder", [{"model": "replay:replies.jsonl"}]),
        ("no_model = true", "no_model", False),
        ("local_only = true", "local_only", False),
        ("simulate_on_open = false", "simulate_on_open", True),
        (LOCAL, "model", "openai:gpt-4o"),
        (LOCAL, "model", "ollama:gpt-oss:120b-cloud"),
        (LOCAL, "final_model", "anthropic:claude-sonnet-5-5"),
        (LOCAL, "ladder", [{"model": "ollama:a"}, {"model": "openai:gpt-4o", "start_depth": 1}]),
        (LOCAL + '\nfinal_model = "openai:gpt-4o"', "depth", 0),
        ('model = "lab:a"\nproviders.lab = {base_url = "http://lab.invalid", local = true}', "model", "openai:a"),
    ],
)
def test_what_a_project_may_not_do(settle, place, user, name, value):
    toml = f"{name} = " + json.dumps(value, separators=(", ", " = "))
    settings = settle(user, **{place: toml if place == "project" else {name: value}})
    (notice,) = settings.notices
    assert f"`{name}`" in notice and ("autochip.toml" if place == "project" else "workspace") in notice
    assert vars(settings) | {"notices": ()} == vars(settle(user))


def test_what_a_project_may_do(settle):
    project = 'model = "vllm:other"\nbudget = 0.1\nsimulate_seconds = 200\nsimulate_on_pause = false\nno_model = true'
    settings = settle(LOCAL, project)
    assert (settings.model, settings.budget, settings.simulate_seconds) == ("vllm:other", 0.1, 200)
    assert settings.no_model and not settings.simulate_on_pause and not settings.notices


def test_a_project_raises_limits_only_to_their_ceilings(settle):
    settings = settle(project="memory_mb = 900000\ncandidates = 1000\nreply_tokens = 100000")
    assert (settings.memory_mb, settings.candidates, settings.reply_tokens) == (8192, 10, 16_384)
    assert len(settings.notices) == 3


def test_a_local_model_in_the_editor_or_the_environment_is_protected_too(settle, monkeypatch):
    project = 'final_model = "anthropic:claude-sonnet-5-5"'
    assert settle(project=project).final_model
    assert settle(project=project, editor_user={"model": "ollama:a"}).final_model is None
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
    assert settle(project=project).final_model is None


@pytest.mark.parametrize(
    "source",
    [{"user": "local_only = true"}, {"project": "local_only = true"}, {"editor_workspace": {"localOnly": True}}],
)
def test_local_only_anywhere_wins(settle, source):
    assert settle(**source, editor_user={"local_only": False}, flags={"local_only": False}).local_only


def test_what_a_project_adds_to_the_bill_is_noted(settle):
    project = 'model = "openrouter:dear"\ncandidates = 9\ndepth = 1\nreply_tokens = 9000\ncontext = "full"'
    assert settle(project=project).raised_by_project == ("model", "candidates", "reply_tokens", "context")
    flags = {"model": "openrouter:dear", "candidates": 9, "reply_tokens": 9000}
    assert settle('context = "full"', project, flags=flags).raised_by_project == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("candidats = 3", "`candidats`. Did you mean `candidates`?"),
        ("k = 3", "Did you mean `candidates`?"),
        ("zzz = 3", "Use one of: model, final_model"),
        ("candidates = 0", "`candidates` must be a whole number from 1 to 1,000, not 0"),
        ("candidates = 2.5", "not 2.5"),
        ("candidates = true", "not true"),
        ('candidates = "3"', "written without quotes"),
        ("candidates = 0x" + "f" * 5000, "whole number"),
        ("budget = nan", "`budget` must be a number, 0 or more, not NaN"),
        ("budget = inf", "not Infinity"),
        ("budget = -1", "not -1"),
        ("budget = 2026-01-01", "must be a number"),
        ("simulate_seconds = 0", "above 0"),
        ('local_only = "yes"', "true or false"),
        ('preset = "papr"', "Did you mean `paper`?"),
        ('model = "gpt-4o"', "PROVIDER:ID"),
        ('model = "openai:"', "PROVIDER:ID"),
        ('model = "openai:a"\nladder = [{model = "openai:b"}]', "Keep one"),
        ('ladder = ["openai:a"]', "`ladder[0]` must be a table"),
        ("ladder = [{start_depth = 1}]", "`ladder[0]` has no `model`"),
        ('ladder = [{model = "openai:a"}, {model = "openai:b"}]', "same depth"),
        ('providers.lab.base_ulr = "x"', "`providers.lab.base_ulr`. Did you mean `base_url`?"),
        ('providers.lab.base_url = "localhost:8000"', "must be a URL"),
        ('providers.lab.base_url = "http://me:sk-secret@localhost"', "no password"),
        ('providers.lab.key_variable = "sk-secret"', "never the key itself"),
        ('api_key = "sk-secret"', "environment variable"),
        ("prices.gpt = {input = 1, output = 1}", "PROVIDER:ID"),
        ("model = openai:gpt-4o", "not valid TOML"),
        ("x = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_setting_names_the_file_the_key_and_the_cure(settle, text, message):
    with pytest.raises(SetupError, match=re.escape(message)) as caught:
        settle(text)
    assert str(user_config_path()) in str(caught.value) and "sk-secret" not in str(caught.value)


def test_a_bad_flag_or_editor_setting_names_its_source(settle):
    with pytest.raises(SetupError, match="the command's options, `budget`"):
        settle(flags={"budget": float("nan")})
    with pytest.raises(SetupError, match=r"the workspace's settings.*`simulate_on_save`"):
        settle(editor_workspace={"simulateOnSafe": True})


def test_in_an_editor_a_wrong_setting_is_left_out_on_the_safe_side(settle):
    settings = settle('depth = 1\njobs = "two"', 'simulate_on_open = "no"\ncandidates = 2', lenient=True)
    assert (settings.depth, settings.candidates, settings.simulate_on_open, settings.no_model) == (1, 2, False, False)
    assert len(settings.notices) == 2 and "`jobs`" in settings.notices[0]
    for slip in ('local_only = "yes"', "bugdet = 0.01"):
        assert settle(slip, lenient=True, flags={"model": "openai:gpt-4o"}).no_model


def test_the_schema_s_defaults_are_the_defaults(settle):
    properties = json.loads(json.dumps(schema()))["properties"]
    assert properties.keys() == vars(Settings()).keys() - {
        "notices",
        "raised_by_project",
        "model_held_by",
        "command_folder",
    }
    assert settle(flags={name: entry["default"] for name, entry in properties.items()}) == Settings()


def test_the_manual_holds_the_reference_table():
    assert reference_table() in MANUAL.read_text(encoding="utf-8"), "Paste in the output of reference_table()."


@pytest.mark.parametrize("page", [MANUAL, MANUAL.with_name("models.md")], ids=lambda page: page.name)
def test_the_manual_s_examples_load(settle, page):
    examples = re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert examples and all(settle(example) != Settings() for example in examples)
