"""What a simulator says of its own accord while it runs. Its wording is known here alone."""

import re

_OWN = re.compile(
    r"(?:VCD|LXT2?|FST) (?:info|warning)|WARNING: .+?:\d+: \$|\s+Time: \d+\s+Scope: |.+:\d+: \$(?:finish|stop) called"
    r"|- .+:\d+: Verilog \$finish|- S i m u l a t i o n|- Verilator: "
    r"|.+:\d+: (?:Warning: Calling system function|\s+The functions return value will be ignored)"
)
_UNDEFINED = re.compile(r"^(.+?):(\d+): Error: System task/function (\$[\w$]+)\(\) is not defined", re.MULTILINE)
_MISUSED = re.compile(r"\A(?:WARNING: .*\n)*ERROR: (.+?):(\d+): (\$\w+.*)\n(?:(?:ERROR|WARNING): .*\n)*\Z")
_SHORT = re.compile(
    r"^WARNING: (.+?):(\d+): \$readmem\w\((.*)\): Not enough words in the file for the requested range \[(\d+):(\d+)\]",
    re.MULTILINE,
)


def is_the_simulators_own(line: str) -> bool:
    return _OWN.match(line) is not None


def undefined_task(output: str) -> tuple[str, int, str] | None:
    """Return the file, line and name of the first system task that the simulator lacks."""
    found = _UNDEFINED.search(output[:20_000])
    return (found[1], int(found[2]), found[3]) if found else None


def misused_task(output: str) -> tuple[str, int, str] | None:
    """Return the file, the line and Icarus's words, if it refused to start over the arguments of a system task."""
    found = _MISUSED.match(output[:20_000])
    return (found[1], int(found[2]), found[3]) if found else None


def short_data(output: str) -> list[tuple[str, int, str, int]]:
    """Return the file and line of each `$readmem` that ran out of words, its data file, and how many it wanted."""
    return [
        (at, int(line), name, abs(int(last) - int(first)) + 1) for at, line, name, first, last in _SHORT.findall(output)
    ]


def not_runnable(output: str) -> str | None:
    """Return what Icarus says of a program that it compiled and then cannot load."""
    return output.strip().partition("\n")[0][:200] if "Program not runnable" in output[-200:] else None
