"""Pages that need no server."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import psdcore
from psdcore_app.cli import main
from psdcore_app.sharing.lessons import lesson_site
from psdcore_app.state.catalogue import Catalogue
from psdcore_app.text.words import share

from .page import assert_grids_follow_ticks, choose, drag, drawn_lines, enter, figure, press, saved
from .test_serving import SCRIPT


@pytest.fixture
def open_file(browser):
    """Any script error, dialog, or request for anything but the file's own folder fails the test."""
    context, faults = browser.new_context(viewport={"width": 1440, "height": 900}), []

    def opened(path):
        page = context.new_page()
        page.on("request", lambda sent: sent.url.startswith((path.parent.as_uri(), "data:")) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append("a dialog opened"), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert faults == []


def leakage(scenario):
    return share(psdcore.evaluate(scenario).log_background)


def test_a_shared_page_shows_the_engines_numbers(open_file, tmp_path):
    texts = dict.fromkeys(("title", "signal.label", "units.total"), f"</script>{SCRIPT}")
    scenario = psdcore.load("paper-gaussian").with_changes(texts)
    (tmp_path / "ours.toml").write_text(psdcore.dumps(scenario))
    varied = ["--vary=total=100:300:3", "--vary=cut.acceptance=0.5,0.9", "--vary=noise=gaussian,poisson"]
    assert main(["share", str(tmp_path / "ours.toml"), "--output", str(tmp_path / "page.html"), *varied]) == 0
    page = open_file(tmp_path / "page.html")
    lead, card = page.locator(".lead").first, figure(page, "The cut divides")
    expect(lead).to_contain_text("3.40×10⁻⁶")
    page.get_by_role("slider", name="Total").press("ArrowRight")
    choose(page, "Noise model", "Poisson (ideal counting)")
    drag(page, card.locator(".handle"), -200)
    moved = scenario.with_changes({"total": 300, "noise.kind": "poisson", "cut.acceptance": 0.9})
    expect(lead).to_contain_text(leakage(moved))
    point = drawn_lines(page, "Acceptance of")[-1]
    assert point["x"] == pytest.approx([psdcore.evaluate(moved).log_background / np.log(10)])

    frame = card.locator(".frame").bounding_box()
    page.mouse.move(frame["x"] + 0.2 * frame["width"], frame["y"] + 100)
    page.mouse.down()
    page.mouse.move(frame["x"] + 0.4 * frame["width"], frame["y"] + 100, steps=3)
    page.mouse.up()
    expect(card.get_by_role("button", name="Reset zoom")).to_be_visible()
    assert_grids_follow_ticks(page)
    card.locator(".surface").hover()
    count, density = re.search(r":  (\d+)\n.*\nBackground:  (\S+)", card.locator(".reading").inner_text()).groups()
    assert float(density) == pytest.approx(
        np.exp(psdcore.distribution(moved, [int(count)]).log_background[0]), rel=5e-3
    )
    assert psdcore.loads(saved(page, page.get_by_role("link", name="save the scenario").click)) == scenario
    expect(page.get_by_role("heading", level=1)).to_have_text(texts["title"])
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.slow
def test_the_page_saves_itself_and_a_lettered_figure(visit, open_file, tmp_path):
    page = visit("preset=paper-poisson")
    enter(page, "Total", 123)
    (tmp_path / "page.html").write_bytes(content := saved(page, lambda: press(page, "Save as a page")))
    assert len(content) < 10e6
    scenario = psdcore.load("paper-poisson").with_changes({"total": 123})
    expect(open_file(tmp_path / "page.html").locator(".lead").first).to_contain_text(leakage(scenario))
    picture = saved(page, lambda: figure(page, "ROC curve").locator(".save").select_option("lettered svg"))
    assert b">(e)<" in picture and b"ROC curve" not in picture


@pytest.mark.slow
def test_a_plot_is_saved_at_any_size_with_a_title(visit):
    page = visit()
    menu, dialog = figure(page, "ROC curve").locator(".save"), page.get_by_role("dialog")
    menu.select_option("other")
    dialog.get_by_label("Width").fill("5")
    dialog.get_by_label("Title").fill("Run <3>, $5")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.locator("input:invalid")).to_be_visible()
    dialog.get_by_role("button", name="Cancel").click()
    # What was typed is still there.
    menu.select_option("other")
    for label, value in (("Width", "127"), ("Height", "63.5"), ("Font", "11")):
        dialog.get_by_label(label).fill(value)
    dialog.get_by_label("Format").select_option("svg")
    picture = saved(page, lambda: dialog.get_by_label("Font").press("Enter")).decode()
    assert 'width="360pt" height="180pt"' in picture and "11px" in picture and "Run &lt;3&gt;, $5" in picture
    expect(dialog).to_have_count(0)


@pytest.mark.parametrize(
    ("varied", "words"),
    [
        (["total=10:900:500", "light_yield=1:2:50"], r"500 × 50 values would make a page of about \d\d\d\.\d MB"),
        (["totl=1,2"], "Did you mean total"),
        (["light_yield=-1,2"], "must be above 0"),
        (["noise=gauss"], "Choose from: gaussian"),
        (["noise", "noise.kind=poisson"], "varied twice"),
    ],
)
def test_a_grid_that_cannot_be_had_is_refused(varied, words, tmp_path, capsys):
    output = tmp_path / "page.html"
    assert main(["share", "paper-gaussian", "--output", str(output), *(f"--vary={each}" for each in varied)]) == 2
    assert re.search(words, capsys.readouterr().err) and not output.exists()


@pytest.mark.slow
def test_a_static_lesson_asks_its_question_and_judges_its_challenge(open_file, tmp_path):
    lessons = Catalogue().lessons
    files, shortfalls = lesson_site([lessons["prompt-fraction"], lessons["roc"]], lambda _: None)
    assert [each[:38] for each in shortfalls] == ["Lesson 1: Its 1,000 events were thrown"]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    page = open_file(tmp_path / "index.html")
    page.get_by_role("link", name="Start lesson 2").click()
    press(page, "About 20")
    expect(page.get_by_text("The answer is “Over 1,000”")).to_be_visible()
    slider = page.get_by_role("slider")
    met = []
    for _ in range(15):
        slider.press("ArrowRight")
        result = psdcore.evaluate(
            lessons["roc"].scenario.with_changes({"cut.fraction": page.locator(".value").inner_text()})
        )
        met.append(result.acceptance > 0.9 and result.leakage < 1e-3)
        assert page.get_by_text("Challenge met").count() == met[-1]
    assert any(met) and not all(met)
