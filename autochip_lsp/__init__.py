"""A language server that makes Verilog pass its testbench."""

from autochip_lsp import released

__version__ = "0.1.0"

released.install()
