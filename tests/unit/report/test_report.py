"""The HTML report, drawn from the records of real searches."""

import base64
import hashlib
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.lsp_client import editor
from support.projects import BAD, GOOD, HEADER, HOPELESS, SPEC, TESTBENCH, counter, fenced
from support.provider_stub import Fault, ProviderStub

from autochip_lsp.cli.main import main
from autochip_lsp.report import run_view
from autochip_lsp.report.diff import diff
from autochip_lsp.report.waveform_svg import waves
from autochip_lsp.search.run_log import read_run

ROOT = Path(__file__).parents[3]
NEARLY = GOOD.replace("if (en)", "if (en && q != 4'd12)")


def hostile(source):
    return f"</pre><script id='{source}'>alert(1)</script><img src=x onerror=alert(1)>"


def having(tree, *classes):
    return [element for element in tree.iter() if set(classes) <= set(element.get("class", "").split())]


def text(element):
    return " ".join(element.itertext())


def drawn(folder, **options):
    """Parsing as XML also shows that every tag is closed."""
    return ElementTree.fromstring(run_view(read_run(folder), folder, **options).body)


@pytest.fixture
def search(tmp_path, monkeypatch, capsys):
    """Runs `autochip run` against a scripted provider, and returns the record's folder."""

    def run(script, *flags, **design):
        path = counter(tmp_path, **design)
        prices = "".join(f'[prices."openai:{name}"]\ninput = 1\noutput = 5\n' for name in ("gpt-4o-mini", "gpt-4o"))
        (tmp_path / "user.toml").write_text(prices)
        monkeypatch.setenv("AUTOCHIP_CONFIG", str(tmp_path / "user.toml"))
        with ProviderStub(script) as stub:
            for name, value in stub.openai_env.items():
                monkeypatch.setenv(name, value)
            main(["run", str(path), "--json", "--repair-seconds", "0", "-k", "2", "-d", "2", *flags])
        return tmp_path / json.loads(capsys.readouterr().out)["run_dir"]

    return run


def test_the_tree_marks_the_winning_path_and_the_hand_off(search):
    replies = [fenced(HOPELESS), fenced(NEARLY), "No idea.", fenced(f"{HEADER}\n assign;\nendmodule"), fenced(GOOD)]
    folder = search(replies, module=f"{HEADER}\nendmodule")
    view, outcome = drawn(folder), read_run(folder)["outcome"]
    assert len(having(view, "node")) == 7
    assert len(having(view, "node", "winning")) == 3
    assert len(having(view, "edge", "winning")) == 2
    assert len(having(view, "handoff")) == 1
    assert {"no module", "compile error"} == {element.text for element in having(view, "word")} - {
        "not written",
        "cancelled",
    }
    anchors = {f"#{element.get('id')}" for element in view.iter()}
    assert all(link.get("href") in anchors for link in view.iter("a"))
    total = next(row for row in view.iter("tr") if text(row).startswith("Total"))
    assert [cell.text for cell in total][2:5] == [
        f"{outcome[key]:,}" for key in ("queries", "input_tokens", "output_tokens")
    ]
    assert outcome["proposal"]["title"].endswith(total[5].text)


def test_a_repair_has_its_diff_and_the_waveform(search):
    view = drawn(search("", "--no-model", "--repair-seconds", "20"))
    assert [mark.text for mark in having(view, "diff")[0].iter("mark")] == ["-", "+"]
    assert [having(row, "name")[0].text for row in having(view, "signal")][-2:] == ["q", "expected"]
    assert "does not read the spec" in text(view)
    assert not list(view.iter("button"))


def test_markup_stays_text(search):
    folder = search(
        hostile("reply") + "\n" + fenced(GOOD.replace("4'd1;", f"4'd1; // {hostile('code')}")),
        spec=f"// {hostile('spec')}\n{SPEC}",
        testbench=TESTBENCH.replace("$finish;", f'$display("{hostile("simulator")}"); $finish;'),
    )
    view = drawn(folder, buttons=True)
    for source in ("reply", "code", "spec", "simulator"):
        assert hostile(source) in "".join(view.itertext())
    assert not {"script", "img"} & {element.tag for element in view.iter()}


