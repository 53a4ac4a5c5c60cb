"""Whether a value comes in this clock cycle or the next."""

from collections.abc import Iterator

from autochip_lsp.mutation.mutation import Mutation, change, listed, quoted
from autochip_lsp.mutation.rewrite.declarations import as_kind, range_of
from autochip_lsp.mutation.rewrite.statements import (
    above,
    below,
    deletion,
    edited,
    indent_of,
    removal,
    step_of,
    without,
)
from autochip_lsp.rtl.dataflow import BLOCK, AlwaysBlock, Assignment, ModuleAnalysis, else_of, items
from autochip_lsp.text import lines
from autochip_lsp.text.edits import TextEdit
from autochip_lsp.verilog.literals import constant
from autochip_lsp.verilog.syntax_tree import NAMES, SyntaxNode


def assignment_kind(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process in module.processes:
        for old, new, name in (("=", "<=", "non-blocking"), ("<=", "=", "blocking")):
            mine = [
                a for a in module.inside(process.part) if a.part.tokens[0].text == old and module.suspect(a.targets)
            ]
            if not mine or (new == "<=" and not process.edges):
                continue
            names = list(dict.fromkeys(name for assignment in mine for name in assignment.targets))
            # Blocking assignments to a register race with whatever else reads it, so only a temporary may have them.
            if new == "=" and process.edges:
                groups = [[name] for name in names if _is_temporary(module, name, process)]
            else:
                groups = [names, *([name] for name in names if len(names) > 1)]
            for group in groups:
                marks = [a.part.tokens[0].to(new) for a in mine if set(a.targets) <= set(group)]
                yield change(f"assignments to {listed(group)} made {name}", *marks, cost=0.5 * (group is not names))


def sensitivity(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process in module.processes:
        if process.control and process.control.kind == "EventControlWithExpression" and not process.edges:
            yield change(f"the sensitivity list {quoted(process.control.text)} made `@(*)`", process.control.to("@(*)"))


def made_combinational(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process in (process for process in module.processes if process.edges):
        names = [name for name in module.written(process.part) if name in module.signals]
        free = [name for name in names if module.suspect([name]) and not _feeds_itself(module, process, {name})]
        outputs = [name for name in free if module.signals[name].role == "output"]
        for group in dict.fromkeys([tuple(outputs), tuple(free), *((name,) for name in free)]):
            if group and not _feeds_itself(module, process, set(group)):
                yield from _unregistered(module, process, list(group))


def made_registered(module: ModuleAnalysis) -> Iterator[Mutation]:
    clocked = next((process for process in module.processes if process.clock), None)
    if clocked is None or clocked.control is None:
        return
    late = {name for a in module.assignments if a.clocked or a.left.kind == "Declarator" for name in a.targets}
    names = dict.fromkeys(name for a in module.suspects for name in a.targets if name not in late)
    outputs = [name for name in names if name in module.signals and module.signals[name].role == "output"]
    for group in dict.fromkeys([tuple(outputs), *((name,) for name in outputs)]):
        if group and not any(f"{name}_next" in module.signals for name in group):
            yield change(f"{listed(group)} registered, so a cycle later", *_registered(module, clocked, list(group)))


def missing_stage(module: ModuleAnalysis) -> Iterator[Mutation]:
    """Delay a signal that is only handed on by one more register, as a synchroniser or a pipeline needs."""
    clocked = [process for process in module.processes if process.clock]
    for assignment in (a for a in module.suspects if a.right.kind == "IdentifierName" and clocked):
        source, process = module.signals.get(assignment.right.name), assignment.process
        owner = process if process and process.clock else min(clocked, key=lambda one: module.distance(one.part))
        anchor, name = process.part if process else assignment.statement, f"{assignment.right.name}_q"
        if source is None or source.role in ("constant", "index") or name in module.signals or owner.control is None:
            continue
        if anchor.parent is module.module and (process is None or process is owner) and not assignment.in_reset:
            load = f"{name} <= {source.name};"
            if reset := owner.reset:
                starts = (a.right.text for a in module.assignments if a.in_reset and a.targets == assignment.targets)
                start = next(starts, constant(0, source.width))
                load = f"if ({reset.statement.parts[0].text}) {name} <= {start}; else {load}"
            register = above(anchor, f"reg {range_of(source)}{name};\nalways {owner.control.text} {load}")
            sentence = f"`{source.name}` reaches {quoted(assignment.left.text)} a cycle later, through `{name}`"
            yield change(sentence, register, assignment.right.to(name), cost=0.3 * (source.role != "input"))


def second_driver(module: ModuleAnalysis) -> Iterator[Mutation]:
    for process in module.processes:
        others = {name for a in module.assignments if a.process not in (None, process) for name in a.targets}
        if shared := [name for name in module.written(process.part) if name in others]:
            doomed = [a.statement for a in module.inside(process.part) if set(a.targets) <= set(shared)]
            where = "clocked" if process.edges else "combinational"
            yield change(
                f"{listed(shared)} no longer driven from the {where} block too", *deletion(process.part, doomed)
            )


def _is_temporary(module: ModuleAnalysis, name: str, process: AlwaysBlock) -> bool:
    module.cancel.check()
    uses = [part for part in module.module.find(*NAMES) if part.name == name]
    internal = name in module.signals and module.signals[name].role == "internal"
    internal &= not any(name in a.targets and (a.in_reset or name in a.right.mentions()) for a in module.assignments)
    return internal and all(process.part.holds(use) for use in uses)


def _feeds_itself(module: ModuleAnalysis, process: AlwaysBlock, names: set[str]) -> bool:
    following = module.downstream(names)
    return any(module.reads(a) & following for a in module.inside(process.part) if names.intersection(a.targets))


def _unregistered(module: ModuleAnalysis, process: AlwaysBlock, names: list[str]) -> Iterator[Mutation]:
    mine = [a for a in module.inside(process.part) if set(a.targets) <= set(names)]
    body = (
        else_of(process.reset.statement) if process.reset and len(items(process.body)) == 1 else None
    ) or process.body
    moved = [assignment for assignment in mine if body.holds(assignment.part)]
    others = [a.statement for a in module.inside(body) if a not in moved]
    kept = without(body, others)
    if kept is None or not moved or any(module.signals[name].array for name in names):
        return
    step, top = step_of(module.text), items(body)
    if all(assignment.statement in top for assignment in moved):
        statements = [f"{a.left.text} = {a.right.text};" for a in moved]
    else:
        text = lines.with_newline(edited(body, [*kept, *(a.part.tokens[0].to("=") for a in moved)]))
        text = text.replace("\n" + indent_of(top[0]), "\n")
        inner = text[text.index("begin") + 5 : text.rindex("end")].strip() if body.kind == BLOCK else text
        unset = [name for name in names if not _always_assigns(body, moved, name)]
        statements = [*(f"{name} = {_resting(module, mine, name)};" for name in unset), inner]
    block = "always @(*) begin\n" + "\n".join(step + line for line in "\n".join(statements).split("\n")) + "\nend"
    rest = without(process.part, [assignment.statement for assignment in mine])
    if rest is None:
        ending = lines.newline(module.text) + indent_of(process.part)
        changes = [process.part.to(block.replace("\n", ending))]
    else:
        changes = [*rest, below(process.part, f"\n{block}")]
    yield change(f"{listed(names)} made combinational, so a cycle earlier", *changes, cost=0.2 * (len(names) == 1))


def _always_assigns(statement: SyntaxNode, assignments: list[Assignment], name: str) -> bool:
    if statement.kind == "ExpressionStatement":
        return any(a.statement is statement and a.left.text == name for a in assignments)
    if statement.kind == BLOCK:
        return any(_always_assigns(item, assignments, name) for item in items(statement))
    closed = statement.child("ElseClause", "DefaultCaseItem") is not None
    branches = [
        part if part.kind.endswith("Statement") else part.parts[-1] for part in statement.parts[1:] if part.parts
    ]
    return closed and all(_always_assigns(branch, assignments, name) for branch in branches)


def _resting(module: ModuleAnalysis, assignments: list[Assignment], name: str) -> str:
    signal = module.signals[name]
    named = [a.right.text for a in assignments if a.in_reset and a.left.text == name and module.role(a.right)]
    return named[0] if named else constant(0, signal.width)


def _registered(module: ModuleAnalysis, clocked: AlwaysBlock, names: list[str]) -> list[TextEdit]:
    """Return the edits that register some combinational signals.

    A lone `assign` moves into the register. A block's result is renamed, and the register takes that.
    """
    changes, loads, signals = [], [], [module.signals[name] for name in names]
    last = clocked.part
    for signal in signals:
        mine = [assignment for assignment in module.assignments if signal.name in assignment.targets]
        if all(a.process is None and len(a.statement.parts) == 1 for a in mine):
            changes += [removal(assignment.statement) for assignment in mine]
            loads += [f"{assignment.left.text} <= {assignment.right.text};" for assignment in mine]
            continue
        blocks = list(dict.fromkeys(a.process.part if a.process else a.statement for a in mine))
        uses = [part for block in blocks for part in block.find(*NAMES) if part.name == signal.name]
        changes += [use.tokens[0].after("_next") for use in uses]
        declared = [m for m in module.module.parts if m.end <= blocks[0].start and m.kind.endswith("Declaration")]
        declaration = f"reg {range_of(signal)}{signal.name}_next;"
        changes.append(below(declared[-1], declaration) if declared else above(blocks[0], declaration))
        last = max(last, blocks[-1], key=lambda part: part.end)
        loads.append(f"{signal.name} <= {signal.name}_next;")
    step, reset = step_of(module.text), clocked.reset
    if reset is not None:
        zeros = [f"{step}{signal.name} <= {constant(0, signal.width)};" for signal in signals]
        loads = [
            f"if ({reset.statement.parts[0].text}) begin",
            *zeros,
            "end else begin",
            *(step + t for t in loads),
            "end",
        ]
    control = clocked.control.text if clocked.control else ""
    block = "\n".join([f"\nalways {control} begin", *(step + line for line in loads), "end"])
    return [
        *changes,
        *as_kind([signal for signal in signals if not signal.variable], "reg"),
        below(last, block),
    ]
