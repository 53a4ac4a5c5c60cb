"""The functions of `import autochip_lsp`. Each blocks; the ones that end in `_async` are for an event loop."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_file
from autochip_lsp.api.folder import check_folder
from autochip_lsp.api.testbench_strength import measure, strength_result, time_limit
from autochip_lsp.cancel import in_thread
from autochip_lsp.design.answers import Answer, read_answer
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import canonical
from autochip_lsp.errors import SetupError
from autochip_lsp.results.commands import CheckResult, FixResult, RunProgress, RunResult, StrengthResult
from autochip_lsp.results.folder import FolderResult
from autochip_lsp.settings import Settings, load

P = ParamSpec("P")
T = TypeVar("T")
File = str | os.PathLike[str]
Files = File | Sequence[File] | None


async def check_async(
    path: File = ".",
    *,
    module: str | None = None,
    testbench: Files = None,
    reference: File | None = None,
    vectors: File | None = None,
    cache: bool = True,
    **settings: Any,
) -> CheckResult | FolderResult:
    """Simulate a design or a testbench and explain what fails, or run every test in a folder.

    The result is true only for a pass. With `cache`, a folder's tests whose inputs are unchanged are not run again.
    Any other keyword is a setting, such as `simulate_seconds=5`. Raises `SetupError` for a bad path or setting.
    """
    caller, target, named = _caller(settings), canonical(Path(path)), _named(testbench, reference, vectors)
    if not target.is_dir():
        return await in_thread(lambda cancel: check_file(caller, target, cancel, module=module, named=named))
    if any(named.values()):
        raise SetupError("`testbench`, `reference` and `vectors` need a design file, not a folder.", "usage")
    return await in_thread(lambda cancel: check_folder(caller, target, cancel, module=module, reuse=cache))


async def run_async(
    path: File,
    *,
    module: str | None = None,
    testbench: Files = None,
    reference: File | None = None,
    vectors: File | None = None,
    lines: tuple[int, int] | None = None,
    force: bool = False,
    with_model: bool = False,
    write: bool = False,
    answers: Sequence[str] = (),
    out: File | None = None,
    on_progress: Callable[[RunProgress], None] | None = None,
    **settings: Any,
) -> RunResult:
    """Generate or repair one module, as `autochip run` does. `source` is its file with the proposal applied.

    With a key it may ask a model, within `budget`; pass `no_model=True` for local repair alone. The file is changed
    only with `write=True`, and only for a pass. Any other keyword is a setting.
    """
    # Imported here, since a check has no use for the search and its providers.
    from autochip_lsp.api.run import Options, run_result, run_search, written
    from autochip_lsp.design.selection import select_lines

    if lines and (len(lines) != 2 or not all(isinstance(line, int) for line in lines)):
        raise SetupError("`lines` is the first and the last line, as in lines=(40, 52).", "usage")
    project, chosen = await _open(path, module, _named(testbench, reference, vectors), settings)
    options = Options(force, with_model, select_lines(project.design, *lines) if lines else None, weigh=True)
    options = replace(options, workspace=_caller(settings).workspace(chosen), answers=_answers(answers))
    outcome = await run_search(project, chosen, options, record=Path(out) if out else True, on_progress=on_progress)
    return run_result(*written(outcome, chosen)) if write else run_result(outcome)


async def fix_async(
    path: File = ".",
    *,
    module: str | None = None,
    testbench: Files = None,
    reference: File | None = None,
    vectors: File | None = None,
    force: bool = False,
    with_model: bool = False,
    write: bool = False,
    accept_guess: bool = False,
    answers: Sequence[str] = (),
    out: File | None = None,
    on_progress: Callable[[RunProgress], None] | None = None,
    **settings: Any,
) -> FixResult:
    """Make a failing test pass in whichever files the fault lies, as `autochip fix` does. `changes` has the new texts.

    With a key it may ask a model, within `budget`; pass `no_model=True` for local repair alone. Files are changed only
    with `write=True`, only for a pass, and for a guess only with `accept_guess=True`. Any other keyword is a setting.
    """
    from autochip_lsp.api.fix import FixRequest, fix_design, fix_result, written_fix
    from autochip_lsp.api.run import Options

    named, options = (
        _named(testbench, reference, vectors),
        Options(force, with_model, answers=_answers(answers)),
    )
    request = FixRequest(canonical(Path(path)), module, named, None, options, Path(out) if out else True)
    found = await fix_design(_caller(settings), request, on_progress=on_progress)
    return (
        fix_result(*written_fix(found.result, found.settings, accept_guess, "accept_guess=True"))
        if write
        else fix_result(found.result)
    )


async def strength_async(
    path: File,
    *,
    module: str | None = None,
    testbench: Files = None,
    reference: File | None = None,
    vectors: File | None = None,
    seconds: float | None = None,
    **settings: Any,
) -> StrengthResult:
    """Seed small bugs into a passing design for at most `seconds` (20), and count those that its testbench catches.

    Any other keyword is a setting. Raises `SetupError` if the design does not pass.
    """
    project, chosen = await _open(path, module, _named(testbench, reference, vectors), settings)
    return strength_result(project.design, await in_thread(partial(measure, project, chosen, time_limit(seconds))))


def _caller(settings: dict[str, Any]) -> Caller:
    return Caller(partial(load, flags=settings))


def _named(testbench: Files, reference: File | None, vectors: File | None) -> dict[str, list[Path]]:
    given = {"testbench": testbench, "reference": reference, "vectors": vectors}
    listed = {name: [files] if isinstance(files, str | os.PathLike) else files or [] for name, files in given.items()}
    return {name: [Path(file) for file in files] for name, files in listed.items()}


async def _open(
    path: File, module: str | None, named: dict[str, list[Path]], settings: dict[str, Any]
) -> tuple[Project, Settings]:
    return await in_thread(lambda _: _caller(settings).open(canonical(Path(path)), module, named))


def _blocking(function: Callable[P, Coroutine[Any, Any, T]], name: str) -> Callable[P, T]:
    """Return the function as one that blocks. It has its own thread and loop, so the caller may have a loop too."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        started = Future[asyncio.Task[T]]()

        async def work() -> T:
            started.set_result(task := asyncio.create_task(coroutine))
            return await task

        coroutine = function(*arguments, **keywords)
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(asyncio.run, work())
            try:
                return result.result()
            finally:
                # After Ctrl-C, this stops the simulators and the requests before the thread is joined.
                with contextlib.suppress(RuntimeError):
                    started.result().get_loop().call_soon_threadsafe(started.result().cancel)

    call.__name__ = call.__qualname__ = name
    return call


check = _blocking(check_async, "check")
fix = _blocking(fix_async, "fix")
run = _blocking(run_async, "run")
strength = _blocking(strength_async, "strength")


def _answers(answers: Sequence[str]) -> tuple[Answer, ...]:
    return tuple(map(read_answer, [answers] if isinstance(answers, str) else answers))
