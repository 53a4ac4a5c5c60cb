"""Fault localization: ranking the statements that may have caused a failure."""
