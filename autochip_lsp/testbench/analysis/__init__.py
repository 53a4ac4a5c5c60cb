"""What a testbench does: its checks, counters, waits and ends. `testbench.analyse` is the way in."""
