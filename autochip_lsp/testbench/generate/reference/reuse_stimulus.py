"""Comparing with the reference under the stimulus of a testbench that only prints.

In the scratch copy each instance of the design gets the reference beside it, on the same line so that none moves. Both
take their inputs through one relay, so a race in the testbench goes the same way for both. The outputs are compared
just before the inputs next change, when they have settled.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from autochip_lsp.design.project import Oracle, Project
from autochip_lsp.errors import SetupError
from autochip_lsp.rtl.clocks_resets import Timing, find_timing
from autochip_lsp.rtl.ports import Pin, PortList, hollow, shapes_in
from autochip_lsp.testbench.generate.reference.isolation import silenced
from autochip_lsp.testbench.generate.scoreboard import Checker, instance
from autochip_lsp.text import edits, lines
from autochip_lsp.verilog import scanner
from autochip_lsp.verilog.module_interface import Instance, Interface, interface
from autochip_lsp.verilog.parser import parse


def borrow_stimulus(project: Project, oracle: Oracle, reference: str, floats: bool) -> Project:
    hosts = [name for name in project.reachable(project.tops) if name in project.bench_modules]
    hosts = [name for name in hosts if name not in project.reachable([reference])]
    if any(parse(project.text_of(name)).errors for name in hosts) and not _instances(project, oracle, hosts):
        return project  # the compiler has the better account of it
    swaps = {
        host: [edits.TextEdit(one.offset, one.offset + len(one.module), reference) for one in found]
        for host, found in _instances(project, oracle, hosts).items()
    }
    shapes = shapes_in(_edited(project, swaps, reference).files(hollow(project)), list(project.tops), reference)
    changes = {host: list(silenced(project.text_of(host))) for host in hosts}
    finishes = any(re.search(r"\$(?:finish|stop)", scanner.code(project.text_of(host))) for host in hosts)
    marks, count = [], 0
    for host, found in _instances(project, oracle, hosts).items():
        source, unit = parse(project.text_of(host)), project.units[host]
        for start, end in map(source.span, source.find("HierarchyInstantiation")):
            written = []
            for one in (one for one in found if one.offset == start and (host, one.name) in shapes):
                count += 1
                shape = shapes[host, one.name]
                checker = Checker(shape.outputs, floats, f"autochip{count}_")
                ports = project.interface_of(oracle.subject) or Interface()
                written += _pair(
                    one, ports, reference, shape, find_timing(project, reference, shape), checker, finishes
                )
            if written:
                breaks = "".join(re.findall(r"\r\n|\r|\n", source.text[start:end]))
                changes[host].append(edits.TextEdit(start, end, " ".join(written) + breaks))
                marks.append((unit.path, lines.position(project.texts[unit.path], unit.start + start)[0], oracle.place))
    if not count:
        raise SetupError(
            f"{project.testbench[0].name} has no plain instance of `{oracle.subject}` to put the reference beside. "
            "Instantiate it by name, outside any macro or array.",
            "bad-reference",
        )
    return replace(_edited(project, changes, reference), generated=tuple(marks))


def _instances(project: Project, oracle: Oracle, hosts: list[str]) -> dict[str, list[Instance]]:
    found = {host: interface(project.text_of(host), host).instances for host in hosts}
    return {host: ours for host in hosts if (ours := [one for one in found[host] if one.module == oracle.subject])}


def _edited(project: Project, changes: dict[str, list[edits.TextEdit]], reference: str) -> Project:
    """`changes` are by module, with offsets in its own text."""
    texts, units, design = dict(project.texts), dict(project.units), project.design
    for path in {units[name].path for name in changes}:
        moved = [
            edits.TextEdit(units[name].start + edit.start, units[name].start + edit.end, edit.text)
            for name, own in changes.items()
            for edit in set(own)
            if units[name].path == path
        ]

        def shifted(offset: int, moved: list[edits.TextEdit] = moved) -> int:
            return offset + sum(len(edit.text) - (edit.end - edit.start) for edit in moved if edit.end <= offset)

        if path == design.path:
            raise SetupError(
                f"With @reference, the testbench cannot be in {path.name} itself. Move it to a file of its own.",
                "bad-reference",
            )
        texts[path] = edits.apply(texts[path], moved)
        for name, unit in project.units.items():
            if unit.path == path:
                uses = unit.uses | {reference} if name in changes else unit.uses
                units[name] = replace(unit, start=shifted(unit.start), end=shifted(unit.end), uses=uses)
    return replace(project, texts=texts, units=units)


def _pair(
    one: Instance, ports: Interface, reference: str, shape: PortList, timing: Timing, checker: Checker, finishes: bool
) -> list[str]:
    ends = {pin.name: pin.escaped for pin in shape.pins if one.wildcard}
    for position, connection in enumerate(one.connections):
        port = ports.port_at(position, connection)
        ends[connection.port or (port.name if port else "")] = " ".join(
            scanner.without_comments(connection.expression).split()
        )
    if strange := [name for name in ends if name not in {pin.name for pin in shape.pins}]:
        what = f"the port `{strange[0]}`" if strange[0] else "more ports than there are"
        raise SetupError(f"The testbench connects {what}, unlike the reference. Make them agree.", "bad-reference")
    inputs = [(pin, checker.name("in", pin)) for pin in shape.inputs]
    given = [f".{name}({value})" if name else value for name, value in one.parameters]
    known = [
        text for text, (name, _) in zip(given, one.parameters, strict=True) if not name or name in shape.parameters
    ]
    written = [*checker.declarations(), *checker.reference_wires()]
    for pin, signal in inputs:
        end = ends.get(pin.name) or f"{{{pin.width}{{1'bz}}}}"
        written.append(f"wire {pin.range} {checker.name('given', pin)} = {end}; reg {pin.range} {signal};")
    for module, values, name, role in ((one.module, given, one.name, "got"), (reference, known, "", "ref")):
        module += f" #({', '.join(values)})" if values else ""
        outputs = [(pin, checker.name(role, pin)) for pin in shape.outputs]
        written.append(instance(module, name or f"{checker.prefix}reference", [*inputs, *outputs]))
    written += [f"assign {ends[pin.name]} = {checker.name('got', pin)};" for pin in shape.outputs if ends.get(pin.name)]
    # A $finish in the very moment of a change leaves the outputs half settled.
    last = f"if ({int(not finishes)} || $realtime > {checker.prefix}moment) begin {' '.join(checker.sample())} end"
    return [*written, *_relay(shape.inputs, timing, checker), *checker.report(last)]


def _relay(inputs: list[Pin], timing: Timing, checker: Checker) -> Iterator[str]:
    own, clocks = checker.prefix, [clock.pin for clock in timing.clocks]
    given, passed = (
        "{" + ", ".join(["1'b0", *(checker.name(r, pin) for pin in inputs)]) + "}" for r in ("given", "in")
    )
    data, clock = (
        " ".join(
            f"{checker.name('in', pin)} = {checker.name('given', pin)};" for pin in inputs if (pin in clocks) == late
        )
        for late in (False, True)
    )
    yield f"real {own}moment = 0;"
    yield f"always begin wait ({given} !== {passed});"
    yield f"if ($realtime > {own}moment) begin {' '.join(checker.sample())} end"
    # Data that changes with the clock goes first, and through any logic, as a plain port would have it.
    yield f"{own}moment = $realtime; {data} #0; {clock} end"
