"""Which parts of a project a fix may change: the design, but no testbench, vendor's file or generated one."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

from autochip_lsp.design import layout
from autochip_lsp.design.find_tests import is_testbench_part
from autochip_lsp.design.project import Project
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import Instance, Interface, interface

_VENDOR_FOLDER = re.compile(
    r"vendors?|third[_-]?party|3rd[_-]?party|externals?|unisims?|simprims?|xpm|ipcore_dir|ipshared|altera_mf|pdk"
    r"|libs\.ref|.*\.(?:gen|ip_user_files)"
)
_VENDOR_MARK = re.compile(
    r"(?:copyright|\(c\)).{0,40}\b(?:xilinx|advanced micro devices|altera|intel corp|lattice semi|microsemi|gowin|efinix)"
    r"|megafunction wizard",
    re.IGNORECASE,
)
_GENERATED_MARK = re.compile(
    r"do not (?:edit|modify)(?: this file|\W*$)|@generated|^\W*(?:(?:this )?(?:file|code) (?:is |was |has been )?)?"
    r"(?:auto-?|automatically |machine )generated\b|^\W*generated (?:by|from|using|with) (?!\W*(?:auto|chat|gpt|claude))",
    re.IGNORECASE | re.MULTILINE,
)
_TESTS = re.compile(r"\$(?:finish|stop|fatal|error|u?random)")
_NO_COMPARISON = re.compile(r"\s*(?:wire|reg|logic|bit|var)\b[^=]*$|[^=]*\$(?:monitor|display|write|strobe)")


def protected_files(texts: Mapping[Path, str], design: Path, root: Path, excluded: Iterable[str]) -> dict[Path, str]:
    """Return the files that no fix may touch, each with a phrase that says why.

    `excluded` holds absolute glob patterns, each of which also covers what lies under it.
    """
    patterns, found = list(excluded), {}
    for path, text in texts.items():
        folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else path.parts[-4:-1]
        first = scanner.modules(text)[0].start if scanner.modules(text) else len(text)
        banner = "\n".join(text[start:end] for start, end in scanner.comments(text[: min(first, 6000)]))
        if any(covers(pattern, path) for pattern in patterns):
            found[path] = "is excluded from fixes"
        elif (
            any(_VENDOR_FOLDER.fullmatch(folder.lower()) for folder in folders)
            or _VENDOR_MARK.search(banner)
            or "`celldefine" in text
        ):
            found[path] = "is a vendor's library"
        elif _GENERATED_MARK.search(banner):
            found[path] = "is generated"
        elif scanner.modules(text) and layout.in_test_folder(path, root) and not layout.in_test_folder(design, root):
            found[path] = "belongs to the testbench"
    return found


def covers(pattern: str, path: Path) -> bool:
    return any(fnmatch(at.as_posix(), pattern) for at in (path, *path.parents))


def peers(project: Project) -> set[str]:
    """Return the other designs that the testbench tests beside this one, such as a receiver beside its transmitter.

    In doubt a module is the testbench's, since a fix that changed a reference would pass and be wrong.
    """
    design, found = project.design, set()
    for holder in project.bench_modules:
        text = project.text_of(holder)
        instances = interface(text, holder).instances
        ours = [
            (i, face)
            for i in instances
            if i.module not in project.bench_modules and (face := project.interface_of(i.module))
        ]
        for instance in instances if ours else ():
            name, face = instance.module, project.interface_of(instance.module)
            if name not in project.bench_modules or face is None or not face.names("output"):
                continue
            path = project.units[name].path
            if (
                path not in project.testbench
                and path.is_relative_to(design.path.parent)
                and not layout.in_test_folder(path, design.path.parent)
                and not is_testbench_part(name)
                and not _TESTS.search(scanner.code(project.text_of(name)))
                and not any(_is_compared(text, (instance, face), other) for other in ours)
            ):
                found |= set(project.reachable([name]))
    return found


def _is_compared(text: str, one: tuple[Instance, Interface], other: tuple[Instance, Interface]) -> bool:
    """Return True if two instances have ports of one shape, or a statement reads the outputs of both."""
    shapes = [sorted(port.direction for port in face.ports) for _, face in (one, other)]
    inputs, outputs = (
        [_signals(instance, face, direction) for instance, face in (one, other)] for direction in ("input", "output")
    )
    if inputs[0] & outputs[1] or inputs[1] & outputs[0]:
        return False
    if shapes[0] == shapes[1] or inputs[0] == inputs[1]:
        return True
    statements = [part for part in scanner.code(text).split(";") if not _NO_COMPARISON.match(part)]
    return any(outputs[0] & words and outputs[1] & words for words in map(scanner.words, statements))


def _signals(instance: Instance, face: Interface, direction: str) -> set[str]:
    ends = [(face.port_at(position, end), end.signal) for position, end in enumerate(instance.connections)]
    found = {signal for port, signal in ends if port and signal and port.direction == direction}
    implied = set(face.names(direction)) - {port.name for port, _ in ends if port}
    return found | implied if instance.wildcard else found
