"""Diagnostics while the user types, saves and switches branches."""

import json
import re
import shutil
from pathlib import Path

import pytest
from lsprotocol import types
from support.lsp_client import editor
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, counter, write

from autochip_lsp.server.main import COMMANDS

ROOT = Path(__file__).parents[2]
DOWNWARDS = TESTBENCH.replace("q + {", "q - {")


def at(uri, line, character):
    return types.TextDocumentIdentifier(uri), types.Position(line, character)


@pytest.mark.parametrize(("kind", "column"), [("visual-studio-code", 25), ("neovim", 29)])
async def test_an_error_has_its_exact_range_and_shows_once(tmp_path, kind, column):
    async with editor(tmp_path, kind=kind) as session:
        uri = session.open(counter(tmp_path, GOOD))
        await session.settled()
        session.replace(uri, "else if (en)", "/*数🙂*/ else if (enable)")
        (typed,) = await session.diagnosed(uri, "undeclared")
        await session.settled()
        assert session.diagnostics(uri) == [typed]
    column = column if session.encoding == "utf-8" or kind != "neovim" else 25
    assert (typed.range.start, typed.range.end) == (types.Position(4, column), types.Position(4, column + 6))


async def test_a_missing_semicolon_is_on_its_own_line_with_a_quick_fix(tmp_path):
    async with editor(tmp_path) as session:
        uri = session.open(counter(tmp_path, GOOD.replace("4'd0;", "4'd0")))
        await session.settled()
        (error,) = session.diagnostics(uri)
        assert error.range.start.line == 3
        session.apply(next(a for a in await session.actions(uri, 3) if getattr(a, "edit", None)).edit)
    assert session.texts[uri] == f"{SPEC}{GOOD}\n"


async def test_a_mismatch_is_explained_on_its_line_and_goes_with_the_fix(tmp_path):
    async with editor(tmp_path) as session:
        uri = session.open(counter(tmp_path))
        (mismatch,) = await session.diagnosed(uri, "mismatch")
        assert mismatch.range.start.line == 4
        assert re.match(r"q is \S+, expected \S+ at t=\d+ \(cycle \d+\); \d+ of 40 samples differ", mismatch.message)
        assert any(related.location.uri.endswith("counter_tb.v") for related in mismatch.related_information)
        assert re.fullmatch(r"\d+ mismatches", (await session.lenses(uri))[0])
        hover = await session.client.text_document_hover_async(types.HoverParams(*at(uri, 4, 22)))
        assert hover.contents.value.startswith("```text") and "expected" in hover.contents.value
        session.replace(uri, "q - ", "q + ")
        await session.settled()
        assert (session.diagnostics(uri), await session.lenses(uri)) == ([], ["passes 40/40"])
    assert not any(params.diagnostics for params in session.published if params.version == 2)


async def test_superseded_work_is_never_published(tmp_path):
    async with editor(tmp_path) as session:
        uri = session.open(counter(tmp_path, GOOD))
        await session.settled()
        for _ in range(10):
            session.replace(uri, "q + ", "q - ")
            session.save(uri)
            session.replace(uri, "q - ", "q + ")
        await session.settled()
    assert not any(params.diagnostics for params in session.published if params.version % 2)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("// Copyright someone.\n" + GOOD, []),
        ("// Copyright someone.\n" + GOOD.replace("endmodule", "BUFG b (.I(clk));\nendmodule"), ["missing-module"]),
        (SPEC + HEADER, []),
        ("module m (input a, b, output reg q);\nalways @* if (a) q = b;\nendmodule", ["latch"]),
        ("module m (input [7:0] a, output [3:0] q);\nassign q = a;\nendmodule", ["truncation"]),
        ("module m (input a, output q);\nassign q = a;\nassign q = ~a;\nendmodule", ["several-drivers"]),
        (
            "module m (input a, b, output reg q);\nalways @(posedge a) q <= 0;\nalways @(posedge b) q <= 1;\nendmodule",
            ["several-drivers"],
        ),
        ("module m (input a, output q);\nalways @* q = a;\nendmodule", ["assign-to-net"]),
        ("module m (input a, output q);\nwire bit = a;\nassign q = bit;\nendmodule", []),
        (
            "module m (input [3:0] a, output [4:0] q);\nassign q = {a, 1'b0};\ninitial $my_vpi_task(a, a[0:0]);\nendmodule",
            [],
        ),
        ("// @testbnech t.v\n// @sources gone.v\n" + GOOD, ["bad-directive", "missing-file"]),
    ],
)
async def test_what_is_said_of_a_file_with_no_testbench(tmp_path, text, codes):
    async with editor(tmp_path) as session:
        uri = session.open(write(tmp_path, {"plain.v": text}))
        await session.settled()
        assert sorted(d.code for d in session.diagnostics(uri)) == codes
    assert not session.messages


