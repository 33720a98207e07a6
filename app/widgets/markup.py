"""Text that rewrites itself without disturbing the page's layout."""

from html import escape
from typing import Any, ClassVar

import param

from .base import Component, asset


class Markup(Component):
    """Trusted HTML: whatever came from a user must pass through `text`.

    A click on an element with `data-edit` is an edit of that key, with its `data-value`.
    """

    html: str = param.String()

    _esm = asset("common.js", "markup.js")
    _stylesheets: ClassVar[list[Any]] = [asset("base.css", "markup.css")]


def text(value: object) -> str:
    return escape(str(value))


def button(label: str, key: str, value: str = "", *, primary: bool = False) -> str:
    style = ' class="primary"' * primary
    return f'<button type="button"{style} data-edit="{text(key)}" data-value="{text(value)}">{text(label)}</button>'


def card(*parts: str) -> str:
    return f'<section class="card">{"".join(parts)}</section>'


def alert(message: str, tone: str = "error") -> str:
    role = "alert" if tone == "error" else "note"
    return f'<p class="alert {tone}" role="{role}">{text(message)}</p>'


def table(headings: list[str], rows: list[list[str]], caption: str = "") -> str:
    """Headings and cells are plain text. The first cell of a row names it."""
    head = "".join(f'<th scope="col">{text(heading)}</th>' for heading in headings)
    body = "".join(
        f'<tr><th scope="row">{text(row[0])}</th>{"".join(f"<td>{text(cell)}</td>" for cell in row[1:])}</tr>'
        for row in rows
    )
    return scrollable(f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>", caption or headings[0])


def scrollable(rows: str, name: str) -> str:
    return f'<div class="scroll" tabindex="0" role="group" aria-label="{text(name)}"><table>{rows}</table></div>'
