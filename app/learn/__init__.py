"""Lessons and model cards: Markdown files whose numbers are computed."""
