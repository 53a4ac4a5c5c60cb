"""System tasks and functions, by what they do."""

import re

from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner


def _in_each_base(*names: str) -> frozenset[str]:
    return frozenset(f"${name}{base}" for name in names for base in ("", "b", "h", "o"))


CONSOLE_PRINTS = _in_each_base("display", "write")
FILE_PRINTS = _in_each_base("fdisplay", "fwrite")
DEFERRED_PRINTS = _in_each_base("strobe", "monitor", "fstrobe", "fmonitor")
"""Their arguments are read later, at the end of a time step."""
NOTICES = frozenset({"$info", "$warning"})
FAILURES = frozenset({"$error", "$fatal"})
PRINTS = CONSOLE_PRINTS | FILE_PRINTS | DEFERRED_PRINTS | NOTICES | FAILURES
FORMATS = _in_each_base("swrite") | {"$sformat"}
"""They print into their first argument."""
ENDS = frozenset({"$finish", "$stop", "$fatal", "$finish_and_return", "$exit"})
READS_SETUP = frozenset({"$fopen", "$value$plusargs", "$test$plusargs", "$ferror"})
"""Their results depend on how the run was set up, and not on the design."""
FILLS_ARGUMENTS = frozenset({"$fscanf", "$sscanf", "$fgets", "$fread", "$readmemh", "$readmemb", "$value$plusargs"})
PURE = frozenset(
    f"${name}"
    for names in (
        "signed unsigned time stime realtime bits size clog2 isunknown countones onehot onehot0",
        "abs sqrt pow floor ceil itor rtoi bitstoreal realtobits",
    )
    for name in names.split()
)
"""Calling one again changes nothing."""
VENDOR_DUMP = re.compile(
    r"\$(?:fsdb\w+|vcdplus\w+|shm_\w+|wlf\w+|record(?:vars|file|on|off|close|setup)|sst2?_\w+)(?![\w$])"
)
"""Waveform tasks of commercial simulators, which have no bearing on a result."""
DUMP = re.compile(r"\$dump(?:file|vars|on|off|all|limit|flush)\b")


def silenced(text: str, task: re.Pattern[str]) -> list[TextEdit]:
    """Return edits that turn each call of such a task into one that does nothing. Line numbers are kept."""
    if not task.search(text):
        return []
    calls = re.finditer(rf"(?<![\w$]){task.pattern}(?:\s*\((?:[^()]|\([^()]*\))*\))?", scanner.code(text))
    breaks = ((call.span(), "".join(re.findall(r"\\?\r?\n", call.group()))) for call in calls)
    return [TextEdit(*span, f'$write(""{kept})') for span, kept in breaks]
