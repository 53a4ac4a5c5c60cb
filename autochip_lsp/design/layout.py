"""What the names of a project's folders and files say about them, by the conventions of the field."""

import os
import re
from pathlib import Path

TEST_FOLDERS = ("tb", "test", "tests", "sim", "testbench", "testbenches", "bench", "verif", "dv")
_TEST_FOLDER = re.compile(rf"(?:{'|'.join(TEST_FOLDERS)}|tbs|sims|simulation|verification|testing)(?:_\d+)?")
_SOURCE_FOLDER = re.compile(r"rtl|srcs?|sources?(?:_\d+)?|hdl|hw|(?:system)?verilog|sv|design|new|imports|.*\.srcs")
_TEST_WORD = re.compile(r"(?:^|[_.-])(?:tb|test|tests|tester|testbench|bench|unit_test)\d*(?=$|[_.-])|^tb|tb$")
_LEFTOVER = re.compile(
    r"(?:^|[_. -])(?:old|bak|backups?|copy|orig|archived?|deprecated|unused|netlist|stub|bb|synth?|impl)\d*(?=$|[_. -])"
    r"|\.(?:sim|runs|cache|ip_user_files)$|^(?:build|sim_build|db|incremental_db|output_files)$"
)


def is_test_name(name: str) -> bool:
    """Return True for a module's or file's name such as `alu_tb`, `tb_alu` or `testbench`."""
    return bool(_TEST_WORD.search(name.lower()))


def subject_of(test: str) -> str:
    """Return a test's name without the words that mark it as one: `alu` for `tb_alu`."""
    return _TEST_WORD.sub("", test.lower()).strip("_.-")


def in_test_folder(path: Path, root: Path) -> bool:
    return any(_TEST_FOLDER.fullmatch(name) for name in _below(path.parent, root))


def is_leftover(path: Path, root: Path) -> bool:
    """Return True for what looks like a backup or a tool's output, which a person would not choose."""
    return any(_LEFTOVER.search(name) for name in _below(path.with_suffix(""), root))


def home_of(path: Path) -> Path:
    """Return the folder that a file's design belongs to: `uart/` for both `uart/rtl/tx.v` and `uart/sim/tb.v`."""
    folder = path.parent
    while _TEST_FOLDER.fullmatch(name := folder.name.lower()) or _SOURCE_FOLDER.fullmatch(name):
        if folder.parent == Path.home() or len(folder.parent.parts) <= 2:
            break
        folder = folder.parent
    return folder


def closeness(user: Path, *others: Path) -> int:
    """Return how many folders the nearest of `others` shares with the design that `user` belongs to."""
    home = home_of(user).parts
    return max((len(os.path.commonprefix([home, other.parts[:-1]])) for other in others), default=0)


def shown(path: Path, root: Path) -> str:
    """Return a path as the user would write it in the project's root."""
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def _below(path: Path, root: Path) -> list[str]:
    shared = len(os.path.commonprefix([path.parts, root.parts]))
    return [name.lower() for name in path.parts[shared:]]
