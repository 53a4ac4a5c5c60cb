"""The data files that a simulation may read by relative path."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from autochip_lsp.design.project import DataFile
from autochip_lsp.design.workspace import canonical, files_ending_in
from autochip_lsp.verilog import scanner

_READS = re.compile(r"\$(?:readmem|fopen)")
_DATA_NAME = re.compile(r"[\w./ -]+\.(?:mem|hex|dat|data|txt|bin|mif|coe|tv|vec|csv|rom|vmem|list)", re.IGNORECASE)
_MAX_FILES = 2000
REFERENCE_PREFIX = "autochip_ref_"


def data_files(
    texts: Iterable[str], options: Iterable[str], folders: Iterable[Path], root: Path | None = None
) -> tuple[DataFile, ...]:
    """Return the files named by a string in the code or by an option's value, in the first of the folders that has them.

    A name that is put together while the simulation runs is covered as a pattern: `vec%0d.hex`, or `data/`. What
    none of the folders has is looked for under `root`, since a tool such as Vivado copies data to where it simulates.
    """
    texts, folders = list(texts), list(dict.fromkeys(folders))
    if not any(_READS.search(text) for text in texts):
        return ()
    names = [name for text in texts for name in scanner.strings(text)]
    names += [option.rpartition("=")[2].strip('"') for option in options]
    found: dict[str, DataFile] = {}
    for name in dict.fromkeys(name.replace("\\\\", "/") for name in names):
        if 0 < len(name) < 250 and "\0" not in name and not os.path.isabs(name):  # noqa: PTH117
            for folder in folders:
                for match in islice(_matches(folder, name), _MAX_FILES - len(found)):
                    status = (folder / match).stat()
                    stamp = (status.st_mtime_ns, status.st_size)
                    found.setdefault(match, DataFile(match, canonical(folder / match), stamp))
            if root and name not in found and _DATA_NAME.fullmatch(name) and (path := _anywhere(root, name)):
                found[name] = DataFile(name, path, (path.stat().st_mtime_ns, path.stat().st_size))
    return tuple(found.values())


def _anywhere(root: Path, name: str) -> Path | None:
    """Return the one file of the project whose path ends as `name` does."""
    paths = files_ending_in(root, name)
    return paths[0] if len(paths) == 1 else None


def kept_apart(theirs: Iterable[DataFile], ours: Iterable[DataFile]) -> tuple[DataFile, ...]:
    """Return the reference's files that have the name of another of the design's, under names of their own."""
    paths = {file.name: file.path for file in ours}
    return tuple(replace(f, name=reference_name(f.name)) for f in theirs if paths.get(f.name, f.path) != f.path)


def reference_name(name: str) -> str:
    return f"{REFERENCE_PREFIX}{name.replace('/', '_')}"


def _matches(folder: Path, name: str) -> Iterator[str]:
    pattern = re.sub(r"%-?\d*[a-zA-Z]", "*", glob.escape(name))
    patterns = [pattern] if re.search(r"\w", pattern) else []
    if re.fullmatch(r"\.\w{1,5}", name):
        patterns = [f"*{pattern}"]
    elif patterns and os.path.isdir(folder / name):  # noqa: PTH112
        # A folder may be only the start of a path that is put together.
        patterns = [f"{pattern}/*", f"{pattern}/*/*", f"{pattern}/*/*/*"]
    for one in patterns:
        for match in sorted(glob.glob(re.sub(r"\*+", "*", one), root_dir=folder)):  # noqa: PTH207
            if (folder / match).is_file():
                yield str(PurePosixPath(match))
