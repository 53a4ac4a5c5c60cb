"""When diagnostics are computed, and how they are published."""
