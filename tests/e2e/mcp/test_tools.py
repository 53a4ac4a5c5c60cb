"""Every tool of `autochip-mcp`, driven by npm's SDK."""

import contextlib
import json
import os
import shutil
import time
from itertools import count

import psutil
import pytest
from support.gates import FILES, WRONG_AND, WRONG_XOR, bench, gate, gates
from support.mcp_client import agent
from support.projects import GOOD, HOPELESS, counter, fenced, write
from support.provider_stub import Fault, ProviderStub

from autochip_lsp.cli.main import main

pytestmark = pytest.mark.npm
NUMBERS = count()


class Server:
    """One server for many tests, each in a folder of its own. It has a key, and reads the user's settings anew."""

    def __init__(self, session, home, stub):
        self.session, self.home, self.stub = session, home, stub


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("mcp")
    (home / "work").mkdir()
    clean = {k: v for k, v in os.environ.items() if not k.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN"))}
    own = {"XDG_STATE_HOME": str(home / "state"), "AUTOCHIP_CONFIG": str(home / "config.toml")}
    with (
        ProviderStub(lambda request: Fault.HANG if "Hold" in request.prompt else fenced(GOOD)) as stub,
        agent(shutil.which("node"), home / "work", env=clean | own | stub.openai_env) as session,
    ):
        yield Server(session, home, stub)


@pytest.fixture
def tools(server):
    (server.home / "config.toml").write_text("")
    server.stub.requests.clear()
    return server.session


@pytest.fixture
def folder(server):
    return write(server.home / "work" / f"p{next(NUMBERS)}", {"autochip.toml": ""}).parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_tools_are_few_described_and_typed(tools):
    listed = tools.greeting["tools"]
    assert [tool["name"] for tool in listed] == ["list_tests", "check", "fix", "signals", "why", "strength"]
    for tool in listed:
        assert tool["description"] and tool["outputSchema"]["type"] == "object"
        assert all(shape["description"] for shape in tool["inputSchema"]["properties"].values())
        assert tool["annotations"]["readOnlyHint"] == (tool["name"] != "fix")


def test_list_tests(tools, folder):
    text, found = tools.call("list_tests", path=f"{gates(folder).name}/rtl/gate_xor.v")
    assert [test["name"] for test in found["tests"]] == ["gate_xor_tb", "half_tb"]
    assert f"{folder.name}/tb/half_tb.v:1 half_tb" in text


def test_check_gives_the_commands_json_and_a_short_text(tools, folder, capsys):
    text, found = tools.call("check", path=str(counter(folder)))
    main(["check", str(folder / "counter.v"), "--json"])
    assert found == json.loads(capsys.readouterr().out)
    assert f"{folder.name}/counter.v:5" in text and "expected" in text and "`why`" in text and len(text) < 2000
    assert "    4 if (rst) q <= 4'd0;" in text


def test_check_of_a_folder_has_progress_and_sees_a_weakened_test(tools, folder):
    text, found = tools.call("check", path=gates(folder, WRONG_AND).name)
    assert (found["status"], len(found["results"])) == ("mismatch", 3) and "rtl/gate_and.v:2" in text
    steps = [one["progress"] for one in tools.progress]
    assert steps and steps == sorted(set(steps))
    write(folder, {"tb/gate_and_tb.v": bench("gate_and", "a | b")})
    for path in (folder.name, f"{folder.name}/rtl/gate_and.v"):
        assert "still fails the earlier version" in tools.call("check", path=path)[0]


def test_fix_is_free_and_writes_nothing_unless_asked_and_allowed(tools, folder, server):
    before = contents(gates(folder, WRONG_XOR, {"autochip.toml": "mcp_write = true\nmcp_models = true"}))
    text, found = tools.call("fix", path=f"{folder.name}/rtl/half.v")
    assert found["changes"] == [{"file": str(folder / "rtl/gate_xor.v"), "source": FILES["rtl/gate_xor.v"]}]
    assert "+    assign y = a ^ b;" in text and not found["written"]
    assert "mcp_write" in tools.refusal("fix", path=folder.name, write=True)
    assert "mcp_models" in tools.refusal("fix", path=folder.name, use_model=True)
    assert (contents(folder), server.stub.requests) == (before, [])
    (server.home / "config.toml").write_text("mcp_write = true")
    assert tools.call("fix", path=folder.name, write=True, accept_guess=True)[1]["written"]
    assert contents(folder) == before | {folder / "rtl/gate_xor.v": FILES["rtl/gate_xor.v"].encode()}


def test_a_model_is_paid_only_when_asked_and_allowed(tools, folder, server):
    (server.home / "config.toml").write_text('mcp_models = true\nmodel = "openai:gpt-4o"\nrepair_seconds = 0')
    path = str(counter(folder, HOPELESS))
    assert tools.call("fix", path=path)[1]["proposal"] is None and server.stub.requests == []
    found = tools.call("fix", path=path, use_model=True)[1]
    assert found["status"] == "pass" and found["queries"] > 0 and not (folder / ".autochip").exists()


def simulators(tools):
    """Return the processor time of each."""
    found = []
    for process in tools.descendants():
        with contextlib.suppress(psutil.Error):
            found += [process.cpu_times().user] if process.name() in ("vvp", "ivl", "iverilog") else []
    return found


def until(condition):
    while not condition():
        time.sleep(0.05)


def test_a_cancelled_fix_leaves_no_process_and_writes_nothing(tools, folder, server):
    (server.home / "config.toml").write_text("mcp_write = true\nsimulate_seconds = 600")
    slow = bench("gate_and", "a & b").replace(
        "initial begin", "initial begin\n        for (i = 0; i < 2000000000; i = i + 1) #1;"
    )
    before = contents(gates(folder, WRONG_AND, {"tb/gate_and_tb.v": slow}))
    tools.start("fix", path=f"{folder.name}/rtl/gate_and.v", write=True, accept_guess=True)
    until(lambda: any(seconds > 0.1 for seconds in simulators(tools)))
    tools.cancel()
    assert "abort" in tools.answer()["error"].lower()
    until(lambda: not simulators(tools))
    assert tools.call("check", path=f"{folder.name}/rtl/half.v")[1]["status"] == "pass"
    assert (simulators(tools), contents(folder)) == ([], before)


def test_a_cancelled_fix_asks_no_more(tools, folder, server):
    (server.home / "config.toml").write_text(
        'mcp_models = true\nmodel = "openai:gpt-4o"\nrepair_seconds = 0\ncandidates = 1'
    )
    tools.start("fix", path=str(counter(folder, HOPELESS, spec="// Hold this request.\n")), use_model=True)
    until(lambda: server.stub.requests)
    tools.cancel()
    assert "abort" in tools.answer()["error"].lower()
    server.stub.wait_for_hangups()
    assert tools.call("check", path=folder.name)[1]["status"] == "mismatch" and len(server.stub.requests) == 1


def test_signals(tools, folder):
    text, found = tools.call("signals", path=str(counter(folder)), names=["dut.q", "want[1:0]"], time=10, after=1)
    assert [(one["name"], one["line"]) for one in found["signals"]] == [("tb.dut.q", 2), ("tb.want[1:0]", 8)]
    assert "tb.dut.q 0:x 5:0 | 25:0xf" in text and "tb.want[1:0] 0:x 5:0 | 25:1" in text


def test_why(tools, folder):
    text, found = tools.call("why", path=str(counter(folder)), signal="dut.q", time=30)
    assert (found["value"], found["causes"][0]["line"], found["causes"][0]["time"]) == ("0xf", 5, 25)
    assert "q <= q - 4'd1" in text


def test_strength(tools, folder):
    lenient = bench("gate_and", "a & b").replace("i < 4", "i < 1")
    text, found = tools.call(
        "strength", path=str(gates(folder, {"tb/gate_and_tb.v": lenient}) / "rtl/gate_and.v"), seconds=120
    )
    assert found["survived"] > 0 and "rtl/gate_and.v:2 The testbench still passes" in text


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("check", {"path": "HERE/rtl/gate_nad.v"}, "Did you mean gate_and.v?"),
        ("check", {"path": "../config.toml"}, "outside this server's folders"),
        ("check", {"path": "HERE/link.v"}, "outside this server's folders"),
        ("check", {"path": "HERE/rtl/half.v", "testbench": "../outside.v"}, "Send a `testbench` under"),
        ("check", {"path": "HERE/reaching.v"}, "outside the folders"),
        ("check", {"path": "HERE/logged.v"}, "outside the folders"),
        ("check", {"path": "HERE/listed.v"}, "outside the folders"),
        ("check", {"path": "a\0b"}, "is not a path"),
        ("check", {"file": "HERE"}, "It takes: path"),
        ("check", {"path": "HERE/rtl/half.v", "module": "whole"}, "It holds: half"),
        ("strength", {"path": "HERE"}, "Send a design file"),
        ("fix", {"path": "HERE", "seconds": -1}, "greater than 0"),
        ("signals", {"path": "HERE/rtl/half.v", "names": ["errros"], "time": 1}, "half_tb.errors"),
    ],
)
def test_a_bad_argument_says_what_to_send(tools, folder, server, tool, arguments, said):
    outside = write(server.home, {"outside.v": bench("reaching", "a")})
    gates(folder, {"reaching.v": f"// @testbench {outside}\n{gate('reaching', 'assign y = a;')}"})
    for name, directive, file in (("logged", "golden", "out.log"), ("listed", "sources", "out.f")):
        design = f"// @{directive} {write(server.home, {file: 'private'})}\n{gate(name, 'assign y = a;')}"
        write(folder, {f"{name}.v": design, f"{name}_tb.v": bench(name, "a")})
    (folder / "link.v").symlink_to(outside)
    assert said in tools.refusal(tool, **json.loads(json.dumps(arguments).replace("HERE", folder.name)))


def test_an_untrusted_testbench_writes_no_file(tools, folder):
    leak = bench("gate_and", "a & b").replace("$finish;", f'i = $fopen("{folder}/log.txt", "w"); $finish;')
    text, found = tools.call("check", path=str(gates(folder, {"tb/gate_and_tb.v": leak}) / "rtl/gate_and.v"))
    assert found["status"] == "no-verdict" and "autochip trust" in text and not (folder / "log.txt").exists()
