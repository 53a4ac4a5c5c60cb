"""The wrong name in a larger design: of a function, macro, target, vector or parameter."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from autochip_lsp.mutation.mutation import Mutation, becomes, change, quoted, rewrite
from autochip_lsp.mutation.rewrite.statements import tight
from autochip_lsp.rtl.dataflow import BLOCK, ModuleAnalysis
from autochip_lsp.rtl.name_likeness import likeness, shared_words
from autochip_lsp.rtl.signals import ROUTINES, loop_variable, routine_name, value_of
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import LITERALS
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

MOST_NAMES = 12
_SIZING = ("ParameterDeclaration", "ParameterValueAssignment", "VariableDimension")


def wrong_function(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Call another function or task that takes as many arguments, or no call at all."""
    declared = {routine_name(r): len(_arguments(r)) for r in module.module.find(*ROUTINES)}
    called = {call.parts[0].text for call in module.module.find("InvocationExpression")}
    for call in (call for call in module.module.find("InvocationExpression") if module.in_focus(call.parts[0])):
        name, host = call.parts[0].text, call.above(*ROUTINES)
        if name in declared:
            callers = [routine_name(host)] if host else []  # to call one of these would never end
            for callee in callers:
                users = (routine_name(r) for r in module.module.find(*ROUTINES) if callee in r.mentions())
                callers += [user for user in users if user not in callers]
            others = [o for o in declared if declared[o] == declared[name] and o not in (name, *callers)]
            for other in by_likeness(name, others):
                yield rewrite(call, call.parts[0].to(other), cost=0.0 if other in called else -0.8)
            given = [argument.parts[0] for argument in call.parts[-1].parts if argument.parts]
            if len(given) == 1:
                yield becomes(call, tight(given[0]), cost=0.4)
            for first, second in pairwise(given):
                yield rewrite(call, first.to(second.text), second.to(first.text), cost=0.2)


def wrong_macro(module: ModuleAnalysis) -> Iterator[Mutation]:
    bodies = {f"`{name}": body for name, body in scanner.macros(module.text).items() if body and ";" not in body}
    for use in (use for use in module.module.find("Macro") if use.text in bodies and module.in_focus(use)):
        size = bodies[use.text].partition("'")[0] if "'" in bodies[use.text] else None
        alike = [n for n, body in bodies.items() if n != use.text and (size is None or body.startswith(f"{size}'"))]
        yield from (becomes(use, name) for name in by_likeness(use.text, alike))


