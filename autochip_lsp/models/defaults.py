"""The models that are asked when the user names none, and the days on which they retire."""

import os
from dataclasses import dataclass
from datetime import UTC, date, datetime

from autochip_lsp.errors import SetupError

DEFAULTS = {
    "openai": ("openai:gpt-4o-mini", "openai:gpt-4o"),
    "anthropic": ("anthropic:claude-haiku-5-5", "anthropic:claude-sonnet-5-5"),
}
"""By provider, in order of preference: a cheap model, then a strong one."""


@dataclass(frozen=True)
class Retirement:
    day: date
    """The first day without the model, as the provider's SDK announces it."""
    successor: str


RETIREMENTS = {
    "openai:gpt-4o-mini": Retirement(date(2027, 1, 14), "openai:gpt-6-luna"),
    "openai:gpt-4o": Retirement(date(2027, 1, 14), "openai:gpt-6.2-sol"),
}


def in_service(name: str) -> str:
    """Return the model's name, or its successor's if it has retired."""
    retirement = RETIREMENTS.get(name)
    return in_service(retirement.successor) if retirement and _today() >= retirement.day else name


def _today() -> date:
    fixed = os.environ.get("AUTOCHIP_TODAY")
    try:
        return date.fromisoformat(fixed) if fixed else datetime.now(UTC).date()
    except ValueError:
        raise SetupError("AUTOCHIP_TODAY is no date. Write it as 2027-01-13, or unset it.", "bad-setting") from None
