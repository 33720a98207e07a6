"""Markdown with equations, as HTML. Raw HTML stays text, and images, which would call other hosts, are left out."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath.index import dollarmath_plugin

from ..text.markup import text

PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")
_MATH_TAG = re.compile(r'<(/?)(math|m[a-z]+)((?: (?!href|on|src)[a-z]+="[^"<>]*")*)( ?/?)>')


def _equation(latex: str, options: dict[str, Any]) -> str:
    """MathML, which browsers typeset themselves. The converter leaves text raw, so other tags are escaped."""
    mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    pieces = re.split(r"(<[^<>]*>|[<>])", mathml)
    return "".join(
        piece if index % 2 == 0 or _MATH_TAG.fullmatch(piece) else text(piece) for index, piece in enumerate(pieces)
    )


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
_MARKDOWN.use(dollarmath_plugin, renderer=_equation, allow_labels=False)


@lru_cache(maxsize=512)
def typeset(markdown: str, *, inline: bool = False) -> str:
    return str(_MARKDOWN.renderInline(markdown) if inline else _MARKDOWN.render(markdown))


def filled(html: str, text_of: Callable[[str], str]) -> str:
    """The HTML with each {{name}} replaced by its live number."""
    return PLACEHOLDER.sub(lambda found: f'<b class="live">{text(text_of(found[1]))}</b>', html)
