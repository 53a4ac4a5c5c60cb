"""The interpreter and the compiled model give what Icarus gives."""

import random

import pytest
from support.projects import judge_of, write

from autochip_lsp.rtl.ir.expression import Reads
from autochip_lsp.rtl.ir.lower_module import elaborate, read_circuit, sides
from autochip_lsp.rtl.ir.lower_test import elaborate_test, read_program
from autochip_lsp.rtl.ir.program import NOW
from autochip_lsp.rtl.simulation.idle import IdleSkipper
from autochip_lsp.rtl.simulation.kernel import Kernel
from autochip_lsp.rtl.simulation.model import CompiledTest
from autochip_lsp.rtl.simulation.system_tasks import functions_for
from autochip_lsp.simulators.native.assembler import Assembly
from autochip_lsp.simulators.native.kernel import NativeKernel, can_run

pytestmark = pytest.mark.icarus

INPUTS = {"a": (8, ""), "b": (8, "signed"), "c": (3, ""), "d": (1, ""), "e": (40, "signed"), "f": (5, "signed")}
BINARY = ["+", "-", "*", "/", "%", "&", "|", "^", "~^", "&&", "||", "==", "!=", "===", "!==", "<", "<=", ">", ">="]
UNARY = ["~", "!", "-", "&", "|", "^", "~&", "~|", "~^"]
WIDTH, OUTPUTS, VECTORS = 12, 60, 10


class Printed(list):
    def checked(self, site, failed, node):
        pass

    def printed(self, line, site, nodes):
        self.append(line)


def icarus_lines(judge):
    with judge.simulator.build(judge.project.files()) as build:
        assert build.ok, build.output
        return [line for line in build.run().output.splitlines() if "$finish" not in line and "WARNING" not in line]


def kernel_of(judge, traced=False):
    program = read_program(judge.project, elaborate_test(judge.project, judge.project.files()))
    kernel = Kernel(CompiledTest(program, traced), functions_for(judge.project), Printed())
    kernel.start()
    return kernel


def model_lines(judge, traced=False):
    kernel = kernel_of(judge, traced)
    assert not kernel.run(5_000_000)
    return kernel.listener


def native_lines(judge, work=50_000_000):
    model = kernel_of(judge).model
    assert can_run(model.program)
    kernel = NativeKernel(Assembly(model, (), True), functions_for(judge.project), Printed())
    assert kernel.start() == "Paused"
    assert kernel.run(work) == "Finished"
    return kernel.listener


def expression(chance, depth):
    def inner():
        return expression(chance, depth - 1)

    if not depth:
        leaves = [*INPUTS, "a[c]", "e[c +: 4]", "a[6:2]", "e[a[4:0] + 5 -: 6]", "4'd9", "-4'sd3", "6'sd17", "2'b10"]
        return chance.choice(leaves)
    shapes = [
        *[lambda: f"({inner()} {chance.choice(BINARY)} {inner()})"] * 5,
        lambda: f"({inner()} {chance.choice(['<<', '>>', '>>>'])} c)",
        lambda: f"({chance.choice(UNARY)}({inner()}))",
        lambda: f"((({{e, a, e}} {chance.choice('+-*^')} {inner()}) << c) >> 58)",
        lambda: f"({inner()} ? {inner()} : {inner()})",
        lambda: f"{{{inner()}, {{2{{{inner()}}}}}}}",
        lambda: f"{chance.choice(['$signed', '$unsigned'])}({inner()})",
    ]
    return chance.choice(shapes)()


def random_test(folder, seed, digits):
    chance = random.Random(seed)
    formulas = [expression(chance, chance.randint(1, 3)) for _ in range(OUTPUTS)]
    outputs = [f"y{number}" for number in range(OUTPUTS)]
    vectors = [
        {name: "".join(chance.choices(digits, k=width)) for name, (width, _) in INPUTS.items()} for _ in range(VECTORS)
    ]
    ports = [f"input {sign} [{width - 1}:0] {name}" for name, (width, sign) in INPUTS.items()]
    ports += [f"output reg [{WIDTH - 1}:0] {name}" for name in outputs]
    logic = [f"always @(a, b, c, d, e, f) {name} = {one};" for name, one in zip(outputs, formulas, strict=True)]
    shown = " ".join(f'$display("%b", {name});' for name in outputs)
    steps = [f"#1 {{{', '.join(INPUTS)}}} = 65'b{''.join(vector.values())}; #1 show;" for vector in vectors]
    testbench = f"""module tb;
        {" ".join(f"reg [{width - 1}:0] {name};" for name, (width, _) in INPUTS.items())}
        wire [{WIDTH - 1}:0] {", ".join(outputs)};
        unit dut (.*);
        task show; begin {shown} end endtask
        initial begin {" ".join(steps)} $finish; end
    endmodule"""
    design = "\n".join([f"module unit ({', '.join(ports)});", *logic, "endmodule"])
    return judge_of(write(folder, {"unit.sv": design, "unit_tb.sv": testbench})), formulas, vectors


