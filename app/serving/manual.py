"""The manual's pages, served beside the dashboard so that they need no other host."""

from importlib.resources import files

from markdown_it import MarkdownIt
from mdit_py_plugins.anchors.index import anchors_plugin
from tornado.web import HTTPError, RequestHandler

from ..assets import asset
from ..markup import text

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").use(anchors_plugin, max_level=3)
_PAGES = {each.name: each for each in files("psdcore_manual").iterdir() if each.is_file()}


class ManualPage(RequestHandler):
    def get(self, name: str) -> None:
        if name not in _PAGES:
            raise HTTPError(404)
        if not name.endswith(".md"):
            self.set_header("Content-Type", "application/octet-stream")
            self.write(_PAGES[name].read_bytes())
            return
        links = "".join(
            f'<a href="{page}"{" aria-current=page" * (page == name)}>{text(_title(page))}</a>'
            for page in sorted(_PAGES, key=str.lower)
            if page.endswith(".md")
        )
        self.write(
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f'<title>{text(_title(name))}: psdcore</title><link rel="icon" href="data:,">'
            f'<style>{asset("markup.css", "report.css")}</style><nav aria-label="Manual">{links}</nav>'
            f"<main>{_MARKDOWN.render(_PAGES[name].read_text(encoding='utf-8'))}</main></html>"
        )


def _title(name: str) -> str:
    return _PAGES[name].read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
