"""What a design means: its ports, clocks, signals, dataflow and netlist."""
