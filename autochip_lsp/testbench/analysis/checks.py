"""The places where a testbench looks at the design: its checks, what it does when one fails, and its waits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from autochip_lsp.design.project import Project
from autochip_lsp.testbench.analysis.error_counters import COUNTER, PRINTS, says_failure, says_pass, wording_of
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.drivers import ASSIGNMENTS, driven, targets
from autochip_lsp.verilog.module_interface import interface
from autochip_lsp.verilog.parser import Node, Source, ancestors, find, kind, parse

_EXACT = re.compile(r"[=!]==")
_LOOSE = re.compile(r"(?<![=!<>])[=!]=(?![=?])")
_ENDLESS = ("ForeverStatement", "AlwaysBlock")
_NOT_YET = re.compile(r"wait|retry|skip|poll|ready|pending|busy|idle|yet|ignor", re.IGNORECASE)


@dataclass(frozen=True)
class CheckSite:
    kind: Literal["check", "failure", "wait"]
    start: int
    end: int
    """Of a check's condition, or of the whole statement of a wait, or of the branch that a failed check takes."""
    compares: bool = False
    """It compares something of the design's, so a run that never reaches any such check has tested nothing."""
    guard: str = ""
    """The `valid` of `valid && q != expected`, without which nothing is compared."""
    resumes: int = 0
    """For a wait: where the testbench goes on."""
    leads: bool = False
    """For a wait: its own process is the one that would report the pass and end the run."""


def outputs_seen(project: Project, modules: list[str]) -> dict[str, set[str]]:
    """For each module of the testbench, parents first, the names that carry something of the design's."""
    seen: dict[str, set[str]] = {name: set() for name in modules}
    for name in modules:
        source, names = parse(project.text_of(name)), seen[name]
        outputs = driven(
            source.root, lambda used: None if used in project.bench_modules else project.interface_of(used)
        )
        names |= {signal for signal, node in outputs if kind(node) == "HierarchyInstantiation"}
        instances = interface(source.text, name).instances
        names |= {instance.name for instance in instances if instance.module not in project.bench_modules}
        spread(source, names)
        for instance in (instance for instance in instances if instance.module in seen):
            inner = project.interface_of(instance.module)
            for position, connection in enumerate(instance.connections):
                if (
                    inner
                    and scanner.words(connection.expression) & names
                    and (port := inner.port_at(position, connection))
                ):
                    seen[instance.module].add(port.name)
            seen[instance.module] |= (
                names & {port.name for port in inner.ports} if inner and instance.wildcard else set()
            )
    return seen


def spread(source: Source, names: set[str], callers: str = "") -> None:
    """Add what is computed from these names, and the arguments of tasks that are given one."""
    flows = [(targets(node.left), source.text_of(node.right)) for node in source.find(*ASSIGNMENTS)]
    flows += [([d.name.valueText], source.text_of(d.initializer)) for d in source.find("Declarator") if d.initializer]
    for routine in source.find("TaskDeclaration", "FunctionDeclaration"):
        arguments = [
            d.name.valueText
            for port in find(routine, "FunctionPort", "PortDeclaration")
            for d in find(port, "Declarator")
        ]
        calls = re.findall(
            rf"\b{re.escape(source.text_of(routine.prototype.name))}\s*\(([^;]*)", scanner.code(source.text + callers)
        )
        flows += [(arguments, call) for call in calls]
    # The result of `===` is never unknown.
    feeding = [(to, scanner.words(text)) for to, text in flows if not _EXACT.search(text)]
    while more := {name for to, words in feeding if words & names for name in to} - names:
        names |= more


