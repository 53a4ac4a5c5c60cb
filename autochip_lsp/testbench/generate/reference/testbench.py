"""A testbench that compares the design with a known-good module."""

import re
from dataclasses import replace

from autochip_lsp.design.project import Oracle, Project
from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.clocks_resets import find_timing
from autochip_lsp.rtl.ports import PortList, hollow, parameter_values, shape_of
from autochip_lsp.testbench.generate.generated_bench import Bench, design_shape, with_testbench
from autochip_lsp.testbench.generate.reference import random_stimulus
from autochip_lsp.testbench.generate.reference.namespace import merge
from autochip_lsp.testbench.generate.reference.reuse_stimulus import borrow_stimulus
from autochip_lsp.testbench.generate.scoreboard import TOP, Checker, instance, parameters
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.parser import parse


def reference_bench(project: Project, oracle: Oracle) -> Bench:
    merged = merge(project, oracle)
    project, reference = merged.project, merged.module
    values, shape = parameter_values(project), shape_of(project, reference, hollow(project))
    _require_usable(project, oracle, reference, shape)
    if not project.design.module and not project.tops:
        project = replace(project, header=shape.header(project.design.name, values))
    ours = design_shape(project, oracle.subject)
    if project.design.module and not parse(f"{project.header}\nendmodule").errors:
        _require_same_ports(oracle, ours, shape, widths=not project.tops)
    text = "\n".join(project.text_of(name) for name in project.reachable([reference]))
    floats = _may_float(text)
    if project.tops:
        return Bench(
            borrow_stimulus(project, oracle, reference, floats), f"the stimulus of {project.testbench[0].name}"
        )
    length = next((int(text) for text in project.values("cycles")[-1:]), None)
    made = random_stimulus.generate(
        shape, find_timing(project, reference, shape), random_stimulus.constants_in(text), length
    )
    checker = Checker(shape.outputs, floats)
    inputs, handed = [(pin, pin.signal("in_")) for pin in shape.inputs], {name: name for name in values}
    if unknown := [name for name in values if name not in ours.parameters | shape.parameters]:
        raise SetupError(
            f"@param sets `{unknown[0]}`, which is no parameter of `{oracle.subject}`. Correct its name.",
            "bad-directive",
        )
    lines = [
        f"module {TOP};",
        *parameters(values),
        *checker.declarations(),
        *checker.reference_wires(),
        *made.lines,
        *(
            instance(
                f"{module} {own.overrides(handed)}",
                name,
                [*inputs, *((pin, checker.name(role, pin)) for pin in shape.outputs)],
            )
            for module, own, name, role in (
                (oracle.subject, ours, "autochip_design", "got"),
                (reference, shape, "autochip_reference", "ref"),
            )
        ),
        "task autochip_check; begin",
        *checker.sample(),
        "end endtask",
        *checker.report(),
        "endmodule",
    ]
    return Bench(with_testbench(project, oracle, lines, [reference]), made.description)


def _may_float(text: str) -> bool:
    """The Z of a `casez` label counts too, which costs only some speed."""
    return bool(re.search(r"'(?:s?[bodh]\s*[\da-fx_]*)?z|\b(?:bufif|notif)[01]\b", scanner.code(text), re.IGNORECASE))


def _require_usable(project: Project, oracle: Oracle, reference: str, shape: PortList) -> None:
    where = f"`{oracle.module}` in {oracle.path.name}"
    if not shape.outputs and parse(project.text_of(reference)).errors:
        raise SetupError(f"The header of the reference {where} cannot be read. Fix its syntax.", "bad-reference")
    if odd := [pin.name for pin in shape.pins if pin.direction == "inout" or not pin.width]:
        raise SetupError(
            f"The port `{odd[0]}` of the reference {where} is no plain input or output, so it cannot be driven or "
            "compared. Use a self-checking @testbench.",
            "bad-reference",
        )
    if not shape.outputs:
        raise SetupError(f"The reference {where} has no outputs to compare. Name another module.", "bad-reference")


def _require_same_ports(oracle: Oracle, ours: PortList, theirs: PortList, widths: bool) -> None:
    """A port or a bit that only one of them has would go unchecked."""
    mine, other = ({pin.name: pin for pin in shape.pins} for shape in (ours, theirs))
    faults = [f"it lacks `{name}`" for name in other if name not in mine]
    faults += [f"the reference lacks `{name}`" for name in mine if name not in other]
    for name in (name for name in mine if name in other):
        if mine[name].direction != other[name].direction:
            faults.append(f"`{name}` is an {mine[name].direction} here and an {other[name].direction} there")
        elif widths and mine[name].width not in (0, other[name].width):
            faults.append(f"`{name}` has {mine[name].width} bits here and {other[name].width} there")
    if faults and mine:
        raise SetupError(
            f"The ports of `{oracle.subject}` are not those of the reference in {oracle.path.name}: "
            f"{'; '.join(faults[:4])}. Make them agree.",
            "bad-reference",
        )
