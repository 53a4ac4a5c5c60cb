"""The tools. A method's docstring and its parameters' descriptions are what the agent reads."""

import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import ConfigDict, Field, RootModel

from autochip_lsp.api.answers import read_answer
from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_file
from autochip_lsp.api.fix import FixOutcome, FixRequest, fix_design, fix_result, written_fix
from autochip_lsp.api.folder import check_folder, list_tests
from autochip_lsp.api.result_text import relative_to
from autochip_lsp.api.run import Options
from autochip_lsp.api.signals import open_judge, signal_cause, signal_values
from autochip_lsp.api.testbench_strength import measure, strength_result
from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.mcp import texts
from autochip_lsp.mcp.calls import Report, resolved, watched
from autochip_lsp.results.commands import CheckResult, FixResult, StrengthResult
from autochip_lsp.results.folder import FolderEntry, FolderResult, Listing
from autochip_lsp.results.result import Result
from autochip_lsp.results.signals import SignalsResult, WhyResult
from autochip_lsp.settings import Settings
from autochip_lsp.settings.stored_state import state_folder

AnyPath = Annotated[str, Field(description="A design file, a testbench or a folder. Relative to the project's folder.")]
FilePath = Annotated[str, Field(description="A design file or a testbench. Relative to the project's folder.")]
Module = Annotated[str | None, Field(description="Which module, where a file has several.")]
Testbench = Annotated[str | None, Field(description="A testbench to use in place of the one that is found.")]
Time = Annotated[float, Field(ge=0, le=1e15, description="In the testbench's time unit, as in the t= of `check`.")]
_SIGNAL = "the end of a hierarchical name, such as `state`, `dut.core.state`, `regs[5]` or `data[7:0]`."


class Checked(RootModel[CheckResult | FolderResult]):
    model_config = ConfigDict(json_schema_extra={"type": "object"})


