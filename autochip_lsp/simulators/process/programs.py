"""Finding a program, on any system."""

import os
import sys
from pathlib import Path

# Where installers put programs that an editor started from the desktop may not have on its PATH.
_USUAL_FOLDERS = {
    "darwin": ("/opt/homebrew/bin", "/usr/local/bin"),
    "win32": (r"C:\iverilog\bin", r"C:\msys64\ucrt64\bin", r"C:\msys64\mingw64\bin"),
}


def find_program(name: str | Path) -> Path | None:
    """Return the program at a path, or the one of that name on PATH.

    Unlike `shutil.which` on Windows, it never looks in the current folder, which may be a stranger's project.
    """
    folders = [Path(folder) for folder in (*os.get_exec_path(), *_USUAL_FOLDERS.get(sys.platform, ()))]
    is_bare = Path(name).name == str(name)
    for place in [folder / name for folder in folders if folder.is_absolute()] if is_bare else [Path(name)]:
        file = Path(f"{place}.exe") if sys.platform == "win32" and place.suffix.lower() != ".exe" else place
        if os.access(file, os.X_OK) and file.is_file():
            return file.absolute()
    return None
