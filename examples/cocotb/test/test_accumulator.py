import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge


async def reset(dut):
    dut.add.value = 0
    dut.data.value = 0
    dut.rst_n.value = 0
    await ClockCycles(dut.clk, 2)
    await FallingEdge(dut.clk)
    dut.rst_n.value = 1


@cocotb.test()
async def starts_empty(dut):
    cocotb.start_soon(Clock(dut.clk, 10, "ns").start())
    await reset(dut)
    assert dut.sum.value == 0
    assert not dut.full.value


@cocotb.test()
async def follows_a_model(dut):
    cocotb.start_soon(Clock(dut.clk, 10, "ns").start())
    for _ in range(4):
        await reset(dut)
        expected = 0
        for _ in range(12):
            add, data = random.random() < 0.8, random.randrange(80)
            dut.add.value = int(add)
            dut.data.value = data
            await FallingEdge(dut.clk)
            expected = min(expected + data, 255) if add else expected
            assert dut.sum.value == expected
            assert dut.full.value == int(expected == 255)