class Tools:
    def __init__(self, caller: Caller, structured: bool) -> None:
        self._caller, self._structured = caller, structured
        self._name = relative_to(caller.folders[0])

    async def list_tests(self, context: Context[Any, Any], path: AnyPath = ".") -> Annotated[CallToolResult, Listing]:
        """List the tests in a folder, or those that reach a file, each with the design that it tests. Nothing runs."""
        target = resolved(self._caller, path)
        listing = await watched(context, lambda _: in_thread(lambda _: list_tests(self._caller, target)))
        return self._answer(listing, texts.listing(listing, self._name))

    async def check(
        self, context: Context[Any, Any], path: AnyPath = ".", module: Module = None, testbench: Testbench = None
    ) -> Annotated[CallToolResult, Checked]:
        """Compile and simulate, and say whether the test really passes.

        For a failure it gives the first wrong value, the cycles before it and the suspect lines. For a folder it runs
        each test whose inputs have changed. A pass says if the testbench has changed since it last failed.
        """
        target, named = resolved(self._caller, path), self._named(testbench)
        if not target.is_dir():
            work = partial(check_file, self._caller, target, module=module, named=named)
            result = await watched(context, lambda _: in_thread(work))
            return self._answer(result, texts.check(result, self._name))
        if testbench:
            raise ToolError("`testbench` needs a design file as `path`. To run one testbench, send it as `path`.")

        def check_all(report: Report, cancel: Cancel) -> FolderResult:
            def on_result(entry: FolderEntry, done: int, total: int) -> None:
                report(f"{done}/{total} {entry.test.name}: {entry.label}")

            return check_folder(self._caller, target, cancel, module=module, on_result=on_result)

        folder = await watched(context, lambda report: in_thread(partial(check_all, report)))
        return self._answer(folder, texts.folder(folder, self._name))

    async def fix(
        self,
        context: Context[Any, Any],
        path: AnyPath = ".",
        module: Module = None,
        testbench: Testbench = None,
        seconds: Annotated[
            float | None, Field(gt=0, le=3600, description="The most time to search (default 20), after a check.")
        ] = None,
        write: Annotated[bool, Field(description="Apply a passing fix, if the user's settings allow that.")] = False,
        accept_guess: Annotated[
            bool, Field(description="With `write`, also apply a fix that is only a guess.")
        ] = False,
        use_model: Annotated[
            bool, Field(description="Also ask the user's paid model, if their settings allow that.")
        ] = False,
        answers: Annotated[tuple[str, ...], Field(description="Answers to the questions of earlier calls.")] = (),
    ) -> Annotated[CallToolResult, FixResult]:
        """Search for a small edit that makes the failing test pass, in any file of the design, and return it as a diff.

        By default it is free and changes nothing. The edit has passed the test, but the search does not read the spec:
        check it against the design's intent. It says how sure it is, and lists other edits that pass too.
        """
        target, named = resolved(self._caller, path), self._named(testbench)

        def settings_in(folder: Path) -> Settings:
            settings = self._caller.settings_in(folder)
            settings = (
                settings if use_model else replace(settings, no_model=True, model=None, final_model=None, ladder=())
            )
            return replace(settings, repair_seconds=seconds) if seconds else settings

        async def work(report: Report) -> FixOutcome:
            _require_allowed(self._caller.settings(target), write, use_model)
            # A record is only worth a file where replies are paid for, and then it stays out of the project.
            record = state_folder() / "runs" / uuid.uuid4().hex[:12] if use_model else False
            return await fix_design(
                replace(self._caller, settings_in=settings_in),
                FixRequest(target, module, named, None, Options(answers=tuple(map(read_answer, answers))), record),
                on_progress=lambda progress: report(progress.line or progress.text),
            )

        found = await watched(context, work)
        outcome, wrote = (
            written_fix(found.result, found.settings, accept_guess, "accept_guess") if write else (found.result, False)
        )
        result = fix_result(outcome, wrote)
        originals = {str(change.file): change.original for change in outcome.changes}
        return self._answer(result, texts.fix(result, originals, self._name))

    async def signals(
        self,
        context: Context[Any, Any],
        path: FilePath,
        names: Annotated[list[str], Field(min_length=1, max_length=24, description=f"Each is {_SIGNAL}")],
        time: Time,
        before: Annotated[int, Field(ge=0, le=200, description="How many earlier changes of each signal.")] = 3,
        after: Annotated[int, Field(ge=0, le=200, description="How many later changes of each signal.")] = 2,
        testbench: Testbench = None,
    ) -> Annotated[CallToolResult, SignalsResult]:
        """Show the values of signals around a time: each one's changes before and after it. No file is edited.

        To follow a signal from the start, send time 0 and a large `after`.
        """
        target, named = self._file(path), self._named(testbench)

        def work(cancel: Cancel) -> SignalsResult:
            return signal_values(open_judge(self._caller, target, named, cancel), names, time, before, after, cancel)

        result = await watched(context, lambda _: in_thread(work))
        return self._answer(result, texts.signals(result))

    async def why(
        self,
        context: Context[Any, Any],
        path: FilePath,
        signal: Annotated[str, Field(description=f"It is {_SIGNAL}")],
        time: Time,
        count: Annotated[int, Field(ge=1, le=100, description="How many causes to show, nearest first.")] = 12,
        testbench: Testbench = None,
    ) -> Annotated[CallToolResult, WhyResult]:
        """Say why a signal has its value at a time: the statement that wrote it, its conditions and its inputs, as a tree.

        Each line has the file, the line, the value and when it ran. Call it again on the cause that looks wrong.
        """
        target, named = self._file(path), self._named(testbench)

        def work(cancel: Cancel) -> WhyResult:
            return signal_cause(open_judge(self._caller, target, named, cancel), signal, time, count, cancel)

        result = await watched(context, lambda _: in_thread(work))
        return self._answer(result, texts.why(result, self._name))

    async def strength(
        self,
        context: Context[Any, Any],
        path: FilePath,
        module: Module = None,
        testbench: Testbench = None,
        seconds: Annotated[float, Field(gt=0, le=3600, description="The most time to spend.")] = 20,
    ) -> Annotated[CallToolResult, StrengthResult]:
        """Say what a pass is worth: seed small bugs into a passing module, and list those that its testbench misses."""
        target, named = self._file(path), self._named(testbench)

        def work(cancel: Cancel) -> StrengthResult:
            project, settings = self._caller.open(target, module, named)
            strength = measure(project, settings, seconds, cancel, self._caller.confined(project))
            return strength_result(project.design, strength)

        result = await watched(context, lambda _: in_thread(work))
        return self._answer(result, texts.strength(result, self._name))

    def _file(self, path: str) -> Path:
        if (target := resolved(self._caller, path)).is_dir():
            raise ToolError(f"{path} is a folder. Send a design file or a testbench; list_tests names them.")
        return target

    def _named(self, testbench: str | None) -> dict[str, list[Path]]:
        return {"testbench": [resolved(self._caller, testbench, "testbench")]} if testbench else {}

    def _answer(self, result: Result, text: str) -> CallToolResult:
        structured = result.as_json() if self._structured else None
        return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=structured)


def _require_allowed(settings: Settings, write: bool, use_model: bool) -> None:
    if write and not settings.mcp_write:
        refused, instead, setting = "write", "apply the diff yourself", "mcp_write"
    elif use_model and not settings.mcp_models:
        refused, instead, setting = "use_model", "the search is free", "mcp_models"
    else:
        return
    raise ToolError(
        f"`{refused}` is not allowed. Leave it out, and {instead}. Only the user may allow it, with the setting `{setting}`."
    )
