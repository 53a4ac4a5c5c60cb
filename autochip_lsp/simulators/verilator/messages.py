"""Reading what Verilator and the programs that it builds print."""

import re

from autochip_lsp.simulators.simulator import CompilerMessage

FINAL = "@@autochip final\n"
"""What our `main` prints before the `final` blocks run."""
_MESSAGE = re.compile(
    r"^%(Error|Warning)(?:-(\w+))?: (?:(?:Internal Error: )?(\S.*?):(\d+):(?:\d+:)? )?(.*)", re.MULTILINE
)
_IGNORED = ("CONSTRAINTIGN",)
"""Warnings that something on which a test relies is left out."""
_NOISE = re.compile(r"Exiting due to|Command Failed|This may be because|Verilator internal fault")
_REPORT = re.compile(
    r"^(?:\[\d+\] )?[%-](Error|Fatal|Warning|Info): (\S+?:\d+): (?:Assertion failed in )?(?:[\w$.\[\]]+: )?",
    re.MULTILINE,
)
_CHATTER = re.compile(
    r"^(?:[%-]\w+: \S+ Verilog \$stop.*|Aborting\.\.\.|-Info: \S+ \$dump\w+ ignored.*|- \S+: (?:Second v|V)erilog \$finish.*)\n",
    re.MULTILINE,
)
_AFTER_FINISH = re.compile(rf"- \S+:\d+: Verilog \$finish\n.*?(?={FINAL}|\Z)", re.DOTALL)
_NO_DATA = re.compile(r"^%(?:Warning|Error): (.*):0: \$readmem file not found", re.MULTILINE)


def read_messages(output: str) -> list[CompilerMessage]:
    """Return each message of the compiler once."""
    found = []
    for level, kind, file, line, text in _MESSAGE.findall(output):
        if _NOISE.match(text):
            continue
        if kind in _IGNORED or kind == "UNSUPPORTED" or (level == "Error" and text.startswith("Unsupported")):
            code, text = "unsupported", f"Verilator lacks this: {text.removeprefix('Unsupported: ')}"
        elif level == "Warning":
            code = "compile-warning"
        elif missing := re.match(r"Cannot find file containing \w+: '(\w+)'", text):
            code, text = "missing-module", f"Unknown module type: {missing[1]}"
        else:
            code = "missing-include" if text.startswith("Cannot find include file") else "compile-error"
        severity = "warning" if code == "compile-warning" else "error"
        found.append(CompilerMessage(file, int(line or 0), severity, code, text))  # type: ignore[arg-type]
    return list(dict.fromkeys(found))


def plain_output(output: str, root: str) -> str:
    """Return a run's output as the simulator interface words it. `root` is our own top, which no name may show.

    Verilator goes on to the end of the time step after `$finish`, and what it prints meanwhile is dropped.
    """
    output = _CHATTER.sub("", _AFTER_FINISH.sub("", output, 1)).replace(FINAL, "")
    output = _NO_DATA.sub(r"ERROR: \1:0: $readmemh: Unable to open \1 for reading.", output)
    output = _REPORT.sub(lambda found: f"{found[1].upper()}: {found[2]}: ", output)
    return re.sub(rf"\b(?:TOP\.)?{root}\.", "", output)
