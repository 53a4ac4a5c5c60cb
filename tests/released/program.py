"""A user's program, written against the Python names of 0.1.0. It prints what it finds about the design it is given."""

import asyncio
import json
import sys
from pathlib import Path

from autochip_lsp.repair.strength import measure_strength
from autochip_lsp.search.outcome import Outcome
from autochip_lsp.search.record import Record, read_run

from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.explain import explain, write_vcd
from autochip_lsp.judge import Cancel, Judge
from autochip_lsp.models import ladder
from autochip_lsp.repair import confirm
from autochip_lsp.report import run_view, waveform_view
from autochip_lsp.search import events
from autochip_lsp.search.engine import Options, Search
from autochip_lsp.settings import load

path = Path(sys.argv[1]).resolve()
project = open_project(path, Workspace())
settings = load(path.parent, flags={"no_model": True})
judge = Judge(project, settings)
verdict = judge.check(Cancel())
explanation = explain(judge, None, verdict)
heard, record = [], Record(project, settings, path.parent / "by-program")
outcome = asyncio.run(Search(judge, ladder(settings), Options(), [record, heard.append]).run())
fixed = outcome.proposal.module
found = {
    "before": [verdict.status, verdict.mismatches, verdict.samples, verdict.summary],
    "suspect": [explanation.failures[0].output, explanation.failures[0].suspects[0].place.line],
    "diagnostic": [(d.code, d.place.file.name, d.place.line) for d in explanation.diagnostics()],
    "outcome": [isinstance(outcome, Outcome), outcome.stop_reason, outcome.spending.queries, outcome.source],
    "events": [isinstance(heard[0], events.Started), isinstance(heard[-1], events.Finished)],
    "after": [judge.verdict(fixed).status, confirm(judge, fixed)],
    "record": read_run(record.folder)["outcome"]["status"],
    "pages": [
        "pwm" in view.page()
        for view in (run_view(read_run(record.folder), record.folder), waveform_view(explanation.as_json()))
    ],
    "vcd": write_vcd(judge, None, path.with_suffix(".vcd")),
    "strength": measure_strength(judge, fixed, 60).caught > 0,
}
print(json.dumps(found))
