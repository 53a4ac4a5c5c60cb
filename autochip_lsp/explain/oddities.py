"""What looks wrong in a statement before anything runs. Alone it proves nothing, but it weighs with the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from autochip_lsp.explain.circuit import Action, Block, Branch, Circuit, Loop, Site
from autochip_lsp.explain.statements import sites_in, written_by


def oddities(circuit: Circuit) -> Iterator[tuple[int, str]]:
    """Statements, each with the name of a sign."""
    yield from ((statement, "misfit") for statement in circuit.misfits)
    yield from ((v.declaration, "too narrow") for v in circuit.variables if v.too_narrow and v.declaration is not None)
    yield from _second_drivers(circuit)
    edges = Counter((circuit.source_of(edge.variable), edge.rising) for p in circuit.processes for edge in p.edges)
    for process in circuit.processes:
        yield from _in_body(circuit, process.body)
        sources = [(circuit.source_of(edge.variable), edge.rising) for edge in process.edges]
        if process.event is not None and any(edges[source, not up] >= edges[source, up] for source, up in sources):
            yield process.event, "odd edge"
        if process.edges:
            blocking = [site for site in sites_in(process.body) if site.targets and not site.deferred]
            deferred = {target.variable for site in sites_in(process.body) if site.deferred for target in site.targets}
            yield from ((site.statement, "odd timing") for site in blocking if site.targets[0].variable in deferred)


def _second_drivers(circuit: Circuit) -> Iterator[tuple[int, str]]:
    """Of two processes that write the whole of a variable, the one that does so less often."""
    writers: dict[int, list[list[Site]]] = defaultdict(list)
    for process in (process for process in circuit.processes if not process.once):
        own: dict[int, list[Site]] = defaultdict(list)
        for site in sites_in(process.body):
            for variable in _wholly_written(circuit, site):
                own[variable].append(site)
        for variable, sites in own.items():
            writers[variable].append(sites)
    for variable, groups in writers.items():
        if circuit.variables[variable].declaration is not None and (len(groups) > 1 or variable in circuit.inputs):
            fewest = min(map(len, groups))
            yield from ((site.statement, "second driver") for sites in groups if len(sites) == fewest for site in sites)


def _wholly_written(circuit: Circuit, site: Site) -> list[int]:
    return [target.variable for target in site.targets if target.width == circuit.variables[target.variable].width]


def _in_body(circuit: Circuit, actions: Sequence[Action]) -> Iterator[tuple[int, str]]:
    last: dict[int, Site] = {}
    for action in actions:
        if isinstance(action, Site):
            for variable in _wholly_written(circuit, action):
                if (
                    variable in last
                    and (action.deferred or variable not in action.reads)
                    and last[variable].statement != action.statement
                ):
                    yield from ((site.statement, "written twice") for site in (last[variable], action))
                last[variable] = action
        elif isinstance(action, Branch):
            yield from _odd_targets(action)
            for _, body in action.arms:
                yield from _in_body(circuit, body)
        elif isinstance(action, Loop | Block):
            yield from _in_body(circuit, action.body)


def _odd_targets(branch: Branch) -> Iterator[tuple[int, str]]:
    """An arm that writes what no other does, and leaves out what all the others write."""
    arms = [(body, set(written_by(body))) for _, body in branch.arms if body]
    counts = Counter(variable for _, written in arms for variable in written)
    for body, written in arms:
        if any(count == len(arms) - 1 and variable not in written for variable, count in counts.items()):
            alone = (site for site in sites_in(body) if any(counts[target.variable] == 1 for target in site.targets))
            yield from ((site.statement, "odd target") for site in alone)
