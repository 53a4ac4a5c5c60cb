"""An agent for tests: npm's MCP client, on a real `autochip-mcp`."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import psutil

CLIENT = Path(__file__).parents[1] / "e2e" / "mcp" / "client.js"
SERVER = Path(sys.executable).with_name("autochip-mcp")


class Agent:
    def __init__(self, process):
        self.process, self.progress, self._calls = process, [], 0
        self.greeting = json.loads(process.stdout.readline())

    def _send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def start(self, tool, **arguments):
        self._calls += 1
        self.progress.clear()
        self._send(id=self._calls, tool=tool, arguments=arguments)

    def cancel(self):
        self._send(cancel=self._calls)

    def answer(self):
        while "progress" in (message := json.loads(self.process.stdout.readline())):
            self.progress.append(message["progress"])
        return message

    def call(self, tool, **arguments):
        """Return the text and the structured content of a call that succeeds."""
        self.start(tool, **arguments)
        result = (message := self.answer()).get("result")
        assert result and not result.get("isError"), message
        return result["content"][0]["text"], result.get("structuredContent")

    def refusal(self, tool, **arguments):
        """Return the text of a tool error."""
        self.start(tool, **arguments)
        result = self.answer()["result"]
        assert result["isError"], result
        return result["content"][0]["text"]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@contextlib.contextmanager
def agent(node, *arguments, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([node, CLIENT, SERVER, *arguments], env=env, **pipes) as process:
        session = Agent(process)
        try:
            yield session
        finally:
            started = session.descendants()
            process.stdin.close()
            process.wait(60)
    assert [p for p in psutil.wait_procs(started, 30)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
