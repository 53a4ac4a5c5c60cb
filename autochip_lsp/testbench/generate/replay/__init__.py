"""A testbench that replays a recording of the pins."""
