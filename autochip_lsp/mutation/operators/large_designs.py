"""Mistakes of larger designs: in functions, macros, rotations, wide constants, wiring, and loads that were left out.

These rules suggest too much to be tried on a whole module. They are for the few lines that it is focused on.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, quoted, rewrite
from autochip_lsp.mutation.operators.operands import numbers, of_width
from autochip_lsp.mutation.operators.statements import branches_of, mark_of
from autochip_lsp.mutation.rewrite.statements import above, added, negated, tight
from autochip_lsp.rtl.dataflow import BLOCK, ModuleAnalysis, items, likeness
from autochip_lsp.rtl.operator_families import kin_of
from autochip_lsp.rtl.signals import BITWISE, COMPARISONS, SHIFTS, DeclaredSignal, value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import LITERALS, constant, literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode

_ROUTINES = ("FunctionDeclaration", "TaskDeclaration")
_ACROSS_FAMILIES = {"+": "^ | &", "-": "^", "^": "+", "|": "+", "&": "+", "*": "/", "/": "*"}
_MOST_NAMES = 12


def wrong_function(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Call another function or task that takes as many arguments, or no call at all."""
    declared = {_routine_name(r): len(_arguments(r)) for r in module.module.find(*_ROUTINES)}
    for call in (call for call in module.module.find("InvocationExpression") if module.in_focus(call.parts[0])):
        name, host = call.parts[0].text, call.above(*_ROUTINES)
        if name in declared:
            others = [
                o for o in declared if declared[o] == declared[name] and o not in (name, host and _routine_name(host))
            ]
            yield from (rewrite(call, call.parts[0].to(other)) for other in _by_likeness(name, others))
            given = [argument.parts[0] for argument in call.parts[-1].parts if argument.parts]
            if len(given) == 1:
                yield becomes(call, tight(given[0]), cost=0.4)
            for one, other in pairwise(given):
                yield rewrite(call, one.to(other.text), other.to(one.text), cost=0.2)


