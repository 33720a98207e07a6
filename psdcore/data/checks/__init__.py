"""Checks of a fit against the measured events."""