def interpreted(judge, vectors):
    elaboration = elaborate(judge.project, judge.project.files())
    circuit = read_circuit(elaboration, sides(judge.project, elaboration)[1])
    sites = sorted(circuit.sites, key=lambda site: circuit.statements[site.statement].start)
    values = [[vector.get(one.name, "x" * one.width) for one in circuit.variables] for vector in vectors]
    return [site.compute(one, Reads()) for one in values for site in sites]


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_of_known_values(tmp_path, seed):
    judge, formulas, vectors = random_test(tmp_path, seed, "01")
    wanted = icarus_lines(judge)
    assert len(wanted) == OUTPUTS * VECTORS
    for lines in (interpreted(judge, vectors), model_lines(judge), model_lines(judge, True), native_lines(judge)):
        triples = zip(formulas * VECTORS, lines, wanted, strict=True)
        assert [(formula, got, want) for formula, got, want in triples if got != want and "x" not in want] == []


@pytest.mark.parametrize("seed", range(3, 5))
def test_random_expressions_of_unknown_values_never_give_a_wrong_bit(tmp_path, seed):
    judge, formulas, vectors = random_test(tmp_path, seed, "01" * 12 + "x")
    wanted = icarus_lines(judge)
    for lines in (interpreted(judge, vectors), model_lines(judge), native_lines(judge)):
        triples = [one for one in zip(formulas * VECTORS, lines, wanted, strict=True) if "==" not in one[0]]
        assert [one for one in triples if any(a + b in ("01", "10") for a, b in zip(*one[1:], strict=True))] == []
        assert sum(got == want for _, got, want in triples) > 0.9 * len(triples)


UNIT = """module unit #(parameter N = 4) (input clk, input [7:0] d, output reg [7:0] q, inout bus);
    reg [7:0] words [N-1:0];
    wire [N:0] carry;
    assign carry[0] = d[0], bus = d[7] ? 1'b0 : 1'bz;
    for (genvar i = 0; i < N; i++) begin : chain assign carry[i + 1] = carry[i] ^ d[i + 1]; end
    function automatic [7:0] twice(input [7:0] x); begin if (x[7]) return 0; twice = x << 1; end endfunction
    always @(posedge clk) begin words[d[1:0]] <= twice(twice(d)); q <= #1 {words[d[3:2]][7:1], carry[N]}; end
endmodule"""
BENCHES = {
    "clocked": 'repeat (30) @(negedge clk) begin d = $random; #1 $display("%h %b", q, bus); end',
    "random": "seed = 7; repeat (5) $display($random, $urandom, $urandom_range(9, 2), $random(seed), {$random} % 7);",
    "task": 'pulse(3, seed); $display("%0d %0d", seed, $time); pulse(1, seed); $display("%0d", $time);',
    "fork": 'fork #7 $display("b"); begin #2 $display("a"); wait (clk); end join $display("%0d", $time);',
    "watchdog": 'fork : race begin #90 $display("late"); end begin @(posedge clk) disable race; end join '
    '#100 $display("%0d", $time);',
    "any": 'fork #4 $display("a"); #9 $display("b"); join_any $display("first"); #9;',
    "divided delay": 'seed = 6; #(seed / 2.0) $display("%0d", $time);',
    "event": 'fork begin @(go) $display("%0d", $time); end #3 -> go; join',
    "leave": 'begin : search for (seed = 0; seed < 9; seed++) #1 if (seed == 4) disable search; end $display("%0d", seed);',
    "file": 'file = $fopen("data.hex", "r"); while ($fscanf(file, "%h\\n", d) == 1) $display("%d", d);',
    "partly unknown": """$display("%h", 20'bzz00_zzzz_xz01_x000_xxxx);""",
    "memory": '$readmemh("data.hex", rom); $display("%h %h %h", rom[0], rom[2], rom[3]);',
    "text": '$write("%s|%5d|%0h|%c|", "ab", -8\'sd3, 12\'h0a, 65); $display("%o", 6\'o17);',
    "case": 'for (d = 0; d < 9; d++) casez (d) 8\'b1???: $display("high"); 1, 2: $display("low"); default: ; endcase',
    "unknown task": '$display("last"); $finish_and_return(0); #1 $display("never");',
    "after the end": '$display("last"); $finish; $display("never");',
    "monitor": '$monitor("%b", q); repeat (6) @(negedge clk) d = d + 8\'d5;',
}


