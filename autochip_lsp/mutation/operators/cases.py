"""The labels of `case` statements."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted
from autochip_lsp.mutation.rewrite.statements import above, below, edited, removal, removal_from_list
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.name_likeness import shared_words
from autochip_lsp.rtl.signals import BITWISE, SUMS, value_of
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_PATTERN = re.compile(r"(\d+'b)([01xz?]+)", re.IGNORECASE)
_MOST_VALUES = 32


def label_order(module: ModuleAnalysis) -> Iterator[Mutation]:
    for case in module.statements("CaseStatement"):
        patterns = [(label, _PATTERN.fullmatch(label.text)) for label in _labels(case)]
        if patterns and all(found for _, found in patterns):
            flipped = [label.to(found[1] + found[2][::-1]) for label, found in patterns if found]
            yield change(f"the bits of each label of `case` {quoted(case.parts[0].text)} reversed", *flipped)
        if case.tokens[0].text == "case" and any(found and found[2].strip("01") for _, found in patterns):
            unknown = any("x" in label.text.lower() for label, _ in patterns)
            yield becomes(case.tokens[0], "casex" if unknown else "casez")


def wrong_label(module: ModuleAnalysis) -> Iterator[Mutation]:
    for case in module.statements("CaseStatement"):
        arms = _arms(case)
        free = _free_labels(module, case)
        counts = Counter(label.text for label in _labels(case))
        for label in filter(module.in_focus, _labels(case)):
            yield from (becomes(label, text, cost=-0.8 * (counts[label.text] > 1)) for text in free[:8])
            if found := _PATTERN.fullmatch(label.text):
                for at, old in enumerate(found[2]) if case.tokens[0].text != "case" else ():
                    texts = (f"{found[1]}{found[2][:at]}{new}{found[2][at + 1 :]}" for new in "01?" if new != old)
                    yield from (becomes(label, text) for text in texts)
        for one, other in combinations(arms, 2) if len(arms) <= 8 else ():
            if len(one.parts) == len(other.parts) == 2:
                a, b = one.parts[0], other.parts[0]
                yield change(
                    f"the labels {quoted(a.text)} and {quoted(b.text)} swapped", a.to(b.text), b.to(a.text), cost=0.5
                )


def label_value(module: ModuleAnalysis) -> Iterator[Mutation]:
    for arm in module.module.find("StandardCaseItem"):
        for label in (label for label in arm.parts[:-1] if module.in_focus(label)):
            if literal := literal_of(label):
                size = min(literal.size or literal.value.bit_length() + 1, 16)
                values = [literal.value + 1, literal.value - 1, *(literal.value ^ 1 << bit for bit in range(size))]
                fitting = (value for value in dict.fromkeys(values) if 0 <= value < 2 ** (literal.size or 32))
                yield from (becomes(label, literal.written(value)) for value in fitting)
            for name in label.find("IdentifierName"):
                if signal := module.signals.get(name.name):
                    named = signal.role == "constant"
                    others = (s for s in module.signals.values() if s is not signal and (s.role == "constant") == named)
                    alike = [s.name for s in others if named or s.width == signal.width]
                    yield from (becomes(name, other) for other in module.likeliest(alike, name))


def moved_label(module: ModuleAnalysis) -> Iterator[Mutation]:
    for case in module.statements("CaseStatement"):
        arms = _arms(case)
        lists = [arm for arm in arms if len(arm.parts) > 2] or (arms if len(arms) <= 3 else [])
        for arm in lists:
            labels = arm.parts[:-1]
            for label in labels:
                out = removal_from_list(label, labels) if len(labels) > 1 else removal(arm)
                if case.child("DefaultCaseItem"):
                    yield change(f"{quoted(label.text)} left to the default arm", out)
                for other in (other for other in arms if other is not arm and len(labels) > 1):
                    sentence = f"{quoted(label.text)} moved to the arm {quoted(other.parts[-1].text)}"
                    yield change(sentence, out, other.parts[-2].after(f", {label.text}"), cost=0.1)
        for text in _free_labels(module, case):
            for arm in {arm.parts[-1].text: arm for arm in reversed(arms)}.values():
                yield change(
                    f"{quoted(text)} added to the arm {quoted(arm.parts[-1].text)}", arm.parts[-2].after(f", {text}")
                )


def missing_arm(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add an arm for a value that has none, like the arm before it, with a signal that nothing reads, or with a state."""
    for case in module.statements("CaseStatement"):
        arms = [arm for arm in _arms(case) if arm.parts[-1].kind == "ExpressionStatement" and module.inside(arm)]
        model = module.inside(arms[-1])[0] if len(arms) > 1 else None
        free = _free_labels(module, case) if model else []
        for label in sorted(free, key=lambda text: text in module.signals and len(module.uses(text)) > 0)[:6]:
            assert model is not None
            width = module.width(model.left)
            names = [s.name for s in module.signals.values() if s.width == width and not module.is_read(s.name)]
            names = sorted(names, key=lambda name: -shared_words(label, name))[:3]
            names += module.states(model.right.name)[:6] if module.role(model.right) == "constant" else []
            for value in dict.fromkeys([*names, *_other_operations(module, arms)]):
                text = f"{label}: {edited(model.statement, [model.right.to(value)])}"
                yield change(f"{quoted(text)} added", below(_arms(case)[-1], text), cost=0.1 * len(free[:4]))


