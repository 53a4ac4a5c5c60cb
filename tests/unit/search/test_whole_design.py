"""`fix`: a model's replies, and local repair, in any files of the design under a test."""

import json

import pytest
from support.projects import BUMP, WRAP, bench_of, fenced, write
from support.provider_stub import ProviderStub

import autochip_lsp
from autochip_lsp import textfile
from autochip_lsp.cli.main import main
from autochip_lsp.search.run_log import read_run
from autochip_lsp.text.tokens import count_tokens

WRONG = BUMP.replace("4'd1", "4'd2")
LICENCE = "// Copyright 2031 Example Gadgets. Use it as you like, with no warranty.\n"
FILES = {"rtl/wrap.v": LICENCE + WRAP, "rtl/bump.v": LICENCE + WRONG, "tb/wrap_tb.v": bench_of("wrap")}
# A testbench that leaves room for no rival.
EVERY_INPUT = bench_of("wrap").replace(
    'if (y !== 4) $display("FAIL"); else', 'repeat (16) #1 if (y !== a + 4\'d1) $fatal(1, "FAIL"); else a = a + 1;'
)


def edit(file, old, new):
    return f"The step is wrong.\n\n```\n{file}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


RIGHT = edit("rtl/bump.v", "assign y = a + 4'd2;", "assign y = a + 4'd1;")


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Run `fix` with a model that gives these replies, a round each. Returns the result and the prompts."""

    def run(files, *replies, path=None, **options):
        first = write(tmp_path, files | {"autochip.toml": ""})
        with ProviderStub(list(replies)) as stub:
            for name, value in stub.env.items():
                monkeypatch.setenv(name, value)
            settings = {"model": "openai:gpt-4.1", "candidates": 1, "depth": len(replies) - 1, "repair_seconds": 0}
            result = autochip_lsp.fix(path or first, **settings | options)
        folders = sorted((tmp_path / (result.run_dir or "none")).glob("iter*/response0/prompt.json"))
        return result, ["\n".join(message["text"] for message in json.loads(one.read_text())) for one in folders]

    return run


def changed(result):
    return {change.file.replace("\\", "/").rpartition("/")[2]: change.source for change in result.changes}


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        edit("", "assign   y = a+4'd2; // the step", "assign y = a + 4'd1;"),
        "```diff\n--- a/rtl/bump.v\n+++ b/rtl/bump.v\n@@ -9,7 +9,7 @@\n-  assign y = a + 4'd2;\n+  assign y = a + 4'd1;\n endmodule\n```",
        fenced(BUMP),
        f"You have:\n{fenced(WRONG)}\nUse:\n{fenced(WRAP + BUMP)}",
        f"You have:\n{fenced(WRONG)}\n{RIGHT}",
    ],
)
def test_a_patch_or_whole_modules_are_taken_for_a_submodule(ask, tmp_path, reply):
    result, (prompt,) = ask(FILES, reply)
    assert (result.status, changed(result)) == ("pass", {"bump.v": LICENCE + BUMP})
    assert "assign y = a + 4'd2;" in prompt
    assert not any(text in prompt for text in ("Copyright", "module wrap_tb", "$display"))
    assert read_run(tmp_path / result.run_dir)["candidates"][0]["changes"][0]["source"] == LICENCE + BUMP


def test_a_fix_of_two_files_is_written_whole_in_each_files_own_form(ask, tmp_path):
    windows = ("\ufeff" + WRONG.replace("\n", "\r\n")).encode()
    files = FILES | {"rtl/wrap.v": WRAP.replace("(a)", "(~a)"), "rtl/bump.v": windows}
    result, _ = ask(files, RIGHT + edit("wrap.v", ".a(~a)", ".a(a)"), write=True, accept_guess=True)
    assert (result.written, (tmp_path / "rtl/wrap.v").read_text()) == (True, WRAP)
    assert (tmp_path / "rtl/bump.v").read_bytes() == windows.replace(b"d2", b"d1")


def test_if_one_file_cannot_be_written_none_is(ask, tmp_path, monkeypatch):
    files, replace = FILES | {"rtl/wrap.v": WRAP.replace("(a)", "(~a)")}, textfile.write_atomically
    written = []

    def full_after_one(path, data):
        if path.suffix == ".v" and len(written) == 1:
            written.append(None)
            raise OSError(28, "No space left on device")
        written.extend([path] if path.suffix == ".v" else [])
        replace(path, data)

    monkeypatch.setattr(textfile, "write_atomically", full_after_one)
    result, _ = ask(files, RIGHT + edit("wrap.v", ".a(~a)", ".a(a)"), write=True, accept_guess=True)
    assert (result.written, "No file was changed" in result.message) == (False, True)
    assert {name: (tmp_path / name).read_text() for name in files} == files


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (edit("rtl/bump.v", "assign y = a * 2;", "assign y = a + 1;"), "`assign y = a * 2;` is not in rtl/bump.v"),
        (edit("rtl/bump.v", "[3:0]", "[4:0]"), "stands in 2 places"),
        (edit("wrap_tb.v", "y !== 4", "y !== 5"), "belongs to the testbench"),
        (fenced(bench_of("wrap").replace("!== 4", "!== 5")), "belongs to the testbench"),
        (
            fenced("module bump(input [3:0] a, output [3:0] y);\n// ... the rest is unchanged\nwire w = 1;\nendmodule"),
            "leaves out",
        ),
        (edit("bump.v", "4'd2;", "4'd2; initial $finish;"), "ends the simulation"),
        (edit("bump.v", "4'd2", "4'd3"), "are not the fix"),
    ],
)
def test_a_bad_reply_goes_back_with_the_reason(ask, reply, reason):
    result, prompts = ask(FILES, reply, RIGHT)
    assert (reason in prompts[0], reason in prompts[1], result.status) == (False, True, "pass")


def test_a_macro_is_fixed_in_its_header(ask):
    design = '`include "d.vh"\n' + BUMP.replace("4'd1", "`STEP")
    files = FILES | {"rtl/bump.v": design, "rtl/d.vh": "`define STEP 2 // of the counter\n`define OTHER 2\n"}
    result, (prompt,) = ask(files, fenced("`define STEP 1\n`define OTHER 2"))
    assert "`define STEP 2" in prompt
    assert changed(result) == {"d.vh": "`define STEP 1 // of the counter\n`define OTHER 2\n"}


def test_a_compile_error_in_a_submodule_is_no_obstacle(ask):
    result, (prompt,) = ask(FILES | {"rtl/bump.v": BUMP.replace("a + 4", "b + 4")}, fenced(BUMP))
    assert "rtl/bump.v:2" in prompt
    assert changed(result) == {"bump.v": BUMP}


def test_a_fix_that_breaks_another_test_is_not_offered(ask):
    files = FILES | {"tb/two.v": bench_of("bump", "two").replace("!== 4", "!== 5")}
    in_the_wrapper = edit("wrap.v", ".a(a)", ".a(a - 4'd1)")
    result, _ = ask(files, RIGHT)
    assert (result.status, result.changes, "breaks" in result.message) == ("mismatch", [], True)
    result, prompts = ask(files, RIGHT, in_the_wrapper)
    assert (list(changed(result)), "two.v, which passes without it" in prompts[1]) == (["wrap.v"], True)


def test_another_test_that_only_prints_is_held_to_its_reference(ask):
    prints = """module two; reg [3:0] a = 0; wire [3:0] y; bump dut (.a(a), .y(y));
        initial begin repeat (8) #1 begin $display(y); a = a + 1; end $finish; end endmodule"""
    files = FILES | {"rtl/bump.v": f"// @reference ../ref.v\n{WRONG}", "ref.v": WRONG.replace("bump", "model")}
    result, _ = ask(files | {"tb/bump_tb.v": prints}, RIGHT)
    assert result.changes == [] and "breaks tb/bump_tb.v" in result.message