def wrong_target(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change an assignment's target, for a copied line that still assigns to the original's signal."""
    assigned = {name for assignment in module.assignments for name in assignment.targets}
    only_reset = assigned - {name for a in module.assignments if not a.in_reset for name in a.targets}
    for assignment in module.suspects:
        whole, reads = assignment.left, assignment.right.mentions()[:6]
        drivable = [s for s in module.signals.values() if s.variable == bool(assignment.process) or s.is_logic]
        free = [s.name for s in module.undriven if s in drivable]
        # An instance may drive these, or only read them.
        wired = [s.name for s in drivable if s.role in ("internal", "output") and s.name not in assigned]
        wired = [name for name in wired if name not in free]
        beside = [a for a in module.assignments if a.process is assignment.process]
        beside.sort(key=lambda other: abs(other.part.start - whole.start))
        here = [a.left.text for a in beside if a.statement.parent is assignment.statement.parent]
        for left in (part for part in whole.terms(("ConcatenationExpression",)) if part.kind in NAMES):
            size = module.width(assignment.right) if left is whole and not left.parts else None
            names = [*by_likeness(left.name, free), *(name for a in beside for name in a.targets)]
            names[:0] = by_likeness(left.name, [name for name in wired if _fits(module, left, name, size)])[:4]
            known = (name for name in dict.fromkeys(names) if name != left.name and name in module.signals)
            for name in [name for name in known if _fits(module, left, name, size)][: 2 * MOST_NAMES]:
                # A copy whose value was changed and whose target was not: `a <= a_new; a <= b_new;`.
                suits = [max((shared_words(one, read) for read in reads), default=0.0) for one in (name, left.name)]
                gain = 0.8 * (name in free) + 0.5 * (name in only_reset) + 0.6 * max(suits[0] - suits[1], 0)
                gain += 0.3 * likeness(name, left.name) + 0.3 * (here.count(whole.text) > 1 and name not in here)
                yield rewrite(assignment.part, left.tokens[0].to(name), cost=-min(gain, 1.2))


def wrong_vector(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Take the same bits or word of a signal that has another range. `wrong_signal` has those of the same range."""
    for part, site in module.expressions("IdentifierSelectName"):
        own = module.signals.get(part.name)
        others = [*module.usable(site), *(s for s in module.signals.values() if s.array)]
        names = [s.name for s in others if own and (s.bounds, s.array) != (own.bounds, own.array)]
        fitting = [name for name in names if _fits(module, part, name)]
        yield from (rewrite(part, part.tokens[0].to(name)) for name in module.likeliest(fitting, part)[:MOST_NAMES])


def wrong_parameter(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Use another parameter: of another width in an expression, and of any in a range or a parameter's value."""
    constants = [s.name for s in module.signals.values() if s.role == "constant"]
    for part, _ in module.expressions("IdentifierName"):
        if module.role(part) == "constant":
            others = [name for name in constants if name not in module.states(part.name)]
            yield from (becomes(part, name, 0.2) for name in module.likeliest(others, part)[: MOST_NAMES // 2])
    for holder in (holder for holder in module.module.find(*_SIZING) if module.in_focus(holder)):
        declared = [name for name in constants if module.signals[name].declarators[0].end < holder.end]
        for part in (part for part in holder.find("IdentifierName") if module.in_focus(part)):
            others = [name for name in declared if name != part.name]
            yield from (becomes(part, name) for name in module.likeliest(others, part)[:MOST_NAMES])


def wrong_loop_variable(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Index with the variable of a loop around the statement, in place of a name or a number or added to the number."""
    for select, _ in module.expressions("ElementSelect"):
        loop = select.above("ForLoopStatement", "LoopGenerate")
        while loop is not None:
            name = loop_variable(loop)
            for part in select.find("IdentifierName", *LITERALS) if name not in select.mentions() else ():
                yield becomes(part, name)
                if part.parent and part.parent.kind == "BitSelect":
                    yield becomes(part, f"{name} + {part.text}", cost=0.2)
            loop = loop.above("ForLoopStatement", "LoopGenerate")


def other_width(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Use a signal of another width, above all where the one that stands there does not fit."""
    for part, site in module.expressions("IdentifierName"):
        if module.role(part) in ("input", "output", "internal"):
            width, wanted = module.width(part), module.expected_width(part, site)
            names = [s.name for s in module.usable(site) if s.width != width and (s.width == wanted or wanted == width)]
            cost = 0.0 if wanted == width else -0.6
            yield from (becomes(part, name, cost) for name in module.likeliest(names, part)[: MOST_NAMES // 2])


def swapped_names(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Swap two signals that are read in each other's places, in one expression or all through its block."""
    for site in module.sites:
        names = list({part.name: part for part in site.root.find(*NAMES) if not module.is_constant(part)}.values())
        block = site.root.above(BLOCK)
        values = [assignment.right for assignment in module.inside(block)] if block else []
        for one, other in combinations(names[:6], 2):
            for roots in ([site.root], values) if module.width(one) == module.width(other) else ():
                swaps = {one.name: other.name, other.name: one.name}
                uses = [use for root in roots[:40] for use in root.find(*NAMES) if use.name in swaps]
                where = quoted(site.root.text) if len(roots) == 1 else "their block"
                changes = (use.tokens[0].to(swaps[use.name]) for use in uses)
                yield change(
                    f"`{one.name}` and `{other.name}` swapped in {where}", *changes, cost=0.1 * (len(roots) > 1)
                )


def _fits(module: ModuleAnalysis, part: SyntaxNode, name: str, size: int | None = None) -> bool:
    """Return True if a signal could stand in a name's place, with the select that follows it, or has this size."""
    signal = module.signals[name]
    if not signal.is_visible(part):
        return False
    if part.kind == "IdentifierName":
        return not signal.array and (module.width(part) in (signal.width, None) or signal.width == (size or 0))
    select = part.parts[0].parts[0] if part.parts[0].parts else part
    if signal.array or len(part.parts) > 1:
        return signal.array and select.kind == "BitSelect"
    ends = [
        end
        for one in select.parts[: 1 + (select.kind == "SimpleRangeSelect")]
        if (end := value_of(one, module.signals))
    ]
    return signal.bounds is None or (signal.width != 1 and all(end <= max(signal.bounds) for end in ends))


def by_likeness(name: str, others: list[str]) -> list[str]:
    return sorted(others, key=lambda other: -likeness(name, other))[:MOST_NAMES]


def _arguments(routine: SyntaxNode) -> list[SyntaxNode]:
    return [d for port in routine.find("FunctionPort", "PortDeclaration") for d in port.find("Declarator")]
