"""The heads of `for` loops."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, becomes, rewrite
from autochip_lsp.rtl.dataflow import ModuleAnalysis
from autochip_lsp.rtl.signals import COMPARISONS, loop_variable
from autochip_lsp.verilog.literals import LITERALS, literal_of
from autochip_lsp.verilog.syntax_tree import SyntaxNode

_LOOPS = ("ForLoopStatement", "LoopGenerate")
_OTHER_WAY = {"<": "> >=", "<=": ">= >", ">": "< <=", ">=": "<= <", "++": "--", "--": "++", "+": "-", "-": "+"}


def loop_bound(module: ModuleAnalysis) -> Iterator[Mutation]:
    for loop in filter(module.in_focus, module.module.find(*_LOOPS)):
        test = next((part for part in loop.parts if part.kind in COMPARISONS), None)
        if test is not None and (new := {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}.get(test.tokens[0].text)):
            yield rewrite(test, test.tokens[0].to(new))
        for part in (part for head in loop.parts[:2] for part in head.find(*LITERALS)):
            if literal := literal_of(part):
                values = (literal.value + 1, literal.value - 1)
                yield from (becomes(part, literal.written(value)) for value in values if value >= 0)


def loop_head(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Change a loop's direction or step, a variable that is not the loop's own, or its limit by more than one."""
    constants = [signal.name for signal in module.signals.values() if signal.role == "constant"]
    for loop in (
        loop for loop in module.module.find(*_LOOPS) if len(loop.parts) == 4 and module.in_focus(loop.parts[1])
    ):
        name, (_, test, step, _) = loop_variable(loop), loop.parts
        upwards = not test.tokens or ">" not in test.tokens[0].text
        # Only a loop that runs away from its limit is turned round. To make one would cost a hang, even in the compiler.
        turns = ("-" in step.text) == upwards
        for part in (part for head in loop.parts[:3] for part in head.walk() if part.tokens):
            others = _OTHER_WAY.get(part.tokens[0].text, "").split() if turns else []
            yield from (rewrite(part, part.tokens[0].to(new), cost=-0.3 * step.holds(part)) for new in others)
            if part.kind == "IdentifierName" and part.name != name and module.role(part) != "constant":
                yield becomes(part, name, cost=-0.3)
        if step.kind == "AssignmentExpression":
            steps = _steps(name, step.parts[1])
            yield from (becomes(step.parts[1], f"{name} {'+' if upwards else '-'} {size}", -0.2) for size in steps)
        for part in test.parts[-1].find("IdentifierName", *LITERALS):
            values = [2 * literal.value, literal.value // 2] if (literal := literal_of(part)) else []
            others = [*map(str, values), *module.likeliest([n for n in constants if n != part.name], part)[:6]]
            yield from (becomes(part, text, cost=0.4) for text in others)
        yield from (rewrite(test, test.parts[-1].after(f" {sign} 1"), cost=0.3) for sign in "-+")


def _steps(name: str, step: SyntaxNode) -> list[object]:
    if len(step.parts) == 2 and (literal := literal_of(step.parts[1])):
        return [n for n in dict.fromkeys([1, literal.value + 1, literal.value - 1, 2 * literal.value]) if n > 0]
    return [1 if step.name == name else step.text]
