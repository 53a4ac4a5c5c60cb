"""What the editor shows for correct code, and whether it still shows errors that are put in.

python benchmarks/quiet.py CLONE... [--files N] [--simulate] [--seeded] [--verbose]

Each CLONE is a checkout of a project that is taken to be correct. The files are a fixed sample of its .v and .sv files.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from autochip_lsp.api.check import check_project
from autochip_lsp.api.file_analysis import survey
from autochip_lsp.api.live_diagnostics import file_diagnostics, verdict_diagnostics
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.workspace import SOURCE_SUFFIXES, Workspace, walk
from autochip_lsp.settings import Settings
from autochip_lsp.text import lines
from autochip_lsp.text.diagnostic import Diagnostic
from autochip_lsp.verilog import scanner

SETTINGS = Settings(simulate_seconds=2, compile_seconds=10, memory_mb=1024)
SEEDS = {
    "lost semicolon": (r"(?m)^\s*assign\s[^;`]*(;)", ""),
    "misspelt name": (r"(?m)^\s*assign\s[^;=`]*=\s*~?([a-z]\w*)\b(?!\s*(?:::|\(|'|\.))", "no_such_name"),
    "lost end": (r"(?m)^\s*(end)\s*$", ""),
    "wrong port": (r"(?m)^\s*\.(clk\w*|i_clk)\s*\(", "no_such_port"),
    "declared twice": (r"(?m)^[ \t]*(?:reg|wire|logic)\s+(?:\[[^\]`]*\]\s*)?(\w+);", r"\1, \1"),
}


def shown(path: Path, workspace: Workspace, simulate: bool) -> list[Diagnostic]:
    found = survey(path, workspace)
    diagnostics = file_diagnostics(found.lint(found.text), found.compile(SETTINGS, Cancel()))
    for project in found.tested if simulate else ():
        diagnostics += verdict_diagnostics(project, check_project(project, SETTINGS, confined=True), diagnostics)
    return diagnostics


def seeded(text: str) -> Iterator[tuple[str, str]]:
    """Yield the text with one error of each kind that fits, in code that no `ifdef can leave out, and no macro holds."""
    code = scanner.code(text)
    for start, end in scanner.definitions(text):
        code = code[:start] + scanner.blank(code[start:end]) + code[end:]
    for kind, (pattern, wrong) in SEEDS.items():
        for found in re.finditer(pattern, code):
            before = code[: found.start()]
            if len(re.findall(r"`ifn?def", before)) == before.count("`endif"):
                yield kind, text[: found.start(1)] + found.expand(wrong) + text[found.end(1) :]
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=25, help="the most files of one project")
    parser.add_argument("--only", default="", help="of the sample, only paths that match this pattern")
    parser.add_argument("--simulate", action="store_true", help="run each file's test too, as opening it does")
    parser.add_argument("--seeded", action="store_true", help="put one error into each quiet file")
    parser.add_argument("--verbose", action="store_true", help="print notes too")
    options = parser.parse_args()
    counts = Counter[str]()
    for clone in (path.resolve() for path in options.clones):
        workspace, paths = Workspace(folders=(clone,)), sorted(walk(clone, SOURCE_SUFFIXES)[0])
        chance = random.Random(clone.name)
        for path in sorted(chance.sample(paths, min(options.files, len(paths)))):
            if not re.search(options.only, str(path)):
                continue
            started = time.process_time()
            found = shown(path, workspace, options.simulate)
            if (seconds := time.process_time() - started) > 3:
                print(f"{path.relative_to(clone.parent)} took {seconds:.0f} s")
            counts.update(["files", *{d.severity for d in found if d.place.file == path}])
            loud = [d for d in found if options.verbose or d.severity in ("error", "warning")]
            for d in list({d.code: d for d in reversed(loud)}.values())[:4]:
                source = lines.line_text(workspace.read(d.place.file), d.place.line).strip()[:90]
                print(f"{path.relative_to(clone.parent)} {d.place.file.name}:{d.place.line} {d.severity} {d.code}")
                print(f"    {d.message[:150]} | {source}")
            faults = list(seeded(workspace.read(path))) if options.seeded else []
            if faults and any(project.undefined for project in survey(path, workspace).projects):
                faults = [fault for fault in faults if fault[0] != "wrong port"]  # nobody knows that module's ports
            if faults and not any(d.severity == "error" for d in found):
                kind, text = random.Random(path.name).choice(faults)
                said = {d.message for d in found}
                new = {
                    d.severity for d in shown(path, Workspace({path: text}, (clone,)), False) if d.message not in said
                }
                result = (
                    "shown as an error" if "error" in new else "shown as a warning" if "warning" in new else "missed"
                )
                counts.update(["seeded", f"seeded and {result}"])
                if "error" not in new:
                    print(f"{path.relative_to(clone.parent)} {kind}: {result}")
    print(f"{len(options.clones)} projects:", ", ".join(f"{name} {count}" for name, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
