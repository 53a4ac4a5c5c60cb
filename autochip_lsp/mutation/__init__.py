"""Small edits to a design, shared by repair and by testbench strength."""
