"""On real projects and with no history, how often is a faulty line among the first suspects?

python benchmarks/real_bugs.py BUGS.json CLONES [--part set-aside] [--only REGEX]

real_bug_set.py describes the list, and real_bug_collect.py makes one.
"""

import argparse
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from real_bug_set import SETTINGS, RealBug, add_arguments, chosen_bugs

from autochip_lsp.api.check import examine
from autochip_lsp.judge import Judge
from autochip_lsp.text.diagnostic import Place


@dataclass(frozen=True)
class Located:
    rank: int | None
    """Of the first suspect that holds a faulty line, from 1."""
    accused: bool
    """An error stands on the first suspect."""
    seconds: float
    """Processor time in this process, which leaves out the simulator's."""

    def within(self, count: int) -> bool:
        return self.rank is not None and self.rank <= count


def locate(judge: Judge, file: Path, lines: Sequence[int]) -> Located:
    def is_faulty(place: Place) -> bool:
        return place.file == file and any(place.line <= line <= place.end_line for line in lines)

    started = time.process_time()
    result = examine(judge)
    seconds = time.process_time() - started
    places = [suspect.place for suspect in result.explanation.failures[0].suspects] if result.explanation else []
    errors = [one.place for one in result.verdict.diagnostics if one.severity == "error"]
    rank = next((number for number, place in enumerate(places, 1) if is_faulty(place)), None)
    return Located(rank, bool(places) and places[0] in errors, seconds)


def row(name: str, results: Sequence[Located]) -> str:
    counts = [sum(one.within(top) for one in results) for top in (1, 3, 5)]
    counts += [sum(one.accused for one in results), sum(one.accused and not one.within(3) for one in results)]
    shares = [f"{count} ({count / len(results):.0%})" for count in counts]
    seconds = [one.seconds for one in results]
    return f"| {name} | {len(results)} | {' | '.join(shares)} | {statistics.median(seconds):.1f}, {max(seconds):.1f} |"


def report(groups: dict[str, list[Located]]) -> None:
    print(
        "| Bugs | Count | First | In three | In five | Error on a suspect | ...and fault not in three | Median, most s |"
    )
    print("|---" * 8 + "|")
    print("\n".join(row(name, results) for name, results in groups.items() if results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    results: dict[RealBug, Located] = {}
    for bug in chosen_bugs(parser.parse_args()):
        results[bug] = found = locate(Judge(bug.project(), SETTINGS), bug.file, bug.lines)
        print(f"{bug.name} ({bug.kind}): rank {found.rank}, error {found.accused}, {found.seconds:.1f} s", flush=True)
    groups = {}
    for part, aside in (("Set aside", True), ("Tuning", False)):
        for origin, real in (("all", (True, False)), ("real", (True,)), ("seeded", (False,))):
            chosen = [found for bug, found in results.items() if bug.test.set_aside == aside and bug.real in real]
            groups[f"{part}, {origin}"] = chosen
    report(groups)


if __name__ == "__main__":
    main()
