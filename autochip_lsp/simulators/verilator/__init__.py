"""Verilator."""
