"""A scratch copy of the user's project, and the environment in which the project's own code runs there."""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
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
_SPARES, _LEAST_SPARE_FILES, _MAX_SPARE_BYTES = 4, 100, 256 * 2**20
_CLOCK_TICK_NS = 2 * 10**9
"""The coarsest step of a file's times. A file that is younger may change again, and keep them."""
_LEFT_FOLDER = re.compile(r"\.(?:git|hg|svn|autochip|tox|\w+_cache)|node_modules|__pycache__|obj_dir|sim_build.*")
# What earlier runs left behind. A stale program or result must never stand in for a fresh one.
_LEFT_FILE = re.compile(r".*\.(?:vcd|fst|ghw|wlf|fsdb|vvp|pyc|gds|oas)|.*results.*\.xml|Vtop(?:\.mk)?|\.git")
_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta/")
_SECRET = re.compile(r"API_?KEY|(?:^|_)(?:TOKEN|SECRET|PASSWORD|CREDENTIALS)(?:_|$)", re.IGNORECASE)
_OF_OUR_CALLER = re.compile(r"MAKE(?:FLAGS|LEVEL)|MFLAGS|OLDPWD|PYTEST_(?:CURRENT_TEST|XDIST_\w+|VERSION)|AUTOCHIP_\w+")


@dataclass(frozen=True)
class ProjectCopy:
    original: Path
    scratch: Path
    """Holds the copy, and the temporary files of what runs in it."""
    stamps: Mapping[str, Stamp]
    """Of the user's files, by relative path."""

    @cached_property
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


@dataclass
class _Mirror:
    """A scratch folder for copies of one project. Using it again costs only the files that changed, on either side."""

    original: Path
    scratch: Path
    removal: ExitStack
    versions: dict[str, tuple[object, object]] = field(default_factory=dict)
    """Of the user's file and of its copy, when that was made."""


_spares: list[_Mirror] = []
_lock = threading.Lock()


@contextmanager
def project_copy(root: Path, texts: Mapping[Path, str], cancel: Cancel | None = None) -> Iterator[ProjectCopy]:
    """Yield a copy of the folder `root` with `texts` in place of its files, and with nothing of an earlier run."""
    if os.name == "nt":
        raise SetupError(
            "cocotb and test commands are run with a POSIX shell. Run AutoChip under WSL for them.", "bad-flow"
        )
    mirror, copy = _copied(root, cancel or Cancel())
    with mirror.removal as removal:
        copy.put(texts)
        yield copy
        size = sum(size for _, size in copy.stamps.values())
        if len(copy.stamps) >= _LEAST_SPARE_FILES and size <= _MAX_SPARE_BYTES:
            _keep(_Mirror(root, mirror.scratch, removal.pop_all(), mirror.versions))


def _keep(mirror: _Mirror) -> None:
    with _lock:
        _spares.append(mirror)
        oldest = _spares.pop(0) if len(_spares) > _SPARES else None
    if oldest:
        oldest.removal.close()


def _copied(root: Path, cancel: Cancel) -> tuple[_Mirror, ProjectCopy]:
    with _lock:
        spare = next((_spares.pop(n) for n in reversed(range(len(_spares))) if _spares[n].original == root), None)
    if spare:
        # A run may have left what cannot be removed, and the system may have swept the folder away.
        with suppress(OSError), spare.removal as removal:
            copy = _refreshed(spare, cancel)
            return _Mirror(root, spare.scratch, removal.pop_all(), spare.versions), copy
    with ExitStack() as removal:
        mirror = _Mirror(root, removal.enter_context(scratch_folder()).resolve(), removal)
        try:
            copy = _refreshed(mirror, cancel)
        except OSError as error:
            message = f"Cannot copy {error.filename} for a test run: {error.strerror}."
            raise SetupError(f"{message} Check its permissions and the free space.", "missing-file") from error
        mirror.removal = removal.pop_all()
        return mirror, copy


def _refreshed(mirror: _Mirror, cancel: Cancel) -> ProjectCopy:
    """Make the mirror's scratch folder hold a copy of the project, and nothing else.

    Paths are strings here, since `Path` would take most of the time.
    """
    stamps: dict[str, Stamp] = {}
    copy = ProjectCopy(mirror.original, mirror.scratch, stamps)
    for folder in (copy.root.parent, copy.root):
        others = _entries(str(folder.parent))
        _make_folder(str(folder), others.pop(folder.name, None))
        _remove(*others.values())
    (copy.scratch / "tmp").mkdir()
    waiting, size, followed = [(str(copy.original), "")], 0, set()
    for source, prefix in waiting:
        cancel.check()
        stale = _entries(target := f"{copy.root}/{prefix}")
        for name, entry in _entries(source).items():
            real, to = os.path.realpath(entry) if entry.is_symlink() else entry.path, target + name
            if not os.access(entry, os.R_OK) or (_LEFT_FOLDER if entry.is_dir() else _LEFT_FILE).fullmatch(name):
                continue
            if link := _link(copy, entry, real):
                _remove(stale.pop(name, None))
                Path(to).symlink_to(link)
            elif entry.is_dir():
                if real not in followed and not f"{copy.scratch}/".startswith(f"{real.rstrip('/')}/"):
                    followed.add(real)
                    _make_folder(to, stale.pop(name, None))
                    waiting.append((entry.path, f"{prefix}{name}/"))
            elif entry.is_file():
                stamps[prefix + name], size = _stamp(entry.stat()), size + entry.stat().st_size
                if len(stamps) > _MAX_FILES or size > _MAX_BYTES:
                    message = f"{copy.original} is too large to copy for each test run."
                    cure = "Put an empty autochip.toml in the smallest folder that holds the design and its test."
                    raise SetupError(f"{message} {cure}", "project-too-large")
                _copy_file(mirror, entry, to, stale.pop(name, None))
        _remove(*stale.values())
    return copy


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with os.scandir(folder) as scan:
        return {entry.name: entry for entry in scan}


def _link(copy: ProjectCopy, entry: os.DirEntry[str], real: str) -> Path | None:
    """Return where the copy links to, for a link within the project and for a Python environment."""
    if entry.is_symlink() and Path(real).is_relative_to(copy.original):
        return copy.inside(Path(real))
    is_environment = entry.is_dir() and any(os.access(f"{real}/{mark}", os.F_OK) for mark in _OF_AN_ENVIRONMENT)
    return Path(real) if is_environment else None


def _make_folder(path: str, present: os.DirEntry[str] | None) -> None:
    if present is None or not present.is_dir(follow_symlinks=False) or not os.access(path, os.W_OK):
        _remove(present)
        os.mkdir(path)  # noqa: PTH102


def _copy_file(mirror: _Mirror, source: os.DirEntry[str], to: str, present: os.DirEntry[str] | None) -> None:
    status = source.stat()
    if present and mirror.versions.get(to) == (_version(status), _version(present.stat(follow_symlinks=False))):
        return
    _remove(present)
    settled = time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS
    shutil.copyfile(source.path, to)
    os.chmod(to, status.st_mode & 0o777 | 0o200)  # noqa: PTH101
    os.utime(to, ns=(status.st_atime_ns, status.st_mtime_ns))
    mirror.versions[to] = _version(status) if settled else None, _version(os.lstat(to))


def _remove(*entries: os.DirEntry[str] | None) -> None:
    for entry in filter(None, entries):
        (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)


def _version(status: os.stat_result) -> object:
    return status.st_ino, status.st_ctime_ns, *_stamp(status)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_size
