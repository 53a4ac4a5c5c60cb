"""How quickly the server answers, and how much memory it keeps, through real stdio LSP.

python benchmarks/responsiveness.py [keystroke] [start] [memory] [storm] [burst]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from autochip_lsp.simulators.icarus.toolchain import find_toolchain
from autochip_lsp.simulators.process.runner import Limits, run

SERVER = [str(Path(sys.executable).with_name("autochip-lsp"))]
EMPTY_SERVER = [
    sys.executable,
    "-c",
    "from pygls.lsp.server import LanguageServer; LanguageServer('e', '0').start_io()",
]
TESTBENCH = """module tb; reg clk = 0, rst = 1; reg [7:0] a = 0; wire [7:0] y; integer n, errors = 0; pipe dut (clk, rst, a, y);
initial begin
    for (n = 0; n < 200; n = n + 1) begin #1 clk = 1; #1 clk = 0; rst = 0; a = $random; if (y !== n * n) errors = errors + 1; end
    $display("Errors: %0d", errors);
end endmodule"""


def design(lines: int) -> str:
    """Clocked and combinational blocks in turn. No small edit makes it pass, so a search on it runs its full time."""
    stages = "".join(
        f"    reg [7:0] r{n}, c{n};\n    always @* begin\n        if (a[{n % 8}]) c{n} = {f'r{n - 1}' if n else 'a'} + 8'd{n % 200};\n"
        f"        else c{n} = a ^ 8'd{n % 99};\n    end\n    always @(posedge clk) begin\n"
        f"        if (rst) r{n} <= 8'd0;\n        else r{n} <= c{n};\n    end\n\n"
        for n in range(lines // 10)
    )
    header = "// A pipeline.\nmodule pipe (input clk, input rst, input [7:0] a, output [7:0] y);\n"
    return f"{header}{stages}    assign y = r{lines // 10 - 1};\nendmodule\n"


class Client:
    """Bare and blocking, so that next to none of the time measured is its own."""

    def __init__(self, command: list[str], folder: Path) -> None:
        environment = os.environ | {"XDG_STATE_HOME": str(folder / ".state"), "AUTOCHIP_CONFIG": str(folder / "none")}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.uri, self.version = (folder / "pipe.v").as_uri(), 0
        options = {"client": {"notifications": True}}
        self.send(
            "initialize", {"capabilities": {}, "rootUri": folder.as_uri(), "initializationOptions": options}, id=0
        )
        self.until(lambda message: message.get("id") == 0)

    def send(self, method: str, params: object, **more: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def until(self, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        while True:
            headers = dict(line.split(b": ") for line in iter(lambda: self.process.stdout.readline().strip(), b""))
            if wanted(message := json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))):
                return message

    def open(self, text: str) -> None:
        self.send("initialized", {})
        self.send(
            "textDocument/didOpen",
            {"textDocument": {"uri": self.uri, "languageId": "verilog", "version": 0, "text": text}},
        )
        self.settle()

    def settle(self) -> None:
        self.until(
            lambda message: message.get("method") == "autochip/standing" and message["params"]["uri"] == self.uri
        )

    def type(self, text: str, wait: bool = True) -> float:
        """Seconds to the diagnostics of a text that is new each time: valid code, then with an undeclared name."""
        self.version += 1
        added = f"wire w{self.version} = {'nope' if self.version % 2 else 'rst'};\nendmodule"
        change = {
            "textDocument": {"uri": self.uri, "version": self.version},
            "contentChanges": [{"text": text.replace("endmodule", added)}],
        }
        started = time.perf_counter()
        self.send("textDocument/didChange", change)
        if not wait:
            return 0.0
        wanted = {"uri": self.uri, "version": self.version}.items()
        answer = self.until(lambda message: wanted <= message.get("params", {}).items())
        seconds = time.perf_counter() - started
        assert any(found["code"] == "undeclared" for found in answer["params"]["diagnostics"]) == bool(self.version % 2)
        return seconds

    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def close(self) -> None:
        self.process.stdin.close()
        self.process.wait()


def milliseconds(seconds: list[float]) -> tuple[float, float]:
    """The median and the 95th percentile."""
    return statistics.median(seconds) * 1000, statistics.quantiles(seconds, n=20)[-1] * 1000


def keystroke(folder: Path) -> None:
    command = [str(find_toolchain().iverilog), "-g2012", "-tnull", "pipe.v"]
    for lines in (200, 2000):
        text, ours, bare = design(lines), [], []
        (folder / "pipe.v").write_text(text)
        client = Client(SERVER, folder)
        client.open(text)
        for _ in range(100 if lines == 200 else 30):
            ours.append(client.type(text))
            started = time.perf_counter()
            run(command, folder, Limits(30, 2048, 16))
            bare.append(time.perf_counter() - started)
        (median, high), (icarus, _) = milliseconds(ours), milliseconds(bare)
        print(
            f"{lines} lines: median {median:.1f} ms, p95 {high:.1f} ms; iverilog -tnull {icarus:.1f} ms; ratio {median / icarus:.2f}"
        )
        if lines == 200:
            client.type(text), client.type(text)
            arguments = [{"uri": client.uri, "no_model": True, "repair_seconds": 60}]
            client.send("workspace/executeCommand", {"command": "autochip.run", "arguments": arguments}, id=1)
            client.until(lambda message: "local repair" in message.get("params", {}).get("text", ""))
            busy = [(client.type(text), time.sleep(0.05))[0] for _ in range(200)]
            client.send("workspace/executeCommand", {"command": "autochip.cancel", "arguments": [{}]}, id=2)
            assert client.until(lambda message: message.get("id") == 1)["result"]["stop_reason"] == "cancelled"
            median, high = milliseconds(busy)
            print(f"  during a search: median {median:.1f} ms, p95 {high:.1f} ms; p95 to iverilog {high / icarus:.2f}")
        client.close()


def start(folder: Path) -> None:
    times: dict[str, list[float]] = {"ours": [], "empty": []}
    for _ in range(9):
        for name, command in (("ours", SERVER), ("empty", EMPTY_SERVER)):
            started = time.perf_counter()
            client = Client(command, folder)
            times[name].append(time.perf_counter() - started)
            client.close()
    ours, empty = (milliseconds(times[name])[0] for name in times)
    print(f"start to initialize: {ours:.0f} ms; an empty pygls server {empty:.0f} ms; ratio {ours / empty:.2f}")


def memory(folder: Path) -> None:
    text = design(200)
    for files, edits in ((0, 5000), (5000, 500)):
        for number in range(files):
            (folder / f"ip{number // 50}").mkdir(exist_ok=True)
            (folder / f"ip{number // 50}/m{number}.v").write_text(f"module m{number} (input a); endmodule\n")
        client, sizes = Client(SERVER, folder), []
        # A module that no file defines makes the server look through the whole workspace.
        client.open(text + "module lost (input a); nowhere n (.a(a)); endmodule\n" * bool(files))
        for edit in range(1, edits + 1):
            client.type(text)
            if edit % 250 == 0:
                client.settle()
            if edit % (edits // 5) == 0:
                sizes.append(f"{client.megabytes():.0f}")
        print(f"memory with {files} other files, after each {edits // 5} edits: {', '.join(sizes)} MB")
        sizes = []
        for check in range(1, 0 if files else 101):
            client.type(text), client.type(text)
            client.send("textDocument/didSave", {"textDocument": {"uri": client.uri}})
            client.settle()
            sizes += [f"{client.megabytes():.0f}"] * (check % 20 == 0)
        if sizes:
            print(f"  then after each 20 saves, simulated and explained: {', '.join(sizes)} MB")
        client.close()


def storm(folder: Path) -> None:
    """Keystrokes with 200 files open, before and while 3,000 are rewritten over and over, as on branch switches."""

    def rewrite(branch: int) -> None:
        for number, path in enumerate(paths):
            inner = f"m{number + 1} inner (.a(a), .y());" if (number + 1) % 5 else ""
            path.write_text(
                f"module m{number} (input a, output y); assign y = a ^ 1'b{branch % 2}; {inner} endmodule\n"
            )

    def switch_branches() -> None:
        while not done.wait(0.2):
            switches.append(rewrite(len(switches) + 1))

    def typed() -> list[float]:
        return [(client.type(text), time.sleep(0.05 if key % 20 else 1.5))[0] for key in range(1, 101)]

    paths = [folder / f"ip{number // 100}" / f"m{number}.v" for number in range(3000)]
    for path in paths[::100]:
        path.parent.mkdir()
    rewrite(0)
    text, client, done, switches = design(200), Client(SERVER, folder), threading.Event(), []
    client.open(text)
    idle = typed()
    for path in paths[::15]:
        item = {"uri": path.as_uri(), "languageId": "verilog", "version": 0, "text": path.read_text()}
        client.send("textDocument/didOpen", {"textDocument": item})
    queued = typed()
    sizes, writer = [client.megabytes()], threading.Thread(target=switch_branches)
    writer.start()
    busy = []
    for _ in range(3):
        busy += typed()
        sizes.append(client.megabytes())
    done.set()
    writer.join()
    client.close()
    for name, seconds in (("idle", idle), ("200 files just opened", queued), (f"and {len(switches)} rewrites", busy)):
        median, high = milliseconds(seconds)
        print(f"{name}: median {median:.1f} ms, p95 {high:.1f} ms; ratio to idle {median / milliseconds(idle)[0]:.2f}")
    print(f"  memory before, and after each 100 keys of the rewriting: {', '.join(f'{size:.0f}' for size in sizes)} MB")


def burst(folder: Path) -> None:
    """The wait after the last of 20 keys at 10 a second in 4,500 lines, against that after one key."""
    text, client, single, last, sizes = design(4500), Client(SERVER, folder), [], [], []
    (folder / "pipe_tb.v").unlink()
    client.open(text)
    for _ in range(7):
        single.append([(client.type(text), client.settle())[0] for _ in range(2)][-1])
        for _ in range(19):
            client.type(text, wait=False)
            time.sleep(0.1)
        last.append(client.type(text))
        client.settle()
        sizes.append(f"{client.megabytes():.0f}")
    client.close()
    one, many = milliseconds(single)[0], milliseconds(last)[0]
    print(f"one key {one:.0f} ms; the last of 20 {many:.0f} ms; ratio {many / one:.2f}; memory {', '.join(sizes)} MB")


def main() -> None:
    for measure in (keystroke, start, memory, storm, burst):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name).resolve()
                (folder / "pipe_tb.v").write_text(TESTBENCH)
                measure(folder)


if __name__ == "__main__":
    main()
