"""Finding a design's last run, and saving a view."""

import json
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.errors import SetupError
from autochip_lsp.report.page import View
from autochip_lsp.search.run_log import runs_in


def last_run(design: Path, module: str | None = None) -> Path:
    """Return the folder of the module's last run, or else of the file's."""
    runs = [(folder, name) for folder in runs_in(design.parent) if (name := _module_searched(folder, design.name))]
    if not runs:
        raise SetupError(f"There is no run of {design.name} yet. Generate or repair it first.", "no-run")
    return next((folder for folder, name in reversed(runs) if name == module), runs[-1][0])


def _module_searched(folder: Path, file_name: str) -> str | None:
    """Return the module of a run on this file. Only its name is compared, so that a project can move."""
    try:
        run = json.loads(textfile.read(folder / "run.json", 256).text)
        return str(run["module"]) if Path(run["file"]).name == file_name else None
    except (SetupError, ValueError, KeyError, TypeError):
        return None


def write_view(view: View, path: Path) -> Path:
    if path.is_symlink():
        raise SetupError(f"{path} is a link, which could lead anywhere. Remove it, or name another file with --out.")
    if path.exists() and not (path.is_file() and path.suffix.lower() in (".html", ".htm")):
        raise SetupError(f"{path} exists and is no HTML file, so it was left alone. Name a file such as report.html.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        textfile.write_atomically(path, view.page().encode())
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Name another file with --out.") from error
    return path.absolute()
