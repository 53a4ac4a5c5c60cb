"""What looks wrong in a statement before anything runs. Alone it proves nothing, but it weighs with the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import Action, Block, Branch, Circuit, Loop, StatementInstance, sites_in, written_by


def oddities(circuit: Circuit) -> Iterator[tuple[int, str]]:
    """Statements, each with the name of a sign."""
    yield from _second_drivers(circuit)
    edges = Counter((circuit.source_of(edge.variable), edge.rising) for p in circuit.processes for edge in p.edges)
    for process in circuit.processes:
        yield from _in_body(process.body)
        sources = [(circuit.source_of(edge.variable), edge.rising) for edge in process.edges]
        if process.event is not None and any(edges[source, not up] >= edges[source, up] for source, up in sources):
            yield process.event, "odd edge"
        if process.edges:
            blocking = [site for site in sites_in(process.body) if site.targets and not site.deferred]
            deferred = {target.variable for site in sites_in(process.body) if site.deferred for target in site.targets}
            yield from ((site.statement, "odd timing") for site in blocking if site.targets[0].variable in deferred)


def _second_drivers(circuit: Circuit) -> Iterator[tuple[int, str]]:
    """Of two processes that write the same bits, the one that does so less often. An input has a driver outside."""
    writers: dict[int, dict[int, list[StatementInstance]]] = defaultdict(lambda: defaultdict(list))
    masks: Counter[tuple[int, int]] = Counter()
    for site, number in circuit.sites.items():
        for place, target in zip(site.written, site.targets, strict=True):
            if (
                not circuit.processes[number].once
                and (start := expression.fixed_start(place)) is not None
                and start >= 0
            ):
                writers[target.variable][number].append(site)
                masks[target.variable, number] |= (1 << target.width) - 1 << start
    for variable, groups in writers.items():
        once, twice = -1 if variable in circuit.inputs else 0, 0
        for mask in (masks[variable, number] for number in groups):
            once, twice = once | mask, twice | once & mask
        rivals = [sites for number, sites in groups.items() if masks[variable, number] & twice]
        fewest = min(map(len, rivals), default=0)
        if circuit.variables[variable].declaration is not None:
            yield from ((site.statement, "second driver") for sites in rivals if len(sites) == fewest for site in sites)


def _in_body(actions: Sequence[Action]) -> Iterator[tuple[int, str]]:
    for action in actions:
        if isinstance(action, Branch):
            yield from _odd_targets(action)
            for _, body in action.arms:
                yield from _in_body(body)
        elif isinstance(action, Loop | Block):
            yield from _in_body(action.body)


def _odd_targets(branch: Branch) -> Iterator[tuple[int, str]]:
    """An arm that writes what no other does, and leaves out what all the others write."""
    arms = [(body, set(written_by(body))) for _, body in branch.arms if body]
    counts = Counter(variable for _, written in arms for variable in written)
    for body, written in arms:
        if any(count == len(arms) - 1 and variable not in written for variable, count in counts.items()):
            alone = (site for site in sites_in(body) if any(counts[target.variable] == 1 for target in site.targets))
            yield from ((site.statement, "odd target") for site in alone)
