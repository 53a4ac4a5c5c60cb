"""How a project builds and starts its cocotb simulations, learnt by running its flow once with stand-ins for the tools."""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.cocotb_tests import CocotbTest
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import HEADER_SUFFIXES, SOURCE_SUFFIXES
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.settings.locations import cache_folder
from autochip_lsp.simulators.cocotb import stand_in
from autochip_lsp.simulators.cocotb.installation import Installation
from autochip_lsp.simulators.cocotb.results import python_error
from autochip_lsp.simulators.process import runner
from autochip_lsp.simulators.process.runner import Limits, ProcessResult
from autochip_lsp.simulators.process.scratch import scratch_folder
from autochip_lsp.simulators.project_copy import ProjectCopy, project_copy

HERE = "@AUTOCHIP_SCRATCH@"
"""Stands for the scratch folder in all that is recorded."""
_VERSION = 2
_MAX_STORED_BYTES = 32 * 2**20
_NOT_THE_FLOWS = re.compile(r"AUTOCHIP_\w+|PATH|PWD|OLDPWD|_|SHLVL|MAKE\w*|MFLAGS|ICARUS_BIN_DIR|VERILATOR_BIN_DIR")
_OF_THE_SESSION = re.compile(
    r"_|SHLVL|PWD|TMPDIR|COLUMNS|LINES|WINDOWID|DISPLAY|(?:TERM|SSH|XDG|VSCODE|NVIM|DBUS|TMUX|GNOME)\w*"
)
# cocotb 1.9's Makefiles ask the same few questions dozens of times, and each answer costs a start of Python.
_REMEMBERING = """#!/bin/sh
kept="$AUTOCHIP_ANSWERS/$(printf 'q%s' "$*" | tr -c 'A-Za-z0-9-' _)"
[ -f "$kept" ] || { "$AUTOCHIP_COCOTB_CONFIG" "$@" > "$kept.$$" && mv "$kept.$$" "$kept"; } || exit
cat "$kept"
"""
_BARE_MAKEFILE = "include $(shell cocotb-config --makefiles)/Makefile.sim\n"


@dataclass(frozen=True)
class RecordedCall:
    program: str
    arguments: Sequence[str]
    folder: str
    variables: Mapping[str, str]
    """Those that the flow set."""
    made: Sequence[str] = ()
    """For a compiler: the program that it makes, and for Verilator then its Makefile."""


@dataclass(frozen=True)
class Simulation:
    compile: RecordedCall
    run: RecordedCall

    @property
    def top(self) -> str:
        """The top that the flow names, or else the first root of its compile that is no mere dump of waves."""
        roots = re.findall(r"(?:^| )-s ?(?!\w*dump)(\w+)", " ".join(self.compile.arguments))
        return self._variable("COCOTB_TOPLEVEL", "TOPLEVEL").rpartition(".")[2] or "".join(roots[:1])

    @property
    def modules(self) -> list[str]:
        return re.findall(r"[^\s,]+", self._variable("COCOTB_TEST_MODULES", "MODULE"))

    def _variable(self, new: str, old: str) -> str:
        return self.run.variables.get(new) or self.run.variables.get(old, "")


@dataclass(frozen=True)
class Recipe:
    simulations: Sequence[Simulation]
    generated: Mapping[str, str] = field(default_factory=dict)
    """The files that the flow wrote, in base 64, by their path in the scratch folder."""

    def prepare(self, copy: ProjectCopy) -> None:
        """Write the generated files into a fresh copy."""
        for name, content in self.generated.items():
            path = copy.scratch / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(base64.b64decode(content).replace(HERE.encode(), bytes(copy.scratch)))


def recipe_for(
    project: Project,
    settings: Settings,
    cocotb: Installation,
    copy: ProjectCopy,
    texts: Mapping[Path, str],
    simulator: str,
    cancel: Cancel | None,
) -> Recipe:
    """Return the recipe of the project's test, from the cache if nothing that it came from has changed.

    `copy` tells what has changed, and is left as it is. `texts` stand in for the project's files, and `simulator` is
    empty for the flow's own choice.
    """
    assert project.cocotb is not None
    recipe = _kept_or_recorded(project, settings, cocotb, copy, texts, simulator, cancel)
    used = {"icarus" if one.compile.program == "iverilog" else "verilator" for one in recipe.simulations}
    if simulator and used != {simulator}:
        message = f"{project.cocotb.entry.name} keeps to its own simulator, though {simulator} is needed."
        raise SetupError(f"{message} Have it take the simulator's name from the variable SIM.", "bad-flow")
    return recipe


