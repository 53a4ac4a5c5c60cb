"""Finding the module in a model's reply."""

import re

from autochip_lsp.design.project import Project
from autochip_lsp.text import lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import interface, mentioned
from autochip_lsp.verilog.parser import parse
from autochip_lsp.verilog.rewrite.rename import renamed

_THOUGHT = re.compile(r"<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(
    r"(?:```+|^[ \t]*~~~+)[ \t]*(?:[\w+#.-]+[ \t]*(?=\n)|(?:system)?verilog\b)?", re.MULTILINE | re.IGNORECASE
)
# What follows the name tells a module from the word in a sentence.
_HEAD = re.compile(
    rf"\bmodule\s+({scanner.NAME})\s*(?:(?://[^\n]*|/\*.*?\*/)\s*)*(?:#\s*\(|import\s|;(?=\s*(?:\n|//|endmodule|\w+[^\n]*;))"
    r"|\((?=\s*(?:(?:input|output|inout)\b|/[/*]|\(\*|`|\.|\)\s*;|[\w\s,]*(?:\)\s*;|/[/*]))))",
    re.DOTALL,
)
_STATEMENT = re.compile(
    r"^[ \t]*(?:assign|always\w*|initial|wire|reg|logic|integer|localparam|parameter|typedef|enum|genvar|generate|function"
    r"|input|output|and|or|xor|not|nand|nor|xnor|buf|\w+\s+\w+\s*\(\s*\.)\b[^\n]*(?:[;,({]|\bbegin\b|@)",
    re.MULTILINE,
)
_LOOSE = re.compile(
    r"^[ \t]*`(?:define|undef|include)\b(?:\\\n|[^\n])*|^[ \t]*(?:typedef\b(?:[^;{]|\{[^}]*\})*|import\s[^;]*);", re.M
)


def extract_module(reply: str, project: Project) -> str | None:
    """Return the text to put in place of the user's module: the reply's last version of it, with the helpers that it needs."""
    name = project.design.name
    blocks = blocks_of(answer_of(reply))
    found = [(module, text, block) for block in blocks for module, text in modules_in(block)]
    named = [entry for entry in found if entry[0] == name]
    chosen = _last_complete(named) or _body_alone(blocks, project) or _misnamed(found, project)
    if chosen is None:
        return None
    _, text, block = chosen
    defined = {module: text for module, text, _ in found if module != name}
    helpers: list[str] = []
    waiting = sorted(mentioned(text))
    for used in waiting:
        # The user's own submodule wins over the model's copy. A copy of the testbench's is kept for the gate to see.
        if used in defined and (used not in project.offered):
            helpers.append(defined.pop(used))
            waiting += sorted(mentioned(helpers[-1]))
    return "\n\n".join(filter(None, [_preamble(block, project), text, *helpers]))


def extract_lines(reply: str) -> str | None:
    """Return the reply's last code block, or all of a reply that is only code."""
    pieces = _FENCE.split(answer_of(reply))
    code = pieces[1::2] or [piece for piece in pieces if re.search(r"(?:;|\bend\w*)\s*$", scanner.code(piece))]
    return code[-1] if code else None


def answer_of(reply: str) -> str:
    """Return a reply without the model's thoughts."""
    return _THOUGHT.sub("", lines.with_newline(reply).replace("\xa0", " "))


def blocks_of(reply: str) -> list[str]:
    """Return the fenced blocks, and after them the prose between, in case the code stands there."""
    pieces = _FENCE.split(reply)
    fenced = pieces[1::2]
    return fenced if any("endmodule" in block for block in fenced) else [*fenced, *pieces[::2]]


def modules_in(block: str) -> list[tuple[str, str]]:
    """Return the name and text of each complete module."""
    found, done = [], 0
    code = scanner.code(block)
    for head in _HEAD.finditer(block):
        commented = code[head.start()] == " " and "/" in block[block.rfind("\n", 0, head.start()) + 1 : head.start()]
        if head.start() < done or commented:
            continue
        spans = scanner.modules(block[head.start() :])
        if spans and spans[0].closed:
            done = head.start() + spans[0].end
            found.append((head.group(1), block[head.start() : done]))
    return found


def _last_complete(named: list[tuple[str, str, str]]) -> tuple[str, str, str] | None:
    """Return the last whole version of a module.

    A model that quotes the faulty module does so before its answer; an outline with `...` may come after it.
    """
    with_body = [entry for entry in named if interface(entry[1]).has_body] or named
    whole = [entry for entry in with_body if not re.search(r"\.\.\.", scanner.code(entry[1]))] or with_body
    return whole[-1] if whole else None


def _body_alone(blocks: list[str], project: Project) -> tuple[str, str, str] | None:
    """Return the module of a reply that goes on from the header that it was shown, or that forgets `endmodule`."""
    name = project.design.name
    for block in reversed(blocks):
        head = _HEAD.search(block)
        if head and head.group(1) == name and "endmodule" not in block[head.start() :]:
            text = f"{block[head.start() :].rstrip()}\nendmodule"
            if not parse(text).errors and interface(text).has_body:
                return name, text, block
        part = block[: head.start()] if head else block
        if first := _STATEMENT.search(part):
            body, closed, _ = part[first.start() :].partition("endmodule")
            ansi = re.search(r"\b(?:input|output)\b", scanner.code(project.header).partition(";")[0])
            redeclares = not ansi and re.search(r"\b(?:input|output)\b", scanner.code(body))
            header = project.header.partition(";")[0] + ";" if redeclares else project.header
            text = f"{header}\n{body.rstrip()}\nendmodule"
            if closed or (not head and not parse(text).errors and not any("endmodule" in other for other in blocks)):
                return name, text, ""
    return None


def _misnamed(found: list[tuple[str, str, str]], project: Project) -> tuple[str, str, str] | None:
    """Return a module under another name, if it has the ports that are wanted."""
    promised = project.interface_of(project.design.name)
    wanted = {port.name for port in promised.ports} if promised else set()
    with_ports = [entry for entry in found if interface(entry[1]).ports and entry[0] not in project.offered]
    outermost = [entry for entry in with_ports if not any(entry[0] in mentioned(other[1]) for other in with_ports)]
    fitting = [entry for entry in outermost if {port.name for port in interface(entry[1]).ports} == wanted]
    if not (chosen := _last_complete(fitting or outermost)):
        return None
    old, text, block = chosen
    return (
        project.design.name,
        renamed(text, {old: project.design.name}),
        block,
    )


def _preamble(block: str, project: Project) -> str:
    """Return the macros, includes and types from above the modules, unless the user's file has them already."""
    head = _HEAD.search(block)
    above = scanner.without_comments(block[: head.start()]) if head else ""
    present = scanner.fingerprint(project.design.text[: project.design.start])
    packages = re.findall(r"(?s)\bpackage\s.*?\bendpackage\b", above)
    loose = [found.group().strip() for found in _LOOSE.finditer(re.sub(r"(?s)\bpackage\s.*?\bendpackage\b", "", above))]
    known = set(project.units)
    fresh = [package for package in packages if not scanner.packages(package) & known]
    return "\n".join(piece for piece in (*fresh, *loose) if scanner.fingerprint(piece) not in present)
