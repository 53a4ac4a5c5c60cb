"""What a model's testbench must do before it is offered. It is tried on an empty module, and never on the user's."""

import re
from dataclasses import replace
from pathlib import Path

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import choose_design
from autochip_lsp.design.project import Project
from autochip_lsp.design.snapshot import snapshot
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.judge import Judge
from autochip_lsp.search.extract import extract_lines
from autochip_lsp.settings import Settings
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.testbench.log.parser import read_output
from autochip_lsp.testbench.monitors.check_coverage import can_report_a_pass
from autochip_lsp.text import edits, lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.parser import parse

REPORT = f'$display("{verilogeval.SUMMARY_FORMAT}", errors, samples);'
_HARMLESS = re.compile(
    r"(?:display|write|strobe|monitor)[bho]?|monitoro(?:n|ff)|finish|stop|error|warning|info|fatal|s?time|realtime"
    r"|timeformat|u?random|urandom_range|(?:un)?signed|clog2|bits|size|left|right|low|high|countones|onehot0?|isunknown"
    r"|sformatf?|rtoi|itor|ln|log10|exp|sqrt|pow|floor|ceil|sin|cos|abs"
)
_SECONDS = 10.0


def code_in(reply: str) -> str | None:
    """Return the testbench in a reply, without its `$dump` calls.

    Models add those out of habit, and removing them is cheaper than asking again.
    """
    code = extract_lines(reply)
    if code is None or not scanner.modules(code):
        return None
    source = parse(code)
    spans = [span for span in map(source.span, source.find("ExpressionStatement")) if code.startswith("$dump", span[0])]
    return edits.apply(code, [edits.TextEdit(*span, "begin end") for span in spans])


def objection(
    project: Project, text: str, path: Path, workspace: Workspace, settings: Settings, cancel: Cancel
) -> str | None:
    """Return what is wrong with a draft, as a phrase that follows "It"; None if the draft will do."""
    design = project.design
    if fault := _by_reading(project, text):
        return fault
    empty = design.with_module(f"{project.header}\nendmodule")
    workspace = replace(workspace, buffers={**workspace.buffers, design.path: empty, path: text})
    trial = snapshot(choose_design(design.path, empty, design.name), workspace, {"testbench": [path]})
    limited = replace(settings, preset="default", simulate_seconds=min(settings.simulate_seconds, _SECONDS))
    verdict = Judge(trial, limited, confined=True).check(cancel)
    errors = [d for d in verdict.diagnostics if d.severity == "error"]
    codes = {error.code for error in errors}
    if verdict.status == "timeout":
        return "does not end when the module is empty. Never wait for an output without a limit, and call $finish"
    if (
        verdict.passed
        or codes & {"blind-testbench", "blind-check"}
        or (verdict.seconds and not can_report_a_pass(trial))
    ):
        return "does not fail an empty module, whose outputs are X or Z. Compare every output with !=="
    # Its user will read its log too.
    if verdict.status == "no-verdict" or (
        verdict.status == "mismatch" and read_output(verdict.simulator_output).outcome != "fail"
    ):
        return f"does not report its result in the required form. End with {REPORT}"
    if verdict.status == "mismatch":
        return None
    said = [
        error.message + (f" (at: {lines.line_text(text, error.place.line).strip()})" * (error.place.file == path))
        for error in errors[:5]
    ]
    return f"does not compile with the module: {'; '.join(said).rstrip('.')}"


def _by_reading(project: Project, text: str) -> str | None:
    code, name = scanner.code(text), project.design.name
    if tasks := [task for task in re.findall(r"(?<![\w$])\$([\w$]*)", code) if not _HARMLESS.fullmatch(task)]:
        return f"uses ${tasks[0]}, but may touch no files. Use only $display, $random and $finish"
    if re.search(r"`include|``|\bimport\s*\"", code):
        return "includes a file or pastes names together. Write it in one piece, without such macros"
    defined = [span.name for span in scanner.modules(text)]
    if name in defined:
        return f"defines `{name}` itself. Only instantiate it"
    used = [instance.module for module in defined for instance in interface(text, module).instances]
    if name not in used and not parse(text).errors:
        return f"does not instantiate `{name}`"
    if taken := [module for module in defined if module in project.offered]:
        return f"defines `{taken[0]}`, a name that the design uses. Choose another"
    if foreign := [module for module in used if module not in (*defined, name)]:
        return f"instantiates `{foreign[0]}`, which it does not define"
    if not re.search(r"\$(?:finish|stop)\b", code):
        return "has no $finish. End the simulation after the last check"
    return None
