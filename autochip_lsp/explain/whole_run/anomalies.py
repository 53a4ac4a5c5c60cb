"""What makes a statement likely to hold a fault, whatever the test did: its size, and what is odd about it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.explain.localize.static_features import oddities
from autochip_lsp.explain.localize.width_features import misfits
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.expression import Term
from autochip_lsp.rtl.ir.netlist import Action, Branch, StatementInstance, actions_in, bodies_of
from autochip_lsp.rtl.ir.program import WholeTest
from autochip_lsp.rtl.name_likeness import shared_pairs

_SELDOM_MEANT = {
    "open port": 60.0,
    "second driver": 40.0,
    "too narrow": 40.0,
    "logical on a vector": 25.0,
    "misfit": 15.0,
    "reads itself": 12.0,
    "constant condition": 12.0,
    "empty arm": 12.0,
    "repeated label": 10.0,
    "overwritten": 8.0,
}
"""Sound designs hardly have these, so their factors are squared."""
_UNUSUAL = {
    "only one value": 16.0,
    "reads an undriven variable": 13.0,
    "like an undriven variable": 13.0,
    "never read": 8.0,
    "odd timing": 5.0,
    "same source": 3.0,
    "odd edge": 2.5,
    "drops bits": 2.0,
    "odd target": 1.4,
}
_KINDS = {"connection": 0.3, "label": 0.6, "selector": 0.3, "event": 0.2, "loop": 0.7, "parameter": 1.2}
_TABLE = 24
_TWINS = 0.45


def sizes(program: WholeTest) -> dict[int, float]:
    """Return how much room for a mistake each statement has. `a <= b` has 1."""
    hidden = ("resize", "Truth", "TwoState")
    return {
        s.statement: sum(term.op not in hidden for term in expression.nodes(s.value)) ** 0.375 for s in program.guards
    }


def kinds(program: WholeTest) -> dict[int, float]:
    """Return a factor for the kind of each statement. A port's connection or a table's entry is seldom the fault."""
    circuit, found = program.circuit, dict[int, float]()
    entries = Counter(_entry(site) for site in program.guards)
    for site in program.guards:
        kind, entry = circuit.statements[site.statement].kind, _entry(site)
        is_initial = kind == "assignment" and not site.reads and circuit.processes[circuit.sites[site]].once
        in_table = entry is not None and entries[entry] > _TABLE
        kind = "assignment" if kind in ("connection", "selector") and expression.bare(site.value).op != "name" else kind
        found[site.statement] = 0.15 if is_initial or in_table else _KINDS.get(kind, 1)
    return found


def anomalies(program: WholeTest, needed: set[int]) -> dict[int, float]:
    """Return a factor for each odd statement. A kind of oddity counts for less the more often the design has it."""
    circuit = program.circuit
    signs = {*oddities(circuit), *misfits(circuit, (), needed), *_in_sites(program)}
    signs.update((n, "open port") for n, net in program.open_ports if net in needed and net not in program.writers)
    signs.update((program.writers[number][0].statement, "only one value") for number in starved(program, needed))
    signs.update((statement, "like an undriven variable") for statement in _like_undriven(program, needed, signs))
    for process in circuit.processes:
        signs.update(_in_sequence(program, process.body))
        for action in actions_in(process.body):
            signs.update(sign for body in bodies_of(action) for sign in _in_sequence(program, body))
    signs = {(statement, sign) for statement, sign in signs if program.in_design(statement)}
    counts, found = Counter(sign for _, sign in signs), defaultdict[int, float](lambda: 1.0)
    for factors, power in ((_SELDOM_MEANT, 2), (_UNUSUAL, 1)):
        sums = defaultdict[int, float](lambda: 1.0)
        for statement, sign in sorted(pair for pair in signs if pair[1] in factors):
            sums[statement] += (factors[sign] - 1) / max(counts[sign] - 1, 1)
        found.update({statement: found[statement] * total**power for statement, total in sums.items()})
    return dict(found)


def starved(program: WholeTest, needed: set[int]) -> Iterator[int]:
    """Yield the variables that a process with branches only gives one constant, or shifts, as if a load were lost."""
    circuit = program.circuit
    for number in needed:
        sites = program.writers.get(number, ())
        terms = [term for site in sites for term in _values_in(site.value)]
        values = {term.bits.lstrip("0") for term in terms if term.op == "constant"}
        is_fixed = len(values) == 1 and all(term.op == "constant" or term.variable == number for term in terms)
        processes = [circuit.process_of(site) for site in sites if site in circuit.sites]
        actions = (action for one in processes if not one.once for action in actions_in(one.body))
        if is_fixed and circuit.variables[number].word == 1 and any(isinstance(action, Branch) for action in actions):
            yield number


def _values_in(term: Term) -> list[Term]:
    """Return the terms whose bits this one only moves about."""
    if term.op in ("join", "select", "resize", "TwoState") or "Shift" in term.op:
        return [inner for part in term.parts[: None if term.op == "join" else 1] for inner in _values_in(part)]
    return [term]


def _like_undriven(program: WholeTest, needed: set[int], signs: set[tuple[int, str]]) -> Iterator[int]:
    """Yield, for each variable that nothing assigns, the assignments that may have been meant for it or be its twin."""
    variables = program.circuit.variables
    spare = {statement for statement, sign in signs if sign in ("never read", "second driver")}
    for lacking in (variables[number] for number in needed - program.writers.keys() if variables[number].name):
        instance = lacking.name.rpartition(".")[0]
        beside = [n for n in program.writers if variables[n].name and variables[n].name.rpartition(".")[0] == instance]
        yield from (site.statement for n in beside for site in program.writers[n] if site.statement in spare)
        alike = {
            n: shared_pairs(lacking.name, variables[n].name)
            for n in beside
            if program.writers[n][0].deferred or program.writers[n][0].reads
        }
        kept = [n for n in alike if program.circuit.statements[program.writers[n][-1].statement].kind == "assignment"]
        if kept and alike[twin := max(kept, key=alike.__getitem__)] > _TWINS:
            yield program.writers[twin][-1].statement


def is_logical_on_vector(term: Term) -> bool:
    """Return True for a term such as `!a` with a vector `a`, whose one bit is then widened to a vector again."""
    inner = term.parts[0] if term.op == "resize" else term
    logical = inner.op in ("LogicalNot", "LogicalAnd", "LogicalOr")
    return logical and term.width > 1 and all(1 < part.width <= term.width for part in inner.parts)


def _entry(site: StatementInstance) -> int | None:
    """Return the variable of `x = constant`, or the selector of a case label."""
    if site.value.op == "case":
        return site.value.parts[0].variable
    return expression.variable_of(site.written[0]) if site.written and not site.reads else None


def _in_sites(program: WholeTest) -> Iterator[tuple[int, str]]:
    circuit = program.circuit
    results = {routine.result for routine in program.routines}
    unread = {number for number in circuit.unread - results if circuit.variables[number].name}
    used = {site.statement for site in program.guards if {expression.variable_of(p) for p in site.written} - unread}
    for site in program.guards:
        kind = circuit.statements[site.statement].kind
        if site.written and site.statement not in used and kind == "assignment" and site.reads:
            yield site.statement, "never read"
        if any(number not in program.writers and circuit.variables[number].name for number in site.reads):
            yield site.statement, "reads an undriven variable"
        whole = [place.variable for place in site.written if place.op == "name"]
        process = circuit.process_of(site) if site in circuit.sites else None
        if process and process.is_assignment and not (process.edges or site.delay) and set(whole) & set(site.reads):
            yield site.statement, "reads itself"
        tested = expression.bare(site.value.parts[0]) if site.value.op == "Truth" and kind == "condition" else None
        if tested and tested.op == "name" and len(circuit.variables[tested.variable].constant.lstrip("0")) > 1:
            yield site.statement, "constant condition"
        if site.value.op == "resolve":
            drivers = [one for part in site.value.parts for one in program.writers[part.variable]]
            always = [one for one in drivers if not any("z" in term.bits for term in expression.nodes(one.value))]
            yield from ((one.statement, "second driver") for one in always if len(drivers) > 1)
        if any(map(is_logical_on_vector, expression.nodes(site.value))):
            yield site.statement, "logical on a vector"


def _in_sequence(program: WholeTest, actions: Sequence[Action]) -> Iterator[tuple[int, str]]:
    """Yield the oddities among neighbours: one target written twice, one signal copied twice, one label used twice.

    A branch with nothing in any arm is one too.
    """
    targets: dict[Sequence[Term], StatementInstance] = {}
    sources: dict[Term, list[StatementInstance]] = defaultdict(list)
    for action in actions:
        if isinstance(action, Branch):
            targets.clear()
            yield from _repeated_labels(program, action)
            if not any(bodies_of(action)):
                yield from ((site.statement, "empty arm") for site, _ in action.arms[:1] if site)
        elif isinstance(action, StatementInstance) and action.written:
            for key in [
                key for key in targets if not action.deferred and expression.variable_of(key[0]) in action.reads
            ]:
                del targets[key]
            if (earlier := targets.get(tuple(action.written))) and earlier.reads + action.reads:
                yield from ((site.statement, "overwritten") for site in (earlier, action))
            targets[tuple(action.written)] = action
            if action.value.op in ("name", "select") and action.value.width > 1:
                sources[action.value].append(action)
    for sites in (sites for sites in sources.values() if len(sites) == 2 and len(sources) > 2):
        yield from ((site.statement, "same source") for site in sites)


def _repeated_labels(program: WholeTest, branch: Branch) -> Iterator[tuple[int, str]]:
    owners: dict[str, list[int]] = defaultdict(list)
    for site in (site for site, _ in branch.arms if site and site.value.op == "case"):
        for label in map(expression.bare, site.value.parts[1:]):
            named = label.op == "name"
            bits = program.circuit.variables[label.variable].constant if named else label.bits
            defined = [writer.statement for writer in program.writers.get(label.variable, ())] if named else []
            owners[bits.lstrip("0") if bits else f"none {site.statement}"].append([*defined, site.statement][0])
    for statements in (statements for statements in owners.values() if len(statements) > 1):
        yield from ((statement, "repeated label") for statement in statements)
