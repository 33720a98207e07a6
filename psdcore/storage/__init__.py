"""Scenarios as people store and share them: files, links and pasted tables."""
