"""The Verilog that compares outputs with expected values, and reports in the form that the judge reads best."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from autochip_lsp.rtl.ports import Pin
from autochip_lsp.testbench.log import verilogeval

TOP = "autochip_bench"
NEVER_KNOWN = re.compile(rf"{verilogeval.HINT} The reference left '(.+?)' unknown throughout\.")


def quoted(text: str) -> str:
    """For the inside of a `$display` string."""
    return re.sub(r'[\\"]', r"\\\g<0>", text).replace("%", "%%")


def instance(module: str, name: str, ends: Iterable[tuple[Pin, str]]) -> str:
    """`module` has its parameters, if any."""
    return f"{module} {name} ({', '.join(f'.{pin.escaped}({end})' for pin, end in ends)});"


def parameters(values: Mapping[str, str]) -> list[str]:
    """The top's own, which `@param` sets and which it hands on."""
    return [f"parameter {name} = {value};" for name, value in values.items()]


@dataclass(frozen=True)
class Checker:
    """Compares each `got_` signal with its `want_` signal, in which an X matches anything."""

    outputs: Sequence[Pin]
    floats: bool = False
    """Whether a Z may be expected."""
    prefix: str = ""

    def name(self, role: str, pin: Pin) -> str:
        return pin.signal(f"{self.prefix}{role}_")

    def reference_wires(self) -> list[str]:
        """`ref_` is for the reference's own port. The `^ 0` makes a bit that it leaves undriven a don't-care too."""
        lines = []
        for pin in self.outputs:
            ref, want = self.name("ref", pin), self.name("want", pin)
            value = ref if self.floats else f"{ref} ^ {pin.width}'d0"
            lines.append(f"wire {pin.range} {ref}; wire [{pin.width - 1}:0] {want} = {value};")
        return lines

    def declarations(self) -> list[str]:
        own = self.prefix
        lines = [f"integer {own}samples = 0, {own}total = 0, {own}place; reg {own}differs;"]
        for pin in self.outputs:
            got, errors, first = (self.name(role, pin) for role in ("got", "errors", "earliest"))
            lines.append(f"wire [{pin.width - 1}:0] {got}; integer {errors} = 0; time {first};")
            lines.append(f"reg {self.name('known', pin)} = 0;")
            lines += [f"reg [{pin.width - 1}:0] {self.name('exact', pin)};"] * self.floats
        return lines

    def sample(self, on_failure: Mapping[Pin, str] = {}) -> list[str]:
        """Statements. `on_failure` has one more for an output that is wrong."""
        own = self.prefix
        lines = [f"{own}differs = 0;"]
        for pin in self.outputs:
            got, want, exact, known, errors, first = (
                self.name(role, pin) for role in ("got", "want", "exact", "known", "errors", "earliest")
            )
            lines.append(f"if (!{known}) {known} = {want} !== {{{pin.width}{{1'bx}}}};")
            if self.floats:
                n = f"{own}place"
                lines.append(f"for ({n} = 0; {n} < {pin.width}; {n} = {n} + 1)")
                lines.append(f"    {exact}[{n}] = {want}[{n}] === 1'bx ? {got}[{n}] : {want}[{n}];")
            test = f"{got} !== {exact}" if self.floats else f"{want} !== ({want} ^ {got} ^ {want})"
            lines += [
                f"if ({test}) begin",
                f"    {errors} = {errors} + 1; {own}differs = 1;",
                f"    {first} = {errors} > 1 ? {first} : $time; {on_failure.get(pin, '')}",
                "end",
            ]
        return [*lines, f"{own}samples = {own}samples + 1; {own}total = {own}total + {own}differs;"]

    def report(self, first_of_all: str = "") -> list[str]:
        """In a `final` block, so that it is printed whoever ends the simulation."""
        lines = [f"final begin {first_of_all}"]
        for pin in self.outputs:
            errors, first, name = self.name("errors", pin), self.name("earliest", pin), quoted(pin.name)
            wrong = verilogeval.wrong_output_format(name)
            lines += [
                f'if ({errors} > 0) $display("{wrong}", {errors}, {first});',
                f'else if ({self.name("known", pin)}) $display("{verilogeval.right_output_line(name)}");',
                f"else $display(\"{verilogeval.HINT} The reference left '{name}' unknown throughout.\");",
            ]
        own = self.prefix
        return [*lines, f'$display("{verilogeval.SUMMARY_FORMAT}", {own}total, {own}samples);', "end"]
