"""Stands in for `iverilog`, `vvp` and `verilator` while a project's flow is recorded. It runs as a script of its own.

Each call is logged, and leaves just enough behind for the flow to go on as if its tests had passed.
"""

import json
import os
import shutil
import sys
from pathlib import Path

LAUNCHER = '#!/bin/sh\nexec "$AUTOCHIP_PYTHON" -I -S "$AUTOCHIP_STAND_IN" "$0" "$@"\n'
_RESULTS = '<testsuites><testsuite tests="1" failures="0" errors="0"><testcase name="t"/></testsuite></testsuites>'


def _option(arguments: list[str], names: tuple[str, ...], default: str) -> str:
    values = [after for name, after in zip(arguments, arguments[1:], strict=False) if name in names]  # noqa: RUF007
    return values[-1] if values else default


def _program(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(LAUNCHER)
    path.chmod(0o755)
    return path


def main(called: str, arguments: list[str]) -> None:
    name, made, real = Path(called).name, [], os.environ["AUTOCHIP_REAL_PATH"]
    compiler = name in ("iverilog", "verilator")
    asks = {"-V", "--version", "--getenv", "-E", "-h", "--help", "--lint-only"} & set(arguments)
    if asks and (compiler or name == "vvp"):
        if program := shutil.which(name, path=real):
            os.execv(program, [program, *arguments])
        print("Verilator 5.999" if name == "verilator" else "Icarus Verilog version 12.0")
        return
    if name == "iverilog":
        joined = next((word[2:] for word in arguments if word.startswith("-o") and word != "-o"), "a.out")
        made = [_program(Path(_option(arguments, ("-o",), joined)))]
    elif name == "verilator":
        folder, prefix = (
            Path(_option(arguments, ("-Mdir", "--Mdir"), "obj_dir")),
            _option(arguments, ("--prefix",), "Vtop"),
        )
        made = [_program(folder / _option(arguments, ("-o",), prefix)), folder / f"{prefix}.mk"]
        made[1].write_text("all:\n")
    else:
        Path(os.environ.get("COCOTB_RESULTS_FILE") or "results.xml").write_text(_RESULTS)
    call = {
        "program": name if compiler or name == "vvp" else str(Path(called).resolve()),
        "arguments": arguments,
        "folder": str(Path.cwd()),
        "variables": dict(os.environ),
        "made": [str(path.resolve()) for path in made],
    }
    with Path(os.environ["AUTOCHIP_CALLS"]).open("a") as log:
        log.write(json.dumps(call) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
