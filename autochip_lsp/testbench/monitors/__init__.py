"""Verilog that is added to a run to observe it."""
