"""A testbench that compares the design with a reference module."""
