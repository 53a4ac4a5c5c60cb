"""LSP 3.17 to the letter, seen by a client that declares nothing and writes its own bytes."""

import json
import os
import subprocess

import pytest
from support.lsp_client import SERVER
from support.projects import BAD, GOOD, HEADER, SPEC, TESTBENCH, counter, fenced, write
from support.provider_stub import Fault, ProviderStub

from autochip_lsp.server.transport import frames

DIAGNOSTICS = "textDocument/publishDiagnostics"
NEEDS_NO_CAPABILITY = {DIAGNOSTICS, "window/showMessage", "window/logMessage"}


class Client:
    def __init__(self, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([SERVER], env=os.environ | env, **pipes)
        self.heard, self._frames, self._number = [], frames(self.process.stdout), 0

    def write(self, body, header=b"Content-Length: %d\r\n\r\n"):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.process.stdin.write(header % len(body) + body)
        self.process.stdin.flush()

    def notify(self, method, params=None):
        self.write({"jsonrpc": "2.0", "method": method, "params": params})

    def ask(self, method, params=None):
        self._number += 1
        self.write({"jsonrpc": "2.0", "id": self._number, "method": method, "params": params})
        return self._number

    def until(self, wanted):
        for body in self._frames:
            self.heard.append(json.loads(body))
            if wanted(self.heard[-1]):
                return self.heard[-1]
        raise AssertionError(f"The server ended, after {self.heard[-3:]}")

    def answer(self, number):
        return self.until(lambda message: "method" not in message and message["id"] == number)

    def request(self, method, params=None):
        answer = self.answer(self.ask(method, params))
        return answer["error"]["code"] if "error" in answer else answer["result"]

    def command(self, name, **options):
        return self.request("workspace/executeCommand", {"command": f"autochip.{name}", "arguments": [options]})

    def start(self, folder, capabilities=None, **more):
        self.request("initialize", {"capabilities": capabilities or {}, "rootUri": folder.as_uri(), **more})
        self.notify("initialized", {})

    def open(self, uri, text):
        self.notify(
            "textDocument/didOpen", {"textDocument": {"uri": uri, "languageId": "", "version": 1, "text": text}}
        )

    def change(self, uri, version, **change):
        document = {"uri": uri, "version": version}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def diagnosed(self, uri, *codes):
        def matches(message):
            shown = message["params"] if message.get("method") == DIAGNOSTICS else {}
            return shown.get("uri") == uri and sorted(d["code"] for d in shown["diagnostics"]) == sorted(codes)

        return self.until(matches)["params"]["diagnostics"]

    def actions(self, uri, line):
        at = {"line": line, "character": 0}
        where = {"textDocument": {"uri": uri}, "range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        return self.request("textDocument/codeAction", where)


@pytest.fixture
def connect():
    clients = []
    yield lambda **env: clients.append(Client(env)) or clients[-1]
    for client in clients:
        client.process.communicate(timeout=60)


def test_each_wrong_message_gets_its_error_and_the_server_lives_on(connect, tmp_path):
    client, uri = connect(), (tmp_path / "a.v").as_uri()
    client.open(uri, "dropped, as it is early")
    assert client.request("shutdown") == -32002
    assert client.request("initialize", {"capabilities": 3}) == -32602
    client.start(tmp_path)
    for body, code in [
        (b"{", -32700),
        (b"", -32700),
        (b'"\xff"', -32700),
        (b"[" * 100_000, -32700),
        ([], -32600),
        ({"jsonrpc": "2.0", "method": 1}, -32600),
        ({"jsonrpc": "2.0", "id": [], "method": "shutdown"}, -32600),
    ]:
        client.write(body)
        assert client.answer(None)["error"]["code"] == code
    client.write({"id": "old", "method": "shutdown"}, b"stray\r\ncontent-length:%d\r\nContent-Type: x\r\n\r\n")
    assert client.answer("old")["error"]["code"] == -32600
    assert client.request("initialize", {"capabilities": {}}) == -32600
    assert [client.request(method) for method in ("nonsense", "$/nonsense", "textDocument/didSave")] == [-32601] * 3
    assert client.request("textDocument/hover", {"textDocument": {}}) == -32602
    assert client.request("workspace/executeCommand", {"command": "nonsense"}) == -32602
    client.change(uri, 2, text="not open")
    client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    client.notify("textDocument/didOpen", {})
    client.write({"jsonrpc": "2.0", "id": 99, "result": None})
    client.open(uri, "module a; wire b = c; endmodule")
    client.diagnosed(uri, "undeclared")
    assert {message["method"] for message in client.heard if "method" in message} == {DIAGNOSTICS}
    assert client.request("shutdown") is None
    assert client.request("textDocument/codeLens", {"textDocument": {"uri": uri}}) == -32600
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_exit_without_shutdown_is_a_failure(connect):
    client = connect()
    client.notify("exit")
    assert client.process.wait(60) == 1


def test_a_client_that_declares_nothing_is_sent_nothing_more(connect, tmp_path):
    client, path = connect(), counter(tmp_path)
    client.start(tmp_path)
    client.open(uri := path.as_uri(), path.read_text())
    (mismatch,) = client.diagnosed(uri, "mismatch")
    hover = client.request("textDocument/hover", {"textDocument": {"uri": uri}, "position": mismatch["range"]["start"]})
    assert "relatedInformation" not in mismatch and hover["contents"]["kind"] == "plaintext"
    assert client.command("run", uri=uri)["status"] == "pass"
    assert {tuple(sorted(action)) for action in client.actions(uri, 4)} == {("arguments", "command", "title")}
    assert client.command("accept", uri=uri)["code"] == "no-apply-edit"
    assert {message["method"] for message in client.heard if "method" in message} <= NEEDS_NO_CAPABILITY
    assert not any("version" in message.get("params", {}) for message in client.heard)


def test_without_action_literals_a_quick_fix_is_a_command(connect, tmp_path):
    client, uri, text = connect(), (tmp_path / "a.v").as_uri(), "module a (output b);\nassign b = 1\nendmodule\n"
    client.start(tmp_path, {"workspace": {"applyEdit": True}})
    client.open(uri, text)
    client.diagnosed(uri, "syntax")
    (fix,) = client.actions(uri, 1)
    number = client.ask("workspace/executeCommand", fix)
    asked = client.until(lambda message: message.get("method") == "workspace/applyEdit")
    (edit,) = asked["params"]["edit"]["changes"][uri]
    client.write({"jsonrpc": "2.0", "id": asked["id"], "result": {"applied": True}})
    assert client.answer(number)["result"] == {"applied": True}
    client.change(uri, 2, range=edit["range"], text=edit["newText"])
    client.diagnosed(uri)


def test_one_file_under_several_spellings(connect, tmp_path):
    real, link = tmp_path / "my chip", tmp_path / "link"
    top = GOOD.replace("    always", "    wire [3:0] next;\n    step s (q, next);\n    always").replace(
        "q + 4'd1", "next"
    )
    write(real, {"step.v": "module step (input [3:0] a, output [3:0] y);\n    assign y = a - 4'd1;\nendmodule\n"})
    text = counter(real, top).read_text()
    link.symlink_to(real)
    client, spelt = connect(), f"file://localhost{link.as_posix()}/%63ounter.v"
    client.start(link)
    client.open(spelt, text)
    client.diagnosed((link / "step.v").as_uri(), "mismatch")
    client.change((real / "counter.v").as_uri(), 2, text=text.replace("(en)", "(enable)"))
    client.diagnosed(spelt, "undeclared")


def test_folders_come_and_go_and_files_are_renamed(connect, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    counter(one, GOOD)
    write(
        two,
        {
            "rtl/top.v": "module top (input a); leaf l (.a(a)); endmodule",
            "ip/x/y/leaf.v": "module leaf (input b); endmodule",
        },
    )
    client, uri = connect(), (two / "rtl/top.v").as_uri()
    folders = [{"uri": folder.as_uri(), "name": folder.name} for folder in (one, two / "rtl", tmp_path)]
    client.start(one, workspaceFolders=folders[:2])
    client.open(uri, (two / "rtl/top.v").read_text())
    client.diagnosed(uri, "missing-module")
    client.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": folders[2:], "removed": folders[1:2]}})
    assert "a" in client.diagnosed(uri, "semantic")[0]["message"]
    old, new = two / "ip/x/y/leaf.v", two / "ip/x/y/leaf.txt"
    old.rename(new)
    client.notify("workspace/didRenameFiles", {"files": [{"oldUri": old.as_uri(), "newUri": new.as_uri()}]})
    client.diagnosed(uri, "missing-module")


def test_shutdown_during_a_search_answers_it_and_hangs_up(connect, tmp_path):
    path = counter(tmp_path, HEADER)
    with ProviderStub([fenced(BAD), Fault.HANG]) as stub:
        client = connect(**stub.openai_env)
        client.start(tmp_path)
        options = {"uri": path.as_uri(), "candidates": 1, "repair_seconds": 0}
        search = client.ask("workspace/executeCommand", {"command": "autochip.run", "arguments": [options]})
        stub.wait_for_requests(2)
        assert client.request("shutdown") is None
        stub.wait_for_hangups()
    (result,) = [message["result"] for message in client.heard if message.get("id") == search]
    assert (result["stop_reason"], result["source"]) == ("cancelled", f"{SPEC}{BAD}\n")
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_a_large_file_gets_syntax_checks_alone_and_says_so(connect, tmp_path):
    client, uri = connect(), write(tmp_path, {"counter_tb.v": TESTBENCH}).with_name("counter.v").as_uri()
    text = f"// {'-' * 60}\n" * 20_000 + BAD.replace("(en)", "(undeclared)")
    client.start(tmp_path)
    client.open(uri, text)
    assert "1 MB" in client.diagnosed(uri, "large-file")[0]["message"]
    client.change(uri, 2, text=text.replace("4'd0;", "4'd0"))
    client.diagnosed(uri, "large-file", "syntax")


def test_a_setting_of_the_wrong_type_is_named_and_the_rest_apply(connect, tmp_path):
    path = counter(tmp_path, HEADER)
    with ProviderStub(fenced(BAD)) as stub:
        client = connect(**stub.openai_env)
        client.start(tmp_path, initializationOptions={"jobs": "two", "candidates": 2, "depth": 0, "repairSeconds": 0})
        client.command("run", uri=path.as_uri())
        assert len(stub.requests) == 2
        assert any("`jobs` must be a whole number" in str(message.get("params")) for message in client.heard)
        client.notify("workspace/didChangeConfiguration", {"settings": {"autochip": {"user": {"budget": "0.01"}}}})
        assert "`budget`" in client.command("run", uri=path.as_uri())["message"] and len(stub.requests) == 2
