"""Correcting a sum of products over a few inputs, which is a truth table written as logic.

The right terms stay, the wrong ones go, and the fewest that cover the rest come in. This is only done where the
testbench shows nearly every row, and never makes the expression much longer: it is no way to memorise a trace.
"""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise, product
from operator import and_, or_

from autochip_lsp.judge.batch.score import Expected
from autochip_lsp.mutation.mutation import Mutation, quoted
from autochip_lsp.rtl.dataflow import Assignment, ModuleAnalysis, anatomies, items
from autochip_lsp.rtl.signals import value_of
from autochip_lsp.rtl.truth_table import ANDS, ORS, input_tables, table_of
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_MOST_INPUTS = 7
_SEEN_SHARE = 0.75
_EXTRA_LITERALS = 4


def solved_products(text: str, expected: Expected) -> list[Mutation]:
    found: list[Mutation] = []
    for module in anatomies(text)[:1]:
        inputs, outputs = _columns(module, expected.inputs), _columns(module, expected.outputs)
        for assignment in module.assignments:
            process, target = assignment.process, _bit(module, assignment.left)
            plain = process is None or (not process.edges and assignment.statement in items(process.body))
            read = [_bit(module, part) for part in assignment.right.find(*NAMES) if not part.above("ElementSelect")]
            if plain and target in outputs and all(name in inputs for name in read):
                for names in ([name for name in inputs if name in read], list(inputs)):
                    if table := _table(expected, [inputs[name] for name in names], outputs[target]):
                        found += _solved(module, assignment, names, *table)
                        break
    return found


def _columns(module: ModuleAnalysis, ports: tuple[tuple[str, int], ...]) -> dict[str, int]:
    """Where each bit of these ports stands in a row of the trace."""
    found, at = {}, 1
    for name, width in ports:
        left, right = (module.signals[name].bounds if name in module.signals else None) or (width - 1, 0)
        for n in range(width):
            found[name if width == 1 else f"{name}[{left - n if left > right else left + n}]"] = at + n
        at += width + 1
    return found


def _bit(module: ModuleAnalysis, part: SyntaxNode) -> str:
    selects = part.find("BitSelect")
    return f"{part.name}[{value_of(selects[0].parts[0], module.signals)}]" if selects else part.text


def _table(expected: Expected, columns: list[int], target: int) -> tuple[int, int] | None:
    """The rows that must be 1 and 0, as sets of bits. None if these inputs do not decide it, or too few rows were seen."""
    if not 0 < len(columns) <= _MOST_INPUTS:
        return None
    rows = {"0": 0, "1": 0, "x": 0}
    for given, wanted in zip(expected.given, expected.wanted, strict=True):
        bits = "".join(chr(given[column]) for column in reversed(columns))
        if not bits.strip("01"):
            rows[chr(wanted[target]).replace("z", "x")] |= 1 << int(bits, 2)
    seen = reduce(or_, rows.values()).bit_count()
    return None if rows["0"] & rows["1"] or seen < _SEEN_SHARE * 2 ** len(columns) else (rows["1"], rows["0"])


def _solved(module: ModuleAnalysis, assignment: Assignment, names: list[str], on: int, off: int) -> Iterator[Mutation]:
    truth, everything = input_tables(names)
    root = assignment.right.bare
    old = _rows(module, root, truth, everything)
    if old is None or not (old & off or on & ~old):
        return
    # A product of sums is the same problem with 0 and 1, AND and OR exchanged.
    dual = sum(term.bare.kind in ORS for term in root.terms(ANDS)) > 1 and root.kind in ANDS
    on, off, flip = (off, on, everything) if dual else (on, off, 0)
    double = any(part.kind.startswith("Logical") for part in root.walk())
    outer, inner = (mark * (1 + double) for mark in ("&|" if dual else "|&"))
    terms = root.terms(ANDS if dual else ORS)
    covers = {term.text: (_rows(module, term, truth, everything) or 0) ^ flip for term in terms}
    right = {text: rows for text, rows in covers.items() if rows & on and not rows & off}
    primes: dict[str, int] = {}
    for signs in sorted(product((None, True, False), repeat=len(names)), key=lambda signs: -signs.count(None)):
        chosen = [(name, sign) for name, sign in zip(names, signs, strict=True) if sign is not None]
        rows = reduce(and_, (truth[name] if sign else ~truth[name] for name, sign in chosen), everything)
        if chosen and rows & on and not rows & off and not any(rows | other == other for other in primes.values()):
            words = [name if sign != dual else "~!"[double] + name for name, sign in chosen]
            primes[f"({f' {inner} '.join(words)})" if len(words) > 1 else words[0]] = rows
    cover = _cover(on, right if 2 * len(right) >= len(terms) else {}, primes)
    # A term that stays keeps the comment after it.
    gaps = {one.text: module.text[one.end : other.start] for one, other in pairwise(terms)}
    usual = re.sub(r"[ \t]*(?://[^\r\n]*|/\*.*?\*/)", "", next(iter(gaps.values()), f" {outer} "), flags=re.DOTALL)
    text = "".join(term + gaps.get(term, usual) for term in cover[:-1]) + "".join(cover[-1:])
    text = text[1:-1] if len(cover) == 1 and text in primes and text[0] == "(" else text
    if sum(term.count(inner) + 1 for term in cover) <= len(root.find(*NAMES)) + _EXTRA_LITERALS and (cover or not dual):
        gone, new = [t for t in covers if t not in cover], [t for t in cover if t not in covers]
        said = [
            f"{', '.join(map(quoted, group))} {verb}" for group, verb in ((gone, "removed"), (new, "added")) if group
        ]
        sentence = f"the truth table of `{assignment.left.text}` corrected: {'; '.join(said)}"
        cost = min(1.0 + 0.25 * (len(gone) + len(new)), 2.4)
        yield Mutation(sentence, (assignment.right.to(text or "1'b0"),), cost, "solved-products")


def _cover(on: int, kept: dict[str, int], primes: dict[str, int]) -> list[str]:
    chosen = dict(kept)
    while (left := on & ~reduce(or_, chosen.values(), 0)) and primes:
        best = max(primes, key=lambda text: (primes[text] & left).bit_count())
        chosen[best] = primes[best]
    for text in sorted(chosen, key=len, reverse=True):
        if not on & ~reduce(or_, (rows for other, rows in chosen.items() if other != text), 0):
            del chosen[text]
    return list(chosen)


def _rows(module: ModuleAnalysis, part: SyntaxNode, truth: dict[str, int], everything: int) -> int | None:
    """The rows in which an expression is 1; None if it is more than AND, OR and NOT."""

    def leaf(node: SyntaxNode) -> int | None:
        if literal := literal_of(node):
            return everything * (literal.value & 1)
        return truth.get(_bit(module, node)) if node.kind in NAMES else None

    return table_of(part, leaf, everything, (*ANDS, *ORS))
