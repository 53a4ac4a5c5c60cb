"""Reading what Icarus's compiler prints."""

import re
from dataclasses import replace

from autochip_lsp.simulators.simulator import CompilerMessage

# The file is all before the first `:LINE:`, so a drive letter stays part of it.
_LOCATED = re.compile(r"(.+?):(\d+):(?:\d+:)? ?(.*)")
_LABEL = re.compile(r"(?:vvp\.tgt )?(error|warning|sorry|internal error|note)\s*:\s*(.*)", re.IGNORECASE)
_NOISE = re.compile(
    r"\d+ error\(s\)|I give up|\*\*\*|\s+\S+ referenced \d+ times|Elaboration failed|error: Code generation had"
    r"|errors preprocessing|Preprocessor failed"
)
# The other warnings of -Wall are about Icarus's own workings, or are nearly always meant.
_WORTH_A_WARNING = re.compile(
    r"implicit definition|^Port \d+ (?!.*got 32\.)|[Ee]xtra digits|truncated|out of (?:bounds|range)|is selecting "
    r"|is (?:before|after) vector|macro \w+ undefined|parameter \w+ not found|never trigger|no sensitivities"
)


def read_messages(output: str, failed: bool) -> list[CompilerMessage]:
    """Return each error and each useful warning once. Icarus says `sorry` both when it gives up and when it goes on."""
    messages: list[CompilerMessage] = []
    for line in output.split("\n"):
        if not line.strip() or _NOISE.match(line):
            continue
        located = _LOCATED.fullmatch(line)
        file, number, rest = (located[1], int(located[2][:9]), located[3].strip()) if located else ("", 0, line.strip())
        labelled = _LABEL.match(rest)
        if messages and not labelled and (rest.startswith(":") or line[0].isspace()):
            messages[-1] = replace(messages[-1], text=f"{messages[-1].text} {rest.lstrip(': ')}".strip())
            continue
        label, text = (labelled[1].lower(), labelled[2]) if labelled else ("error", rest)
        if label in ("warning", "note") or not failed:
            messages.append(CompilerMessage(file, number, "warning", "compile-warning", text))
        elif label in ("sorry", "internal error"):
            messages.append(CompilerMessage(file, number, "error", "unsupported", f"Icarus Verilog lacks this: {text}"))
        elif "`default_nettype directives must appear outside" in text:
            # We put that directive between the files.
            unclosed = "syntax error: a module before this point does not end. Look for a missing `endmodule` or `;`."
            messages.append(CompilerMessage(file, number, "error", "compile-error", unclosed))
        elif missing := re.match(r"Include file (.*) not found", text):
            messages.append(CompilerMessage(file, max(number - 1, 1), "error", "missing-include", missing.group()))
        else:
            code = "missing-module" if text.startswith("Unknown module type") else "compile-error"
            messages.append(CompilerMessage(file, number, "error", code, text))
    return [m for m in dict.fromkeys(messages) if m.severity == "error" or _WORTH_A_WARNING.search(m.text)]
