"""`autochip report`."""

import json
from argparse import Namespace
from pathlib import Path

from autochip_lsp.api.views import last_run, read_run, run_view, runs_in, write_view
from autochip_lsp.cli.terminal import short, show
from autochip_lsp.errors import SetupError


def main(options: Namespace) -> int:
    folder = _run_folder(options.run_dir)
    out = options.out or folder
    path = write_view(run_view(read_run(folder), folder), out / "report.html" if out.is_dir() else out)
    if options.json:
        print(json.dumps({"path": str(path), "run_dir": str(folder.absolute())}))
    else:
        show(f"Wrote {short(path)}")
    return 0


def _run_folder(named: Path) -> Path:
    if named.is_file():
        return named.parent if named.name == "run.json" else last_run(named)
    if (named / "run.json").is_file():
        return named
    runs = runs_in(named) or runs_in(named.parent)
    example = f", such as {runs[-1]}" if runs else ""
    raise SetupError(
        f"{named} holds no run.json. Name the folder that `autochip run` printed{example}, or a design file for its "
        "last run.",
        "no-run",
    )
