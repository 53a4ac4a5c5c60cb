"""Find and repair a real bug in a copy of examples/pwm, with no model and no key."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "pwm"
STEPS = (("check pwm.v", 1), ("run pwm.v --no-model --write", 0), ("check pwm.v", 0))


def demonstrate(autochip: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        for arguments, expected in STEPS:
            print(f"\n$ autochip {arguments}", flush=True)
            status = subprocess.run([autochip, *arguments.split()], cwd=folder).returncode
            if status != expected:
                sys.exit(f"That ended with status {status}, not {expected}. `autochip doctor` may say why.")


if __name__ == "__main__":
    demonstrate(Path(sys.executable).with_name("autochip"))
