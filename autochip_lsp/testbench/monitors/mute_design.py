"""Keeping the module's own prints and `$finish` from being taken for the testbench's."""

from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.text import edits
from autochip_lsp.verilog import system_tasks
from autochip_lsp.verilog.parser import find, parse

ENDED = "@@autochip design-ended"
NEVER = Monitor("module autochip_quiet; reg never = 0; endmodule", ("autochip_quiet",))
_PRINTS = system_tasks.CONSOLE_PRINTS | {name for name in system_tasks.DEFERRED_PRINTS if not name.startswith("$f")}


def quiet(module: str, keep_prints: bool) -> str:
    """Return the module with its prints switched off and its ends marked. Line numbers are kept."""
    if "$" not in module:
        return module
    source, changes = parse(module), []
    for statement in source.find("ExpressionStatement"):
        task = next((str(name.systemIdentifier.valueText) for name in find(statement, "SystemName")), "")
        (start, end), text = source.span(statement), source.text_of(statement)
        if not (task and text.startswith(task) and text.endswith(";")):
            continue
        if task in ("$finish", "$stop"):
            changes.append(edits.TextEdit(start, end, f'begin $display("{ENDED}"); {text} end'))
        elif task in _PRINTS and not keep_prints:
            # Still compiled, so that an error in it is still found.
            changes.append(edits.TextEdit(start, end, f"begin if (autochip_quiet.never) {text} end"))
    return edits.apply(module, changes)
