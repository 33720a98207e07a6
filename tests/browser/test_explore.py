import itertools
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import psdcore
from psdcore_app.text.words import share

from .harness import wait_until_drawn
from .page import choose, drag, drawn_lines, enter, figure, lead, open_tab, press, saved, upload

PAPER = psdcore.load("paper-gaussian")


def leakage(scenario):
    return share(psdcore.evaluate(scenario).log_background)


def test_the_first_screen_follows_the_keyboard_and_its_link_holds_the_state(visit):
    page = visit()
    expect(lead(page)).to_have_text(
        "At a total of 200 this cut keeps 50.0% of signal and passes 3.40×10⁻⁶ of background, 1 in 294,000."
    )
    boxes = [card.bounding_box() for card in page.locator("figure").all()]
    assert len(boxes) == 5 and all(box["y"] + box["height"] <= 900 for box in boxes)

    slider = page.get_by_role("slider", name="Total", exact=True)
    for _ in range(25):
        slider.press("ArrowRight")
    expect(lead(page)).to_contain_text("total of 225 ")
    choose(page, "Noise model", "Poisson (ideal counting)")
    press(page, "Log-linear")
    expect(page).to_have_url(re.compile("total=225&noise.kind=poisson.*roc_scale=linear"))

    other = visit(page.url.partition("?")[2])
    scenario = PAPER.with_changes({"total": 225, "noise.kind": "poisson"})
    expect(lead(other)).to_contain_text(leakage(scenario))
    expect(other.get_by_role("button", name="Log-linear")).to_have_attribute("aria-pressed", "true")
    expect(figure(other, "ROC curve")).to_be_visible()
    point = drawn_lines(other, "Acceptance of signal")[-1]
    assert point["x"] == pytest.approx([psdcore.evaluate(scenario).log_background / np.log(10)])


def test_the_cut_can_be_dragged_and_undone_and_plots_have_read_outs(visit):
    page = visit()
    plot = figure(page, "The cut divides")
    drag(page, plot.locator(".handle"), -80)
    expect(page.get_by_role("combobox", name="Cut rule")).to_have_value("Prompt fraction")
    expect(lead(page)).to_contain_text(re.compile(r"keeps [89]\d\.\d%"))
    press(page, "Undo")
    expect(lead(page)).to_contain_text("3.40×10⁻⁶")
    plot.locator(".surface").hover(position={"x": 200, "y": 100})
    expect(page.get_by_text(re.compile(r"Prompt integral: +\d.*Signal: .*Background: ", re.DOTALL))).to_be_visible()


@pytest.mark.slow
def test_invalid_edits_links_and_files_keep_the_last_good_state(visit):
    page = visit("preset=paper-poisson&total=300")
    good = lead(page).inner_text()
    box = enter(page, "Background: Prior: Lowest energy", 5000)
    expect(box).to_have_attribute("aria-invalid", "true")
    expect(box).to_have_accessible_description(re.compile(r"below high \(1000\).*Still using 10\."))
    expect(enter(page, "Total", 12.5)).to_have_accessible_description(re.compile("whole number"))
    upload(page, "Open TOML", "bad.toml", b"format = 7")
    expect(page.get_by_role("alert").filter(has_text="Upgrade psdcore")).to_be_visible()
    expect(lead(page)).to_have_text(good)

    page = visit("total=nan&light_yield=2")
    expect(page.get_by_role("alert").filter(has_text="total: must be a finite number")).to_be_visible()
    expect(lead(page)).to_contain_text("3.40×10⁻⁶")


def test_tables_can_be_edited_and_files_go_both_ways(visit):
    page = visit()
    choose(page, "Background: Prior", "Table")
    enter(page, "Background: Prior: table", "keV;counts\n10;1\n195,5;8\n400;0")
    edited = PAPER.with_changes(
        {"background.prior": {"kind": "table", "energy": [10, 195.5, 400], "density": [1, 8, 0]}}
    )
    expect(lead(page)).to_contain_text(leakage(edited))
    content = saved(page, lambda: press(page, "Save TOML"))
    assert psdcore.loads(content) == edited

    choose(page, "Preset", "paper-poisson")
    expect(lead(page)).to_contain_text("7.35×10⁻¹¹")
    upload(page, "Open TOML", "mine.toml", content)
    expect(lead(page)).to_contain_text(leakage(edited))


@pytest.mark.slow
def test_a_table_too_long_for_a_link_says_so_and_survives_a_reload(visit):
    energy = np.linspace(1, 900, 2000)
    scenario = PAPER.with_changes({"background.prior": {"kind": "table", "energy": energy, "density": energy**-3}})
    page = visit()
    upload(page, "Open TOML", "long.toml", psdcore.dumps(scenario).encode())
    expect(page).to_have_url(re.compile("kept=1"))
    press(page, "Copy link")
    expect(page.get_by_text("too long for a link")).to_be_visible()
    page.reload()
    wait_until_drawn(page)
    expect(lead(page)).to_contain_text(leakage(scenario))
    expect(visit("kept=1").get_by_text("Ask for its file")).to_be_visible()


