"""The original tool's config.json."""

import json
import re

import pytest

from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Step, load
from autochip_lsp.settings.autochip_config import OriginalConfig, read_original_config

GENERAL = {
    "prompt": "./design.v",
    "name": "top_module",
    "testbench": "tb.v",
    "model_family": "ChatGPT",
    "model_id": "gpt-4o-mini",
    "num_candidates": 3,
    "iterations": 4,
    "outdir": "out",
    "log": "log.txt",
    "mixed-models": False,
}
MIXED = {
    "cheap": {"start_iteration": 0, "model_family": "Claude", "model_id": "claude-haiku-5-5"},
    "strong": {"start_iteration": -1, "model_family": "ChatGPT", "model_id": "gpt-4o"},
}


def read(folder, changes, mixed=MIXED, encoding="utf-8"):
    path = folder / "config.json"
    path.write_text(json.dumps({"general": GENERAL | changes, "mixed-models": mixed}), encoding=encoding)
    return read_original_config(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_model(tmp_path, encoding):
    flags = {"candidates": 3, "depth": 4, "model": "openai:gpt-4o-mini"}
    expected = OriginalConfig(
        tmp_path / "design.v", "top_module", tmp_path / "tb.v", tmp_path / "out", "log.txt", flags
    )
    assert read(tmp_path, {}, encoding=encoding) == expected


def test_mixed_models_become_a_ladder(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "none.toml"))
    settings = load(None, flags=read(tmp_path, {"mixed-models": True}).flags)
    assert settings.ladder == (Step("anthropic:claude-haiku-5-5", 0), Step("openai:gpt-4o", -1))


@pytest.mark.parametrize(
    ("family", "model_id", "model"),
    [("Gemini", "g", "gemini:g"), ("mistral", "m", "mistral:m"), ("CodeLlama", "", "ollama:codellama")],
)
def test_families(tmp_path, family, model_id, model):
    assert read(tmp_path, {"model_family": family, "model_id": model_id}).flags["model"] == model


def test_paths_are_beside_the_config_or_else_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "configs").mkdir()
    for name in ("design.v", "configs/design.v", "tb.v"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    config = read(tmp_path / "configs", {})
    assert (config.prompt, config.testbench) == (tmp_path / "configs" / "design.v", tmp_path / "tb.v")


@pytest.mark.parametrize(
    ("changes", "mixed", "message"),
    [
        ({"prompt": None}, {}, "`general` has no `prompt`"),
        ({"num_candidate": 1}, {}, "Did you mean `num_candidates`?"),
        ({"iterations": -1}, {}, "`general.iterations` must be a whole number"),
        ({"model_family": "ChatGTP"}, {}, "Did you mean `ChatGPT`?"),
        ({"model_id": ""}, {}, "no `model_id`"),
        ({"mixed-models": True}, {}, "no top-level"),
        ({"mixed-models": True}, {"a": {"model_family": "Claude"}}, "`mixed-models.a` has no `start_iteration`"),
    ],
)
def test_bad_settings(tmp_path, changes, mixed, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        read(tmp_path, changes, mixed)


@pytest.mark.parametrize(("text", "message"), [("{", "not valid JSON"), ("[]", 'no "general"'), ("", "not valid JSON")])
def test_not_a_config(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(SetupError, match=message):
        read_original_config(tmp_path / "config.json")
