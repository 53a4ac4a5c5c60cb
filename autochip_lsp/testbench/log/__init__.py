"""From a simulation's output to a result."""
