"""The view of a run: how it ended, its tree, its proposal, the mismatch that it began with, and its costs."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from autochip_lsp.errors import SetupError
from autochip_lsp.report import candidates
from autochip_lsp.report.diff import diff
from autochip_lsp.report.markup import Content, Markup, button, counted, markup, quoting_code, tag
from autochip_lsp.report.page import View
from autochip_lsp.report.run_model import Node, RunModel, run_of, total
from autochip_lsp.report.tree import tree
from autochip_lsp.report.waveform import failures
from autochip_lsp.search.tree import USER

_ENDINGS = {
    "passed": ("pass", "Passes"),
    "exhausted": ("partial", "No pass found"),
    "budget": ("partial", "Out of budget"),
    "cancelled": ("idle", "Cancelled"),
    "provider-error": ("broken", "The provider failed"),
}


def run_view(record: Mapping[str, Any], folder: Path, running: bool = False, buttons: bool = False) -> View:
    """Return the view of `read_run(folder)`. Unless it is `running`, a record with no end was cut short."""
    try:
        run = run_of(record, running)
        body = tag(
            "main",
            _header(run, buttons),
            _figures(run),
            (tag("p.note", quoting_code(text)) for text in _notes(run)),
            _section("Search tree", tree(run), tag("p.legend", _legend(run))),
            _proposal(run, buttons),
            record["explanation"] and _section("First mismatch, before the search", failures(record["explanation"])),
            _costs(run),
            _section("Candidates", candidates.candidates(run, buttons)),
        )
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise SetupError(f"The record in {folder} is damaged: {cause}. Run the search again.", "bad-record") from error
    return View(f"Run: {record['module']}", body)


def _section(title: str, *contents: Content) -> Markup:
    return tag("section", tag("h2", title), contents)


def _header(run: RunModel, buttons: bool) -> Markup:
    record = run.record
    if outcome := record["outcome"]:
        tone, state = _ENDINGS.get(outcome["stop_reason"], ("idle", outcome["stop_reason"]))
    else:
        tone, state = ("busy", "Searching") if run.running else ("idle", "Unfinished")
    started = datetime.fromisoformat(record["started"]).astimezone()
    about = f"AutoChip {record['mode']} · {PureWindowsPath(record['file']).name} · {started:%Y-%m-%d %H:%M}"
    action = button("Cancel", "cancel") if run.running else button("Save as HTML", "save")
    return tag(
        "header",
        tag("div", tag("p.kicker", about), tag("h1", record["module"], tag(f"span.pill.{tone}", state))),
        tag("div.actions", action) if buttons else None,
    )


def _figures(run: RunModel) -> Markup:
    own, settings = run.nodes[USER], run.record["settings"]
    scored = [node for node in run.candidates if node.score is not None]
    best = run.proposal or max(scored, key=lambda node: node.score or 0, default=None)
    judged = sum(node.facts["status"] is not None for node in run.candidates)
    spent, asked = total(run.candidates), sum(node.by_model for node in run.candidates)
    cells = [
        ("Before", own.figure or "–", _samples(own), own.tone),
        ("Best", best.figure or "–", _samples(best), best.tone) if best else ("Best", "–", "none", "idle"),
        ("Judged", str(judged), counted(asked, "request") if asked else "no model asked", "plain"),
        ("Cost", str(spent).replace("about ", "~").removeprefix("cost "), f"budget ${settings['budget']:.2f}", "plain"),
    ]
    return tag(
        "div.figures",
        (
            tag(f"div.{tone}", tag("span.faint", name), tag("b", value), tag("span.faint", detail))
            for name, value, detail, tone in cells
        ),
    )


def _samples(node: Node) -> str:
    samples, wrong = node.facts.get("samples"), node.facts.get("mismatches")
    if samples and node.tone == "pass":
        return f"all {samples:,} samples"
    return f"{wrong:,} of {samples:,} wrong" if samples and wrong else node.outcome


def _notes(run: RunModel) -> Iterator[str]:
    yield from run.record["notices"]
    if outcome := run.record["outcome"]:
        yield from filter(None, [outcome["message"]])
    elif not run.running:
        yield "The search had not ended when this was written. What it had found by then is below."


def _legend(run: RunModel) -> str:
    path = " Green leads to the proposal." if run.proposal else ""
    return f"A score is the share of samples that match.{path} Click a box for details."


def _proposal(run: RunModel, buttons: bool) -> Markup | None:
    if (node := run.proposal) is None:
        return None
    proposal = run.record["outcome"]["proposal"]
    author = f"From {node.author}" if node.by_model else "From local repair"
    return _section(
        "Proposal",
        tag("div.line", tag("p.lead", f"{author}: {proposal['title']}"), candidates.actions(node) if buttons else None),
        candidates.steps(node),
        list(candidates.file_diffs(node)) or diff(run.record["original"], node.module or ""),
        (tag("p.note", quoting_code(f"It {caveat}.")) for caveat in proposal["caveats"]),
    )


def _costs(run: RunModel) -> Markup | None:
    asked = [node for node in run.candidates if node.by_model]
    if not asked:
        return None
    hosts = {one["model"]: one["host"] for one in run.record["rounds"]}

    def row(name: Content, host: str, nodes: list[Node]) -> Markup:
        spent = total(nodes)
        numbers = (f"{spent.queries:,}", f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", str(spent))
        return tag("tr", tag("td", name), tag("td.faint", host), (tag("td.number", cell) for cell in numbers))

    models = dict.fromkeys(node.author for node in asked)
    rows = [row(model, hosts.get(model, ""), [node for node in asked if node.author == model]) for model in models]
    titles = (tag("th.number", title) for title in ("Requests", "Tokens in", "Tokens out", "Cost"))
    head = tag("tr", tag("th", "Model"), tag("th", "Sent to"), titles)
    table = tag("table.list", head, rows, row(tag("b", "Total"), "", asked) if len(rows) > 1 else None)
    estimate = "Part of it is an estimate: a request was cancelled, or its provider gave no count."
    return _section(
        "Costs", markup(tag("div.figure", table), tag("p.legend", estimate) if total(asked).estimated else None)
    )
