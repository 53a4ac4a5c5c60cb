"""Names that are declared wrongly, twice, too late or not at all."""

from difflib import get_close_matches

from autochip_lsp.mutation.mutation import change, listed
from autochip_lsp.mutation.rewrite.declarations import as_kind, range_of
from autochip_lsp.mutation.rewrite.statements import above, removal, removal_from_list
from autochip_lsp.repair.quickfix.syntax import Found
from autochip_lsp.rtl.dataflow import ModuleAnalysis, anatomies
from autochip_lsp.rtl.signals import value_of
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import literal_of
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode


def net_in_process(text: str) -> Found:
    for module in anatomies(text):
        names = dict.fromkeys(name for a in module.assignments if a.process for name in a.targets)
        nets = [
            s
            for name in names
            if (s := module.signals.get(name)) and s.role in ("output", "internal") and not s.variable
        ]
        if nets:
            yield (
                " ".join(net.name for net in nets),
                change(f"{listed(net.name for net in nets)} declared `reg`", *as_kind(nets, "reg")),
            )


def variable_driven_as_net(text: str) -> Found:
    for module in anatomies(text):
        procedural = {name for a in module.assignments if a.process for name in a.targets}
        for signal in module.signals.values():
            if (
                signal.type
                and signal.type.kind == "RegType"
                and signal.name not in procedural
                and signal.role != "constant"
            ):
                yield signal.name, change(f"`{signal.name}` declared as a net", *as_kind([signal], "wire"))


def declared_twice(text: str) -> Found:
    for module in anatomies(text):
        for signal in module.signals.values():
            here = [
                d
                for d in signal.declarators
                if d.parent and d.parent.parent and d.parent.parent.kind in ("ModuleDeclaration", "AnsiPortList")
            ]
            if len(here) < 2 or (here[0].parent and here[0].parent.kind == "PortDeclaration" and len(here) == 2):
                continue
            again, port = here[-1], here[0].parent
            if given := again.child("EqualsValueClause"):
                if again.parent and again.parent.kind == "NetDeclaration" and len(_declarators(again)) == 1:
                    edit = TextEdit(again.parent.start, given.start, f"assign {signal.name} ")
                    yield signal.name, change(f"the second declaration of `{signal.name}` made an `assign`", edit)
                continue
            changes = [_undeclare(again)]
            if signal.variable and port and port.kind == "ImplicitAnsiPort" and port.parts[0].child("ImplicitType"):
                signal.declarators = here[:1]
                signal.variable = False
                changes += as_kind([signal], "reg")
            yield signal.name, change(f"the second declaration of `{signal.name}` removed", *changes)
        seen: set[str] = set()
        for declaration in module.module.find("GenvarDeclaration"):
            names = declaration.mentions()
            if seen.issuperset(names):
                yield names[0], change(f"the second declaration of {listed(names)} removed", removal(declaration))
            seen.update(names)


def declared_late(text: str) -> Found:
    for module in anatomies(text):
        for signal in module.signals.values():
            declaration = _member(module, signal.declarators[0]) if signal.declarators else None
            use = next((part for part in module.module.find(*NAMES) if part.name == signal.name), None)
            user = _member(module, use) if use else None
            if not declaration or not user or user.start >= declaration.start or user.kind == "ModuleHeader":
                continue
            sentence = f"the declaration of `{signal.name}` moved above its first use"
            declarator = signal.declarators[0]
            if declaration.kind == "NetDeclaration" and declarator.child("EqualsValueClause"):
                if len(_declarators(declarator)) == 1:
                    head = TextEdit(declaration.start, declarator.start, "assign ")
                    yield signal.name, change(sentence, above(user, f"wire {range_of(signal)}{signal.name};"), head)
            elif declaration.kind.endswith(("Declaration", "DeclarationStatement")):
                yield signal.name, change(sentence, above(user, declaration.text), removal(declaration))


def undeclared(text: str) -> Found:
    for module in anatomies(text):
        known = {part.name for part in module.module.find("Declarator", "TypedefDeclaration")}
        known |= {
            name for part in module.module.find("GenvarDeclaration", "FunctionPrototype") for name in part.mentions()
        }
        known |= {loop.name for loop in module.module.find("LoopGenerate") if loop.token("GenVarKeyword")}
        uses: dict[str, list[SyntaxNode]] = {}
        for part in module.module.find(*NAMES):
            if part.name not in known and not part.above("ScopedName"):
                uses.setdefault(part.name, []).append(part)
        for name, parts in uses.items():
            declaration, user = _declaration_for(module, name, parts), _member(module, parts[0])
            if declaration and user and user.kind != "ModuleHeader":
                yield name, change(f"`{declaration} {name};` added", above(user, f"{declaration} {name};"))
            elif close := get_close_matches(name, list(module.signals), 1, 0.75):
                yield (
                    name,
                    change(f"`{name}` changed to `{close[0]}`", *(part.tokens[0].to(close[0]) for part in parts)),
                )


def too_narrow(text: str) -> Found:
    """A vector one bit short of an index, as a chain of carries often is."""
    for module in anatomies(text):
        for signal in module.signals.values():
            ranges = signal.type.find("SimpleRangeSelect") if signal.type and signal.role == "internal" else []
            if ranges and not signal.array and (top := literal_of(ranges[0].parts[0])) and top.value:
                yield (
                    signal.name,
                    change(f"`{signal.name}` made one bit wider", ranges[0].parts[0].to(str(top.value + 1))),
                )


def _declaration_for(module: ModuleAnalysis, name: str, uses: list[SyntaxNode]) -> str:
    """Empty for a name that nothing drives, which is more likely misspelt."""
    if name in module.signals:
        return "genvar" if any(loop.name == name for loop in module.module.find("LoopGenerate")) else "integer"
    mine = [assignment for assignment in module.assignments if name in assignment.targets]
    if not mine:
        return ""
    indices = [
        value_of(end, module.signals)
        for use in uses
        for s in use.find("BitSelect", "SimpleRangeSelect")
        for end in s.parts
    ]
    width = max([*(module.width(a.right) or 1 for a in mine if a.left.text == name), *(i + 1 for i in indices if i), 1])
    return ("reg" if mine[0].process else "wire") + (f" [{width - 1}:0]" if width > 1 else "")


def _member(module: ModuleAnalysis, part: SyntaxNode) -> SyntaxNode | None:
    return next((member for member in module.module.parts if member.holds(part)), None)


def _declarators(declarator: SyntaxNode) -> list[SyntaxNode]:
    return [part for part in (declarator.parent or declarator).parts if part.kind == "Declarator"]


def _undeclare(declarator: SyntaxNode) -> TextEdit:
    siblings = _declarators(declarator)
    return removal_from_list(declarator, siblings) if len(siblings) > 1 else removal(declarator.parent or declarator)
