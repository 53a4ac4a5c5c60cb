"""Forms of SystemVerilog that Icarus lacks or is strict about."""

from autochip_lsp.mutation.mutation import change, listed, quoted
from autochip_lsp.mutation.rewrite.statements import tight
from autochip_lsp.repair.quickfix.syntax import Found
from autochip_lsp.rtl.dataflow import anatomies
from autochip_lsp.rtl.signals import value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import literal_of


def enum_cast(text: str) -> Found:
    """A plain vector needs no cast. Adding casts instead would not do, as Icarus 11 has none."""
    for module in anatomies(text):
        variables = [s for s in module.signals.values() if s.enum and s.role != "constant" and s.type and s.width]
        for enum in dict.fromkeys(signal.enum for signal in variables):
            mine = [signal for signal in variables if signal.enum is enum]
            names = [signal.name for signal in mine]
            values = [a.right for a in module.assignments if a.left.text in names]
            if all(
                value.kind == "IdentifierName" and getattr(module.signals.get(value.name), "enum", None) is enum
                for value in values
            ):
                continue
            vector = "logic" if mine[0].width == 1 else f"logic [{(mine[0].width or 1) - 1}:0]"
            types = list(dict.fromkeys(signal.type for signal in mine if signal.type))
            changes = [t.after(f" {names[0]}_names; {vector}") if t is enum else t.to(vector) for t in types]
            for cast in module.module.find("CastExpression"):
                if cast.parts[0].text in [written.text for written in types]:
                    whole = cast in values
                    changes.append(cast.to(cast.parts[-1].bare.text if whole else cast.parts[-1].text))
            yield "", change(f"{listed(names)} declared `{vector}`, which needs no cast", *changes)


def enum_width(text: str) -> Found:
    for module in anatomies(text):
        for enum in module.module.find("EnumType"):
            members = [
                module.signals[part.name]
                for part in enum.parts
                if part.kind == "Declarator" and part.name in module.signals
            ]
            width = members[0].width if members else None
            given = [(v, n) for m in members for c in m.declarators[0].parts for v in c.parts if (n := literal_of(v))]
            if width is None or not (ranges := enum.parts[0].find("SimpleRangeSelect")):
                continue
            needed = max(width, *((member.value or 0).bit_length() for member in members))
            changes = [
                value.to(literal.resized(needed)) for value, literal in given if literal.size not in (None, needed)
            ]
            changes += [ranges[0].to(f"{needed - 1}:0")] if needed > width else []
            if changes:
                yield "", change(f"the enum with `{members[0].name}` and its values made {needed} bits wide", *changes)


def whole_array(text: str) -> Found:
    for module in anatomies(text):
        index = next(
            name for name in ("i", "k", "entry", "array_entry") if name not in module.signals or name == "array_entry"
        )
        for assignment in module.assignments:
            signal = module.signals.get(assignment.left.text)
            value = assignment.right.find("DefaultPatternKeyExpression")
            if signal and signal.array and assignment.process and (value or module.is_constant(assignment.right)):
                ends = [
                    value_of(end, module.signals)
                    for r in signal.declarators[-1].find("SimpleRangeSelect")
                    for end in r.parts
                ]
                if len(known := [end for end in ends if end is not None]) == 2:
                    loop = f"for (integer {index} = {min(known)}; {index} <= {max(known)}; {index} = {index} + 1) "
                    changes = [assignment.left.to(f"{loop}{signal.name}[{index}]")]
                    changes += (
                        [assignment.right.to(value[0].parent.parts[-1].text)] if value and value[0].parent else []
                    )
                    yield "", change(f"the array `{signal.name}` assigned word by word", *changes)


def inside(text: str) -> Found:
    for module in anatomies(text):
        for part in module.module.find("InsideExpression"):
            subject = tight(part.parts[0])
            tests = [
                f"({subject} >= {v.parts[0].text} && {subject} <= {v.parts[1].text})"
                if v.kind == "ValueRangeExpression"
                else f"{subject} == {tight(v)}"
                for v in part.parts[-1].parts
            ]
            enclosed = part.parent is not None and part.parent.kind in (
                "ParenthesizedExpression",
                "ConditionalStatement",
            )
            written = " || ".join(tests) if enclosed else f"({' || '.join(tests)})"
            yield "", change(f"{quoted(part.text)} written out as comparisons", TextEdit(part.start, part.end, written))
