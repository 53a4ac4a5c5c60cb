"""The tools. A method's docstring and its parameters' descriptions are what the agent reads."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import ConfigDict, Field, RootModel

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.check import check_file
from autochip_lsp.api.folder import check_folder, list_tests
from autochip_lsp.api.result_text import relative_to
from autochip_lsp.api.testbench_strength import measure, strength_result
from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.mcp import answers
from autochip_lsp.mcp.calls import Report, resolved, watched
from autochip_lsp.results.commands import CheckResult, StrengthResult
from autochip_lsp.results.folder import FolderEntry, FolderResult, Listing
from autochip_lsp.results.result import Result

AnyPath = Annotated[str, Field(description="A design file, a testbench or a folder. Relative to the project's folder.")]
FilePath = Annotated[str, Field(description="A design file or a testbench. Relative to the project's folder.")]
Module = Annotated[str | None, Field(description="Which module, where a file has several.")]
Testbench = Annotated[str | None, Field(description="A testbench to use in place of the one that is found.")]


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
        return self._answer(listing, answers.listing(listing, self._name))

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
            return self._answer(result, answers.check(result, self._name))
        if testbench:
            raise ToolError("`testbench` needs a design file as `path`. To run one testbench, send it as `path`.")

        def check_all(report: Report, cancel: Cancel) -> FolderResult:
            def on_result(entry: FolderEntry, done: int, total: int) -> None:
                report(f"{done}/{total} {entry.test.name}: {entry.label}")

            return check_folder(self._caller, target, cancel, module=module, on_result=on_result)

        folder = await watched(context, lambda report: in_thread(partial(check_all, report)))
        return self._answer(folder, answers.folder(folder, self._name))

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
        return self._answer(result, answers.strength(result, self._name))

    def _file(self, path: str) -> Path:
        if (target := resolved(self._caller, path)).is_dir():
            raise ToolError(f"{path} is a folder. Send a design file or a testbench; list_tests names them.")
        return target

    def _named(self, testbench: str | None) -> dict[str, list[Path]]:
        return {"testbench": [resolved(self._caller, testbench, "testbench")]} if testbench else {}

    def _answer(self, result: Result, text: str) -> CallToolResult:
        structured = result.as_json() if self._structured else None
        return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=structured)