@pytest.mark.parametrize("kept", ["`ifdef FORMAL\nwire checked;\n`endif\n", "(* keep *) wire probe;\n"])
def test_a_fix_that_drops_what_no_test_sees_is_a_guess(ask, kept):
    files = FILES | {"tb/wrap_tb.v": EVERY_INPUT, "rtl/bump.v": WRONG.replace("endmodule", f"{kept}endmodule")}
    assert [ask(files, reply)[0].proposal.confidence for reply in (RIGHT, fenced(BUMP))] == ["likely", "guess"]


def test_a_fault_in_a_file_that_may_not_change_is_named(ask):
    result, _ = ask(FILES | {"rtl/bump.v": f"// Generated by a tool.\n{WRONG}"}, "No idea.")
    assert "bump.v:3, which is generated" in result.message


def test_a_large_design_is_shown_within_the_budget_and_later_rounds_show_more(ask):
    idle = "".join(f"  wire [3:0] idle_{n} = a ^ {n % 16};\n" for n in range(330))
    files = FILES | {"rtl/bump.v": WRONG.replace("endmodule", f"{idle}endmodule")}
    _, prompts = ask(files, "No idea.", "None.", "Sorry.", prompt_tokens=3000)
    shown = [{n for n in range(330) if f"idle_{n} =" in prompt} for prompt in prompts]
    assert count_tokens(prompts[0]) <= 3000
    assert all("assign y = a + 4'd2;" in prompt for prompt in prompts)
    assert len(shown[0]) < 200
    assert len(set().union(*shown)) == 330


