"""What a passing check from the command line leaves unloaded, so that it starts soon."""

import subprocess
import sys

from support.projects import BUMP, bench_of, write

PROGRAM = """import sys
from autochip_lsp.cli.main import main
status = main()
print(*sys.modules)
sys.exit(status)"""


def test_a_pass_loads_nothing_that_explains_or_repairs_and_ends_cleanly(tmp_path):
    path = write(tmp_path, {"bump.v": BUMP, "bump_tb.v": bench_of("bump")})
    ran = subprocess.run([sys.executable, "-c", PROGRAM, "check", path], capture_output=True, text=True, check=True)
    unwanted = {"asyncio", *(f"autochip_lsp.{name}" for name in ("explain", "repair", "search"))}
    assert not unwanted & set(ran.stdout.split())
    assert "leaked" not in ran.stderr
