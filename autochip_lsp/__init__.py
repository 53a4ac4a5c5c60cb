"""A language server that makes Verilog pass its testbench."""

__version__ = "0.1.0"
