"""Every candidate of a run: what it changed, what the tools said, and the reply that it came in."""

from collections.abc import Iterator

from autochip_lsp.report.diff import diff
from autochip_lsp.report.markup import Markup, button, markup, quoting_code, tag
from autochip_lsp.report.run_model import Node, RunModel
from autochip_lsp.search.tree import USER

_TEXTS = {"reply": "The model's reply", "compiler": "Compiler output", "simulator": "Simulator output"}
_CHARACTERS = 8000
_MESSAGES = 5


def candidates(run: RunModel, buttons: bool) -> Markup:
    return markup(_entry(run, node, buttons) for node in run.nodes.values())


def actions(node: Node) -> Markup | None:
    if node.module is None or node.facts["status"] == "rejected":
        return None
    return tag(
        "div.actions",
        button("Open as a diff", "diff", candidate=node.id),
        button("Apply", "apply", primary=node.tone == "pass", candidate=node.id),
    )


def steps(node: Node) -> Markup:
    return markup(tag("p", quoting_code(step)) for step in node.facts.get("steps") or ())


def _entry(run: RunModel, node: Node, buttons: bool) -> Markup:
    summary = tag(
        "summary",
        tag("span.what", node.name),
        tag(f"span.pill.{node.tone}", f"{node.figure} · {node.outcome}" if node.figure else node.outcome),
        tag("span.faint", node.author if node.by_model else ""),
        tag("span.faint.cost", str(node.spending) if node.spending.queries else ""),
    )
    if node.id == USER:
        inside = markup(
            tag("pre.prose", run.record["spec"] or "It has no spec."), tag("pre", _clipped(node.module or ""))
        )
    else:
        # The target is inside, since a browser unfolds what hides the target of a link.
        inside = markup(actions(node) if buttons else None, _findings(run, node))
    return tag("details.candidate", summary, tag("div", inside, id=node.anchor), id=f"{node.anchor}-fold")


def _findings(run: RunModel, node: Node) -> Iterator[Markup]:
    facts = node.facts
    if facts.get("error") not in (None, "", "cancelled"):
        yield tag("p.note", facts["error"])
    if earlier := run.nodes.get(facts.get("repeats") or ""):
        yield tag("p", "The same as: ", tag("a", earlier.name, href=f"#{earlier.anchor}"))
    yield steps(node)
    for diagnostic in (facts.get("diagnostics") or [])[:_MESSAGES]:
        yield tag("p.message", quoting_code(_clipped(diagnostic["message"])))
    if node.facts.get("changes"):
        yield from file_diffs(node)
    elif node.module is not None:
        parent = run.nodes.get(node.parent or USER)
        parent = parent if parent and parent.module is not None else run.nodes[USER]
        yield tag("p.faint", "Compared with: ", tag("a", parent.name, href=f"#{parent.anchor}"))
        yield diff(parent.module or "", node.module)
    elif node.tone in ("idle", "busy"):
        yield tag("p.faint", "No module has come of this request.")
    for key, title in _TEXTS.items():
        if (text := facts.get(key)) and text.strip():
            yield tag("details", tag("summary", title), tag("pre", _clipped(text)), id=f"{node.anchor}-{key}")


def _clipped(text: str) -> str:
    """Return the start and the end of a long text, since a testbench gives its verdict last."""
    if len(text) <= _CHARACTERS:
        return text
    half = _CHARACTERS // 2
    return f"{text[:half]}\n⋯ {len(text) - _CHARACTERS:,} more characters are in the run's record ⋯\n{text[-half:]}"


def file_diffs(node: Node) -> Iterator[Markup]:
    """Yield the name and the diff of each file, for a candidate that is a patch."""
    for change in node.facts.get("changes") or ():
        yield tag("p.faint", change["file"])
        yield diff(change["original"], change["source"])
