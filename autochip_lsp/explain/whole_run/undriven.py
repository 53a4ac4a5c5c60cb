"""Where to point when the failure depends on a signal that nothing drives."""

from collections.abc import Iterator

from autochip_lsp.explain.whole_run.locate import Located
from autochip_lsp.rtl.ir import expression
from autochip_lsp.rtl.ir.netlist import sites_in
from autochip_lsp.rtl.ir.program import WholeTest

_SEEN, _POSSIBLE = 1.5, 0.5
"""Beside the best other suspect: where the failing check's X came from the signal, and where it only may have."""
_GAP = 0.7


def undriven_places(located: Located) -> Iterator[tuple[int, float]]:
    """Yield each such signal's declaration, and the `assign` after which its own would stand, with a weight for each."""
    program, spectrum, findings = located.program, located.spectrum, located.findings
    variables, open_ports = program.circuit.variables, {number for _, number in program.open_ports}
    declared = {
        number: variables[number].declaration for number in spectrum.needed - program.writers.keys() - open_ports
    }
    lacking = {
        n: at for n, at in declared.items() if at is not None and program.in_design(at) and variables[n].initial in "xz"
    }
    seen = [number for number in spectrum.unset if number in lacking]
    cures = (site for cure, _ in findings.cured.values() for site in cure.instead(cure.sites[0]))
    if any(expression.variable_of(place) in lacking for site in cures for place in site.written):
        return  # An assignment to the wrong signal accounts for it.
    for number in (seen or sorted(lacking if not findings.cured else ()))[:1]:
        weight = _SEEN if seen else _POSSIBLE
        yield lacking[number], weight
        if (neighbour := _assigned_before(program, lacking[number])) is not None:
            yield neighbour, _GAP * weight


def _assigned_before(program: WholeTest, declaration: int) -> int | None:
    """Return the continuous assignment to the signal that is declared last before this one, or else the module's last."""
    circuit, found = program.circuit, list[tuple[int, int, int]]()
    own = circuit.statements[declaration]
    for process in (
        one for one in circuit.processes if one.is_assignment and one.writes and not (one.edges or one.once)
    ):
        [site] = sites_in(process.body)
        source, target = circuit.statements[site.statement], circuit.variables[expression.variable_of(site.written[0])]
        if source.module == own.module and source.kind == "assignment" and target.declaration is not None:
            at = circuit.statements[target.declaration].start
            found.append((at if at < own.start else -1, source.start, site.statement))
    return max(found)[2] if found else None