def find_sites(source: Source, outputs: set[str], exact_too: bool) -> Iterator[CheckSite]:
    """A check with `===` is not blind, and is only of interest, with `exact_too`, for whether it ever runs."""
    for node in source.find("ConditionalStatement"):
        start, end = source.span(node.openParen)[1], source.span(node.closeParen)[0]
        condition = scanner.code(source.text)[start:end]
        exact = bool(_EXACT.search(condition)) and not _LOOSE.search(condition)
        if start >= end or (exact and not exact_too) or any(kind(above) == "FinalBlock" for above in ancestors(node)):
            continue
        looks = scanner.words(condition) & outputs
        if looks or (_LOOSE.search(condition) and _reports(node, source.text[end : source.span(node)[1]])):
            direct = any(not re.fullmatch(COUNTER, name, re.IGNORECASE) for name in looks)
            compares = direct and (exact or bool(_LOOSE.search(condition)) or _reports(node, ""))
            yield CheckSite("check", start, end, compares, _guard(source, node))
    for node in source.find("ConditionalExpression"):
        condition = scanner.code(source.text_of(node.predicate))
        arms = f"{source.text_of(node.left)} {source.text_of(node.right)}"
        if _LOOSE.search(condition) and scanner.words(condition) & outputs and _is_timed(node) and says_failure(arms):
            yield CheckSite("check", *source.span(node.predicate), compares=True)
    yield from _failures(source, outputs)
    for node in source.find("WaitStatement", "TimingControlStatement", "LoopStatement"):
        start, end = source.span(node)
        body = source.span(node.statement)[0]
        head, loop = source.text[start:body], kind(node) == "LoopStatement"
        waits = head.startswith("while") if loop else not head.startswith("#")
        leaves = loop and re.search(r"\b(?:return|disable)\b", scanner.code(source.text)[body:end])
        if waits and not leaves and scanner.words(head) & outputs and _runs_once(node):
            process = _process(node)
            rest, whole = source.text[body : source.span(process)[1]], source.text_of(process)
            leads = "$finish" in scanner.code(rest) and says_pass(whole)
            alarm = wording_of(rest) == "fail" and not says_pass(whole) and not re.search(r"\bif\b", scanner.code(rest))
            # A branch of a fork may be meant to lose a race.
            if not alarm and (leads or not any(kind(above) == "ParallelBlockStatement" for above in ancestors(node))):
                yield CheckSite("wait", start, end, resumes=end if loop else body, leads=leads)


def _failures(source: Source, outputs: set[str]) -> Iterator[CheckSite]:
    """Where an output's being equal to something earns a "pass", whatever is said in its place is a failure."""
    for node in source.find("ConditionalStatement"):
        condition = scanner.code(source.text_of(node.predicate))
        signs = {sign[0] for sign in re.findall(r"(?<![=!<>])[=!]=", condition)}
        looks = any(not re.fullmatch(COUNTER, name, re.IGNORECASE) for name in scanner.words(condition) & outputs)
        if node.elseClause is None or len(signs) != 1 or not looks or not _is_timed(node):
            continue
        sides = node.statement, node.elseClause.clause
        equal, unequal = sides if signs == {"="} else reversed(sides)
        good, bad = source.text_of(equal), source.text_of(unequal)
        plain = not any(find(side, "ConditionalStatement", "CaseStatement") for side in sides)
        if plain and says_pass(good) and not says_failure(good) and not says_pass(bad):
            speaks = PRINTS.search(scanner.code(bad)) and not _NOT_YET.search(" ".join(scanner.strings(bad)))
            if speaks or wording_of(bad) == "fail":
                yield CheckSite("failure", *source.span(unequal))


def macro_sites(definition: str) -> Iterator[CheckSite]:
    """The checks in a macro's body, which is no syntax until it is used."""
    code = scanner.code(definition)
    for found in re.finditer(r"\bif\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", code):
        if _LOOSE.search(found.group(1)) and says_failure(definition[found.end() :]):
            yield CheckSite("check", *found.span(1))


def _runs_once(node: Node) -> bool:
    """A process that loops for ever is always waiting when the simulation ends."""
    above = [kind(scope) for scope in ancestors(node)]
    return not any(name in _ENDLESS for name in above) and ("InitialBlock" in above or "TaskDeclaration" in above)


def _process(node: Node) -> Node:
    """The `initial` block, task or branch of a fork that holds a statement."""
    while kind(node) not in ("InitialBlock", "TaskDeclaration") and kind(node.parent) != "ParallelBlockStatement":
        node = node.parent
    return node


def _is_timed(node: Node) -> bool:
    """Whether it runs in a process, where our counting can go along."""
    above = {kind(scope) for scope in ancestors(node)}
    return not above.isdisjoint(("InitialBlock", "AlwaysBlock", "AlwaysFFBlock", "TaskDeclaration"))


def _guard(source: Source, node: Node) -> str:
    tops = [
        both
        for both in find(node.predicate, "LogicalAndExpression")
        if source.span(both) == source.span(node.predicate)
    ]
    sides = [scanner.without_comments(source.text_of(side)) for both in tops[:1] for side in (both.left, both.right)]
    plain = [side for side in sides if "!=" not in side and not re.search(r"[$`]|\w\s*\(|\+\+|--", side)]
    return " ".join(plain[0].split()) if len(plain) == 1 and any("!=" in side for side in sides) else ""


def _reports(node: Node, branches: str) -> bool:
    """Whether a branch of this `if`, and not of one inside it, reports a failure."""
    bodies = [node.statement, *([node.elseClause.clause] if node.elseClause else [])]
    direct = [s for body in bodies for s in (list(body.items) if kind(body).endswith("BlockStatement") else [body])]
    statements = [str(statement) for statement in direct if kind(statement) == "ExpressionStatement"]
    return says_failure(" ".join([*statements, *re.findall(r"`\w+", branches)]))
