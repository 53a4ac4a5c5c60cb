"""Yosys, which is optional: equivalence checking of a design against its reference."""
