"""The table of rules. A rule is a function from a module to the changes that it suggests.

To add one, write the function and give it a row. Its tier says how soon it is tried, and its cost how much a change
of that kind counts against a repair when several pass.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from autochip_lsp.cancel import Cancel
from autochip_lsp.mutation.mutation import Mutation
from autochip_lsp.mutation.operators import (
    branches,
    cases,
    idioms,
    instances,
    loops,
    memories,
    missing_operands,
    missing_statements,
    names,
    omissions,
    operands,
    operators,
    resets,
    siblings,
    slices,
    statements,
    timing,
    undriven,
    vectors,
    widths,
)
from autochip_lsp.rtl.dataflow import ModuleAnalysis, MutationPoint, anatomies
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.syntax_tree import readable


@dataclass(frozen=True)
class Rule:
    suggest: Callable[[ModuleAnalysis], Iterator[Mutation]]
    tier: int
    cost: float
    anywhere: bool = False
    """Right code seldom gives it anything cheap to suggest, so that is tried even away from the suspect lines."""

    @property
    def name(self) -> str:
        return self.suggest.__name__.replace("_", "-")


RULES = (
    Rule(resets.reset_timing, 0, 0.3),
    Rule(resets.reset_polarity, 0, 0.8),
    Rule(resets.clock_edge, 0, 1.2),
    Rule(resets.initial_value, 0, 1.0),
    Rule(resets.missing_reset, 0, 0.8),
    Rule(resets.needless_reset, 0, 1.0),
    Rule(timing.assignment_kind, 0, 0.8),
    Rule(timing.sensitivity, 0, 0.3),
    Rule(timing.made_combinational, 0, 1.0),
    Rule(timing.made_registered, 0, 1.2),
    Rule(timing.second_driver, 0, 0.5),
    Rule(operands.early_state, 0, 1.0),
    Rule(statements.missing_default, 0, 1.0),
    Rule(statements.swapped_branches, 0, 1.0),
    Rule(cases.label_order, 0, 1.2),
    Rule(vectors.one_hot_index, 0, 1.0),
    Rule(vectors.shifted_indices, 0, 1.2),
    Rule(vectors.bit_order, 0, 1.0),
    Rule(vectors.extension, 0, 1.0),
    Rule(vectors.signedness, 0, 1.0),
    Rule(idioms.logical_or_bitwise, 0, 0.7),
    Rule(idioms.half_signed, 0, 0.7),
    Rule(idioms.lost_carry, 0, 0.8),
    Rule(idioms.precedence, 1, 1.0),
    Rule(idioms.other_gate, 1, 1.1),
    Rule(idioms.choice_order, 1, 1.1),
    Rule(idioms.exclusive_branches, 1, 1.3),
    Rule(idioms.slice_width, 2, 1.2),
    Rule(idioms.missing_offset, 2, 1.3),
    Rule(omissions.missing_scale, 0, 0.9),
    Rule(omissions.missing_enable, 0, 0.8),
    Rule(omissions.missing_range, 0, 0.9),
    Rule(omissions.sibling_pattern, 0, 0.9),
    Rule(omissions.shift_fill, 1, 1.1),
    Rule(omissions.extra_else, 1, 1.1),
    Rule(omissions.missing_minus, 1, 1.2),
    Rule(omissions.missing_addend, 2, 1.4),
    Rule(omissions.missing_zero_test, 2, 1.5),
    Rule(operators.wrong_operator, 1, 1.0),
    Rule(operators.polarity, 1, 1.0),
    Rule(operators.extra_term, 1, 1.0),
    Rule(operands.wrong_constant, 1, 1.0),
    Rule(operands.wrong_state, 1, 1.0),
    Rule(operands.off_by_one, 1, 1.2),
    Rule(loops.loop_bound, 1, 1.0),
    Rule(operands.swapped_signals, 1, 1.4),
    Rule(vectors.wrong_index, 1, 1.0),
    Rule(vectors.register_width, 1, 1.1),
    Rule(statements.extra_statement, 1, 1.0),
    Rule(statements.extra_guard, 1, 1.3),
    Rule(statements.priority, 1, 1.2),
    Rule(statements.missing_else, 1, 1.3),
    Rule(cases.moved_label, 1, 1.0),
    Rule(cases.missing_default_arm, 1, 1.2),
    Rule(operands.wrong_signal, 2, 1.3),
    Rule(operands.swapped_connections, 2, 1.2),
    Rule(operands.far_constant, 2, 1.6),
    Rule(operators.missing_product, 2, 1.4),
    Rule(statements.statement_order, 2, 1.4),
    Rule(statements.misplaced_statement, 2, 1.4),
    Rule(statements.missing_assignment, 2, 1.6),
    Rule(cases.wrong_label, 2, 1.4),
    Rule(operators.missing_term, 3, 1.6),
    Rule(operators.missing_factor, 3, 1.6),
    Rule(operands.constant_for_signal, 3, 1.7),
    Rule(statements.missing_guard, 3, 1.8),
    Rule(statements.missing_transition, 3, 1.9),
)
FOR_A_FEW_LINES = (
    Rule(instances.undeclared_nets, 0, 0.0, anywhere=True),
    Rule(missing_operands.bare_constant, 0, -0.6, anywhere=True),
    Rule(branches.missing_begin, 0, -0.6, anywhere=True),
    Rule(branches.stray_statement, 0, -0.6, anywhere=True),
    Rule(siblings.missing_sibling, 0, 0.5, anywhere=True),
    Rule(undriven.undriven_nets, 0, 0.4, anywhere=True),
    Rule(memories.missing_access, 0, 0.4, anywhere=True),
    Rule(siblings.broken_sequence, 0, 0.6, anywhere=True),
    Rule(widths.narrow_signal, 0, 0.6, anywhere=True),
    Rule(slices.misfit_value, 0, 0.6, anywhere=True),
    Rule(widths.shallow_memory, 0, 0.6, anywhere=True),
    Rule(operands.miscounted_digits, 0, 0.7),
    Rule(siblings.odd_one_out, 0, 0.8),
    Rule(slices.lone_bit, 1, 0.9),
    Rule(instances.missing_connection, 1, 0.8, anywhere=True),
    Rule(instances.connection_order, 1, 0.8, anywhere=True),
    Rule(instances.wrong_connection, 1, 1.0),
    Rule(instances.missing_parameter, 1, 1.1),
    Rule(widths.swapped_ranges, 1, 1.0),
    Rule(widths.declared_sign, 1, 1.0),
    Rule(widths.declared_range, 1, 1.2),
    Rule(resets.missing_resets, 1, 1.0),
    Rule(resets.wrong_clock, 1, 1.1),
    Rule(branches.else_keyword, 1, 1.0),
    Rule(names.wrong_function, 1, 1.1),
    Rule(names.wrong_macro, 1, 1.0),
    Rule(names.wrong_loop_variable, 1, 1.1),
    Rule(slices.field_boundary, 1, 1.0),
    Rule(slices.moved_field, 1, 1.1),
    Rule(cases.label_value, 1, 1.2),
    Rule(loops.loop_head, 1, 1.0),
    Rule(operators.inverted_operand, 1, 1.2),
    Rule(operators.extra_negation, 1, 0.9),
    Rule(operands.wrong_base, 1, 1.0, anywhere=True),
    Rule(operands.control_field, 1, 1.1),
    Rule(siblings.similar_expression, 1, 1.1),
    Rule(siblings.companion_term, 1, 1.1),
    Rule(missing_statements.missing_companion, 1, 1.0),
    Rule(names.swapped_names, 2, 1.4),
    Rule(names.other_width, 2, 1.8),
    Rule(names.wrong_target, 2, 1.5),
    Rule(names.wrong_vector, 2, 1.5),
    Rule(names.wrong_parameter, 2, 1.4),
    Rule(slices.extra_select, 2, 1.3),
    Rule(slices.missing_select, 2, 1.3),
    Rule(slices.far_index, 2, 1.6),
    Rule(operators.rare_operator, 2, 1.6),
    Rule(operands.wide_constant, 2, 1.5),
    Rule(operands.named_constant, 2, 1.5),
    Rule(branches.moved_statement, 2, 1.5),
    Rule(cases.missing_arm, 2, 1.3),
    Rule(timing.missing_stage, 2, 1.4),
    Rule(missing_operands.missing_accumulation, 2, 1.3),
    Rule(missing_operands.missing_value, 2, 1.5),
    Rule(missing_statements.missing_use, 2, 1.3),
    Rule(missing_statements.missing_neighbour, 2, 1.7),
    Rule(branches.missing_wait, 3, 1.8),
    Rule(missing_operands.missing_addend, 3, 1.7),
    Rule(missing_operands.borrowed_operand, 3, 1.6),
    Rule(missing_operands.missing_inner_operand, 3, 1.8),
    Rule(missing_operands.missing_comparison, 3, 1.7),
    Rule(missing_operands.missing_choice, 3, 1.8),
    Rule(missing_statements.missing_load, 3, 1.8),
)
DESIGN_RULES = tuple(sorted((*RULES, *FOR_A_FEW_LINES), key=lambda rule: rule.cost))
"""For a module that is focused on a few lines. The added rules suggest too much for a whole one.

