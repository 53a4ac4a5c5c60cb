"""Reading benchmark suites as their authors publish them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.design.file import choose_design, is_testbench, read_designs
from autochip_lsp.design.project import Project
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, Workspace, canonical, files_under
from autochip_lsp.errors import SetupError
from autochip_lsp.verilog.prose import as_comment, commented


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    """Where the design would be. Its text is `text`, whatever lies there."""
    text: str
    testbench: tuple[Path, ...] = ()
    """Empty for one of our own design files, which links its own."""
    module: str | None = None

    def project(self, module: str | None = None) -> Project:
        """With `module`, the task as if the user had written that text under the spec."""
        design = choose_design(self.path, self.text, self.module)
        if module is not None:
            name = design.name or self.project().design.name
            text = design.with_module(module)
            named = any(other.name == name for other in read_designs(self.path, text))
            design = choose_design(self.path, text, name if named else None)
        return snapshot(design, Workspace(neighbours=not self.testbench), {"testbench": self.testbench})


def read_suite(folder: Path) -> list[Task]:
    """The tasks in and below a folder, by name."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Name the folder that holds the suite.", "missing-file")
    folder = canonical(folder)
    files = list(files_under(folder, (*SOURCE_SUFFIXES, ".txt")))
    tasks = [task for path in files if (task := _published(path))] or list(_own(folder, files))
    if not tasks:
        known = "VerilogEval v1 or v2, RTLLM, or design files with a spec and a testbench"
        raise SetupError(f"There are no tasks in {folder}. It should hold {known}.", "empty-suite")
    names = [task.name for task in tasks]
    if len(set(names)) < len(names):
        twice = next(task for task in tasks if names.count(task.name) > 1)
        raise SetupError(
            f"{folder} holds the task {twice.name} twice. Name one suite, such as {twice.path.parents[1]}."
        )
    return sorted(tasks, key=lambda task: task.name)


def _published(path: Path) -> Task | None:
    folder = path.parent
    if path.name == f"{folder.name}.sv" and (testbench := folder / f"{folder.name}_tb.sv").is_file():
        text = textfile.read(path).text
        if "endmodule" not in text[text.rfind("module top_module") :]:
            return Task(folder.name, path, commented(text, "top_module"), (testbench,), "top_module")
    if path.name.endswith("_prompt.txt"):
        name = path.name.removesuffix("_prompt.txt")
        pair = (folder / f"{name}_test.sv", folder / f"{name}_ref.sv")
        if all(file.is_file() for file in pair):
            return Task(name, folder / f"{name}.sv", as_comment(textfile.read(path).text), pair)
    if path.name == "design_description.txt" and (testbench := folder / "testbench.v").is_file():
        return Task(folder.name, folder / f"{folder.name}.v", as_comment(textfile.read(path).text), (testbench,))
    return None


def _own(folder: Path, files: list[Path]) -> Iterator[Task]:
    for path in (path for path in files if path.suffix in SOURCE_SUFFIXES):
        text = textfile.read(path).text
        designs = [d for d in read_designs(path, text) if d.spec and not is_testbench(d) and snapshot(d).testbench]
        for design in designs:
            name = (path.relative_to(folder) if path.is_relative_to(folder) else Path(path.name)).with_suffix("")
            suffix = f":{design.name}" if len(designs) > 1 else ""
            yield Task(name.as_posix() + suffix, path, text, module=design.name or None)
