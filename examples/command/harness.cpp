#include <cstdio>

#include "Vlfsr.h"
#include "verilated_vcd_c.h"

int main() {
    Verilated::traceEverOn(true);
    Vlfsr dut;
    VerilatedVcdC waves;
    dut.trace(&waves, 1);
    waves.open("lfsr.vcd");
    unsigned expected = 1, time = 0;
    for (int cycle = 0; cycle < 300; cycle++) {
        dut.rst = cycle == 0;
        for (int level : {0, 1}) {
            dut.clk = level;
            dut.eval();
            waves.dump(time += 5);
        }
        if (dut.state != expected) {
            std::printf("FAIL: state is %u, expected %u\n", dut.state, expected);
            waves.close();
            return 1;
        }
        expected = (expected << 1 & 0xff) | __builtin_parity(expected & 0xb8);
    }
    waves.close();
    std::puts("PASS");
}
