"""A testbench's strength, as the user is told of it."""

from autochip_lsp.design.design_file import Design
from autochip_lsp.errors import SetupError
from autochip_lsp.mutation.score import Strength, is_weak
from autochip_lsp.text.diagnostic import Diagnostic

_SECONDS = 20.0


def time_limit(seconds: object) -> float:
    """From the user's option, which may be None."""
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


def summary(design: Design, strength: Strength) -> str:
    if not strength.seeded:
        return (
            f"No bug could be seeded into `{design.name}` and tried in the time given. If it has logic, give it longer."
        )
    said = [f"The testbench of {design.name} catches {strength.caught} of {strength.seeded} seeded bugs"]
    said[0] += f" ({100 * strength.caught // strength.seeded}%)."
    said += ["It is weak: a pass says little."] * is_weak(strength)
    said += ["Some survivors may change nothing that any testbench could see."] * bool(strength.survivors)
    return " ".join(said)


def as_json(design: Design, strength: Strength) -> dict[str, object]:
    return {
        "file": str(design.path),
        "module": design.name,
        "summary": summary(design, strength),
        "seeded": strength.seeded,
        "caught": strength.caught,
        "survived": len(strength.survivors),
        "weak": is_weak(strength),
        "survivors": [hint.as_json() for hint in hints(strength)],
    }
