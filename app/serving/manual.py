"""The manual's pages, served beside the dashboard so that they need no other host."""

from importlib.resources import files

from markdown_it import MarkdownIt
from mdit_py_plugins.anchors.index import anchors_plugin
from tornado.web import HTTPError, RequestHandler

from psdcore_manual import contents

from ..assets import asset
from ..text.markup import text

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").use(anchors_plugin, max_level=3)
_FOLDER = files("psdcore_manual")
_TITLES = {"index.md": "Contents"} | {page: title for pages in contents().values() for page, title in pages.items()}
_IMAGES = {f"images/{each.name}" for each in (_FOLDER / "images").iterdir()}
_DOWNLOADS = {each.name for each in _FOLDER.iterdir() if each.name.endswith((".conf", ".ipynb"))}


class ManualPage(RequestHandler):
    def get(self, name: str) -> None:
        if name in _TITLES:
            self.write(_page(name))
        elif name in _IMAGES | _DOWNLOADS:
            self.set_header("Content-Type", "image/png" if name in _IMAGES else "application/octet-stream")
            self.write((_FOLDER / name).read_bytes())
        else:
            raise HTTPError(404)


def _page(name: str) -> str:
    links = "".join(
        f'<a href="{page}"{" aria-current=page" * (page == name)}>{text(title)}</a>' for page, title in _TITLES.items()
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<title>{text(_TITLES[name])}: psdcore</title><link rel="icon" href="data:,">'
        f"<style>{asset('markup.css', 'report.css')} main img {{ width: auto; max-width: 100%; }}</style>"
        f'<nav aria-label="Manual">{links}</nav>'
        f"<main>{_MARKDOWN.render((_FOLDER / name).read_text(encoding='utf-8'))}</main></html>"
    )
