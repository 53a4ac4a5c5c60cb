"""Icarus Verilog."""
