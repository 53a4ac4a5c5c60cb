"""Simulators and other tools. Only this package starts a process or reads a tool's text."""
