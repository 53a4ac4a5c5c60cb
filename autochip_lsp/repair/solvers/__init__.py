"""Repairs that are computed from the expected values."""