def test_local_repair_fixes_each_failing_test_of_a_folder(tmp_path, monkeypatch, capsys):
    other = {"rtl/twin.v": WRONG.replace("bump", "twin"), "tb/twin_tb.v": EVERY_INPUT.replace("wrap", "twin")}
    write(tmp_path, FILES | other | {"tb/wrap_tb.v": EVERY_INPUT})
    monkeypatch.chdir(tmp_path)
    assert main(["fix", "--no-model", "--write", "--accept-guess", "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["changes"]) == 2
    assert autochip_lsp.check(tmp_path).status == "pass"


def test_nothing_is_spent_where_no_file_may_change(ask):
    generated = {name: text if "_tb" in name else f"// Do not edit.\n{text}" for name, text in FILES.items()}
    result, prompts = ask(generated, RIGHT)
    assert (result.status, prompts, "is generated" in result.summary) == ("testbench-error", [], True)


def test_a_long_concatenation_is_listed_like_any_other_line(ask):
    bits = ",\n".join(f"          a[{n % 4} : {n % 4}]   " for n in range(400))
    _, (prompt,) = ask(
        FILES | {"rtl/bump.v": WRONG.replace("endmodule", f"wire [399:0] w = {{{bits}}};\nendmodule")}, RIGHT
    )
    assert "wire [399:0] w" in prompt


def test_of_two_equal_lines_the_one_indented_as_quoted_is_changed(ask):
    design = WRONG.replace(
        "  assign y = a + 4'd2;",
        "  reg [3:0] r;\n  always_comb if (a == 9)\n      r = a + 4'd2;\n  else\n    r = a + 4'd2;\n  assign y = r;",
    )
    result, _ = ask(FILES | {"rtl/bump.v": design}, edit("bump.v", "    r = a + 4'd2;", "    r = a + 4'd1;"))
    assert changed(result) == {"bump.v": design.replace("\n    r = a + 4'd2;", "\n    r = a + 4'd1;")}


def test_a_fix_that_one_vector_passes_is_held_back(ask, tmp_path):
    files = FILES | {"rtl/bump.v": BUMP.replace("a + 4'd1", "a * 4'd2")}
    result, _ = ask(files, edit("bump.v", "a * 4'd2", "a * 4'd2 - 4'd2"), write=True)
    assert (result.status, result.written, "accept_guess" in result.message) == ("pass", False, True)
    assert (tmp_path / "rtl/bump.v").read_text() == files["rtl/bump.v"]
