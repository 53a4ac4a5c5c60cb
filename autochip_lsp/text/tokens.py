"""Estimating how many of a model's tokens a text with code takes."""

import re

# Tokenizers cut words into pieces, and give digits and punctuation a token for every one or two.
_TOKEN = re.compile(r" ?[A-Za-z]{1,6}|\d{1,2}|\s{2,16}| ?[^\sA-Za-z\d]|\s")


def count_tokens(text: str) -> int:
    return max(len(_TOKEN.findall(text)), len(text) // 3)


def first_tokens(text: str, count: int) -> str:
    return "".join(_TOKEN.findall(text)[:count])