def _other_operations(module: ModuleAnalysis, arms: list[SyntaxNode]) -> list[str]:
    """Return the operations on its two operands that an ALU's `case` lacks."""
    values = [module.inside(arm)[0].right for arm in arms]
    sums = [value for value in values if value.kind in (*SUMS, *BITWISE) and not any(p.parts for p in value.parts)]
    marks = {value.tokens[0].text for value in values if len(value.parts) == 2 and value.tokens}
    lacking = [mark for mark in ("+", "-", "&", "|", "^", "<<", ">>", "<", "*") if mark not in marks and len(sums) > 1]
    return [edited(sums[0], [sums[0].tokens[0].to(mark)]) for mark in lacking]


def missing_default_arm(module: ModuleAnalysis) -> Iterator[Mutation]:
    for case in module.statements("CaseStatement"):
        if case.child("DefaultCaseItem") is None and (arms := _arms(case)):
            simple = [a for a in module.inside(case) if module.is_constant(a.right) and a.left.kind == "IdentifierName"]
            for text in list(dict.fromkeys(f"default: {a.statement.text}" for a in simple))[:8]:
                last = case.tokens[-1]
                indent = module.text[module.text.rfind("\n", 0, arms[0].start) + 1 : arms[0].start]
                extra = indent[last.start - module.text.rfind("\n", 0, last.start) - 1 :] if not indent.strip() else ""
                yield change(f"{quoted(text)} added", above(last, extra + text))


def _arms(case: SyntaxNode) -> list[SyntaxNode]:
    return [part for part in case.parts if part.kind == "StandardCaseItem" and len(part.parts) > 1]


def _labels(case: SyntaxNode) -> list[SyntaxNode]:
    return [label for arm in _arms(case) for label in arm.parts[:-1]]


def _free_labels(module: ModuleAnalysis, case: SyntaxNode) -> list[str]:
    """Return the values that no arm names, written like those that one does."""
    labels = _labels(case)
    taken = {value_of(label, module.signals) for label in labels}
    if not labels or None in taken:
        return []
    if module.role(labels[0]) == "constant":
        return [name for name in module.states(labels[0].name) if module.signals[name].value not in taken]
    literal, width = literal_of(labels[0]), module.width(case.parts[0])
    if literal is None or width is None or 2**width > _MOST_VALUES:
        return []
    return [literal.written(value) for value in range(2**width) if value not in taken]
