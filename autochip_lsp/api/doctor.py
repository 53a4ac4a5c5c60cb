"""Whether all that a search needs is in place. Nothing here contacts a provider or shows a key."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from autochip_lsp import __version__
from autochip_lsp.api.flows import flow_checks
from autochip_lsp.design.target import open_project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.models import Usage, key_variables, ladder
from autochip_lsp.results.commands import DoctorCheck, DoctorResult
from autochip_lsp.settings import Settings, project_config_path, user_config_path
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.yosys.equivalence import INSTALL, find_yosys

_TRIAL = """module trial (input a, output b); assign b = !a; endmodule
module trial_tb; wire b; trial dut (1'b0, b); initial #1 if (b === 1'b1) $display("PASS"); endmodule
"""


def doctor_result(folder: Path | None, load: Callable[[], Settings], keys: Mapping[str, str] = {}) -> DoctorResult:
    findings = _findings(folder, load, keys)
    return DoctorResult(healthy=all(finding.level != "problem" for finding in findings), findings=findings)


def _findings(folder: Path | None, load: Callable[[], Settings], keys: Mapping[str, str]) -> list[DoctorCheck]:
    found = [DoctorCheck("ok", "AutoChip", f"{__version__}, on Python {platform.python_version()}")]
    try:
        settings = load()
    except SetupError as error:
        return [*found, DoctorCheck("problem", "Settings", str(error)), _icarus(Settings())]
    files = [str(path) for path in (user_config_path(), project_config_path(folder)) if path and path.is_file()]
    found.append(
        DoctorCheck("ok", "Settings", ", ".join(files) or f"the defaults; yours would go in {user_config_path()}")
    )
    found += [DoctorCheck("note", "Settings", notice) for notice in settings.notices]
    return [*found, _icarus(settings), _yosys(), *flow_checks(folder, settings), *_models(settings, keys)]


def _icarus(settings: Settings) -> DoctorCheck:
    try:
        with scratch_folder() as folder:
            path = folder.resolve() / "trial.v"
            judge = Judge(
                open_project(path, Workspace({path: _TRIAL}, neighbours=False), "trial", {"testbench": [path]}),
                replace(settings, command=None, simulator="icarus"),
            )
            verdict = judge.check()
    except SetupError as error:
        return DoctorCheck("problem", "Icarus", str(error))
    simulator = judge.simulator
    if not verdict.passed:
        cause = " ".join(diagnostic.message for diagnostic in verdict.diagnostics[:1])
        return DoctorCheck(
            "problem", "Icarus", f"{simulator.program} fails on a trivial design. Install it again. {cause}"
        )
    return DoctorCheck("ok", "Icarus", f"{simulator.version} at {simulator.program} compiles and simulates")


def _yosys() -> DoctorCheck:
    if program := find_yosys():
        return DoctorCheck("ok", "Yosys", f"at {program}, for proofs against a @reference")
    return DoctorCheck("note", "Yosys", f"not on PATH, so a @reference is only simulated. It is optional. {INSTALL}")


def _models(settings: Settings, keys: Mapping[str, str]) -> Iterator[DoctorCheck]:
    if present := [
        name for name in dict.fromkeys(key_variables(settings).values()) if keys.get(name) or os.environ.get(name)
    ]:
        yield DoctorCheck("ok", "Keys", f"{', '.join(present)} set")
    try:
        rungs = ladder(settings, keys)
    except SetupError as error:
        yield DoctorCheck("problem", "Models", str(error))
        return
    for rung in rungs:
        model = rung.model
        yield DoctorCheck(
            "ok", "Models", f"{model.name} at {model.host}, from depth {rung.start_depth} (not contacted)"
        )
        if model.cost(Usage(1, 1)) is None:
            if model.token_limit is None:
                cure = "Add it to `prices` in your user settings, or set `token_limit`."
                yield DoctorCheck("problem", "Budget", f"{model.name} has no known price, so it is not asked. {cure}")
            else:
                yield DoctorCheck("note", "Budget", f"{model.name} has no price: at most {model.token_limit:,} tokens")
    if rungs:
        yield DoctorCheck("ok", "Budget", f"at most ${settings.budget:.2f} a search")
    elif settings.no_model or settings.local_only:
        yield DoctorCheck(
            "note",
            "Models",
            f"none, as `{'no_model' if settings.no_model else 'local_only'}` is set: local repair alone",
        )
    else:
        cure = "To generate, set OPENAI_API_KEY or ANTHROPIC_API_KEY, or set `model` to a local one."
        yield DoctorCheck("note", "Models", f"no key, so local repair alone. {cure}")
