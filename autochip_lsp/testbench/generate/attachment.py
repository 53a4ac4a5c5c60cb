"""Giving a project the testbench that its oracle stands for, and saying what a verdict from it rests on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.testbench.generate.generated_bench import Bench
from autochip_lsp.testbench.generate.reference.testbench import reference_bench
from autochip_lsp.testbench.generate.scoreboard import NEVER_KNOWN
from autochip_lsp.testbench.generate.vectors.columns import BadTable
from autochip_lsp.testbench.generate.vectors.testbench import FAILED_ROW, vectors_bench
from autochip_lsp.testbench.log import verilogeval
from autochip_lsp.text.diagnostic import Diagnostic, Place

MODEL_WRITTEN = (
    "The verdict rests on a model-written testbench that nobody has confirmed. Read {name} against the spec, then "
    "delete its first line."
)


@dataclass(frozen=True)
class Attached:
    bench: Bench

    @property
    def project(self) -> Project:
        return self.bench.project

    def remarks(self, passed: bool, output: str) -> list[Diagnostic]:
        """On a simulation that ran to its end. An error among them overrules a pass."""
        project, oracle = self.project, self.project.oracle
        found = []
        if project.drafted:
            message = MODEL_WRITTEN.format(name=project.drafted.name)
            found.append(Diagnostic(project.design.place, "information", "model-written", message))
        if oracle is not None and oracle.kind == "vectors":
            found += self._of_table(oracle.place, passed, output)
        elif oracle is not None and passed:
            found += self._of_reference(oracle.place, oracle.path.name, output)
        return found

    def _of_reference(self, place: Place, name: str, output: str) -> Iterator[Diagnostic]:
        if unknown := ", ".join(f"`{name}`" for name in dict.fromkeys(NEVER_KNOWN.findall(output))):
            message = (
                f"The reference left {unknown} unknown (X) throughout, so there was nothing to compare with. Have it "
                "drive every output; if its clock or reset was not recognised, name them with @clock and @reset."
            )
            yield Diagnostic(
                place, "warning" if verilogeval.read_outputs(output) else "error", "bad-reference", message
            )
        message = f"The module agrees with {name} on {self.bench.stimulus}. That is simulation and no proof."
        yield Diagnostic(self.project.design.place, "information", "simulated-reference", message)

    def _of_table(self, place: Place, passed: bool, output: str) -> Iterator[Diagnostic]:
        faults: dict[int, list[str]] = {}
        for row, name, got, wanted, _ in FAILED_ROW.findall(output):
            faults.setdefault(int(row), []).append(
                f"{name} is {_shown(got, wanted)}, expected {_shown(wanted, wanted)}"
            )
        for row, said in faults.items():
            if 0 < row <= len(self.bench.rows):
                message = f"Row {row} fails{self.bench.stimulus}: {'; '.join(said)}"
                yield Diagnostic(self.bench.rows[row - 1], "error", "failing-row", message)
        if passed and self.bench.unchecked:
            names = ", ".join(f"`{name}`" for name in self.bench.unchecked)
            yield Diagnostic(place, "information", "unchecked-output", f"The table does not check {names}.")


def attach(project: Project) -> Attached:
    """What is wrong with the oracle is in the `problems` of the result's project."""
    oracle = project.oracle
    if oracle is None or project.problems or project.generated:
        return Attached(Bench(project))
    try:
        return Attached((reference_bench if oracle.kind == "reference" else vectors_bench)(project, oracle))
    except SetupError as error:
        place = oracle.place
        if isinstance(error, BadTable):
            place = Place.of_line(oracle.path, oracle.texts[oracle.path], error.line)
        return Attached(Bench(replace(project, problems=(Diagnostic(place, "error", error.code, str(error)),))))


def _shown(bits: str, wanted: str) -> str:
    if len(bits) == 1:
        return bits
    if not (bits.isdigit() and wanted.isdigit()):
        return f"0b{bits}"
    return f"{int(bits, 2)} (0b{bits})" if len(bits) <= 8 else f"0x{int(bits, 2):x}"
