"""Reading benchmark suites as their authors publish them."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.api.sources import (
    SKIPPED_FOLDERS,
    SOURCE_SUFFIXES,
    Project,
    Workspace,
    as_comment,
    canonical,
    choose_design,
    commented,
    is_testbench,
    read_designs,
    snapshot,
)
from autochip_lsp.errors import SetupError

MANIFEST = "bench.json"


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    """Where the design would be. Its text is `text`, whatever lies there."""
    text: str
    testbench: tuple[Path, ...] = ()
    """Empty for one of our own design files, which links its own."""
    module: str | None = None
    category: str = ""

    def project(self, module: str | None = None) -> Project:
        """Return the task's project, with `module` as the text under its spec if that is given."""
        design = choose_design(self.path, self.text, self.module)
        if module is not None:
            name = design.name or self.project().design.name
            text = design.with_module(module)
            named = any(other.name == name for other in read_designs(self.path, text))
            design = choose_design(self.path, text, name if named else None)
        return snapshot(design, Workspace(neighbours=not self.testbench), {"testbench": self.testbench})


def read_suite(folder: Path) -> list[Task]:
    """Return the tasks in and below a folder, by name. A task's category is the subfolder that groups it."""
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Name the folder that holds the suite.", "missing-file")
    folder = canonical(folder)
    files = list(_files(folder))
    tasks = [task for path in files if (task := _published(path))] or list(_own(folder, files))
    if not tasks:
        known = "VerilogEval v1 or v2, RTLLM, or design files with a spec and a testbench"
        raise SetupError(f"There are no tasks in {folder}. It should hold {known}.", "empty-suite")
    groups = [_group(task, folder) for task in tasks]
    tasks = [replace(task, category=group[0] if group else "") for task, group in zip(tasks, groups, strict=True)]
    if _repeated(tasks):
        # A whole clone holds the same tasks in several wordings.
        tasks = [replace(t, name="/".join([*group, t.name])) for t, group in zip(tasks, groups, strict=True)]
    if twice := _repeated(tasks):
        raise SetupError(f"{folder} holds the task {twice} twice. Rename one of them.")
    return sorted(tasks, key=lambda task: task.name)


def _files(folder: Path) -> Iterator[Path]:
    for base, folders, names in os.walk(folder):
        if MANIFEST in names and "results.jsonl" in names:
            # The records of an earlier bench hold modules, but no tasks.
            folders[:] = [name for name in folders if name != "runs"]
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in SKIPPED_FOLDERS)
        paths = (Path(base, name) for name in sorted(names) if name.endswith((*SOURCE_SUFFIXES, ".txt")))
        yield from (path for path in paths if not path.name.startswith(".") and path.is_file())


def _group(task: Task, suite: Path) -> tuple[str, ...]:
    """Return the folders between the suite's and the task's own."""
    parts = task.path.parent.relative_to(suite).parts
    return parts[:-1] if parts and parts[-1] == task.path.stem else parts


def _repeated(tasks: list[Task]) -> str | None:
    return next((name for name, times in Counter(task.name for task in tasks).items() if times > 1), None)


def _published(path: Path) -> Task | None:
    folder = path.parent
    if path.name == f"{folder.name}.sv" and (testbench := folder / f"{folder.name}_tb.sv").is_file():
        text = textfile.read(path).text
        if (header := text.rfind("module top_module")) >= 0 and "endmodule" not in text[header:]:
            return Task(folder.name, path, commented(text, "top_module"), (testbench,), "top_module")
    if path.name.endswith("_prompt.txt"):
        name = path.name.removesuffix("_prompt.txt")
        pair = (folder / f"{name}_test.sv", folder / f"{name}_ref.sv")
        if all(file.is_file() for file in pair):
            text = textfile.read(path).text
            # Only the prompts for code completion end with the module's header.
            if (folder / f"{name}_ifc.txt").is_file() and text.rstrip().endswith(");"):
                return Task(name, folder / f"{name}.sv", commented(text, "TopModule"), pair)
            return Task(name, folder / f"{name}.sv", as_comment(text), pair)
    if path.name == "design_description.txt" and (testbench := folder / "testbench.v").is_file():
        return Task(folder.name, folder / f"{folder.name}.v", as_comment(textfile.read(path).text), (testbench,))
    return None


def _is_checked(project: Project) -> bool:
    return bool(project.testbench or project.oracle)


def _own(folder: Path, files: list[Path]) -> Iterator[Task]:
    alone = Workspace(neighbours=False)
    for path in (path for path in files if path.suffix in SOURCE_SUFFIXES):
        text = textfile.read(path).text
        with_spec = [design for design in read_designs(path, text) if design.spec and not is_testbench(design)]
        designs = [d for d in with_spec if _is_checked(snapshot(d, alone)) or _is_checked(snapshot(d))]
        for design in designs:
            name = path.relative_to(folder).with_suffix("").as_posix()
            yield Task(name + (f":{design.name}" if len(designs) > 1 else ""), path, text, module=design.name or None)