@pytest.mark.parametrize("name", BENCHES)
def test_a_testbench_prints_the_same(tmp_path, name):
    testbench = f"""`timescale 1ns/100ps
    module tb;
        reg clk = 0; reg [7:0] d = 0, rom [0:3]; wire [7:0] q; tri1 bus; integer seed, file; event go;
        unit dut (clk, d, q, bus);
        always #5.0 clk = ~clk;
        task pulse(input integer n, output integer took); begin repeat (n) @(negedge clk); took = 2 * n; end endtask
        initial begin {BENCHES[name]} $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"unit.sv": UNIT, "unit_tb.sv": testbench, "data.hex": "0a\n1b\nff\n"}))
    wanted = icarus_lines(judge)
    assert wanted
    assert model_lines(judge) == model_lines(judge, traced=True) == native_lines(judge) == wanted


def test_a_defparam_gives_a_number_and_a_longer_name(tmp_path):
    design = """module unit (output [7:0] y);
        parameter FILE = "", AT = 0;
        reg [7:0] rom [0:2];
        initial if (FILE != "") $readmemh(FILE, rom);
        assign y = rom[AT];
    endmodule"""
    testbench = """module tb;
        wire [7:0] y; unit dut (y); defparam dut.FILE = "data.hex", dut.AT = 1;
        initial #1 $display("%h", y);
    endmodule"""
    judge = judge_of(write(tmp_path, {"unit.sv": design, "unit_tb.sv": testbench, "data.hex": "0a\n1b\nff\n"}))
    assert model_lines(judge) == native_lines(judge) == icarus_lines(judge) == ["1b"]


def test_reals_time_a_test_and_numbers_are_padded(tmp_path):
    testbench = """`timescale 1ns/1ps
    module tb;
        localparam real BAUD = 115200.0;
        wire y; unit dut (y); real period, began, taken; integer n = 7, whole; reg [15:0] word = 16'h12;
        task pause(input real length); #(length); endtask
        initial begin
            period = 1e9 / BAUD;
            #(period * 0.5) began = $realtime;
            #(n * 1.5) pause(period / 3 - 0.25);
            taken = $realtime - began; whole = taken * 1000;
            $display("%0d %0d %0d %b %b", whole, $rtoi(-taken), $time, taken > 2903.7, n < period ? y : !y);
            $display("[%03d] [%3d] [%04d] [%2h] [%06h] [%6h] [%0h]", n, n, -n, word, word, word, word);
        end
    endmodule"""
    judge = judge_of(
        write(tmp_path, {"unit.sv": "module unit (output y); assign y = 1; endmodule", "unit_tb.sv": testbench})
    )
    assert model_lines(judge) == model_lines(judge, traced=True) == native_lines(judge) == icarus_lines(judge)


def test_idle_cycles_are_left_out_with_no_effect(tmp_path):
    design = """module unit (input clk, output reg [3:0] ticks = 0, output slow);
        reg [15:0] up = 0; reg [11:0] down = 100;
        assign slow = down[10];
        always @(posedge clk) begin
            up <= up + 1 >= 3001 ? 0 : up + 1;
            down <= down - 1;
            if (up == 1500) ticks <= ticks + 1;
        end
    endmodule"""
    testbench = """module tb;
        reg clk = 0; wire [3:0] ticks; wire slow; integer cycles = 0;
        unit dut (clk, ticks, slow);
        always #1 clk = ~clk;
        always @(posedge clk) cycles <= cycles + 1;
        always @(ticks, slow) if (cycles > 0) $display("%0d %0d %b", cycles, ticks, slow);
        initial begin repeat (9000) @(negedge clk); $display("%0d", cycles); #7001 $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"unit.sv": design, "unit_tb.sv": testbench}))
    skipper = IdleSkipper(kernel := kernel_of(judge))
    assert not skipper.run(10**8)
    assert kernel.listener == icarus_lines(judge)
    assert kernel.model.program.time(kernel.values[NOW]) == 25001
    assert skipper.skipped > 10_000
    assert native_lines(judge) == kernel.listener


@pytest.mark.parametrize(
    "tick",
    [
        "n == 300",
        "n > 200 && n < 203",
        "n[7]",
        "&n[8:0]",
        "!n",
        "n + 9'd40 == down",
        "$signed(n) < -700",
        "n % 97 == 0",
    ],
)
def test_the_native_kernel_leaves_out_no_cycle_in_which_a_counter_matters(tmp_path, tick):
    design = f"""module unit (input clk, output reg [15:0] ticks = 0);
        reg [10:0] n = 0, down = 1500;
        always @(posedge clk) begin n <= n + 1; down <= down - 3; end
        always @(posedge clk) if ({tick}) ticks <= ticks + 1;
    endmodule"""
    testbench = """module tb;
        reg clk = 0; wire [15:0] ticks;
        unit dut (clk, ticks);
        always #1 clk = ~clk;
        initial begin repeat (9) #1111 $display(ticks); repeat (999) @(negedge clk); $display(ticks, $time); $finish; end
    endmodule"""
    judge = judge_of(write(tmp_path, {"unit.sv": design, "unit_tb.sv": testbench}))
    # To run every cycle takes over 300,000.
    lines = native_lines(judge, 2_000_000 if tick in ("n[7]", "n % 97 == 0") else 150_000)
    assert [line.split() for line in lines] == [line.split() for line in icarus_lines(judge)]
