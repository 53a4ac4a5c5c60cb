"""What can be known of a design with no oracle: the outputs that stay X or Z, and why."""

import re

from autochip_lsp.cancel import Cancel
from autochip_lsp.design.project import Project
from autochip_lsp.rtl.ir.lower_module import elaborate, read_circuit, sides
from autochip_lsp.rtl.ir.netlist import Circuit
from autochip_lsp.simulators.simulator import Monitor, Simulator
from autochip_lsp.text.diagnostic import Diagnostic, Place

_UNKNOWN = re.compile(r"@@autochip unknown (\d+)\n")
_MOST_SIGNALS = 400
_MOST_NOTES = 8


def unknown_outputs(project: Project, simulator: Simulator, cancel: Cancel | None) -> list[Diagnostic]:
    """Simulate once more, and return a note on each output that never had a value."""
    files = project.files()
    elaboration = elaborate(project, files)
    tested = sides(project, elaboration)[1]
    if not tested or not simulator.capabilities.four_state:
        return []
    circuit = read_circuit(elaboration, tested)
    ports = [*circuit.outputs, *circuit.inputs]
    rest = [n for n, one in enumerate(circuit.variables) if len(one.parts) == 1 and n not in ports and not one.constant]
    for watched in ([*ports, *rest][:_MOST_SIGNALS], ports[:_MOST_SIGNALS]):
        with simulator.build(files, cancel, _monitor(circuit, watched)) as build:
            if build.ok:
                unknown = {int(number) for number in _UNKNOWN.findall(build.run().output)}
                return [_note(project, circuit, one, unknown) for one in circuit.outputs if one in unknown][
                    :_MOST_NOTES
                ]
    return []


def _monitor(circuit: Circuit, watched: list[int]) -> Monitor:
    members = (
        f"""reg known{n} = 0; initial wait (^{circuit.variables[n].parts[0][0]} !== 1'bx) known{n} = 1;
        final if (!known{n}) $display("@@autochip unknown {n}");"""
        for n in watched
        if circuit.variables[n].parts
    )
    return Monitor("\n".join(["module autochip_unknown;", *members, "endmodule"]), ("autochip_unknown",))


def _note(project: Project, circuit: Circuit, output: int, unknown: set[int]) -> Diagnostic:
    behind = sorted(({output} | circuit.cone(output)) & unknown)
    inputs = [n for n in behind if n in circuit.inputs]
    undriven = [n for n in behind if n not in circuit.inputs and not circuit.variables[n].driven]
    registers = [n for n in behind if circuit.variables[n].clocked]
    # The register that others wait for is one that no other unknown register feeds.
    registers.sort(key=lambda n: len(circuit.cone(n) & set(registers)))
    cause = (inputs or undriven or registers or [output])[0]
    name = circuit.variables[cause].name
    why = (
        f": the testbench never gives the input `{name}` a value"
        if inputs
        else f": nothing drives `{name}`"
        if undriven
        else f": the register `{name}` is never reset, and has no initial value"
        if registers
        else ""
    )
    writers = (site.statement for site in circuit.sites if any(target.variable == cause for target in site.targets))
    number = next(writers, circuit.variables[cause].declaration)
    at = circuit.statements[number] if number is not None else None
    place = (
        Place.of_span(at.path, project.texts[at.path], at.start, at.end)
        if at and at.path in project.texts
        else project.design.place
    )
    message = f"`{circuit.variables[output].name}` is X or Z throughout the simulation{why}."
    return Diagnostic(place, "information", "unknown-output", message)
