"""Signal values over time, and the patterns in their mismatches."""