async def test_files_on_disk_are_followed(tmp_path):
    path = write(tmp_path, {"rtl/counter.v": f"// @testbench ../tb/t.v\n{SPEC}{GOOD}", "tb/t.v": TESTBENCH})
    async with editor(tmp_path) as session:
        uri = session.open(path)
        await session.settled()
        write(tmp_path, {"tb/.t.tmp": DOWNWARDS}).replace(tmp_path / "tb/t.v")
        await session.diagnosed(uri, "mismatch")
        shutil.rmtree(tmp_path / "tb")
        await session.diagnosed(uri, "missing-testbench")
        write(tmp_path, {"tb/t.v": TESTBENCH})
        await session.diagnosed(uri)
        write(tmp_path, {"tb/t.v": DOWNWARDS})
        await session.diagnosed(uri, "mismatch")
        write(tmp_path, {"rtl/autochip.toml": "bugdet = 1"})
        await session.until(lambda: any("budget" in message for message in session.messages))


async def test_an_unsaved_testbench_counts_and_is_blamed_for_its_own_errors(tmp_path):
    async with editor(tmp_path) as session:
        uri, bench = session.open(counter(tmp_path)), session.open(tmp_path / "counter_tb.v")
        await session.diagnosed(uri, "mismatch")
        session.change(bench, DOWNWARDS)
        await session.diagnosed(uri)
        session.replace(bench, ".en(en), .q(q)", ".enable(en), .q(q)")
        await session.until(lambda: any("enable" in d.message for d in session.diagnostics(bench) or ()))
        assert session.diagnostics(uri) == []


async def test_our_own_files_trigger_nothing(tmp_path):
    async with editor(tmp_path) as session:
        uri = session.open(counter(tmp_path))
        await session.settled()
        await session.diagnosed(uri, "mismatch")
        published = len(session.published)
        # A search that finds nothing, since a fix would rightly correct the suspects.
        await session.command("run", uri, repair_seconds=0)
        await session.command("doctor")
        assert (tmp_path / ".autochip").is_dir() and len(session.published) == published


async def test_a_slow_testbench_then_runs_only_on_command(tmp_path):
    endless = TESTBENCH.replace("repeat (40)", "forever")
    async with editor(tmp_path, options={"simulate_seconds": 2.2}) as session:
        uri = session.open(counter(tmp_path, GOOD, endless))
        await session.diagnosed(uri, "limit-time")
        write(tmp_path, {"counter_tb.v": TESTBENCH})
        await session.diagnosed(uri)
        assert (await session.lenses(uri))[0] == "ran into a limit (stale)"
        assert (await session.command("check", uri))["status"] == "pass"
        session.replace(uri, "q + ", "q - ")
        await session.diagnosed(uri, "mismatch", "regression")


async def test_simulation_can_be_switched_off_and_waits_if_it_could_write_outside(tmp_path):
    target = tmp_path / "written.txt"
    writing = TESTBENCH.replace("    always #5", f'    integer f; initial f = $fopen("{target}");\n    always #5')
    async with editor(tmp_path, options={"simulateOnOpen": False}) as session:
        uri = session.open(counter(tmp_path, BAD, writing))
        await session.settled()
        assert (await session.lenses(uri))[0] == "not checked"
        session.save(uri)
        await session.diagnosed(uri, "needs-command")
        assert not target.exists()
        await session.command("check", uri)
        await session.diagnosed(uri, "mismatch")


