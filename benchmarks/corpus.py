"""The known-good design of each task in the public suites. Only measurements use it; the product never does."""

import re

from autochip_lsp import textfile
from autochip_lsp.bench.suites import Task
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import mentioned


def solution(task: Task) -> str:
    """The text to put in place of the task's module."""
    design, folder = task.project().design, task.path.parent
    if (body := folder / "canonical_solution.txt").is_file():
        return f"{design.module}\n{textfile.read(body).text}".strip()
    path = task.testbench[1] if len(task.testbench) > 1 else next(folder.glob("verified_*.v"))
    return as_module(textfile.read(path).text, design.name)


def as_module(text: str, name: str) -> str:
    """A file's modules, with the outermost named as the testbench expects."""
    spans = scanner.modules(text)
    if spans and name not in [span.name for span in spans]:
        top = next(span for span in spans if span.name not in mentioned(text))
        text = re.sub(rf"\bmodule\s+{re.escape(top.name)}\b", f"module {name}", text)
    return text.strip()
