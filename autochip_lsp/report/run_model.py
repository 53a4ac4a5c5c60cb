"""A run's record as the nodes of its tree, with the words for each."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from autochip_lsp.search.result import Spending
from autochip_lsp.search.tree import LOCAL, USER

Tone = Literal["pass", "partial", "broken", "idle", "busy"]
_WORDS = {
    "pass": "passes",
    "mismatch": "fails",
    "compile-error": "compile error",
    "no-module": "no module",
    "timeout": "hit a limit",
    "no-verdict": "no verdict",
    "testbench-error": "not testable",
}


@dataclass(frozen=True)
class Node:
    """A candidate, or at the root the user's own module."""

    id: str
    anchor: str
    """Its id in the page."""
    name: str
    author: str
    depth: int
    parent: str | None
    tone: Tone
    outcome: str
    score: float | None
    spending: Spending
    module: str | None
    facts: Mapping[str, Any]
    """All that the record has of it."""

    @property
    def figure(self) -> str:
        """The score as text, rounded down so that only a pass shows as 1.00."""
        return "" if self.score is None else f"{int(round(self.score * 100, 6)) / 100:.2f}"

    @property
    def by_model(self) -> bool:
        return self.author not in (USER, LOCAL)


@dataclass(frozen=True)
class RunModel:
    record: Mapping[str, Any]
    nodes: Mapping[str, Node]
    """The root first, then in order of arrival."""
    running: bool

    @property
    def candidates(self) -> list[Node]:
        return list(self.nodes.values())[1:]

    @property
    def proposal(self) -> Node | None:
        proposal = (self.record["outcome"] or {}).get("proposal")
        return self.nodes.get(proposal["candidate"]) if proposal else None

    @property
    def winning_path(self) -> list[str]:
        """Return the ids of the candidates from the proposal back to the root."""
        path, node = list[str](), self.proposal
        while node is not None and node.id not in path:
            path.append(node.id)
            node = self.nodes.get(node.parent or "")
        return path


def run_of(record: Mapping[str, Any], running: bool) -> RunModel:
    running = running and record["outcome"] is None
    own = {"id": USER, "author": USER, "module": record["original"], **record["before"]}
    if record["mode"] == "generate":
        own |= {"status": "not written", "score": None, "samples": None}
    entries = [own, *record["candidates"], *(_awaited(record) if running else ())]
    nodes = (_node(facts, running) for facts in entries)
    return RunModel(record, {node.id: node for node in nodes}, running)


def _awaited(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the requests of the present round, which the record has only from its first answer on."""
    for one in record["rounds"][-1:]:
        if not any(facts["depth"] == one["depth"] and "index" in facts for facts in record["candidates"]):
            shared = {"depth": one["depth"], "author": one["model"], "parent": one["parent"]}
            unknown = dict.fromkeys(("status", "score", "module"))
            for index in range(one["requests"]):
                yield {"id": f"iter{one['depth']}/response{index}", "index": index, **shared, **unknown}


def total(nodes: Iterable[Node]) -> Spending:
    parts = [node.spending for node in nodes]
    dollars = [part.dollars for part in parts if part.dollars is not None]
    return Spending(
        sum(part.queries for part in parts),
        sum(part.input_tokens for part in parts),
        sum(part.output_tokens for part in parts),
        sum(dollars) if len(dollars) == len(parts) else None,
        any(part.estimated for part in parts),
    )


def _node(facts: Mapping[str, Any], running: bool) -> Node:
    usage, author, depth = facts.get("usage") or {}, str(facts["author"]), int(facts.get("depth", 0))
    cost = facts.get("cost_usd", 0.0)
    spending = Spending(
        int(bool(usage)),
        int(usage.get("input_tokens", 0)),
        int(usage.get("output_tokens", 0)),
        None if cost is None else float(cost),
        bool(usage.get("estimated")),
    )
    if author in (USER, LOCAL):
        name = "Your module" if author == USER else "Local repair"
    else:
        name = f"Depth {depth}, reply {int(facts.get('index', 0)) + 1}"
    tone, outcome = _outcome(facts, running)
    parent = None if author == USER else facts.get("parent") or USER
    score = facts["score"] if tone in ("pass", "partial") else None
    return Node(
        facts["id"],
        "candidate-" + re.sub(r"\W", "-", facts["id"]),
        name,
        author,
        depth,
        parent,
        tone,
        outcome,
        score,
        spending,
        facts["module"],
        facts,
    )


def _outcome(facts: Mapping[str, Any], running: bool) -> tuple[Tone, str]:
    status, error = facts["status"], facts.get("error")
    if status is None and error:
        return ("idle", "cancelled") if error == "cancelled" else ("broken", "no reply")
    if status is None:
        return ("busy", "judging" if facts.get("reply") else "waiting") if running else ("idle", "not judged")
    if status == "mismatch":
        return "partial", f"{facts['mismatches']:,} wrong" if facts.get("mismatches") else _WORDS[status]
    return "pass" if status == "pass" else "idle" if facts["score"] is None else "broken", _WORDS.get(status, status)