async def test_a_fault_in_a_submodule_is_shown_there_and_repaired_there(tmp_path):
    top = GOOD.replace("    always", "    wire [3:0] next;\n    step s (q, next);\n    always").replace(
        "q + 4'd1", "next"
    )
    step = "module step (input [3:0] a, output [3:0] y);\n    assign y = a - 4'd1;\nendmodule\n"
    inner = write(tmp_path, {"step.v": step}).as_uri()
    async with editor(tmp_path) as session:
        uri = session.open(counter(tmp_path, top))
        await session.diagnosed(inner, "mismatch")
        assert any(action.title == "Repair with AutoChip" for action in await session.actions(uri, 2))
        result = await session.command("run", uri, module="step")
        session.open(tmp_path / "step.v")
        assert (result["uri"], (await session.command("proposal", inner))["passes"]) == (inner, True)
        await session.command("accept", inner)
        await session.diagnosed(inner)
    assert session.texts[inner] == step.replace("-", "+")


async def test_directives_complete_and_link(tmp_path):
    write(tmp_path, {"my tb/one.v": "", "my tb/notes.txt": "", "t.v": ""})
    async with editor(tmp_path) as session:
        uri = session.open(tmp_path / "a.v", '// @te\n// @testbench "my tb/\n// @sources t.v\n// @include \nalways @')

        async def offered(line):
            position = at(uri, line, len(session.texts[uri].split("\n")[line]))
            items = await session.client.text_document_completion_async(types.CompletionParams(*position))
            return [item.text_edit.new_text for item in items or ()]

        assert "testbench " in await offered(0)
        assert [await offered(line) for line in (1, 3, 4)] == [['"my tb/one.v"'], ['"my tb/'], []]
        links = await session.client.text_document_document_link_async(types.DocumentLinkParams(at(uri, 0, 0)[0]))
    assert [(link.range.start, link.target) for link in links] == [(types.Position(2, 12), (tmp_path / "t.v").as_uri())]


async def test_without_icarus_slang_still_answers_and_the_cure_is_said_once(tmp_path):
    async with editor(tmp_path, {"PATH": str(tmp_path)}) as session:
        uri = session.open(counter(tmp_path))
        await session.settled()
        session.replace(uri, "(en)", "(enable)")
        await session.settled()
        assert [d.code for d in session.diagnostics(uri)] == ["undeclared"]
    assert len(session.messages) == 1 and "Install it with" in session.messages[0]


def holds(shown, actual):
    if isinstance(shown, dict):
        return all(key in actual and holds(value, actual[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return len(shown) <= len(actual) and all(map(holds, shown, actual))
    return shown == actual


async def test_the_protocols_examples_are_true(tmp_path):
    shutil.copytree(ROOT / "examples/pwm", tmp_path, dirs_exist_ok=True)
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "protocol_docs/commands.md").read_text(), re.DOTALL)
    assert len(blocks) > 5
    async with editor(tmp_path, options={"client": {"notifications": True}}) as session:
        uri = session.open(tmp_path / "pwm.v")
        await session.settled()
        for block in blocks:
            request, _, answer = block.replace('"URI"', json.dumps(uri)).partition("\n")
            actual = await session.client.workspace_execute_command_async(
                types.ExecuteCommandParams(**json.loads(request))
            )
            assert holds(json.loads(answer), actual), (request, actual)
    manual = "".join(page.read_text() for page in (ROOT / "protocol_docs").glob("*.md"))
    fields = [*session.heard("autochip/progress")[0]._fields, *session.heard("autochip/standing")[0].modules[0]._fields]
    assert [name for name in (*COMMANDS, *fields) if f"`{name}`" not in manual] == []
