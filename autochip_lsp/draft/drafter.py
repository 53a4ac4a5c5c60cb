"""Having a model write a testbench from the spec and the ports. It never sees the module's body, or how that fares."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from autochip_lsp.cancel import Cancel, in_thread
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import Project
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.draft.checks import REPORT, code_in, objection
from autochip_lsp.draft.draft_file import free_path, marked
from autochip_lsp.errors import SetupError
from autochip_lsp.models import Budget, Message, Model, ProviderError, Request, Reservation, Rung
from autochip_lsp.search.cost_tracker import CostTracker
from autochip_lsp.search.prompts import fence
from autochip_lsp.search.readiness import require_model
from autochip_lsp.search.result import Spending
from autochip_lsp.settings import Settings
from autochip_lsp.simulators.selection import simulator_for
from autochip_lsp.testbench.monitors.check_coverage import can_report_a_pass
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface

StopReason = Literal["drafted", "exhausted", "budget", "cancelled", "provider-error"]
_ATTEMPTS = 3
_ROLE = f"""You are a careful verification engineer. Write a self-checking Verilog testbench for Icarus Verilog.
- Instantiate the module by port name. Do not define it, and do not look inside it.
- Work out the expected values from the spec alone. Check only what the spec settles.
- Cover every behaviour in the spec and its corner cases, then add stimulus from $random.
- Change inputs away from the active clock edge, and compare every output with !== once it has settled.
- Count each comparison in `samples` and each failure in `errors`, and print the first few failures.
- Never wait for an output without a limit. End with {REPORT} and $finish;
- Touch no files: no $dumpfile, $fopen, $readmemh or `include.
Answer with the testbench in one code block, and add no explanation."""


@dataclass(frozen=True)
class Draft:
    design: Design
    path: Path
    stop_reason: StopReason
    text: str | None = None
    message: str = ""
    """Why there is no text."""
    spending: Spending = field(default_factory=Spending)

    @property
    def summary(self) -> str:
        if self.text is None:
            return f"No testbench was drafted for {self.design.name} ({self.spending}). {self.message}".strip()
        return (
            f"Drafted {self.path.name} ({self.spending}). It compiles, ends and fails an empty module, but a model "
            "wrote it: read it against the spec."
        )


def hindrance(project: Project) -> SetupError | None:
    """Return the reason not to draft a testbench for this design, or None.

    A nearby testbench that only prints is no reason.
    """
    design = project.design
    linked = [d.name for d in design.directives if d.name in ("testbench", "reference", "vectors")]
    if linked:
        return SetupError(
            f"`{design.name}` has @{linked[0]} already. To have a draft, remove that line.", "has-testbench"
        )
    if project.tops and can_report_a_pass(project):
        message = (
            f"`{design.name}` has the testbench {project.testbench[0].name} already. To have a draft, move it away."
        )
        return SetupError(message, "has-testbench")
    if not design.spec:
        return SetupError(f"`{design.name}` has no spec. Say what it must do in a comment above it.", "no-spec")
    if not interface(design.module).names("output"):
        message = f"`{design.name}` has no outputs yet. Write the module's header first: a testbench needs its ports."
        return SetupError(message, "no-ports")
    return None


class Drafter:
    """Nothing can tell whether a draft's expected values are right, so it asks the strongest model that it can afford."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        workspace: Workspace,
        rungs: Sequence[Rung],
        report: Callable[[str], None],
    ) -> None:
        self._project, self._settings, self._workspace, self._report = project, settings, workspace, report
        self._models = [rung.model for rung in reversed(rungs)]
        self._purse = CostTracker(Budget(settings.budget), lambda _: None)
        self._draft = Draft(
            project.design, free_path(project.design, workspace), "cancelled", None, "It was cancelled."
        )

    async def run(self, stop: asyncio.Event) -> Draft:
        """Draft the testbench, until `stop` is set.

        Raises `SetupError`, before any spending, for what the user has to fix first.
        """
        work, stopped = asyncio.create_task(self._write()), asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([work, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            stopped.cancel()
            await asyncio.wait([work, stopped])
        return replace(self._draft if work.cancelled() else work.result(), spending=self._purse.spending)

    async def _write(self) -> Draft:
        project, draft = self._project, self._draft
        await in_thread(self._require_ready)
        require_model(self._settings, self._models, "Drafting a testbench")
        task = (Message("system", _ROLE), Message("user", _task(project)))
        messages: tuple[Message, ...] = task
        attempts, fault = 0, None
        while attempts < _ATTEMPTS:
            model = self._models[0]
            try:
                if not (affordable := await self._reserve(messages)):
                    message = self._purse.shortfall(model, Request(messages, model.reply_tokens(0)))
                    return replace(
                        draft, stop_reason="budget", message=f"The last one {fault}. " * bool(fault) + message
                    )
                model, request, reservation = affordable
                self._report(f"Asking {model.name}{f' at {model.host}' * bool(model.host)} for a testbench")
                reply = await self._purse.ask("draft", model, replace(request, depth=attempts), reservation)
            except ProviderError as error:
                if error.kind != "not-found" or model.successor is None:
                    return replace(draft, stop_reason="provider-error", message=str(error))
                self._report(f"{model.name} is gone, so its successor {model.successor.name} takes over.")
                self._models[self._models.index(model)] = model.successor
                continue
            attempts += 1
            code = None if reply.truncated else code_in(reply.text)
            text = marked(code or "", model.name)
            fault = "was cut off. Write a shorter one" if reply.truncated else "holds no module"
            if code is not None:
                fault = await in_thread(partial(objection, project, text, draft.path, self._workspace, self._settings))
            if fault is None:
                return replace(draft, stop_reason="drafted", text=text, message="")
            self._report(f"  The draft {fault.partition('. ')[0]}")
            again = Message("user", f"It {fault}.\n\nGive the corrected testbench.")
            messages = (*task, Message("assistant", fence(code.strip()) if code else "(no testbench)"), again)
        told = (fault or "").partition(". ")[0]
        return replace(draft, stop_reason="exhausted", message=f"The last of {attempts} attempts {told}.")

    def _require_ready(self, cancel: Cancel) -> None:
        """Raise `SetupError` if no draft could pass its checks, as when Icarus is missing or the header does not compile."""
        project = self._project
        if error := hindrance(project):
            raise error
        if project.problems:
            raise SetupError(project.problems[0].message, project.problems[0].code)
        empty = project.files(f"{project.header}\nendmodule", with_testbench=False)
        with simulator_for(project, self._settings).build(empty, cancel, tops=[project.design.name]) as build:
            if not build.ok:
                message = f"The header of `{project.design.name}` does not compile: {build.diagnostics[0].message}"
                raise SetupError(f"{message.rstrip('.')}. Fix it first.", "no-ports")

    async def _reserve(self, messages: tuple[Message, ...]) -> tuple[Model, Request, Reservation] | None:
        for model in self._models:
            await model.prepare()
            request = Request(messages, model.reply_tokens(0))
            if reservations := self._purse.reserve_round(model, request, 1, None):
                return model, request, reservations[0]
        return None


def _task(project: Project) -> str:
    """Return the prompt: the spec and the ports.

    Of an old-style header's constants, only those that size a port are shown.
    """
    design = project.design
    constant = re.compile(r"^[ \t]*(?:localparam|typedef)\b[^;]*;\n?", re.MULTILINE)
    first, end, rest = project.header.partition(";")
    needed = scanner.words(first + constant.sub("", rest))
    rest = constant.sub(lambda found: found.group() * bool(scanner.words(found.group()) & needed), rest)
    return (
        f"The spec of the module `{design.name}`:\n{design.spec}\n\nIts ports:\n{fence((first + end + rest).strip())}"
    )
