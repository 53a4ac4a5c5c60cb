"""A generated testbench as a file of the project, which exists only in memory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from autochip_lsp.design.project import Oracle, Project, Unit
from autochip_lsp.rtl.ports import PortList, shape_of
from autochip_lsp.testbench.generate.scoreboard import TOP
from autochip_lsp.text.diagnostic import Place
from autochip_lsp.verilog.module_interface import mentioned
from autochip_lsp.verilog.parser import parse


@dataclass(frozen=True)
class Bench:
    project: Project
    stimulus: str = ""
    """What the design is tried on, in words."""
    rows: tuple[Place, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Outputs for which a table has no value."""


def design_shape(project: Project, name: str) -> PortList:
    """From the header alone where the body is missing or broken."""
    design = project.design
    whole = design.module and not parse(design.module).errors
    return shape_of(project, name, None if whole else f"{project.header}\nendmodule")


def with_testbench(project: Project, oracle: Oracle, lines: Iterable[str], uses: Sequence[str] = ()) -> Project:
    path, text = project.design.path.with_name("generated testbench.sv"), "\n".join(lines)
    if any(parse(other).find("DelayControl", "Delay3") for other in _driven_texts(project, [oracle.subject, *uses])):
        # Gates with delays need time to settle before their outputs are compared.
        text = re.sub(r"#([1-9]\d*)", r"#\g<1>00", text)
    return replace(
        project,
        texts={**project.texts, path: text},
        units={**project.units, TOP: Unit(TOP, path, 0, len(text), frozenset({oracle.subject, *uses}))},
        testbench=(path,),
        tops=(TOP,),
        bench_modules=project.bench_modules | {TOP},
        generated=((path, 0, oracle.place),),
    )


def _driven_texts(project: Project, tops: list[str]) -> list[str]:
    names = project.reachable([*tops, *mentioned(project.design.module)])
    return [project.design.module, *(project.text_of(name) for name in names if name != project.design.name)]
