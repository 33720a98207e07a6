"""Measured events: reading them, fitting a scenario to them, and checking it."""
