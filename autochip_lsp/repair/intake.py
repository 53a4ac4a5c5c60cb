"""Getting an offered module ready for the search: mended until it compiles."""

from autochip_lsp.cancel import Cancel
from autochip_lsp.judge import Judge, Verdict
from autochip_lsp.mutation.mutation import Mutation, applied, in_sequence, replayed
from autochip_lsp.repair.code_smells import flaws
from autochip_lsp.repair.frontier import within
from autochip_lsp.repair.quickfix.fix_table import mends
from autochip_lsp.repair.variant import Origin, Variant
from autochip_lsp.verilog.module_interface import interface

_ROUNDS = 10


def taken_in(judge: Judge, module: str, verdict: Verdict, region: tuple[int, int], cancel: Cancel) -> Variant | None:
    """None for a module that cannot be made to compile, that the judge refuses, or that has no body."""
    text, steps = module, tuple[Mutation, ...]()
    for _ in range(_ROUNDS):
        if verdict.status not in ("compile-error", "rejected"):
            break
        offered = [change for _, change in mends(judge.project, text, verdict.diagnostics)]
        chain = in_sequence(c for c in offered if (new := applied(text, c)) is not None and within(region, text, new))
        if not chain:
            break
        text, steps = replayed(text, chain), steps + chain
        verdict = judge.verdict(text, cancel)
    if verdict.status not in ("pass", "mismatch", "timeout", "no-verdict"):
        return None
    if not interface(text, judge.project.design.name).has_body:
        return None
    return Variant(Origin(module, text, verdict, flaws(text)), text, steps)
