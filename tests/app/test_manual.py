"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from tornado.testing import AsyncHTTPTestCase
from tornado.web import Application

import psdcore
from psdcore_app.cli import main
from psdcore_app.learn.lesson import read_lessons
from psdcore_app.serving.manual import ManualPage
from psdcore_manual import contents

from ..library.test_fitting import drawn

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.name for path in (ROOT / "docs").glob("*.md"))
# The browser tests run the commands that serve.
RUN = ["README.md", *(f"docs/{page}" for page in PAGES if page != "serving.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in RUN if blocks(page, "(?:python|sh)")])
def test_code_and_commands(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = drawn(psdcore.load("alpha-beta"))
    np.savetxt("run.csv", np.column_stack([events.total, events.prompt]), delimiter=",", header="total,prompt")
    np.save("long.npy", events.total)
    np.save("psd.npy", events.prompt / events.total)
    exec("\n".join(blocks(page, "python")), {})
    commands = [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("psdcore ")]
    assert [main(shlex.split(command.partition(" > ")[0])[1:]) for command in commands] == [0] * len(commands)


def test_the_contents_list_every_page():
    listed = [page for pages in contents().values() for page in pages]
    assert sorted([*listed, "index.md"]) == PAGES


class TestServedPages(AsyncHTTPTestCase):
    def get_app(self):
        return Application([("/(.+)", ManualPage)])

    def test_every_link_and_picture_is_served(self):
        pages = {page: self.fetch(f"/{page}").body.decode() for page in PAGES}
        links = {
            (target or page, anchor)
            for page, html in pages.items()
            for target, anchor in re.findall(r'(?:href|src)="(?!https:|data:)([^"#]*)#?([^"]*)"', html)
        }
        assert all(self.fetch(f"/{target}").code == 200 for target in {target for target, _ in links})
        assert [(page, anchor) for page, anchor in links if anchor and f'id="{anchor}"' not in pages[page]] == []
        assert self.fetch("/images/explore.png").headers["Content-Type"] == "image/png"

    def test_nothing_else_is_served(self):
        assert {self.fetch(path).code for path in ("/conf.py", "/images/../conf.py", "/images", "/none.md")} == {404}


def test_the_citation_has_the_version_and_the_paper():
    citation = (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\nversion: {psdcore.__version__}\n" in citation
    assert all(each in psdcore.CITATION for each in re.findall(r'    (?:title|doi): "?([^"\n]+)', citation))


def test_every_declared_name_loads():
    declared = re.findall(r'"(\w+)"', (ROOT / "psdcore/__init__.pyi").read_text())
    assert len(declared) > 50 and [name for name in declared if not hasattr(psdcore, name)] == []


def test_the_scenario_and_the_lesson(tmp_path):
    whole, several, additions = blocks("docs/scenarios.md", "toml")
    assert psdcore.loads(whole) == psdcore.load("paper-gaussian")
    assert [member.name for member in psdcore.loads(several).members()] == ["signal", "gammas", "neutrons"]
    assert psdcore.loads(whole + additions).covariance
    (tmp_path / "ours.md").write_text(blocks("docs/teaching.md", "markdown")[0])
    assert read_lessons(tmp_path)[0].heading == "More light buys decades"