def wrong_local(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Use another of a function's own variables."""
    for part, _ in module.expressions(*NAMES):
        if routine := part.above(*_ROUTINES):
            names = [declarator.name for declarator in routine.find("Declarator")]
            if part.name in names:
                others = _by_likeness(part.name, [name for name in names if name != part.name])
                yield from (rewrite(part, part.tokens[0].to(other)) for other in others)


def wrong_macro(module: ModuleAnalysis) -> Iterator[Mutation]:
    bodies = {f"`{name}": body for name, body in scanner.macros(module.text).items() if body and ";" not in body}
    for use in (use for use in module.module.find("Macro") if use.text in bodies and module.in_focus(use)):
        size = bodies[use.text].partition("'")[0] if "'" in bodies[use.text] else None
        alike = [n for n, body in bodies.items() if n != use.text and (size is None or body.startswith(f"{size}'"))]
        yield from (becomes(use, name) for name in _by_likeness(use.text, alike))


def wrong_target(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change an assignment's target, for a copied line that still assigns to the original's signal."""
    for assignment in (a for a in module.suspects if a.left.kind in NAMES and a.left.name in module.signals):
        left, signal = assignment.left, module.signals[assignment.left.name]
        free = [s.name for s in module.undriven if s.variable == bool(assignment.process) or _is_logic(s)]
        beside = [a for a in module.assignments if a.process is assignment.process and a.left.kind == left.kind]
        beside.sort(key=lambda other: abs(other.part.start - left.start))
        for rank, name in enumerate(dict.fromkeys([*_by_likeness(left.name, free), *(a.left.name for a in beside)])):
            other = module.signals.get(name)
            if other and other is not signal and other.width == signal.width and rank < 2 * _MOST_NAMES:
                cost = (-0.4 if name in free else 0.0) - 0.3 * likeness(name, left.name)
                yield rewrite(assignment.part, left.tokens[0].to(name), cost=cost)


def other_width(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Use a signal of another width, above all where the one that stands there does not fit."""
    for part, site in module.expressions("IdentifierName"):
        if module.role(part) in ("input", "output", "internal"):
            width, wanted = module.width(part), module.expected_width(part, site)
            names = [s.name for s in module.usable(site) if s.width != width and (s.width == wanted or wanted == width)]
            cost = 0.0 if wanted == width else -0.6
            yield from (becomes(part, name, cost) for name in module.likeliest(names, part)[: _MOST_NAMES // 2])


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


def moved_field(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move one item of a concatenation, or swap two."""
    joined = [part for part, _ in module.expressions("ConcatenationExpression")]
    for part in joined + [a.left for a in module.suspects if a.left.kind == "ConcatenationExpression"]:
        texts = [piece.text for piece in part.parts]
        for low, high in combinations(range(len(texts)), 2) if len(texts) <= 8 else ():
            first, *middle, last = texts[low : high + 1]
            for order in ([*middle, last, first], [last, first, *middle], [last, *middle, first]) if middle else ():
                changes = (piece.to(text) for piece, text in zip(part.parts[low:], order, strict=False))
                yield rewrite(part, *changes, cost=0.0 if high - low + 1 == len(texts) else 0.2)


def missing_addend(module: ModuleAnalysis) -> Iterator[Mutation]:
    for site in (site for site in module.sites if (site.width or 0) > 1 and not module.is_constant(site.root)):
        root = site.root
        text = root.text if root.kind in ("AddExpression", "SubtractExpression") else tight(root)
        for name in [*of_width(module, site, site.width)[:_MOST_NAMES], *of_width(module, site, 1)[:4]]:
            yield from (becomes(root, f"{text} {sign} {name}", cost=0.3 * (sign == "-")) for sign in "+-")


def field_boundary(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Move the point where two slices of one vector meet, as in the rotation `{x[6:0], x[31:7]}`, or one end of a slice."""
    for joined, _ in module.expressions("ConcatenationExpression"):
        selects = [
            s for s in joined.find("SimpleRangeSelect", "BitSelect") if s.above("ConcatenationExpression") is joined
        ]
        for one, other in pairwise(selects):
            owners = [select.above(*NAMES) for select in (one, other)]
            if owners[0] and owners[1] and owners[0].name == owners[1].name:
                yield from _moved_boundary(module, joined, one, other)
                yield from _moved_boundary(module, joined, other, one)
    for select, _ in module.expressions("SimpleRangeSelect", "AscendingRangeSelect", "DescendingRangeSelect"):
        shown = select.above(*NAMES) or select
        for step in (1, -1):
            moved = [_plus(end, step) for end in select.parts]
            yield from (rewrite(shown, edit, cost=0.3) for edit in moved if edit)
            if all(moved) and select.kind == "SimpleRangeSelect":
                yield rewrite(shown, *filter(None, moved), cost=0.1)
    for select, _ in module.expressions("BitSelect"):
        for edit in filter(None, (_plus(select.parts[0], step) for step in (1, -1))):
            yield rewrite(select.above(*NAMES) or select, edit, cost=0.2)


def declared_range(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change the width of a port or a signal, alone or with those that it is copied to and from, or the depth of a memory."""
    for dimension in (part for part in module.module.find("VariableDimension") if module.in_focus(part)):
        names = {s.name for s in module.signals.values() if s.type is not None and s.type is dimension.parent}
        copies = [(a.left.name, a.right.name) for a in module.assignments if a.right.kind == "IdentifierName"]
        linked = {name for pair in copies if names.intersection(pair) for name in pair if name in module.signals}
        types = dict.fromkeys(module.signals[name].type for name in sorted(linked))
        others = [d for one in types if one for d in one.parts if d is not dimension and d.text == dimension.text]
        for group in ([dimension], [dimension, *others]):
            ends = [
                max(s.parts, key=lambda end: end.text != "0") for d in group for s in d.find("SimpleRangeSelect")[:1]
            ]
            # A narrower port passes only by hiding bits from the testbench.
            for step in ((1,) if dimension.above("ImplicitAnsiPort", "PortDeclaration") else (1, -1)) if ends else ():
                if len(changes := [edit for end in ends if (edit := _plus(end, step))]) == 1:
                    yield rewrite(ends[0].parent or dimension, *changes)
                elif changes:
                    yield change(
                        f"{listed(sorted(linked))} made one bit {'wider' if step > 0 else 'narrower'}", *changes
                    )


def wide_constant(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change one bit or digit of a wide constant, or swap two digits."""
    for part, width in numbers(module):
        if (literal := literal_of(part)) and module.in_focus(part) and (bits := literal.size or width or 0) > 4:
            value, digit = literal.value, 1 if literal.base == "b" else 4
            values = [value ^ 1 << bit for bit in range(min(bits, 64))]
            for at in range(0, min(bits, 64), digit) if literal.base in "bh" else ():
                differ = (value >> at ^ value >> at + digit) % 2**digit
                values += [value ^ differ * (2**digit + 1) << at, value + (1 << at), value - (1 << at)]
            fitting = (new for new in dict.fromkeys(values) if new != value and 0 <= new < 2**bits)
            yield from (becomes(part, literal.written(new)) for new in fitting)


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
                    alike = [s.name for s in module.signals.values() if s is not signal and s.width == signal.width]
                    alike = [
                        other
                        for other in alike
                        if (module.signals[other].role == "constant") == (signal.role == "constant")
                    ]
                    yield from (becomes(name, other) for other in module.likeliest(alike, name))


def rare_operator(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Try any operator of the same family, and a sum for a gate. `wrong_operator` has the likely ones first."""
    kinds = (*BITWISE, *COMPARISONS, *SHIFTS, "AddExpression", "SubtractExpression", "MultiplyExpression")
    for part, _ in module.expressions(*kinds, "DivideExpression"):
        mark = part.tokens[0]
        others = [*kin_of(mark.text), *_ACROSS_FAMILIES.get(mark.text, "").split()]
        yield from (rewrite(part, mark.to(new)) for new in others)


def inverted_operand(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add or remove a `~` in a port's connection, a concatenation, a sum or a comparison."""
    for part, site in module.expressions(*NAMES, "UnaryBitwiseNotExpression", "UnaryLogicalNotExpression"):
        parent = part.parent.kind if part.parent else ""
        if (
            not module.is_constant(part)
            and not parent.startswith(("Unary", "Invocation"))
            and not part.above("ElementSelect")
        ):
            yield becomes(part, negated(part, "~"), cost=0.0 if part is site.root or part.kind not in NAMES else 0.4)


def wrong_connection(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Connect a port that is left out, left open, or given the wrong signal."""
    signals = [signal.name for signal in module.signals.values() if signal.role != "constant" and not signal.array]
    for end in (end for end in module.module.find("NamedPortConnection") if module.in_focus(end)):
        if (closing := end.token("CloseParenthesis")) and all(part.kind == "IdentifierName" for part in end.parts):
            for name in module.likeliest(signals, end)[:_MOST_NAMES]:
                edit = end.parts[0].to(name) if end.parts else closing.before(name)
                yield rewrite(end, edit, cost=-0.4 if name == end.name else 0.3)
    for instance in module.module.find("HierarchicalInstance"):
        ends = [end for end in instance.parts if end.kind.endswith("PortConnection")]
        named = ends and all(end.kind == "NamedPortConnection" for end in ends)
        if named and instance.parent and module.in_focus(instance):
            for port in (p for p in module.ports.get(instance.parent.name, ()) if all(p != end.name for end in ends)):
                for name in _by_likeness(port, signals)[:3]:
                    text = f".{port}({name})"
                    yield change(
                        f"{quoted(text)} added", ends[-1].after(f", {text}"), cost=-0.4 if name == port else 0.5
                    )


def missing_load(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Assign to a register that is not cleared, stepped or loaded in some branch, or a net that nothing drives."""
    read = {name for site in module.sites for name in site.root.mentions()}
    for process in module.processes:
        mine, mark = module.written(process.part), mark_of(module, process)
        names = [name for name in mine if module.suspect([name])]
        names += [s.name for s in module.undriven if s.variable and s.name in read]
        statements = [(name, f"{name} {mark} {value};") for name in names for value in _loads(module, name)]
        for branch, where in [(process.body, "to its block"), *branches_of(module, process)] if statements else ():
            done = {name for a in module.inside(branch) if a.statement in items(branch) for name in a.targets}
            for text in (text for name, text in statements if name not in done):
                always = branch is process.body
                yield change(f"{quoted(text)} added {where}", *added(branch, text, not always), cost=0.5 * always)
    for signal in (s for s in module.undriven if not s.variable or _is_logic(s)):
        for value in _loads(module, signal.name) if module.suspect([signal.name]) or signal.name in read else ():
            if signal.name not in value.split():
                text = f"assign {signal.name} = {value};"
                yield change(f"{quoted(text)} added", above(module.module.tokens[-1], text), cost=-0.6)


def _loads(module: ModuleAnalysis, name: str) -> list[str]:
    signal = module.signals.get(name)
    if signal is None or signal.array or signal.role == "index" or not signal.declarators:
        return []
    alike = [s.name for s in module.signals.values() if s is not signal and s.width == signal.width and not s.array]
    sources = module.likeliest([n for n in alike if module.signals[n].role != "index"], signal.declarators[0])
    named = [a.right.name for a in module.assignments if a.targets == [name] and module.role(a.right) == "constant"]
    if named and (signal.width or 2) > 1:
        return module.likeliest(module.states(named[0]), module.signals[named[0]].declarators[0])[:_MOST_NAMES]
    if signal.width == 1:
        return [*sources[:3], f"~{name}"]
    return [constant(0, signal.width), f"{name} + 1'b1", *sources[:3], f"{name} - 1'b1"]


def _moved_boundary(
    module: ModuleAnalysis, joined: SyntaxNode, upper: SyntaxNode, lower: SyntaxNode
) -> Iterator[Mutation]:
    """Move the boundary between two slices, where `upper` ends one bit above where `lower` starts."""
    low, high = value_of(upper.parts[-1], module.signals), value_of(lower.parts[0], module.signals)
    if low is None or high is None or low != high + 1:
        return
    top, bottom = value_of(upper.parts[0], module.signals) or 0, value_of(lower.parts[-1], module.signals) or 0
    steps = range(bottom + 1 - low, top + 1 - low) if literal_of(upper.parts[-1]) and top - bottom <= 64 else (1, -1)
    for step in sorted((step for step in steps if step and bottom < low + step <= top), key=abs):
        one, other = _plus(upper.parts[-1], step), _plus(lower.parts[0], step)
        if one and other:
            if upper.kind == "BitSelect":
                one = upper.to(f"{upper.text}:{one.text}")
            if lower.kind == "BitSelect":
                other = lower.to(f"{other.text}:{lower.text}")
            yield rewrite(joined, one, other, cost=0.0 if abs(step) == 1 else 0.2)


def _plus(part: SyntaxNode, step: int) -> TextEdit | None:
    """Return the edit that adds to an index, written as a person would: `N-1` plus 1 is `N`."""
    if literal := literal_of(part):
        return part.to(literal.written(literal.value + step)) if literal.value + step >= 0 else None
    if part.kind in ("AddExpression", "SubtractExpression") and part.parts[1].kind in LITERALS:
        if not (literal := literal_of(part.parts[1])):
            return None
        total = step + (literal.value if part.kind == "AddExpression" else -literal.value)
        gap = " " if " " in part.text else ""
        return part.to(part.parts[0].text + (f"{gap}{'+' if total > 0 else '-'}{gap}{abs(total)}" if total else ""))
    return part.to(f"{part.text if part.kind == 'Macro' else tight(part)}{step:+}")


def _by_likeness(name: str, others: list[str]) -> list[str]:
    return sorted(others, key=lambda other: -likeness(name, other))[:_MOST_NAMES]


def _routine_name(routine: SyntaxNode) -> str:
    return next((part.name for part in routine.parts[0].parts if part.kind == "IdentifierName"), "")


def _arguments(routine: SyntaxNode) -> list[SyntaxNode]:
    return [d for port in routine.find("FunctionPort", "PortDeclaration") for d in port.find("Declarator")]


def _is_logic(signal: DeclaredSignal) -> bool:
    return signal.type is not None and signal.type.kind == "LogicType"
