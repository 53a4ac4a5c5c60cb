"""Install outside the checkout, from a built wheel and from the last commit's git URL, and repair the example."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from demo import demonstrate

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
        venv.create(folder / "venv")
        pip = [sys.executable, "-m", "pip", "-q", "--python", folder / "venv/bin/python"]
        for source in (next(folder.glob("*.whl")), f"git+{ROOT.as_uri()}"):
            print(f"\nInstalling {source}", flush=True)
            subprocess.run([*pip, "install", "--no-compile", source], check=True, cwd=folder)
            demonstrate(folder / "venv/bin/autochip")
            subprocess.run([folder / "venv/bin/autochip-lsp", "--version"], check=True)
            subprocess.run([*pip, "uninstall", "-y", "autochip-lsp"], check=True, cwd=folder)


if __name__ == "__main__":
    main()
