"""Sphinx's settings. The pages are plain Markdown, so the site's contents and its reference are made here."""

import inspect
from typing import Any

from jinja2 import Template

import psdcore
from psdcore_manual import contents

project, release = "psdcore", psdcore.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"psdcore {release}"
html_show_copyright = html_copy_source = False
highlight_language = "text"
myst_heading_anchors = 3
default_role = "py:obj"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"
autodoc_preserve_defaults = True
# Listed as parameters are, so that one entry may describe several fields.
napoleon_custom_sections = [("Attributes", "params_style")]

_GROUPS = {
    "storage": "Files and links",
    "analysis": "Results of one scenario",
    "planning": "Planning studies",
    "data": "Measured data",
    "errors": "Errors",
}


def _reference() -> dict[str, list[tuple[str, str]]]:
    """The public functions and classes by layer, the functions first."""
    groups: dict[str, list[tuple[str, str]]] = {title: [] for title in _GROUPS.values()}
    for directive, is_such in (("autofunction", inspect.isfunction), ("autoclass", inspect.isclass)):
        for name, thing in inspect.getmembers(psdcore, is_such):
            if thing is not psdcore.Scenario:
                groups[_GROUPS[thing.__module__.split(".")[1]]].append((directive, name))
    return groups


def _fill_in(_: Any, page: str, source: list[str]) -> None:
    if page == "index":
        sections = {title: list(pages) for title, pages in contents().items()} | {"Reference": ["reference", "fields"]}
        for title, pages in sections.items():
            source[0] += "\n".join(["\n```{toctree}", f":caption: {title}", ":hidden:", *pages, "```\n"])
    elif page in ("reference", "fields"):
        source[0] = Template(source[0]).render(groups=_reference(), parts=psdcore.parts.__all__)


def setup(app: Any) -> None:
    app.connect("source-read", _fill_in)
