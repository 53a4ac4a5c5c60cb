"""How long does `autochip check DIR` take, against plain Icarus on the same tests one after another?

python benchmarks/folder_check.py DIR [--edit FILE] [--schemas SARIF_JSON JUNIT_XSD]

It works in a copy of DIR. --edit names a file of it, to which a comment is added before a last check. --schemas
validates the reports against your copies of the public schemas, which needs `pip install xmlschema`.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from autochip_lsp.api.caller import Caller
from autochip_lsp.design.project import Project

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float, float]:
    """Return the result, the seconds on the clock, and the processor seconds of the programs that it ran."""
    started, before = time.monotonic(), sum(os.times()[2:4])
    return work(), time.monotonic() - started, sum(os.times()[2:4]) - before


def capped() -> None:
    for limit, most in ((resource.RLIMIT_CPU, 60), (resource.RLIMIT_AS, 2**31), (resource.RLIMIT_FSIZE, 2**29)):
        resource.setrlimit(limit, (most, most))


def plain_icarus(project: Project, program: Path) -> bool:
    """Compile and run the test as a Makefile would. Return False if it does not compile."""
    files = project.files()
    folders = {f"-I{path.parent}" for path in files.texts}
    defines = [f"-D{name}={value}" for name, value in files.defines.items()]
    build = [
        "iverilog",
        "-g2012",
        "-o",
        program,
        *folders,
        *defines,
        *(f"-s{top}" for top in project.tops),
        *files.roots,
    ]
    quiet: dict[str, Any] = {"cwd": project.testbench[0].parent, "capture_output": True, "preexec_fn": capped}
    if subprocess.run(build, **quiet).returncode:
        return False
    subprocess.run(["vvp", "-n", program], stdin=subprocess.DEVNULL, **quiet)
    return True


def check(folder: Path) -> list[dict[str, Any]]:
    reports = ["--junit", folder.parent / "junit.xml", "--sarif", folder.parent / "log.sarif"]
    command = [Path(sys.executable).with_name("autochip"), "check", "--json", *reports]
    environment = os.environ | {"XDG_STATE_HOME": str(folder.parent / "state")}
    return json.loads(subprocess.run(command, cwd=folder, env=environment, capture_output=True).stdout)["results"]


def validate(home: Path, sarif: Path, junit: Path) -> None:
    import jsonschema
    import xmlschema

    log = json.loads((home / "log.sarif").read_bytes())
    jsonschema.validate(log, json.loads(sarif.read_bytes()), format_checker=jsonschema.FormatChecker())
    xmlschema.validate(home / "junit.xml", junit)
    print(f"Both reports are valid; the SARIF log has {len(log['runs'][0]['results'])} results.")


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--edit", type=Path)
    parser.add_argument("--schemas", type=Path, nargs=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary).resolve()
        folder = shutil.copytree(arguments.folder, home / "project", symlinks=True)
        tests = [project for project in Caller().tests(folder) if project.tops]
        ran, clock, work = timed(lambda: [plain_icarus(project, home / "sim.vvp") for project in tests])
        print(f"plain Icarus: {sum(ran)} of {len(tests)} tests compile; {clock:.1f} s, {work:.1f} s of processor time")
        for name in ("cold", "unchanged", *(["after the edit"] if arguments.edit else [])):
            if name == "after the edit":
                with (folder / arguments.edit).open("a") as file:
                    file.write("// An edit.\n")
            results, our_clock, our_work = timed(lambda: check(folder))
            fresh = [result["test"]["name"] for result in results if not result["cached"]]
            print(
                f"{name}: {len(fresh)} of {len(results)} ran; {our_clock:.1f} s ({our_clock / clock:.2f} times), "
                f"{our_work:.1f} s of processor time ({our_work / work:.2f} times)",
                dict(Counter(result["status"] for result in results)) if name == "cold" else fresh,
            )
        if arguments.edit:
            reaching = [project.tops[0] for project in tests if folder / arguments.edit in project.files().texts]
            print("The tests that compile the edited file:", reaching)
        if arguments.schemas:
            validate(home, *arguments.schemas)


if __name__ == "__main__":
    main()
