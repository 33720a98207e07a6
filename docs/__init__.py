"""The manual, as a package so that the server can show it."""

import re
from importlib.resources import files


def contents() -> dict[str, dict[str, str]]:
    """The sections of index.md, each with its pages' files and titles. The site and the server follow this order."""
    sections = (files(__name__) / "index.md").read_text(encoding="utf-8").split("\n## ")[1:]
    return {
        section.partition("\n")[0]: {page: title for title, page in re.findall(r"\[(.+)\]\((\w+\.md)\)", section)}
        for section in sections
    }
