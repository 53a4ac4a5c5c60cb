"""Keeping the module's own prints and `$finish` from being taken for the testbench's."""

import re

from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner

ENDED = "@@autochip design-ended"
_CALL = re.compile(r"(?<![\w$])\$(finish|stop|(?:display|write|strobe|monitor)[bho]?)\b[^;\n`]*(?:\n[^;`]*)?;")


def quiet(module: str, keep_prints: bool) -> str:
    """Line numbers are kept."""
    if "$" not in module:
        return module
    changes = []
    for call in _CALL.finditer(scanner.code(module)):
        text = module[call.start() : call.end()]
        if "\\\n" in text or re.search(r"`define[^\n]*$", module[: call.start()]):
            continue
        if call.group(1) in ("finish", "stop"):
            changes.append(edits.TextEdit(*call.span(), f'begin $display("{ENDED}"); {text} end'))
        elif not keep_prints:
            # Still compiled, so that an error in it is still found.
            changes.append(edits.TextEdit(*call.span(), f"begin if (autochip_quiet.never) {text} end"))
    return edits.apply(module, changes)


NEVER = "module autochip_quiet; reg never = 0; endmodule"
