"""A scratch copy of the user's project, and the environment in which the project's own code runs there."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autochip_lsp import textfile
from autochip_lsp.cancel import Cancel
from autochip_lsp.errors import SetupError
from autochip_lsp.settings import Settings
from autochip_lsp.settings.endpoints import key_variable, provider_names
from autochip_lsp.simulators.process.scratch import scratch_folder

Stamp = tuple[int, int]
"""A file's modification time and size."""

_MAX_FILES = 50_000
_MAX_BYTES = 2 * 2**30
_LEFT_FOLDER = re.compile(r"\.(?:git|hg|svn|autochip|tox|\w+_cache)|node_modules|__pycache__|obj_dir|sim_build.*")
# What earlier runs left behind. A stale program or result must never stand in for a fresh one.
_LEFT_FILE = re.compile(r".*\.(?:vcd|fst|ghw|wlf|fsdb|vvp|pyc|gds|oas)|.*results.*\.xml|Vtop(?:\.mk)?|\.git")
_SECRET = re.compile(r"API_?KEY|(?:^|_)(?:TOKEN|SECRET|PASSWORD|CREDENTIALS)(?:_|$)", re.IGNORECASE)
_OF_OUR_CALLER = re.compile(r"MAKE(?:FLAGS|LEVEL)|MFLAGS|OLDPWD|PYTEST_(?:CURRENT_TEST|XDIST_\w+|VERSION)|AUTOCHIP_\w+")


@dataclass(frozen=True)
class ProjectCopy:
    original: Path
    scratch: Path
    """Holds the copy, and the temporary files of what runs in it."""
    stamps: Mapping[str, Stamp]
    """Of the user's files, by relative path."""

    @property
    def root(self) -> Path:
        # Make cannot cope with a space in a path.
        return self.scratch / "copy" / re.sub(r"[^\w.-]|^$", "_", self.original.name, flags=re.ASCII)

    def inside(self, path: Path) -> Path:
        """Return the copy's path for one of the user's. A path outside the project stays as it is."""
        return self.root / path.relative_to(self.original) if path.is_relative_to(self.original) else path

    def outside(self, path: Path) -> Path:
        """Return the user's path for one of the copy's."""
        path = Path(os.path.realpath(path))
        return self.original / path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def redirected(self, text: str) -> str:
        """Return the text with each absolute path into the project pointing into the copy."""
        pattern = rf"(?<![\w./-]){re.escape(str(self.original))}(?=/|$|[\s\"':;])"
        return re.sub(pattern, lambda _: str(self.root), text)

    def restored(self, output: str) -> str:
        """Return a program's output with the user's paths in place of the copy's."""
        return output.replace(str(self.root), str(self.original))

    def put(self, texts: Mapping[Path, str]) -> None:
        """Write unsaved or changed text over the copy's files. All of them become newer than anything built."""
        for path, text in texts.items():
            saved = textfile.read(path, float("inf")) if path.is_file() else textfile.TextFile("")
            if not path.is_relative_to(self.original):
                if saved.text != text and path.exists():
                    message = f"{path} lies outside {self.original}, the folder that is copied for a test run."
                    raise SetupError(f"{message} Put an autochip.toml in a folder that holds both.", "outside-project")
                continue
            target = self.inside(path)
            if not target.parent.resolve().is_relative_to(self.root):
                continue  # part of an environment, which is linked and not copied
            if saved.text != text or not target.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)
                target.write_bytes(saved.encode(text))
            target.touch()

    def environment(self, settings: Settings, folder: Path) -> dict[str, str]:
        """Return our environment without keys, for a program that runs in `folder`."""
        keys = {key_variable(provider, settings) for provider in provider_names(settings)}
        kept = {
            name: value if name in ("PATH", "VIRTUAL_ENV") else self.redirected(value)
            for name, value in os.environ.items()
            if name not in keys and not _SECRET.search(name) and not _OF_OUR_CALLER.fullmatch(name)
        }
        temporary = str(self.scratch / "tmp")
        return kept | {"PWD": str(folder), "TMPDIR": temporary, "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"}

    def files(self) -> dict[Path, Stamp]:
        """Return all regular files now in the scratch folder."""
        paths = (Path(base, name) for base, _, names in os.walk(self.scratch) for name in names)
        return {path: _stamp(path.stat()) for path in paths if path.is_file() and not path.is_symlink()}


@contextmanager
def project_copy(root: Path, texts: Mapping[Path, str], cancel: Cancel | None = None) -> Iterator[ProjectCopy]:
    """Copy the folder `root` with `texts` in place of its files, and remove the copy afterwards."""
    if os.name == "nt":
        raise SetupError(
            "cocotb and test commands are run with a POSIX shell. Run AutoChip under WSL for them.", "bad-flow"
        )
    with scratch_folder() as folder:
        stamps: dict[str, Stamp] = {}
        copy = ProjectCopy(root, folder.resolve(), stamps)
        (copy.scratch / "tmp").mkdir()
        try:
            _copy_tree(copy, stamps, cancel or Cancel())
        except OSError as error:
            message = f"Cannot copy {error.filename} for a test run: {error.strerror}."
            raise SetupError(f"{message} Check its permissions and the free space.", "missing-file") from error
        copy.put(texts)
        yield copy


def _copy_tree(copy: ProjectCopy, stamps: dict[str, Stamp], cancel: Cancel) -> None:
    waiting, size, followed = [(copy.original, copy.root)], 0, set()
    for source, target in waiting:
        cancel.check()
        target.mkdir(parents=True)
        with os.scandir(source) as scan:
            entries = list(scan)
        for entry in entries:
            path, to = source / entry.name, target / entry.name
            real = path.resolve() if entry.is_symlink() and os.path.exists(path) else path  # noqa: PTH110 (loops)
            if (_LEFT_FOLDER if real.is_dir() else _LEFT_FILE).fullmatch(entry.name) or not os.access(real, os.R_OK):
                continue
            if entry.is_symlink() and real.is_relative_to(copy.original) and real != path:
                to.symlink_to(copy.inside(real))
            elif real.is_dir() and ((real / "pyvenv.cfg").is_file() or (real / "conda-meta").is_dir()):
                to.symlink_to(real)
            elif real.is_dir():
                if real not in followed and not copy.scratch.is_relative_to(real):
                    followed.add(real)
                    waiting.append((path, to))
            elif real.is_file():
                status = real.stat()
                stamps[str(to.relative_to(copy.root))], size = _stamp(status), size + status.st_size
                if len(stamps) > _MAX_FILES or size > _MAX_BYTES:
                    message = f"{copy.original} is too large to copy for each test run."
                    cure = "Put an empty autochip.toml in the smallest folder that holds the design and its test."
                    raise SetupError(f"{message} {cure}", "project-too-large")
                shutil.copyfile(real, to)
                to.chmod(status.st_mode & 0o777 | 0o200)
                os.utime(to, ns=(status.st_atime_ns, status.st_mtime_ns))


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_size
