"""The HTML of a page that needs no server."""

import json
from collections.abc import Sequence
from functools import cache

from bokeh.resources import Resources

import psdcore
from psdcore import Scenario

from ..assets import asset
from ..findings import html
from ..findings.assumptions import assumptions_finding
from ..plots.chart import COLOURS
from ..text.markup import card, data_url, text
from ..widgets.shell import THEMES
from .grid import Varied

# Nothing can be fetched from anywhere, whatever a scenario's text holds. Bokeh compiles its own expressions.
_POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-inline' 'unsafe-eval' file:; "
    "style-src 'unsafe-inline'; img-src data:"
)
_THEME = 'document.querySelector(".app").classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches)'


@cache
def bokeh_script() -> str:
    return "\n".join(Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw)


@cache
def player_script() -> str:
    """The script of a shared page: the served page's plot cards and gestures, and a player in place of the server."""
    constants = {
        "figureStyle": asset("base.css", "figure.css", "cover.css"),
        "gridStyle": asset("grid.css"),
        "coverTemplate": asset("cover.html"),
        "darkOf": {light: dark for name, (light, dark) in COLOURS.items() if name != "contour"},
    }
    parts = [
        asset(f"{name}.js").replace("export function render", f"function {name}Component")
        for name in ("figure", "cover")
    ]
    return "\n".join(
        [f"const SHARED = {json.dumps(constants)}", asset("common.js", "zoom.js"), *parts, asset("player.js")]
    )


def document(title: str, body: str, scripts: str = "") -> bytes:
    """A whole page. `body` and `scripts` are HTML, and are not escaped."""
    style = asset("base.css", "markup.css", "entry.css", "shell.css", "shared.css") + THEMES
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f'<title>{text(title)}</title><style>{style}</style></head><body><div class="app shared">'
        f"<header><h1>{text(title)}</h1></header><main>{body}</main></div>"
        f"<script>{_THEME}</script>{scripts}</body></html>"
    ).encode()


def recording_tag(packed: str) -> str:
    return f'<script type="text/plain" id="recording">{packed}</script>'


def laid_out(style: str, *parts: str) -> str:
    """The parts in one of grid.css's layouts, which the script applies."""
    return f'<div data-grid="{style}">{"".join(parts)}</div>'


def place_for(name: str, style: str = "") -> str:
    """A placeholder for the scene's text of that name."""
    return f'<div class="markup {style}" data-text="{name}"></div>'


def figures(count: int) -> str:
    return "<div data-figure></div>" * count


def controls(grid: Sequence[Varied], style: str = "") -> str:
    rows = []
    for index, axis in enumerate(grid):
        label = f'<label for="axis{index}">{text(axis.label)} <span class="unit">{text(axis.unit)}</span></label>'
        names = f'id="axis{index}" data-axis="{index}" aria-label="{text(axis.label)}" autocomplete="off"'
        if axis.is_choice:
            options = "".join(f'<option value="{place}">{text(each)}</option>' for place, each in enumerate(axis.texts))
            rows.append(f'<div class="inputs">{label}<select {names}>{options}</select></div>')
        else:
            slider = f'<input type="range" {names} min="0" max="{len(axis.values) - 1}">'
            rows.append(f'<div class="inputs number">{label}<span class="value"></span>{slider}</div>')
    return f'<div class="controls {style}">{"".join(rows)}</div>'


def origin(scenario: Scenario) -> str:
    """The assumptions, the scenario's file and the citation."""
    finding, file = assumptions_finding(scenario), data_url("application/toml", psdcore.dumps(scenario).encode())
    about = (
        f"<p>Every number here was computed beforehand by psdcore {psdcore.__version__}, so the sliders stop only at "
        f'computed values. To change anything else, <a download="scenario.toml" href="{file}">save the scenario</a> '
        f'and open it in psdcore.</p><p class="small">{text(psdcore.CITATION)}</p>'
    )
    assumed = card("<h2>Assumptions of the opening state</h2>", html.summary(finding), html.tables(finding))
    return f'<div class="markup">{assumed}{card("<h2>The scenario, and how to cite it</h2>", about)}</div>'
