"""A testbench's strength, as the user is told of it."""

from autochip_lsp.api.check import verdict_sentence
from autochip_lsp.cancel import Cancel
from autochip_lsp.design.design_file import Design
from autochip_lsp.design.project import Project
from autochip_lsp.errors import SetupError
from autochip_lsp.judge import Judge
from autochip_lsp.mutation.score import Strength, is_weak, measure_strength
from autochip_lsp.results.commands import StrengthResult
from autochip_lsp.results.verdict import SETUP_STATUSES
from autochip_lsp.settings import Settings
from autochip_lsp.text.diagnostic import Diagnostic

_SECONDS = 20.0


def time_limit(seconds: object) -> float:
    """Return the time limit for the user's option, which may be None."""
    if seconds is None:
        return _SECONDS
    if not isinstance(seconds, int | float) or not 0 < seconds <= 86_400:
        raise SetupError(f"`seconds` must be a number above 0 and within a day, not {seconds!r}.", "usage")
    return seconds


def hints(strength: Strength) -> list[Diagnostic]:
    return [
        Diagnostic(survivor.place, "hint", "survivor", f"{survivor.sentence[0].upper()}{survivor.sentence[1:]}")
        for survivor in strength.survivors
    ]


def measure(
    project: Project, settings: Settings, seconds: float, cancel: Cancel | None = None, confined: bool = False
) -> Strength:
    """Seed bugs into a passing design for at most `seconds`, and count those that its testbench catches."""
    judge = Judge(project, settings, confined)
    if (verdict := judge.check(cancel)).status in SETUP_STATUSES:
        raise SetupError(verdict_sentence(project.design.name, verdict), "not-passing")
    return measure_strength(judge, None, seconds, cancel)


def strength_result(design: Design, strength: Strength) -> StrengthResult:
    return StrengthResult.of(
        strength,
        file=design.path,
        module=design.name,
        summary=_summary(design, strength),
        survived=len(strength.survivors),
        weak=is_weak(strength),
        survivors=hints(strength),
    )


def _summary(design: Design, strength: Strength) -> str:
    if not strength.seeded:
        return (
            f"No bug could be seeded into `{design.name}` and tried in the time given. If it has logic, give it longer."
        )
    share = 100 * strength.caught // strength.seeded
    said = [f"The testbench of {design.name} catches {strength.caught} of {strength.seeded} seeded bugs ({share}%)."]
    if is_weak(strength):
        said.append("It is weak: a pass says little.")
    if strength.survivors:
        said.append("Some survivors may change nothing that any testbench could see.")
    return " ".join(said)