@pytest.mark.slow
def test_the_papers_figures_open_and_its_differences_are_marked(visit):
    page = visit("tab=paper")
    expect(page.get_by_role("cell", name="≠")).to_have_count(8)
    press(page, "Open Figure 4")
    expect(lead(page)).to_contain_text("2.33×10⁻⁴")
    expect(figure(page, "ROC curve")).to_be_visible()
    open_tab(page, "Paper")
    press(page, "Open Figure 1")
    expect(figure(page, "Mean prompt fraction against energy")).to_be_visible()
    drag(page, figure(page, "The bands narrow").locator('[data-handle="total"]'), 100)
    expect(lead(page)).to_contain_text(re.compile(r"total of 3\d\d "))


def test_a_phone_in_the_dark(visit):
    page = visit(width=390, height=800, color_scheme="dark", has_touch=True)
    expect(page.get_by_role("button", name="Dark theme")).to_have_attribute("aria-pressed", "true")
    for box in (card.bounding_box() for card in page.locator("figure").all()):
        assert box["x"] >= 0 and 340 < box["x"] + box["width"] <= 390
    press(page, "Scenario settings")
    choose(page, "Noise model", "Poisson (ideal counting)")
    expect(lead(page)).to_contain_text("7.35×10⁻¹¹")


@pytest.mark.slow
def test_argon_shows_units_sources_and_rival_models(visit):
    page = visit("preset=liquid-argon")
    expect(lead(page)).to_contain_text(re.compile("120 photoelectrons.*nuclear recoils.*Ar-39"))
    expect(
        page.get_by_text(re.compile("ideal counting would give .* a Gaussian of the same variances"))
    ).to_be_visible()
    page.get_by_text("published", exact=True).first.click()
    expect(page.get_by_text("arXiv:0904.2930")).to_be_visible()
    enter(page, "Light yield", 9)
    expect(page.get_by_text("arXiv:0904.2930")).to_have_count(0)

    # A drag across a slow model ends on its last value.
    slider = page.get_by_role("slider", name="Total", exact=True)
    for total in range(100, 200, 2):
        slider.fill(str(total))
    scenario = psdcore.load("liquid-argon").with_changes({"light_yield": 9, "total": 198})
    expect(lead(page)).to_contain_text(leakage(scenario))
    expect(page.locator(".surface.stale")).to_have_count(0)


@pytest.mark.slow
def test_gates_can_be_dragged_and_optimised(visit):
    page = visit("tab=pulses")
    press(page, "Open alpha-beta")
    expect(page.get_by_text(re.compile("tail fraction above"))).to_be_visible()
    drag(page, page.locator('[data-handle="gates.prompt"]'), 60)
    expect(page).to_have_url(re.compile(r"gates.prompt=[45]\d"))
    press(page, "Find the best gates")
    expect(figure(page, "Leakage around the best gates")).to_be_visible()
    press(page, "Use these gates")
    expect(page).to_have_url(re.compile("gates.total="))


@pytest.mark.slow
def test_a_slow_first_result_waits_until_the_browser_has_built_the_page(visit):
    page, frames = visit(), []

    def record(socket):
        for event in ("framesent", "framereceived"):
            socket.on(event, lambda frame: frames.append(str(frame)))

    page.on("websocket", record)
    page.goto(page.url.partition("?")[0] + "?preset=liquid-argon&light_yield=8.37&total=300")
    expect(figure(page, "ROC curve")).to_be_visible()
    wait_until_drawn(page)
    early = itertools.takewhile(lambda frame: "document_ready" not in frame, frames)
    assert frames and not any('"kind":"ModelChanged"' in frame and '"attr":"children"' in frame for frame in early)


@pytest.mark.slow
@pytest.mark.parametrize("tab", ["explore", "bands", "pulses"])
def test_the_argon_headline_becomes_exact_after_quick_moves(visit, tab):
    page = visit(f"preset=argon-sipm&tab={tab}")
    slider = page.get_by_role("slider", name="Light yield", exact=True)
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "ArrowRight"):
        slider.press(key)
    enter(page, "Total", 70)
    expect(page).to_have_url(re.compile("total=70&light_yield="))
    scenario = psdcore.from_query(page.url.partition("?")[2], ignore=("tab",))[1]
    # Only an exact result has this note.
    [note] = [each for each in psdcore.evaluate(scenario).notes if "signal's acceptance comes from" in each]
    expect(page.get_by_text(note)).to_be_visible()
    expect(lead(page)).to_contain_text(leakage(scenario))
