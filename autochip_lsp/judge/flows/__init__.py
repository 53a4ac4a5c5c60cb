"""Judges for tests that run the project's own code: cocotb, and a command. `Judge(...)` makes the one that fits."""
