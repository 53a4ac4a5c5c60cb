"""What a tool's message is about. The wording of each tool is known here, so that no other package has to read it."""

import re
from typing import Literal

Kind = Literal[
    "syntax-error",
    "malformed",
    "last-comma",
    "unknown-name",
    "used-before-declared",
    "declared-twice",
    "net-in-process",
    "variable-driven-as-net",
    "index-out-of-range",
    "enum-width",
    "enum-cast",
    "whole-array",
    "inside-operator",
    "port-width",
    "port-list",
    "beyond-icarus",
    "bad-digit",
]
_UNKNOWN = r"Unable to bind|Could not find variable|unknown in|undeclared|not defined|genvar is missing|after use"
_WORDING: dict[Kind, str] = {
    "syntax-error": r"syntax error",
    "malformed": r"syntax|expected|Invalid module|[Mm]alformed|incomprehensible|could not be checked",
    "last-comma": r"[Ss]uperfluous comma|syntax error",
    "unknown-name": _UNKNOWN,
    "used-before-declared": _UNKNOWN + r"|used before",
    "declared-twice": r"already been declared|redefinition|duplicate declaration",
    "net-in-process": r"not a valid l-value|assign to a net",
    "variable-driven-as-net": r"cannot be driven|must support (?:a )?continuous",
    "index-out-of-range": r"Index .* is out of range",
    "enum-width": r"Enumeration name|enum value|value .* overflows",
    "enum-cast": r"explicit cast|cast operation",
    "whole-array": r"entire array|assign to array|implicitly cast|[Aa]ssignment pattern|cannot be assigned to type",
    "inside-operator": r'"inside" expressions',
    "port-width": r"^Port ",
    "beyond-icarus": r"syntax error|not (?:yet |currently )?supported|[Aa]ssignment pattern|entire array|failed assertion|Assertion .* failed|failed without saying",
    "bad-digit": r"Invalid input character",
    "port-list": r"is not a port of|Wrong number of ports",
}
_UNREAD_DATA = re.compile(
    r"^(?:ERROR|WARNING): (.+?):(\d+): (\$readmem\w: Unable to open.*|\$readmem\w\(.*\): Invalid input character.*|\$readmem\w's file name.*|invalid file descriptor \(0x0\) given to \$f(?:scanf|get|read|eof).*)",
    re.MULTILINE,
)


def is_about(message: str, kind: Kind) -> bool:
    """Return True if a compiler's message, or slang's, is of this kind. One message can be of several."""
    return re.search(_WORDING[kind], message) is not None


def looks_inside(message: str) -> bool:
    """Return True if an error is about a name that was sought inside another module."""
    quoted = "".join(re.findall(r"[`'][^' ]+'", message.split(" in ")[0]))
    return "." in quoted or "not found in" in message or "Unable to find" in message or "unknown task" in message


def missing_module(message: str) -> str | None:
    """Return the module that an error says is instantiated but not defined."""
    found = re.match(r"Unknown module type: (\w+)", message)
    return found[1] if found else None


def unread_data(output: str) -> tuple[str, int, str] | None:
    """Return the file, line and text of a simulation's first complaint that it could not read a data file."""
    found = _UNREAD_DATA.search(output)
    return (found[1], int(found[2]), found[3]) if found else None
