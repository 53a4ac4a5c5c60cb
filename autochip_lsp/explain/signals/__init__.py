"""Looking inside a simulation on request: the values of signals, and why one had its value."""
