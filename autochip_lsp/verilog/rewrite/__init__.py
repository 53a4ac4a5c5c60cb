"""Edits to Verilog source that keep the rest of its text as it is."""
