"""What goes to a model and what comes back, whichever provider serves it."""

import math
from dataclasses import dataclass
from typing import Literal

# Verilog is denser than prose, for which four is the usual figure.
_CHARACTERS_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Request:
    """`depth` and `index` are the candidate's place in the search. Only replay reads them."""

    messages: tuple[Message, ...]
    max_tokens: int
    depth: int = 0
    index: int = 0


@dataclass(frozen=True)
class Usage:
    """Tokens read from a cache or written to one are part of `input_tokens`, and reasoning of `output_tokens`."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    estimated: bool = False
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage
    truncated: bool = False


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / _CHARACTERS_PER_TOKEN)


def estimate_usage(request: Request, output_tokens: int) -> Usage:
    prompt = sum(estimate_tokens(message.text) + 4 for message in request.messages)
    return Usage(prompt, min(output_tokens, request.max_tokens), estimated=True)


def most_input_tokens(request: Request) -> int:
    """Return the most tokens that a prompt can have: one for each byte, and room for the chat format's own."""
    return 64 + sum(len(message.text.encode("utf-8", "replace")) + 16 for message in request.messages)


def encodable(text: str) -> str:
    """Return the text without lone surrogates, which JSON from an editor or a server can carry and UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()
