"""A testbench that a model writes."""
