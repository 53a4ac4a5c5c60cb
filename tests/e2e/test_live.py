"""A whole search against a real model that Ollama serves, once through each SDK.

AUTOCHIP_LIVE_MODEL=smollm2-1.7b pytest -m live
"""

import json
import os
from pathlib import Path

import pytest
from support.projects import HOPELESS, counter

from autochip_lsp.cli.main import main
from autochip_lsp.search.run_log import read_run

pytestmark = [pytest.mark.live, pytest.mark.timeout(600)]
CONFIG = """reply_tokens = 200

[providers.ollama-messages]
base_url = "http://127.0.0.1:11434"
wire = "anthropic"
"""


@pytest.mark.parametrize("provider", ["ollama", "ollama-messages"])
def test_a_search_runs_to_its_end_whatever_it_scores(tmp_path, monkeypatch, capsys, provider):
    model = os.environ.get("AUTOCHIP_LIVE_MODEL") or pytest.fail("Name one of Ollama's models in AUTOCHIP_LIVE_MODEL")
    (config := tmp_path / "config.toml").write_text(CONFIG)
    monkeypatch.setenv("AUTOCHIP_CONFIG", str(config))
    flags = ["--model", f"{provider}:{model}", "-k", "2", "-d", "1", "--repair-seconds", "0", "--json"]
    status = main(["run", str(counter(tmp_path, HOPELESS)), *flags])
    result = json.loads(capsys.readouterr().out)
    assert (status, result["stop_reason"]) in ((0, "passed"), (1, "exhausted")), result
    assert result["cost_usd"] == 0
    judged = [candidate for candidate in read_run(Path(result["run_dir"]))["candidates"] if candidate["status"]]
    assert len(judged) == 4 or status == 0
    assert all(candidate["reply"].strip() and candidate["usage"]["output_tokens"] for candidate in judged)
    assert not any(candidate["usage"]["estimated"] for candidate in judged if candidate["status"] != "pass")
    with capsys.disabled():
        scores = ", ".join(f"{candidate['status']} {candidate['score']:.2f}" for candidate in judged)
        print(f"\n{provider}: {result['stop_reason']}, {result['output_tokens']} tokens written; {scores}")
