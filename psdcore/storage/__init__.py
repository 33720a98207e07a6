"""Scenarios as people store and share them: files, links and the JSON Schema."""
