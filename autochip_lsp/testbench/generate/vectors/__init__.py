"""A testbench that applies a table of vectors."""
