"""Populations and the region, with the changes of mind that people have."""

import re

import pytest
from playwright.sync_api import expect

from .page import choose, drag, enter, figure, lead, open_tab, press


def counts(page, name):
    return (
        page.get_by_role("group", name="Expected events")
        .get_by_role("row")
        .filter(has=page.get_by_role("rowheader", name=name, exact=True))
    )


@pytest.mark.slow
def test_adding_naming_duplicating_and_removing(visit):
    page = visit("background.rate=1e6&tab=bands")
    press(page, "Add a population to the background")
    enter(page, "New background: Name", "<b>neutrons</b>")
    enter(page, "<b>neutrons</b>: Rate", 50)
    enter(page, "<b>neutrons</b>: Prompt fraction", 0.66)
    shares = page.locator(".shares")
    expect(shares).to_contain_text(re.compile(r"<b>neutrons</b> 8\d\.\d%"))
    expect(counts(page, "<b>neutrons</b>")).to_contain_text("50.0")
    expect(figure(page, "The bands narrow")).to_contain_text("<b>neutrons</b>")

    press(page, "Duplicate <b>neutrons</b>")
    expect(shares).to_contain_text(re.compile(r"<b>neutrons</b> copy 4\d\.\d%"))
    page.locator("summary", has_text="Background 1").click()
    page.get_by_role("button", name="Remove background 1").dblclick(delay=60)
    expect(shares).to_contain_text("<b>neutrons</b> 50.0%")
    expect(page).to_have_url(re.compile("background.rate=50"))
    press(page, "Undo")
    expect(page).to_have_url(re.compile("background.2.label"))
    page.reload()
    expect(counts(page, "Background 1")).to_contain_text("1.00×10⁶")
    open_tab(page, "Explore")
    expect(figure(page, "The cut divides")).to_contain_text("<b>neutrons</b> copy")


@pytest.mark.slow
def test_dragging_the_region_and_clearing_it(visit):
    page = visit("background.rate=1e6&signal.rate=100&tab=bands")
    expect(counts(page, "Signal")).to_contain_text("10050.0")
    drag(page, page.locator('[data-handle="region.low"] span'), 160)
    expect(lead(page)).to_contain_text("Outside the region")
    drag(page, page.locator('[data-handle="region.high"] span'), -160)
    expect(page).to_have_url(re.compile(r"region\.low=2\d\d&region\.high=7\d\d"))
    expect(page.get_by_text(re.compile(r"Totals from 2\d\d to 7\d\d, in an exposure of 1"))).to_be_visible()

    page.locator("summary", has_text="Region of interest").click()
    enter(page, "Region: Lowest total", 900)
    expect(page.get_by_role("alert").filter(has_text="Must be below high")).to_be_visible()
    enter(page, "Region: Lowest total", "")
    expect(lead(page)).not_to_contain_text("Outside the region")
    expect(page.get_by_text(re.compile(r"Totals below 7\d\d"))).to_be_visible()


def test_the_far_edge_outlasts_other_rules_and_a_drag(visit):
    page = visit()
    press(page, "Add far edge")
    enter(page, "Far edge", 0.7)
    choose(page, "Cut rule", "Exact acceptance")
    expect(lead(page)).to_contain_text("keeps 50.0% of signal")
    drag(page, page.locator('[data-handle="threshold"]').first, -40)
    expect(page).to_have_url(re.compile(r"cut\.kind=fraction.*cut\.far_edge=0\.7"))
    expect(page.get_by_text("as far as 0.700")).to_be_visible()
