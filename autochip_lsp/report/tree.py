"""The search tree as SVG: a row for each round, and a line from each candidate to the one that it was made from."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from autochip_lsp.explain.trace.window import shortened
from autochip_lsp.report.markup import Markup, figure, markup, tag
from autochip_lsp.report.run_model import Node, RunModel, total
from autochip_lsp.search.tree import LOCAL, USER

Point = tuple[float, float]
_LEFT, _TOP, _WIDTH, _HEIGHT, _GAP, _DROP = 138, 10, 100, 50, 12, 36
_BEND = 6


def tree(run: RunModel) -> Markup:
    rows, path = _rows(run), run.winning_path
    places = {
        node.id: (_LEFT + across * (_WIDTH + _GAP), _TOP + down * (_HEIGHT + _DROP))
        for down, row in enumerate(rows)
        for across, node in enumerate(row)
    }
    width = _LEFT + max(2, *map(len, rows)) * (_WIDTH + _GAP)
    handoffs = {one["depth"] for one in run.record["rounds"] if one["handoff"]}
    return figure(
        width,
        2 * _TOP + len(rows) * (_HEIGHT + _DROP) - _DROP,
        "The search tree",
        (_label(run, row, places[row[0].id][1], width, row[0].by_model and row[0].depth in handoffs) for row in rows),
        # The winning path goes last, so that it lies on top.
        (_edge(node, places, node.id in path) for node in sorted(run.candidates, key=lambda node: node.id in path)),
        (_box(node, places[node.id], node.id in path, node is run.proposal) for row in rows for node in row),
    )


def _rows(run: RunModel) -> list[list[Node]]:
    rows: dict[tuple[int, int], list[Node]] = {}
    keys: dict[str, tuple[int, int]] = {}
    last_round = -1
    for node in run.nodes.values():
        if node.author == LOCAL:
            # Below the round during which it was found, and below a repair that it builds on.
            depth, step = keys.get(node.parent or "", (-1, 0))
            keys[node.id] = (last_round, step + 1 if depth == last_round else 1)
        else:
            last_round = max(last_round, node.depth if node.by_model else -1)
            keys[node.id] = (node.depth if node.by_model else -1, 0)
        rows.setdefault(keys[node.id], []).append(node)
    return [rows[key] for key in sorted(rows)]


def _label(run: RunModel, row: list[Node], top: float, width: float, handoff: bool) -> Iterator[Markup]:
    first = row[0]
    if first.by_model:
        lines = [f"Depth {first.depth}", first.author.partition(":")[2] or first.author, str(total(row))]
    elif first.author == USER:
        lines = ["Your spec" if run.record["mode"] == "generate" else first.name, run.record["module"]]
    else:
        lines = [first.name, "no model"]
    if handoff:
        yield tag("rect.handoff-band", x=0, y=top - 7, width=width - 4, height=_HEIGHT + 14, rx=9)
        yield tag("text.handoff", "hand-off", x=66 + 7 * (first.depth > 9), y=top + 14)
    start = top + 14 + 7 * (3 - len(lines))
    yield tag("text.strong", lines[0], x=8, y=start)
    for number, line in enumerate(lines[1:], 1):
        yield tag("text.faint", shortened(line, 19), tag("title", line), x=8, y=start + 15 * number)


def _edge(node: Node, places: Mapping[str, Point], winning: bool) -> Markup | None:
    if node.parent is None or node.parent not in places:
        return None
    (from_x, from_y), (to_x, to_y) = places[node.parent], places[node.id]
    start, end, bus = (from_x + _WIDTH / 2, from_y + _HEIGHT), (to_x + _WIDTH / 2, to_y), to_y - _DROP / 2 + 2
    points = [start]
    if to_y - start[1] > _DROP:
        # Past the rows between, in the lane beside the parent's column.
        lane, turn = from_x - _GAP / 2, start[1] + 10
        points += [(start[0], turn), (lane, turn)]
    points += [(points[-1][0], bus), (end[0], bus), end]
    return tag("path.edge.winning" if winning else "path.edge", d=_rounded(points))


def _rounded(points: list[Point]) -> str:
    def near(corner: Point, other: Point) -> str:
        return " ".join(f"{at + max(-_BEND, min(_BEND, to - at)):g}" for at, to in zip(corner, other, strict=True))

    turns = (
        f"L{near(corner, before)}Q{corner[0]:g} {corner[1]:g} {near(corner, after)}"
        for (before, corner), (_, after) in pairwise(pairwise(points))
    )
    return f"M{points[0][0]:g} {points[0][1]:g}{''.join(turns)}L{points[-1][0]:g} {points[-1][1]:g}"


def _box(node: Node, place: Point, winning: bool, proposed: bool) -> Markup:
    note = "proposal" if proposed else "a repeat" if node.facts.get("repeats") else node.outcome
    cost = str(node.spending).replace("about ", "~") if node.spending.queries and node.spending.dollars else ""
    shapes = [tag("rect.box", width=_WIDTH, height=_HEIGHT, rx=7)]
    if node.score is None:
        shapes += [
            tag("text.word", shortened(node.outcome, 14), x=9, y=21 if cost else 29),
            tag("text.small", cost, x=9, y=38),
        ]
    else:
        shapes += [
            tag("text.score", node.figure, x=9, y=20),
            tag("text.small.end", cost, x=_WIDTH - 7, y=19),
            tag("text.small", shortened(note, 15), x=9, y=34),
            tag("rect.track", x=9, y=40, width=_WIDTH - 18, height=3, rx=1.5),
            tag("rect.bar", x=9, y=40, width=(_WIDTH - 18) * max(0, min(1, node.score)), height=3, rx=1.5),
        ]
    title = tag("title", f"{node.name}: {node.outcome}")
    group = tag("g", markup(title, shapes), transform=f"translate({place[0]:g} {place[1]:g})")
    return tag(f"a.node.{node.tone}.{'winning' * winning}", group, href=f"#{node.anchor}")