The cheapest come first, since an edit that two rules suggest is counted to the first.
"""
TIERS = 4
_MOST_OF_A_RULE = 4000
_WORTH_REPEATING = 1.6
_PLAINLY_WRONG = 0.75
_NAME = re.compile(scanner.NAME)


def suggestions(
    text: str,
    rules: Iterable[Rule] = RULES,
    failing: frozenset[str] = frozenset(),
    cancel: Cancel | None = None,
    region: tuple[int, int] = (0, 0),
) -> list[Mutation]:
    """Return the mutations that the rules suggest for the modules of a text, cheapest first.

    With `failing`, only changes that can reach one of those outputs. `region` is how much of the text's start and
    of its end must stay as it is.
    """
    modules, found = [] if readable(text).errors else anatomies(text, failing, region), []
    for rule in rules:
        found += changes_of(rule, modules, cancel, (region[0], len(text) - region[1]))
    return sorted(found, key=lambda change: change.cost)


def changes_of(
    rule: Rule, modules: Sequence[ModuleAnalysis], cancel: Cancel | None, span: tuple[float, float] = (0, math.inf)
) -> list[Mutation]:
    """Return what one rule suggests within a span of the text, with its cost and its name."""
    for module in modules:
        module.cancel = cancel or Cancel()
    try:
        return _changes_of(rule, modules, cancel, span)
    finally:
        # An analysis outlives this call, and a token that is set later would end whoever uses it next.
        for module in modules:
            module.cancel = Cancel()


def _changes_of(
    rule: Rule, modules: Sequence[ModuleAnalysis], cancel: Cancel | None, span: tuple[float, float]
) -> list[Mutation]:
    found, repeated = [], []
    for module, change in islice(((one, change) for one in modules for change in rule.suggest(one)), _MOST_OF_A_RULE):
        if cancel is not None:
            cancel.check()
        if change.edits and _is_within(change, span):
            site = _site_of(module, change) if module.unfocused is not module else None
            cost = rule.cost + change.cost + (_cost_of_reads(module, change) if site else 0.0)
            found.append(replace(change, cost=cost, rule=rule.name))
            if site and cost <= _WORTH_REPEATING:
                repeated.append(siblings.on_twin_lines(module, site, found[-1]))
    wholes = list(dict.fromkeys(one.unfocused for one in modules if rule.anywhere and one.unfocused is not one))
    near, whole = {change.edits for change in found}, changes_of(rule, wholes, cancel, span) if wholes else []
    far = [replace(one, cost=one.cost + 0.2) for one in whole if one.cost <= _PLAINLY_WRONG and one.edits not in near]
    return [*found, *_everywhere(found), *far, *(one for one in repeated if one and _is_within(one, span))]


def _is_within(change: Mutation, span: tuple[float, float]) -> bool:
    return all(span[0] <= edit.start and edit.end <= span[1] for edit in change.edits)


def _site_of(module: ModuleAnalysis, change: Mutation) -> MutationPoint | None:
    start, end = min(edit.start for edit in change.edits), max(edit.end for edit in change.edits)
    return next((site for site in module.sites if site.root.start <= start and end <= site.root.end), None)


def _cost_of_reads(module: ModuleAnalysis, change: Mutation) -> float:
    """Return less for an edit that reads what nothing read, and more for one that takes an input's only use away."""
    old = {word for edit in change.edits for word in _NAME.findall(module.text, edit.start, edit.end)}
    new = {word for edit in change.edits for word in _NAME.findall(edit.text)}
    gains = any(name in module.signals and not module.is_read(name) for name in new - old)
    loses = any(name in module.signals and len(module.uses(name)) == 1 for name in old - new)
    return 0.15 * loses - 0.3 * gains


def _everywhere(changes: list[Mutation]) -> Iterator[Mutation]:
    """Yield one mutation for each change that fits in several places, since a mistake is often repeated."""
    alike: dict[str, dict[tuple[object, ...], Mutation]] = {}
    for change in changes:
        alike.setdefault(change.sentence, {})[change.edits] = change
    for sentence, group in alike.items():
        if len(group) > 1:
            first = next(iter(group.values()))
            edits = tuple(edit for change in group.values() for edit in change.edits)
            yield Mutation(f"{sentence}, in {len(group)} places", edits, first.cost + 0.3, first.rule, len(group))
