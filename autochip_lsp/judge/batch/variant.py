"""A variant's text, made fit to be compiled beside many others."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from autochip_lsp.simulators.process.runner import ProcessResult
from autochip_lsp.simulators.simulator import Monitor
from autochip_lsp.text import edits
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import ancestors, is_legacy, kind, parse
from autochip_lsp.verilog.rewrite.rename import renamed

TRACE = "autochip_trace.txt"
NUMBER = re.compile(r"autochip_v(\d+)_")
_SIDE_EFFECT = re.compile(r"(?<![\w$])\$(?:finish|stop|fatal|error|(?:display|write|strobe|monitor)[bho]?)\b[^;]*;")
_STEPS_AT_ONE_TIME = 20_000


@dataclass(frozen=True)
class Harness:
    """What a batch changes in the scratch copy of the testbench, and what it adds."""

    changes: tuple[tuple[str, str], ...]
    beside: Monitor


@dataclass(frozen=True)
class BatchOutput:
    finished: ProcessResult
    trace: bytes
    """What the harness wrote to its file, which is quicker than a pipe that Python has to keep emptying."""


def name_of(module: str, number: int) -> str:
    return f"autochip_v{number}_{module}"


def numbered(text: str, names: Iterable[str], number: int, roots: Collection[str] = ()) -> str:
    """Return the text with these modules under the names that they have in one variant."""
    return renamed(text, {name: name_of(name, number) for name in names}, roots)


def with_keywords(text: str, legacy: bool) -> str:
    return f'`begin_keywords "1364-2005"\n{text}\n`end_keywords' if legacy else text


def split(module: str) -> tuple[str, str, list[str]]:
    """What stands outside the modules of a text, the modules, and their names."""
    bare = scanner.without_comments(module)
    spans = scanner.modules(bare)
    outside = edits.apply(bare, [edits.TextEdit(span.start, span.end, "") for span in spans]).strip()
    return outside, "\n".join(bare[span.start : span.end] for span in spans), [span.name for span in spans]


def variant(text: str, names: list[str], number: int, guarded: bool) -> str:
    """The modules under names of their own, with Icarus's messages about them carrying `number`."""
    legacy = is_legacy(text)
    if "$" in text:
        calls = _SIDE_EFFECT.finditer(scanner.code(text))
        text = edits.apply(text, [edits.TextEdit(*call.span(), "begin end") for call in calls])
    text = numbered(_with_guards(text, number) if guarded else text, names, number)
    return with_keywords(f'`line 1 "{name_of("", number)}" 0\n{text}', legacy)


def guard(count: int) -> Monitor:
    """`alive` turns false for good once a variant has taken too many steps at one instant."""
    text = f"""module autochip_guard;
        int steps [0:{count}]; real stamp [0:{count}];
        function alive(input integer n);
            if (steps[n] < {_STEPS_AT_ONE_TIME}) begin
                if (stamp[n] != $realtime) begin stamp[n] = $realtime; steps[n] = 0; end
                steps[n] = steps[n] + 1;
            end
            alive = steps[n] < {_STEPS_AT_ONE_TIME};
        endfunction
        endmodule"""
    return Monitor(text, ("autochip_guard",))


def _with_guards(text: str, number: int) -> str:
    """Every process and loop asks before it goes round, so that a variant that would hang only stops itself."""
    source, alive = parse(text), f"autochip_guard.alive({number})"
    changes = []
    for node in source.find("AlwaysBlock", "AlwaysCombBlock", "AlwaysLatchBlock"):
        body = node.statement.statement if kind(node.statement) == "TimingControlStatement" else node.statement
        start = source.span(body)[0]
        changes.append(edits.TextEdit(start, start, f" if ({alive}) "))
    for node in source.find("ForLoopStatement", "LoopStatement"):
        condition = node.stopExpr if kind(node) == "ForLoopStatement" else node.expr
        # A function may be needed as a constant, which a call to another module would spoil.
        in_function = any(kind(above) == "FunctionDeclaration" for above in ancestors(node))
        if condition is not None and not in_function and not source.text_of(node).startswith("repeat"):
            start, end = source.span(condition)
            changes += [edits.TextEdit(start, start, f"{alive} && ("), edits.TextEdit(end, end, ")")]
    return edits.apply(text, changes)
