"""A four-state interpreter of the netlist, for replaying part of a run."""
