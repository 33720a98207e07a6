"""A fit against its events."""
