"""Headless Neovim, with no plugin and with it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.neovim import with_plugin
from support.projects import BAD, GOOD, HOPELESS, SPEC, TESTBENCH, counter, fenced, write
from support.provider_stub import Fault, ProviderStub

ROOT = Path(__file__).parents[3]
WIDE = "/* 计数 🙂 */ else if"


def documented(page, containing):
    """The Lua that the manual tells users to copy."""
    blocks = re.findall(r"```lua\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    return next(block for block in blocks if containing in block)


def test_with_no_plugin_a_spec_becomes_a_module_after_the_hand_off(neovim, icarus, folder):
    write(folder, {"counter.v": f"// 计数器\n{SPEC}", "counter_tb.v": TESTBENCH, "autochip.toml": "candidates = 2"})
    with ProviderStub(lambda request: fenced(GOOD if request.model == "gpt-4o" else HOPELESS)) as stub:
        neovim("plain.lua", documented("editors.md", "vim.lsp.config"), stub.openai_env)
    assert list(dict.fromkeys(request.model for request in stub.requests)) == ["gpt-4o-mini", "gpt-4o"]
    assert (folder / "counter.v").read_text(encoding="utf-8") == f"// 计数器\n{SPEC}{GOOD}\n"
    assert "Mismatches: 0 in 40 samples" in icarus("counter_tb.v", "counter.v")


def test_the_plugin_from_a_squiggle_to_a_file_that_passes(neovim, icarus, folder):
    markup = "    wire spare = en; // <b>%{execute('let g:ran = 1')}</b> vim: set shiftwidth=7 :\nendmodule"
    mended = GOOD.replace("else if", WIDE).replace("endmodule", markup)
    path = counter(folder, BAD.replace("else if", WIDE))
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    def answer(request):
        if request.model == "gpt-4.1":
            (folder / "asked").touch()
            return Fault.HANG
        return fenced(mended if request.model == "gpt-4o" else HOPELESS)

    with ProviderStub(answer) as stub:
        # Neovim ignores modelines for root, and the test is to show that the plugin does.
        init = "vim.o.modeline = true\n" + with_plugin("repair_seconds = 0, candidates = 1")
        neovim("journey.lua", init, stub.openai_env)
    assert [request.model for request in stub.hangups] == ["gpt-4.1"]
    assert path.read_bytes().decode() == f"{SPEC}{mended}\n".replace("\n", "\r\n")
    assert "Mismatches: 0 in 40 samples" in icarus("counter_tb.v", "counter.v")


def test_the_plugin_with_no_key(neovim, folder):
    for example in ("pwm", "strength"):
        shutil.copytree(ROOT / "examples" / example, folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples" / "generate" / "gray_tb.v", folder)
    neovim("no_key.lua", with_plugin())


def test_a_drafted_testbench_is_shown_before_it_is_added(neovim, icarus, folder):
    module = "module majority (input a, b, c, output y);\n    assign y = a & b | a & c | b & c;\nendmodule\n"
    testbench = """module majority_tb;
    reg a, b, c;
    wire y;
    integer n, bad = 0;
    majority dut (.a(a), .b(b), .c(c), .y(y));
    initial begin
        for (n = 0; n < 8; n = n + 1) begin
            {a, b, c} = n;
            #1 if (y !== (a + b + c > 1)) bad = bad + 1;
        end
        $display("Mismatches: %0d in %0d samples", bad, n);
        $finish;
    end
    // vim: set shiftwidth=7 :
endmodule"""
    write(folder, {"majority.v": f"// y is high when at least two of the inputs are.\n{module}"})
    with ProviderStub(fenced(testbench)) as stub:
        neovim("draft.lua", "vim.o.modeline = true\n" + with_plugin(), stub.openai_env)
    assert len(stub.requests) == 1
    assert "Mismatches: 0 in 8 samples" in icarus("majority_tb.v", "majority.v")


FILETYPES = {
    "spec only.v": ("// Add two numbers.\n", "verilog"),
    "block.v": ("/* Add two\n   numbers. */\n\n", "verilog"),
    "header.v": ("// @Testbench: tb.v\nmodule adder\n", "verilog"),
    "attribute.v": ("// @spec Add.\n(* keep *)\nmodule adder (input a);\n", "verilog"),
    "empty.v": ("", "v"),
    "main.v": ("// Greets.\nmodule main\n\nfn main() {\n\tprintln('hi')\n}\n", "v"),
    "mention.v": ("// @spec RFC 1\nmodule main\n\nfn main() {}\n", "v"),
    "proof.v": ("(* @spec *)\nTheorem t : True.\nProof. exact I. Qed.\n", "coq"),
    "remark.v": ("(* Only a remark *)\n", "coq"),
    "vlang/licence.v": ("// Copyright\n", "v"),
}


@pytest.mark.parametrize("manager", ["none", "lazy.nvim"])
def test_the_documented_lines_work_as_pasted(neovim, tmp_path, folder, manager):
    """lazy.nvim is not at hand, so its spec is loaded as it would load it."""
    (commands,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "neovim.md").read_text(encoding="utf-8"), re.DOTALL)
    data = {"XDG_DATA_HOME": str(tmp_path / "data")}
    subprocess.run(["sh", "-e"], input=commands.encode(), cwd=ROOT, env=os.environ | data, check=True)
    init, env = documented("neovim.md", "setup()"), {"EXPECTED_FOLDER": "pack/autochip/start/autochip"}
    if manager == "lazy.nvim":
        spec = documented("neovim.md", "lazy = false")
        init = f"vim.o.packpath = vim.env.VIMRUNTIME\nlocal spec = {spec}vim.opt.runtimepath:append(spec.dir)\nspec.config()"
    write(folder, {name: text for name, (text, _) in FILETYPES.items()} | {"vlang/v.mod": ""})
    others = [place for place in os.get_exec_path() if not shutil.which("autochip-lsp", path=place)]
    env |= {
        "PATH": os.pathsep.join(others),
        "FILETYPES": json.dumps({name: kind for name, (_, kind) in FILETYPES.items()}),
    }
    neovim("installed.lua", init, env)
