"""Keeping what variants read out of the sensitivity of the `always @*` that they are built into.

A process that gives a variable a default and then another value wakes every reader, although nothing has changed. Two
such processes wake each other for ever once each reads the other's variable, and so one variant would hang its whole
batch. So the process waits on a copy of its own text that never runs, and on a net that passes real changes only.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from autochip_lsp.rtl.dataflow import ALWAYS
from autochip_lsp.rtl.signals import ROUTINES
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_WORD = re.compile(scanner.NAME)
_SCOPES = ("ModuleDeclaration", "GenerateBlock")
_DECLARATIONS = ("DataDeclaration", "NetDeclaration", "ImplicitAnsiPort", "PortDeclaration")
_NOT_BITS = ("RealType", "RealTimeType", "ShortRealType", "StringType", "EventType")

Wrap = tuple[SyntaxNode, str, str]
"""A node, and text to put before it and after it."""


def own_sensitivity(additions: Iterable[tuple[SyntaxNode, str]], selector: str) -> Iterator[Wrap]:
    """Yield what to put around each combinational process, given each statement and the text that is added to it."""
    words = defaultdict[SyntaxNode, set[str]](set)
    for statement, text in additions:
        if (process := statement.above(*ALWAYS)) is not None:
            words[process].update(_WORD.findall(text))
    for process, used in words.items():
        body = process.parts[-1]
        is_implicit = body.kind == "TimingControlStatement" and body.parts[0].kind == "ImplicitEventControl"
        is_listed = process.parent is not None and process.parent.kind in (*_SCOPES, "GenerateRegion")
        if is_implicit and is_listed and (new := sorted(used & _unread(process))):
            net, joined, inner = f"autochip_w{process.number}", f"{{{', '.join(new)}}}", body.parts[-1]
            # Only inside a generate block does Icarus know every signal's width in time.
            yield process, f"if (1) begin : {net} wire [$bits({joined})-1:0] moved = ~{joined}; end ", ""
            yield body, "begin ", " end "
            wait = f"if ({selector}.never) begin : autochip_c{process.number} $write({net}.moved, {selector}.variant);"
            yield body.parts[0], "", f" {wait} {inner.text} end "


@lru_cache(maxsize=256)
def _unread(process: SyntaxNode) -> frozenset[str]:
    """Return the plain signals that a process could name, but does not."""
    found = set()
    for part in (process.above("ModuleDeclaration") or process).find("Declarator"):
        declaration, scope = part.parent, part.above(*_SCOPES, *ALWAYS, *ROUTINES, "InitialBlock")
        visible = scope is not None and scope.kind in _SCOPES and scope.holds(process) and part.end < process.start
        plain = declaration is not None and declaration.kind in _DECLARATIONS and not declaration.find(*_NOT_BITS)
        if visible and plain and not part.child("VariableDimension"):
            found.add(part.name)
    return frozenset(found.difference(process.mentions()))
