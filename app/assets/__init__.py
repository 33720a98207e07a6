"""The scripts, styles and template of the page."""

from importlib.resources import files


def asset(*names: str) -> str:
    """These files' text, one after the other."""
    return "\n".join((files(__name__) / name).read_text(encoding="utf-8") for name in names)
