"""Small pieces of HTML. Their arguments are plain text unless they say otherwise."""

import base64
from html import escape


def text(value: object) -> str:
    return escape(str(value))


def button(label: str, key: str, value: str = "", *, primary: bool = False, pressed: bool | None = None) -> str:
    style = ' class="primary"' * primary + f' aria-pressed="{str(pressed).lower()}"' * (pressed is not None)
    return f'<button type="button"{style} data-edit="{text(key)}" data-value="{text(value)}">{text(label)}</button>'


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def swatch(colour: str) -> str:
    """A small patch of colour. `colour` is a key of the charts' `COLOURS`."""
    return f'<i class="swatch" style="background: var(--{colour})"></i>'


def card(*parts: str) -> str:
    """A card around the parts, which are HTML."""
    return f'<section class="card">{"".join(parts)}</section>'


def alert(message: str, tone: str = "fault") -> str:
    role = "alert" if tone == "fault" else "note"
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
