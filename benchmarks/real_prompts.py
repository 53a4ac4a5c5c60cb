"""Do the prompts of `autochip fix` hold what a model needs to fix real bugs? Local repair and history are off.

python benchmarks/real_prompts.py BUGS.json CLONES [--relay FOLDER] [--rename]

By default a loopback model gives the right fix only when the prompt holds the faulty lines. With --relay, each prompt is
written to FOLDER/N.prompt.md, and whatever appears as N.reply.md is the reply, so that any model can answer by any means.
With --rename, the design loses its comments, and its files, modules and subject get other names.
"""

import argparse
import asyncio
import difflib
import itertools
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs
from real_repair_grade import grade, grouped

from autochip_lsp.api.caller import Caller
from autochip_lsp.api.fix import FixRequest, fix_design
from autochip_lsp.settings import ProviderSettings
from autochip_lsp.text.tokens import count_tokens
from autochip_lsp.verilog import scanner

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.provider_stub import ProviderStub, StubRequest

_ROUNDS = 3
_NUMBERS = itertools.count(1)


@dataclass
class Trial:
    prompts: list[str] = field(default_factory=list)
    passed: bool = False
    grade: str = ""


def knowing(bug: RealBug) -> Callable[[str], str]:
    """Return a model that knows the fix, and gives it only if it is shown the lines that the fix changes or adjoins."""
    buggy, original = bug.buggy.splitlines(), bug.original.splitlines()
    changes = [op for op in difflib.SequenceMatcher(None, buggy, original, False).get_opcodes() if op[0] != "equal"]
    needed = []
    for _, start, end, _, _ in changes:
        before = [line for line in buggy[:start] if scanner.tokens(line)][-1:]
        needed += [line.strip() for line in buggy[start:end] or before if scanner.tokens(line)]
    diff = "\n".join(difflib.unified_diff(buggy, original, bug.file.name, bug.file.name, lineterm=""))
    return lambda prompt: (
        f"```diff\n{diff}\n```" if all(line in prompt for line in needed) else "I do not see the fault."
    )


def relayed(folder: Path) -> Callable[[str], str]:
    def answer(prompt: str) -> str:
        number = next(_NUMBERS)
        (folder / f"{number}.prompt.md").write_text(prompt, encoding="utf-8")
        while not (reply := folder / f"{number}.reply.md").exists():
            time.sleep(1)
        time.sleep(1)
        return reply.read_text(encoding="utf-8")

    return answer


def renamed(bug: RealBug, folder: Path) -> RealBug:
    """Return the bug in a copy of its test in which no comment, file, module or subject gives the project away."""
    project = bug.test.project()
    files = project.files().texts
    subjects = {
        word
        for name in (bug.test.repository.split("/")[1], bug.test.module)
        for word in re.findall(r"[a-z]{3,}\d*", name.lower())[:1]
    }
    names = {name: f"unit{number}" for number, name in enumerate(project.modules, 1)}
    names |= {path.name: f"part{number}{path.suffix}" for number, path in enumerate(files, 1)}
    whole = re.compile(rf"(?<![\w$])(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?![\w$])")

    def disguised(text: str) -> str:
        text = whole.sub(lambda found: names[found[0]], scanner.without_comments(text))
        pattern = rf"(?i)(?<![a-z])(?:{'|'.join(subjects)})(?![a-z])"
        return re.sub(pattern, lambda found: "ZED" if found[0].isupper() else "zed", text)

    for path in files:
        (folder / names[path.name]).write_text(disguised(path.read_bytes().decode("utf-8", "replace")), newline="")
    for data in project.data:
        (folder / disguised(data.name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(data.path, folder / disguised(data.name))
    test, file = bug.test, folder / names[bug.file.name]
    benches = tuple(folder / names[path.name] for path in test.testbench)
    test = replace(
        test, root=folder, design=folder / names[test.design.name], module=names[test.module], testbench=benches
    )
    return replace(bug, test=test, file=file, edits=((0, file.stat().st_size, disguised(bug.buggy)),))


async def try_bug(bug: RealBug, model: Callable[[str], str], working: asyncio.Lock) -> Trial:
    """Search on one bug. Only one search works at a time, but others may be waiting for their replies."""
    trial, loop = Trial(), asyncio.get_running_loop()

    def script(request: StubRequest) -> str:
        trial.prompts.append(request.prompt)
        loop.call_soon_threadsafe(working.release)
        reply = model(request.prompt)
        asyncio.run_coroutine_threadsafe(working.acquire(), loop).result()
        return reply

    with ProviderStub(script) as stub:
        provider = {"lab": ProviderSettings(stub.compatible_url, local=True)}
        settings = replace(SETTINGS, model="lab:model", providers=provider, candidates=1, depth=_ROUNDS - 1)
        settings = replace(settings, repair_seconds=0, request_seconds=7200)
        caller = Caller(lambda _: settings, bug.test.texts({bug.file: bug.buggy}), (bug.test.root,))
        request = FixRequest(bug.test.design, bug.test.module, {"testbench": bug.test.testbench}, record=False)
        async with working:
            found = await fix_design(caller, request)
            trial.passed = found.result.verdict.passed
            if trial.passed:
                patch = {change.file: change.source for change in found.result.changes}
                trial.grade = await asyncio.to_thread(grade, bug, found.project, patch)
    sizes = [count_tokens(prompt) for prompt in trial.prompts]
    print(
        f"{bug.name}: {found.result.verdict.status} {trial.grade}, prompts of {sizes} tokens",
        file=sys.stderr,
        flush=True,
    )
    return trial


async def try_all(bugs: list[RealBug], relay: Path | None) -> list[Trial]:
    working = asyncio.Lock()
    if relay is None:
        return [await try_bug(bug, knowing(bug), working) for bug in bugs]
    relay.mkdir(parents=True, exist_ok=True)
    return await asyncio.gather(*(try_bug(bug, relayed(relay), working) for bug in bugs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--relay", type=Path, metavar="FOLDER")
    parser.add_argument("--rename", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bugs = chosen_bugs(arguments)
        if arguments.rename:
            bugs = [renamed(bug, Path(tempfile.mkdtemp(dir=scratch)).resolve()) for bug in bugs]
        trials = dict(zip(bugs, asyncio.run(try_all(bugs, arguments.relay)), strict=True))
    print(
        "| Bugs | Count | Pass in round 1 | Within 3 | Behave as the original | Largest first prompt |\n"
        + "|---" * 6
        + "|"
    )
    for name, group in grouped(trials):
        first = sum(trial.passed and len(trial.prompts) == 1 for trial in group)
        right = sum(trial.grade in ("identical", "alike") for trial in group)
        largest = max((count_tokens(trial.prompts[0]) for trial in group if trial.prompts), default=0)
        print(f"| {name} | {len(group)} | {first} | {sum(trial.passed for trial in group)} | {right} | {largest:,} |")


if __name__ == "__main__":
    main()
