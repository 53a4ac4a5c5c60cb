"""A bench as one HTML page that loads nothing and runs nothing."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.resources import files

from autochip_lsp.api.run import LOCAL
from autochip_lsp.bench.charts import Point, bar, colour, scatter
from autochip_lsp.bench.results import VERSION, TaskResult
from autochip_lsp.bench.statistics import ArmResult, Share

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(suite: str, arms: Sequence[ArmResult], missing: int = 0) -> str:
    tasks = len({result.task for arm in arms for result in arm.results})
    sections = [_overview, _against_cost, _baselines, _categories, _strong_model, _tasks] if arms else []
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><meta name="autochip-format" content="{VERSION}">'
        f"<title>AutoChip bench: {escape(suite)}</title>"
        f"<style>{files(__package__).joinpath('report.css').read_text('utf-8')}</style></head><body>"
        f"<h1>AutoChip bench: {escape(suite)}</h1>"
        f"<p>{_count(tasks, 'task')}, {_count(len(arms), 'arm')}. Ranges and whiskers are 95% Wilson intervals.</p>"
        + "".join(f'<p class="note">{note}</p>' for note in _notes(arms, missing))
        + "\n".join(section(arms) for section in sections)
        + "</body></html>\n"
    )


def _notes(arms: Sequence[ArmResult], missing: int) -> Iterable[str]:
    if missing:
        yield f"Incomplete: {missing:,} of the searches have no result yet, and are left out of every figure."
    if len({frozenset(result.task for result in arm.results) for arm in arms}) > 1:
        yield "The arms have not all run the same tasks, so compare them with care."
    if any(arm.definition["replay"] for arm in arms):
        yield (
            "Replayed arms answer from a recording, whatever the prompt. They measure extraction, judging, ranking and "
            "local repair, and say nothing about a prompt. Their cost is what the replies would have cost."
        )


def _overview(arms: Sequence[ArmResult]) -> str:
    repaired = any(arm.definition["repair_seconds"] for arm in arms)

    def row(number: int, arm: ArmResult) -> list[str]:
        plain = [result.solved_without_repair for result in arm.results]
        without = f"{plain.count(True)}" + (f" to {len(plain) - plain.count(False)}" if None in plain else "")
        return [
            _name(number, arm),
            f"<b>{arm.solved.hits}</b> of {arm.solved.count}",
            arm.solved.percent + bar(arm.solved, number),
            *([without] if repaired else []),
            f"{arm.replies:,}",
            f"{arm.tokens:,}",
            arm.cost,
        ]

    heads = ["Arm", "Solved", "Success", *(["Without repair"] if repaired else []), "Replies", "Tokens", "Cost"]
    return "<h2>Results</h2>" + _table(heads, (row(number, arm) for number, arm in enumerate(arms, 1)))


def _against_cost(arms: Sequence[ArmResult]) -> str:
    estimate = ", estimated" if any(arm.estimated for arm in arms) else ""
    measures: list[tuple[str, str, Callable[[ArmResult], float | None]]] = [
        ("Replies per task", "", lambda arm: arm.replies),
        (f"Tokens per task{estimate}", "", lambda arm: arm.tokens),
        (f"Dollars per task{estimate}", "$", lambda arm: arm.dollars),
    ]
    charts = []
    for title, unit, measure in measures:
        costs = [(number, arm, measure(arm)) for number, arm in enumerate(arms, 1)]
        points = [
            Point(n, arm.label, cost / len(arm.results), arm.solved) for n, arm, cost in costs if cost is not None
        ]
        charts += [scatter(points, title, unit)] if points else []
    unpriced = (
        " An arm with an unknown price is left out of the dollars." if any(arm.dollars is None for arm in arms) else ""
    )
    return (
        "<h2>Success against cost</h2><p>Filled points and the dashed line are the Pareto front: no other arm solves "
        f'more for as little.{unpriced}</p><div class="charts">{"".join(charts)}</div>{_legend(arms)}'
    )


def _baselines(arms: Sequence[ArmResult]) -> str:
    numbered = {arm.id: (number, arm) for number, arm in enumerate(arms, 1)}
    rows = []
    for number, arm in numbered.values():
        if baseline := numbered.get(arm.definition["baseline"]):
            pair = arm.against(baseline[1])
            rows.append([_name(number, arm), _name(*baseline), f"{pair.gained}", f"{pair.lost}", f"{pair.p:.2g}"])
    lead = (
        "<h2>Against zero-shot</h2><p>The baseline has the same budget of replies, with no feedback and no repair. "
        "p is from the exact sign test on the tasks where the two differ.</p>"
    )
    return lead + _table(["Arm", "Baseline", "Tasks gained", "Tasks lost", "p"], rows) if rows else ""


def _categories(arms: Sequence[ArmResult]) -> str:
    shares = [arm.by_category for arm in arms]
    names = sorted({name for share in shares for name in share}, key=lambda name: (not name, name))
    if len(names) < 2:
        return ""

    def cell(number: int, share: Share | None) -> str:
        if share is None:
            return ""
        return f'<span title="{share.percent}">{share.hits} <span class="faint">of {share.count}</span></span>' + bar(
            share, number
        )

    rows = ([escape(name or "Other"), *(cell(n, s.get(name)) for n, s in enumerate(shares, 1))] for name in names)
    return "<h2>Success by category</h2>" + _table(["Category", *_badges(arms)], rows) + _legend(arms)


def _strong_model(arms: Sequence[ArmResult]) -> str:
    rows = []
    for number, arm in enumerate(arms, 1):
        if (escalated := arm.escalated) is not None:
            share, late = Share(len(escalated), len(arm.results)), sum(result.solved for result in escalated)
            needed = f"{share.hits} of {share.count}"
            early = arm.solved.hits - late
            rows.append([_name(number, arm), f"{early}", needed, share.percent + bar(share, number), f"{late}"])
    heads = ["Arm", "Solved before it", "Needed it", "Share", "Solved after it"]
    return "<h2>How often the strong model was needed</h2>" + _table(heads, rows) if rows else ""


def _tasks(arms: Sequence[ArmResult]) -> str:
    by_arm = [{result.task: result for result in arm.results} for arm in arms]
    names = sorted({name for results in by_arm for name in results})
    easy = {name for name in names if all(results[name].solved for results in by_arm if name in results)}
    parts = ["<h2>Tasks</h2><p>Each cell has the best candidate's verdict, and the replies used.</p>"]
    for title, wanted in (("that some arm did not solve", False), ("that every arm solved", True)):
        rows = [[escape(n), *(_outcome(results.get(n)) for results in by_arm)] for n in names if (n in easy) == wanted]
        if rows:
            table = _table(["Task", *_badges(arms)], rows)
            parts.append(f"<details><summary>{_count(len(rows), 'task')} {title}</summary>{table}</details>")
    return "".join(parts)


def _outcome(result: TaskResult | None) -> str:
    if result is None:
        return ""
    if result.solved:
        said = "repaired" if result.author == LOCAL else "pass"
    else:
        # Rounding must not make a near miss look whole.
        said = f"{int(result.score * 1000) / 10:g}% match" if result.status == "mismatch" else result.status
    tip = escape(" ".join([*result.steps, result.message]).strip())
    style = "pass" if result.solved else "fail"
    return f'<span class="{style}" title="{tip}">{escape(said)}</span> <span class="faint">· {result.queries:d}</span>'


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of cells that are HTML already."""
    head = "".join(f"<th>{cell}</th>" for cell in heads)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _badge(number: int, arm: ArmResult) -> str:
    return f'<span class="badge {colour(number)}" title="{escape(arm.label)}">{number}</span>'


def _badges(arms: Sequence[ArmResult]) -> list[str]:
    return [_badge(number, arm) for number, arm in enumerate(arms, 1)]


def _legend(arms: Sequence[ArmResult]) -> str:
    entries = (f"<span>{_badge(number, arm)} {escape(arm.label)}</span>" for number, arm in enumerate(arms, 1))
    return f'<div class="legend">{"".join(entries)}</div>'


def _name(number: int, arm: ArmResult) -> str:
    replayed = ' <span class="tag">replayed</span>' if arm.definition["replay"] else ""
    return f"{_badge(number, arm)} {escape(arm.label)}{replayed}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
