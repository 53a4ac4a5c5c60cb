"""The statistics of a bench, and text that has to stay text."""

import csv
import io
from html.parser import HTMLParser

import pytest

from autochip_lsp.bench.journal import append_line, read_lines
from autochip_lsp.bench.report import page
from autochip_lsp.bench.results import TaskResult, as_csv
from autochip_lsp.bench.statistics import Share, arm_results, paired, pareto
from autochip_lsp.errors import SetupError

ARM = {"label": "m", "models": ["a:cheap", "a:strong"], "replay": None, "repair_seconds": 1, "baseline": None}


@pytest.mark.parametrize(("hits", "count", "low", "high"), [(8, 10, 0.4902, 0.9433), (0, 20, 0, 0.1611), (0, 0, 0, 1)])
def test_wilson_intervals(hits, count, low, high):
    assert Share(hits, count).interval == pytest.approx((low, high), abs=1e-4)


@pytest.mark.parametrize(("gained", "lost", "p"), [(0, 0, 1), (5, 0, 1 / 16), (2, 8, 112 / 1024), (2000, 2000, 1)])
def test_the_sign_test(gained, lost, p):
    assert paired(gained, lost, 5000).p == pytest.approx(p)


def test_the_front_keeps_what_nothing_beats():
    assert pareto([(5, 0.9), (1, 0.5), (2, 0.5), (1, 0.4), (3, 0.7), (9, 0.8), (3, 0.7)]) == [1, 4, 6, 0]


def test_a_report_holds_no_markup_from_its_data():
    nasty = '"><script>alert(1)</script><img src=x>'
    results = [
        TaskResult(
            nasty, "one", "mismatch", nasty, 0.5, message=nasty, steps=(nasty,), queries_by_model={"a:strong": 1}
        ),
        TaskResult("plain", "one", "pass", "Other", 1.0, cost_usd=None),
    ]
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(text := page(nasty, arm_results({"one": ARM | {"label": nasty}}, results), missing=3))
    assert "svg" in tags and not tags & {"script", "img"}
    assert all(part in text for part in ("Pareto", "by category", "strong model", "Incomplete", "unknown"))


def test_a_spreadsheet_runs_no_cell():
    (row,) = csv.DictReader(io.StringIO(as_csv([TaskResult("=1+1", "one", "timeout", message='@a,"b"\nc')])))
    assert (row["task"], row["message"], row["score"], row["version"]) == ("'=1+1", '\'@a,"b"\nc', "-1.0", "1")


def test_a_line_that_a_kill_cut_off_is_dropped(tmp_path):
    path = tmp_path / "lines.jsonl"
    path.write_text('{"version": 1, "n": 1}\n{"version": 1, "n"')
    assert [line["n"] for line in read_lines(path)] == [1]
    append_line(path, {"n": 2})
    assert [line["n"] for line in read_lines(path)] == [1, 2]


@pytest.mark.parametrize(("line", "says"), [('{"version": 2}', "newer AutoChip"), ("[]", "Line 1 of")])
def test_a_line_of_another_format_is_refused(tmp_path, line, says):
    (path := tmp_path / "lines.jsonl").write_text(line + "\n")
    with pytest.raises(SetupError, match=says):
        list(read_lines(path))