def _kept_or_recorded(
    project: Project,
    settings: Settings,
    cocotb: Installation,
    copy: ProjectCopy,
    texts: Mapping[Path, str],
    simulator: str,
    cancel: Cancel | None,
) -> Recipe:
    test = project.cocotb
    assert test is not None
    stored = cache_folder("cocotb") / f"{_digest((test.entry, test.module or test.goal, simulator))}.json"
    bare = _bare_variables(project) if test.kind == "module" else {}
    inherited = {n: v for n, v in copy.environment(settings, copy.root).items() if not _OF_THE_SESSION.fullmatch(n)}
    sources = {name: stamp for name, stamp in copy.stamps.items() if name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)}
    others = {name: stamp for name, stamp in copy.stamps.items() if name not in sources}
    facts = [
        cocotb.stamp,
        bare,
        copy.restored(repr(sorted(inherited.items()))),
        sorted(others.items()),
        sorted(sources),
    ]
    # A flow that writes Verilog may make it from other Verilog.
    keys = {False: _digest(facts), True: _digest([facts, sorted(sources.items())])}
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        kept = json.loads(stored.read_bytes())
        if kept["version"] == _VERSION and kept["key"] in keys.values():
            simulations = [
                Simulation(RecordedCall(**s["compile"]), RecordedCall(**s["run"])) for s in kept["simulations"]
            ]
            return Recipe(simulations, kept["generated"])
    with project_copy(test.root, texts, cancel) as own:
        recipe = _record(test, settings, cocotb, own, simulator, bare, cancel)
    key = keys[any(name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES) for name in recipe.generated)]
    content = json.dumps({"version": _VERSION, "key": key, **asdict(recipe)}).encode()
    if len(content) < _MAX_STORED_BYTES:
        with contextlib.suppress(OSError):
            stored.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            textfile.write_atomically(stored, content)
    return recipe


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode("utf-8", "replace")).hexdigest()[:32]


def _bare_variables(project: Project) -> dict[str, str]:
    """Return what a Makefile would set, for a test module that has none."""
    test, files = project.cocotb, project.files()
    assert test is not None
    near = [os.path.relpath(path, test.entry.parent) for path in files.roots]
    folders = [os.path.relpath(path, test.entry.parent) for path in project.include_folders]
    return {
        "VERILOG_SOURCES": " ".join(near),
        "VERILOG_INCLUDE_DIRS": " ".join(folders),
        "TOPLEVEL": project.tops[0] if project.tops else project.design.name,
        "MODULE": test.entry.stem,
    }


def _record(
    test: CocotbTest,
    settings: Settings,
    cocotb: Installation,
    copy: ProjectCopy,
    simulator: str,
    bare: Mapping[str, str],
    cancel: Cancel | None,
) -> Recipe:
    before = copy.files()
    if test.kind in ("make", "module") and not shutil.which("make", path=cocotb.path):
        raise SetupError(f"{test.entry.name} is run by `make`, which is not on PATH. Install it.", "no-make")
    with scratch_folder() as tools:
        for name in ("iverilog", "vvp", "verilator", "cocotb-config"):
            (tools / name).write_text(_REMEMBERING if name == "cocotb-config" else stand_in.LAUNCHER)
            (tools / name).chmod(0o755)
        (tools / "Makefile").write_text(_BARE_MAKEFILE)
        inherited = copy.environment(settings, copy.inside(test.entry.parent))
        ours = {
            "PATH": os.pathsep.join([str(tools), cocotb.path]),
            "AUTOCHIP_REAL_PATH": cocotb.path,
            "AUTOCHIP_PYTHON": sys.executable,
            "AUTOCHIP_STAND_IN": stand_in.__file__,
            "AUTOCHIP_CALLS": str(tools / "calls"),
            "AUTOCHIP_ANSWERS": str(_answers_folder(cocotb) or tools),
            "AUTOCHIP_COCOTB_CONFIG": str(cocotb.programs / "cocotb-config"),
            "ICARUS_BIN_DIR": str(tools),
            "VERILATOR_BIN_DIR": str(tools),
        }
        limits = Limits(settings.command_seconds, settings.memory_mb, settings.output_mb, settings.jobs)
        said: ProcessResult | None = None
        calls: list[RecordedCall] = []
        for folder, command, chosen in _attempts(test, copy, cocotb, tools, simulator):
            if calls and chosen != simulator:
                break
            environment = {**inherited, **ours, **bare, "PWD": str(folder), **({"SIM": chosen} if chosen else {})}
            (tools / "calls").unlink(missing_ok=True)
            finished = runner.run(command, folder, limits, cancel, environment=environment)
            said = said or finished
            if finished.limit:
                raise SetupError(_failure(test, copy, finished), "bad-flow")
            found = _calls(tools / "calls", inherited, copy)
            if found and (test.kind in ("make", "module") or _sources_exist(found, copy)):
                calls = found
                break
            calls = calls or found
    simulations = _paired(calls)
    assert said is not None
    if not simulations:
        raise SetupError(_failure(test, copy, said), "bad-flow")
    made = {path.replace(HERE, str(copy.scratch)) for call in calls for path in call.made}
    generated = {
        str(path.relative_to(copy.scratch)): path.read_bytes().replace(bytes(copy.scratch), HERE.encode())
        for path, stamp in copy.files().items()
        if before.get(path) != stamp and str(path) not in made and not re.search(r"results.*\.xml$|\.None$", path.name)
    }
    return Recipe(simulations, {name: base64.b64encode(content).decode() for name, content in generated.items()})


