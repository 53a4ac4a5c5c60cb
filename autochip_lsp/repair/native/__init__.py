"""Screening edits of the text in the native kernel, before the simulator sees any."""
