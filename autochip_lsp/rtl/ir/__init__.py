"""The elaborated design as a netlist of statements and expressions."""
