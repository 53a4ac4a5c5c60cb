"""The structure of a testbench: its checks, counters and connections."""
