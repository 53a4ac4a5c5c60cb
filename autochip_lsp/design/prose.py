"""Prompts in which the spec is plain text, as benchmarks and the original AutoChip have them."""

import re

from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner


def as_comment(spec: str) -> str:
    prose = (re.sub(r"^\s*// ?", "", line.rstrip()) for line in lines.split(spec.strip()))
    return "".join(f"// {line}".rstrip() + "\n" for line in prose)


def commented(prompt: str, module: str | None) -> str:
    """Return the prompt as a design file: all before the module's last header is the spec, even code that it quotes."""
    heads = list(re.finditer(rf"\bmodule\s+{re.escape(module) if module else scanner.NAME}\s*[(#;]", prompt))
    start = heads[-1].start() if heads and scanner.code(prompt[heads[-1].start() :]).count(";") else len(prompt)
    in_comment = re.search(r"//[^\n]*$", prompt[:start]) and start < len(prompt) and not prompt[:start].endswith("\n")
    start = len(prompt) if in_comment else start
    return as_comment(prompt[:start]) + prompt[start:] if scanner.code(prompt[:start]).strip() else prompt
