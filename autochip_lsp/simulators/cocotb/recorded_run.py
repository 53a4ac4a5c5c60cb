"""One more run of a failing cocotb simulation, with its Python rewritten to report to the recorder."""

import json
import os
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp.simulators.cocotb import recorder
from autochip_lsp.simulators.cocotb.instrument import RECORDER, AssertionSite, Instrumenter
from autochip_lsp.simulators.cocotb.simulation import CocotbBuild

_BUS_MODELS = re.compile(r"\b(?:cocotbext\.\w+|cocotb_bus)\b")


@dataclass(frozen=True)
class RecordedRun:
    events: list[bytes]
    sites: list[AssertionSite]
    seconds: float
    """Processor time."""
    limit: str | None


def recorded_run(
    build: CocotbBuild, stimulus: Collection[str], clocks: Sequence[str], hangs: int | None, follows_values: bool
) -> RecordedRun:
    """Run the tests with the recorder. The copy's Python is put back afterwards.

    `stimulus` names the top's signals that do not depend on the design, and `clocks` those of them that Verilog makes.
    `hangs` is the number of the test that never ends. Without `follows_values`, only reads and writes are logged.
    """
    instrumenter, home = Instrumenter(follows_values), build.copy.scratch / f"recorder{follows_values:d}"
    shutil.copytree(Path(recorder.__file__).parent, home / RECORDER, ignore=shutil.ignore_patterns("__pycache__"))
    if follows_values:
        _shadow_bus_models(build, instrumenter, home)
    (home / "events").touch()
    plan = {"events": str(home / "events"), "stimulus": sorted(stimulus), "clocks": clocks}
    variables = {
        "PYTHONPATH": os.pathsep.join([str(home), *build.python_path]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "AUTOCHIP_RECORDING": json.dumps(plan | {"hangs": -1 if hangs is None else hangs}),
        "COCOTB_LOG_LEVEL": "INFO",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
    sources = {path: build.copy.inside(path).read_bytes() for path in build.python}
    try:
        for path, source in sources.items():
            build.copy.inside(path).write_bytes(instrumenter.rewritten(path, source))
        # In a zero-delay loop, the recorder never gets a turn to end the run.
        patience = None if hangs is None else build.settings.simulate_seconds / 2
        finished, _ = build.run(variables=variables, work_seconds=patience)
    finally:
        for path, source in sources.items():
            build.copy.inside(path).write_bytes(source)
    events = (home / "events").read_bytes().splitlines(keepends=True)
    return RecordedRun(events, instrumenter.sites, finished.work_seconds, finished.limit)


def _shadow_bus_models(build: CocotbBuild, instrumenter: Instrumenter, home: Path) -> None:
    """Put rewritten copies of the bus models that the tests import into `home`, where they are found first."""
    for name in sorted({name for text in build.python.values() for name in _BUS_MODELS.findall(text)}):
        folder, shadow = build.cocotb.package(name), home.joinpath(*name.split("."))
        if folder is None or (folder.parent / "__init__.py").exists():
            continue
        shutil.copytree(folder, shadow, ignore=shutil.ignore_patterns("__pycache__"))
        for path in shadow.rglob("*.py"):
            path.write_bytes(instrumenter.rewritten(None, path.read_bytes()))
