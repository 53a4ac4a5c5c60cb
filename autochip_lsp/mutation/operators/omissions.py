"""Something left out: a sign, a scale, a carry-in, an enable, a width, or the rest of a copied line's changes."""

import re
from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, becomes, change, listed, quoted, rewrite
from autochip_lsp.mutation.rewrite.statements import tight
from autochip_lsp.rtl.dataflow import BLOCK, IF, ModuleAnalysis, else_of
from autochip_lsp.rtl.signals import COMPARISONS, SHIFTS, SUMS, value_of
from autochip_lsp.text import lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.literals import LITERALS

_NUMBER = re.compile(r"(?<![\w'])(\d+)(?![\w'])")


def missing_minus(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add a minus sign, only where the module has signed or negative values."""
    if "signed" in module.module.text or module.module.find("UnaryMinusExpression"):
        for part, _ in module.expressions(*LITERALS, "IdentifierName", "UnaryMinusExpression"):
            parent = part.parent.kind if part.parent else ""
            if part.kind == "UnaryMinusExpression":
                yield becomes(part, part.parts[-1].text)
            elif parent.endswith(("ConditionalExpression", "AssignmentExpression", *COMPARISONS[4:])) and (
                module.width(part) != 1 and value_of(part, module.signals) != 0
            ):
                yield becomes(part, f"-{part.text}")


def missing_scale(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Scale an index by its width: `w[i +: 8]` becomes `w[i * 8 +: 8]`."""
    for select, _ in module.expressions("AscendingRangeSelect", "DescendingRangeSelect"):
        start, size = select.parts
        if not module.is_constant(start) and not start.find("MultiplyExpression", *SHIFTS):
            yield becomes(start, f"{tight(start)} * {tight(size)}")
        mark = select.tokens[0]
        yield rewrite(select, mark.to("-:" if mark.text == "+:" else "+:"), cost=0.3)


def missing_addend(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Add a carry-in that a sum lacks, or an offset that its own statement compares with."""
    for part, site in module.expressions(*SUMS):
        if part.parent and part.parent.kind not in (*SUMS, "BitSelect") and not module.is_constant(part):
            bits = [s.name for s in module.usable(site) if s.width == 1 and s.role == "input"][:4]
            limits = [
                test.parts[-1] for test in site.root.find(*COMPARISONS) if value_of(test.parts[-1], module.signals)
            ]
            terms = [f"+ {name}" for name in bits if len(part.mentions()) > 1 and name not in part.mentions()]
            terms += [f"{sign} {tight(limit)}" for limit in limits[:2] for sign in "-+"]
            yield from (rewrite(part, part.after(f" {term}")) for term in terms)


def shift_fill(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Turn a shift into a rotation, or fill it with the sign in place of zeros."""
    for part, _ in module.expressions(*SHIFTS):
        name, signal = part.parts[0].text, module.signals.get(part.parts[0].text)
        if (
            signal
            and signal.bounds
            and signal.bounds[0] > signal.bounds[1]
            and value_of(part.parts[-1], module.signals) == 1
        ):
            high, low = signal.bounds
            left = f"{{{name}[{high - 1}:{low}], {name}[{high}]}}"
            yield becomes(part, left if "<" in part.tokens[0].text else f"{{{name}[{low}], {name}[{high}:{low + 1}]}}")
    for part, site in module.expressions("ConcatenationExpression"):
        fill, value, width = part.parts[0], part.parts[-1], module.width(part.parts[0])
        zeros = not fill.mentions() and [value_of(last, {}) for last in fill.find(*LITERALS)[-1:]] == [0]
        bounds = module.signals[value.name].bounds if value.name in module.signals else None
        # `extension` has the plain case, where the whole value is one signal.
        if zeros and width and bounds and len(part.parts) == 2 and (part is not site.root or value.parts):
            ends = value.find("SimpleRangeSelect")
            sign = f"{value.name}[{ends[0].parts[0].text if ends else bounds[0]}]"
            yield becomes(fill, sign if width == 1 else f"{{{width}{{{sign}}}}}")


def extra_else(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Remove an `else` between two things that can happen at once."""
    for first in module.statements(IF):
        second, clause = else_of(first), first.child("ElseClause")
        is_reset = any(process.reset and process.reset.statement is first for process in module.processes)
        if clause and second and second.kind == IF and first.parent and first.parent.kind == BLOCK and not is_reset:
            sentence = f"{quoted(second.parts[0].text)} no longer waits for {quoted(first.parts[0].text)} to be false"
            yield change(sentence, TextEdit(clause.start, second.start, ""))


def missing_enable(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make all that a register does outside its reset wait for an input that nothing reads."""
    read = set(module.module.mentions())
    unused = [s.name for s in module.signals.values() if s.role == "input" and s.width == 1 and s.name not in read]
    for process in module.processes if unused else ():
        body = else_of(process.reset.statement) if process.reset else process.body
        if process.edges and body is not None and module.suspect(module.written(body)):
            for test in (f"{mark}{name}" for name in unused[:3] for mark in ("", "!")):
                edits = [body.before(f"if ({test}) ")]
                if body.kind == IF:
                    edits = [body.before(f"if ({test}) begin "), body.after(" end")]
                yield change(f"{listed(module.written(body)[:4] or ['it'])} updated only if `{test}`", *edits)


def missing_range(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Give a range to a wire between instances that was declared as one bit."""
    wired = {name for instance in module.module.find("HierarchicalInstance") for name in instance.mentions()}
    widths = sorted({width for name in wired if name in module.signals and (width := module.signals[name].width)} - {1})
    for declaration in module.module.find("NetDeclaration", "DataDeclaration"):
        names = [part for part in declaration.parts if part.kind == "Declarator"]
        is_wanted = wired.issuperset(part.name for part in names) and any(module.involves(part.name) for part in names)
        if is_wanted and not declaration.find("VariableDimension"):
            for width in widths[-2:]:
                sentence = f"{listed(part.name for part in names)} made {width} bits wide"
                yield change(sentence, names[0].before(f"[{width - 1}:0] "))


def missing_zero_test(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Make a comparison false for the value 0."""
    for site in module.sites:
        root = site.root
        if site.width == 1 and root.bare.kind in COMPARISONS:
            for name in root.mentions()[:2]:
                signal = module.signals.get(name)
                if signal and signal.role != "constant" and (signal.width or 1) > 1 and not signal.array:
                    yield change(f"`&& {name} != 0` added to {quoted(root.text)}", root.after(f" && {name} != 0"))


def sibling_pattern(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Continue the pattern of the two lines before or after a line, whose numbers change by a step each time."""
    text = scanner.without_comments(module.text)
    for n in sorted({lines.position(text, assignment.part.start)[0] for assignment in module.suspects}):
        own = lines.line_text(text, n).strip()
        for step in (-1, 1):
            one, other = (_NUMBER.split(lines.line_text(text, n + away * step).strip()) for away in (1, 2))
            if len(one) > 2 and one[::2] == other[::2] and one[0] == _NUMBER.split(own)[0]:
                values = [2 * int(a) - int(b) for a, b in zip(one[1::2], other[1::2], strict=True)]
                new = "".join(f"{text}{value}" for text, value in zip(one[::2], [*values, ""], strict=True))
                if (
                    min(values) >= 0
                    and new != own
                    and new.count("begin") == own.count("begin")
                    and new.endswith(";")
                    and own.endswith(";")
                ):
                    at = text.index(own, lines.line_span(text, n)[0])
                    yield change(
                        f"{quoted(own)} changed to {quoted(new)}, like the lines beside it",
                        TextEdit(at, at + len(own), new),
                    )
                    break
