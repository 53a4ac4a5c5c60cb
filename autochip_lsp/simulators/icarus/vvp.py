"""Facts read from the compiled program, where no macro or generate branch can hide them."""

import re
from pathlib import Path

_SCOPE = re.compile(
    r'^(S_\w+) \.scope [\w.]+, "((?:[^"\\]|\\.)*)" "((?:[^"\\]|\\.)*)"[^;]*?(?:, (S_\w+))?;', re.MULTILINE
)
_FILE_CALL = re.compile(
    r'"(\$(?:fopen\w*|dumpfile|dumpports\w*|writemem\w*|system|log|save|incsave|key|sdf_annotate))"(.*)'
)
_PLAIN_ARGUMENTS = re.compile(r'(?: \d+)?, (?:"([^"]*)"|[^,"]+?)(?:, "([^"]*)"|, .*)? \{[\d ]+\};')


def read_program(path: Path) -> str:
    """Return a compiled program's text, with plain line endings: on Windows, Icarus writes CRLF."""
    return path.read_text(encoding="latin-1")


def instance_paths(program: str, module: str) -> list[str]:
    """Return the hierarchical name of each instance of a module."""
    scopes = {label: (name, of, parent) for label, name, of, parent in _SCOPE.findall(program)}

    def path(label: str) -> str:
        name, _, parent = scopes[label]
        name = name if re.fullmatch(r"[A-Za-z_][\w$]*(?:\[-?\d+\])?", name) else f"\\{name} "
        return f"{path(parent)}.{name}" if parent in scopes else name

    return sorted(path(label) for label, (name, of, _) in scopes.items() if of == module and _is_module(program, label))


def _is_module(program: str, label: str) -> bool:
    return f"{label} .scope module," in program


def unconfined_call(program: str) -> str | None:
    """Return the first system task that might write outside the folder that the simulation runs in."""
    for task, rest in _FILE_CALL.findall(program):
        arguments = _PLAIN_ARGUMENTS.fullmatch(rest)
        name, mode = arguments.groups() if arguments else (None, None)
        reads = task == "$fopenr" or (task == "$fopen" and mode in ("r", "rb"))
        inside = name is not None and task != "$system" and not re.search(r"^[/~]|\.\.|[\\:]", name)
        # A dump with a computed name is never written: see `computes_dump_name`.
        if not (reads or inside or (task == "$dumpfile" and name is None)):
            return str(task)
    return None


def computes_dump_name(program: str) -> bool:
    """Return True if a `$dumpfile` has a name that could be any path, so that the program must run without dumping."""
    found = (_PLAIN_ARGUMENTS.fullmatch(rest) for task, rest in _FILE_CALL.findall(program) if task == "$dumpfile")
    return any(arguments is None or arguments[1] is None for arguments in found)