def _answers_folder(cocotb: Installation) -> Path | None:
    """Return where this installation's answers to `cocotb-config` are kept, as each edit of a test needs them again."""
    folder = cache_folder("cocotb") / _digest(cocotb.stamp)
    with contextlib.suppress(OSError):
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        folder.mkdir(exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _attempts(
    test: CocotbTest, copy: ProjectCopy, cocotb: Installation, tools: Path, simulator: str
) -> list[tuple[Path, list[str], str]]:
    """Return the ways to start the flow: a folder, a command, and the simulator to ask for. The first that works counts."""
    entry = copy.inside(test.entry)
    if test.kind in ("script", "pytest"):
        # A script's relative paths may start from any folder above it, and often from the project's root.
        above = [folder for folder in entry.parents if folder.is_relative_to(copy.root)]
        python = [*cocotb.python, *(("-m", "pytest", "-q", "-p", "no:cacheprovider") if test.kind == "pytest" else ())]
        ways = [(folder, [*python, str(entry.relative_to(folder))]) for folder in (above[0], *above[:0:-1])]
    else:
        make = ["make", "-f", str(tools / "Makefile") if test.kind == "module" else entry.name]
        ways = [(entry.parent, command) for command in ([[*make, test.goal]] if test.goal else [[*make, "sim"], make])]
    choices = [simulator] if simulator else ["", "icarus"]
    return [
        (folder, [*command, f"SIM={chosen}"] if chosen and command[0] == "make" else command, chosen)
        for chosen in choices
        for folder, command in ways
    ]


def _sources_exist(calls: Sequence[RecordedCall], copy: ProjectCopy) -> bool:
    """Return True if each Verilog file that a compiler was given is there."""
    return all(
        Path(*(part.replace(HERE, str(copy.scratch)) for part in (call.folder, word))).exists()
        for call in calls
        for word in call.arguments
        if call.made and word.endswith(SOURCE_SUFFIXES) and not word.startswith(("-", "+", ".v", ".sv"))
    )


def _calls(log: Path, inherited: Mapping[str, str], copy: ProjectCopy) -> list[RecordedCall]:
    def portable(text: str) -> str:
        return text.replace(str(copy.scratch), HERE)

    def redirected(text: str) -> str:
        """Return an argument that points into the copy, as a flow may name the user's own files by their absolute paths."""
        return portable(re.sub(r"^(-[Iy]|\+incdir\+)?(/.*)", lambda m: (m[1] or "") + copy.redirected(m[2]), text))

    calls = []
    for call in map(json.loads, log.read_text().splitlines() if log.exists() else ()):
        variables = {
            name: portable(value)
            for name, value in call["variables"].items()
            if (inherited.get(name) != value or "MODULE" in name or "TOPLEVEL" in name)
            and not _NOT_THE_FLOWS.fullmatch(name)
        }
        arguments, made = list(map(redirected, call["arguments"])), list(map(portable, call["made"]))
        calls.append(RecordedCall(portable(call["program"]), arguments, portable(call["folder"]), variables, made))
    return calls


def _paired(calls: Sequence[RecordedCall]) -> list[Simulation]:
    """Return each cocotb run with the compile that made its program."""
    built: dict[str, RecordedCall] = {}
    found = []
    for call in calls:
        if call.made:
            built[call.made[0]] = call
            continue
        named = (os.path.normpath(Path(call.folder, word) if HERE not in word else word) for word in call.arguments)
        compiled = next((built[path] for path in (call.program, *named) if path in built), None)
        if compiled and (simulation := Simulation(compiled, call)).modules and simulation not in found:
            found.append(simulation)
    return found


def _failure(test: CocotbTest, copy: ProjectCopy, finished: ProcessResult) -> str:
    name, output = test.entry.name, copy.restored(finished.output)
    if finished.limit:
        return (
            f"{name} ran into the limit on {finished.limit} before it started a simulation. Run it yourself to see why."
        )
    if error := python_error(output):
        return f"{name} started no simulation: {error}"
    last = " ".join(output.strip().splitlines()[-3:])[-400:]
    if finished.code:
        return f"{name} failed before it started a simulation: {last.rstrip('.')}. Fix that, so that it runs by itself."
    return f"{name} started no cocotb simulation with Icarus or Verilator from PATH. Give the test's command with --command."
