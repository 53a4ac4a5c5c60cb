"""cocotb, run from the project's own environment."""