def test_no_string_of_a_record_becomes_markup(search):
    folder = search([fenced(NEARLY), fenced(GOOD)], "-k", "1")
    structural = ("started", "role", "mode")

    def poisoned(value, key=""):
        if isinstance(value, dict):
            return {name: poisoned(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [poisoned(inner) for inner in value]
        return f'{value}" onx="1"><b onx="1">' if isinstance(value, str) and key not in structural else value

    view = ElementTree.fromstring(run_view(poisoned(read_run(folder)), folder, buttons=True).body)
    assert "onx" in text(view)
    assert not any("onx" in element.attrib for element in view.iter())


def test_the_file_is_self_contained_and_names_no_folder(search, tmp_path, capsys):
    folder = search(fenced(GOOD))
    assert main(["report", str(folder), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["path"] == str(folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    style = page.partition("<style>")[2].partition("</style>")[0]
    assert (
        f"default-src 'none'; style-src 'sha256-{base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}'"
        in page
    )
    assert not any(part in page for part in ("<script", "src=", "url(", " style=", "://", str(tmp_path)))


def test_bad_input_is_refused_with_the_cure(search, tmp_path, capsys):
    folder, design = search(fenced(GOOD)), tmp_path / "counter.v"

    def refusal(*arguments):
        assert main(["report", *map(str, arguments)]) == 2
        return capsys.readouterr().err

    assert f"such as {folder}" in refusal(tmp_path)
    assert "no run of counter_tb.v" in refusal(tmp_path / "counter_tb.v")
    assert "left alone" in refusal(design, "--out", design)
    (folder / "report.html").symlink_to(design)
    assert "is a link" in refusal(folder)
    assert design.read_text() == f"{SPEC}{BAD}\n"
    record = json.loads((folder / "run.json").read_text())
    del record["before"]
    (folder / "run.json").write_text(json.dumps(record))
    assert "is damaged: it lacks 'before'" in refusal(folder)


def test_a_run_that_was_cut_short_says_so(search):
    folder = search(fenced(GOOD))
    record = json.loads((folder / "run.json").read_text()) | {"outcome": None}
    (folder / "run.json").write_text(json.dumps(record))
    assert "Unfinished" in text(drawn(folder).find("header"))


def test_a_long_diff_is_cut_and_says_so():
    rows = list(ElementTree.fromstring(diff("", "".join(f"wire w{n};\n" for n in range(5000)))).iter("tr"))
    assert len(rows) == 601
    assert "run's record" in text(rows[-1])


def test_only_checked_differences_are_shaded():
    rows = {"actual": ["1", "2", "3", "4", "5"], "expected": ["1", "0", "-", "4'b01-0", "6"]}
    window = {
        "columns": [{"time": time, "cycle": None} for time in range(5)],
        "failing": 1,
        "rows": [{"name": "q", "role": role, "width": 4, "values": values} for role, values in rows.items()],
    }
    picture = ElementTree.fromstring(waves(window))
    (failing,) = having(picture, "failing")
    columns = [
        (float(one.get("x")) - float(failing.get("x"))) / float(one.get("width")) for one in having(picture, "wrong")
    ]
    assert columns == [0, 3]


def test_wide_values_leave_the_failure_in_sight():
    values = [f"0x{number:016x}" for number in range(16)]
    window = {
        "columns": [{"time": time, "cycle": time} for time in range(16)],
        "failing": 11,
        "rows": [{"name": "sum", "role": "actual", "width": 64, "values": values}],
    }
    picture = ElementTree.fromstring(waves(window))
    assert len(having(picture, "fit")) == 1
    assert [value.text for value in having(picture, "value")] == values[9:13]
    assert {label.text for label in having(picture, "small", "alarm")} == {"11"}


async def test_a_plain_client_gets_files_and_is_told_where(tmp_path):
    path = counter(tmp_path)
    async with editor(tmp_path) as session:
        uri = path.as_uri()
        assert (await session.command("report", uri))["code"] == "no-run"
        picture = await session.command("waveform", uri, out="wave.html")
        result = await session.command("run", uri, no_model=True)
        report = await session.command("report", uri)
        path.write_text(result["source"])
        passing = await session.command("waveform", uri)
    assert picture["path"] == str(tmp_path / "wave.html")
    assert "expected" in (tmp_path / "wave.html").read_text(encoding="utf-8")
    assert report["path"] == f"{result['run_dir']}/report.html"
    assert any(report["path"] in message for message in session.messages)
    assert "no mismatch to draw" in passing["message"]


async def test_an_editor_sees_a_search_in_flight(tmp_path):
    path = counter(tmp_path / "project")
    with ProviderStub(Fault.HANG) as stub:
        async with editor(tmp_path, stub.openai_env, {"client": {"notifications": True}}) as session:
            uri = session.open(path)
            searching = session.command("run", uri, k=3, repair_seconds=0)
            await session.until(lambda: any("depth 0" in step.text for step in session.heard("autochip/progress")))
            live = ElementTree.fromstring((await session.command("report", uri, inline=True))["body"])
            await session.command("cancel", uri)
            await searching
            moved = shutil.copytree(path.parent, tmp_path / "copy") / path.name
            copied = await session.command("report", moved.as_uri(), inline=True)
    assert len(having(live, "node", "busy")) == 3
    assert [button.get("data-action") for button in live.iter("button")] == ["cancel"]
    assert copied["uri"] == moved.as_uri()


async def test_the_documented_exchanges_hold(tmp_path):
    shutil.copytree(ROOT / "examples/pwm", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    exchanges = re.findall(r"```json\n(.*?)\n(.*?)```", (ROOT / "protocol_docs/views.md").read_text(), re.DOTALL)
    assert len(exchanges) == 3
    async with editor(tmp_path) as session:
        for request, answer in ((json.loads(one), json.loads(other)) for one, other in exchanges):
            options = request["arguments"][0] | {"uri": (tmp_path / "pwm.v").as_uri()}
            result = await session.command(request["command"].removeprefix("autochip."), **options)
            assert answer.items() <= result.items()
