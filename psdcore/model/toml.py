"""TOML parsing, with limits that keep the parser's time and memory proportional to the size of the text."""

import re
import tomllib
from typing import Any

from .fields import MAX_NUMBERS

MAX_KEY_PARTS = 16
MAX_ENTRIES = 100_000
"""The most keys, tables and lists that a text may hold together."""

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+(?:"{3,5})?|"(?:[^"\\\n]|\\.)*+"?|'{3}.*?(?:'{3,5}|\Z)|'[^'\n]*+'?|#[^\n]*+''',
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"\.(?:[ \t]*+[\w-]*+[ \t]*+\.){{{MAX_KEY_PARTS - 1}}}")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, with a message that can follow "The file"."""
    structure = _STRING_OR_COMMENT.sub("_", text)
    # The parser's cost grows as the square of a dotted key's length.
    if _LONG_KEY.search(structure):
        raise ValueError(f"is nested too deeply: a key has more than {MAX_KEY_PARTS} dotted parts.")
    if sum(map(structure.count, "=[{")) > MAX_ENTRIES:
        raise ValueError(f"has more than the limit of {MAX_ENTRIES:,} keys, tables and lists.")
    if structure.count(",") > MAX_NUMBERS + MAX_ENTRIES:
        raise ValueError(f"holds more than the limit of {MAX_NUMBERS:,} numbers. Use coarser tables.")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"is not valid TOML: {str(error)[:200]}.") from None
