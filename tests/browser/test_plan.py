"""The manual's four worked examples, and long work."""

import math
import re

import pytest
from playwright.sync_api import expect
from scipy.stats import binom

import psdcore

from .page import choose, enter, figure, lead, open_tab, press, saved


def answer(page, text):
    expect(page.locator(".lead").filter(has_text=re.compile(text))).to_be_visible(timeout=120_000)


@pytest.mark.slow
def test_a_background_budget(visit):
    page = visit("preset=liquid-argon&tab=plan")
    press(page, "Find the threshold")
    answer(page, r"lowest energy threshold is a total of 109 photoelectrons.*0\.100 Ar-39 decays leak.*10\.6%")
    expect(page.get_by_text(re.compile(r"1\.7\d times as much as a constant 50% acceptance"))).to_be_visible()
    table = saved(page, lambda: press(page, "Save CSV: Efficiency against deposited energy"))
    assert table.startswith(b"energy,efficiency,efficiency_of_best_cut,unit_of_total,") and b"\n2.5," in table
    press(page, "Use the best cut curve")
    expect(page.get_by_role("combobox", name="Cut rule")).to_have_value("Prompt fraction")
    expect(page).to_have_url(re.compile(r"region\.low="))
    applied = psdcore.from_query(page.url.partition("?")[2], ignore=("tab",))[1]
    assert math.log(0.09) < psdcore.expected(applied).log_background_events <= math.log(0.1)
    press(page, "Use this threshold")
    expect(page.get_by_role("combobox", name="Cut rule")).to_have_value("Exact acceptance")
    open_tab(page, "Bands")
    expect(page.get_by_role("row", name=re.compile(r"^Ar-39 decays .* 0\.100$"))).to_be_visible()
    # The applied region does not confine the next search.
    open_tab(page, "Plan")
    enter(page, "Budget, in events", 10)
    press(page, "Find the threshold")
    answer(page, r"lowest energy threshold is a total of 9\d")


@pytest.mark.slow
def test_a_trade_study(visit):
    page = visit("preset=liquid-argon&tab=plan&study=compare")
    press(page, "Pin this scenario")
    enter(page, "Light yield", 12)
    expect(page.get_by_role("row", name="light_yield 12 8")).to_be_visible()
    open_tab(page, "Explore")
    expect(page.locator("figure").filter(has_text="A: Liquid argon")).to_have_count(5)

    open_tab(page, "Plan")
    press(page, "Solve")
    enter(page, "Scaled energy", 15)
    press(page, "Solve for it")
    answer(page, r"Light yield of 7\.39\d* photoelectrons / keVee gives a leakage of 1\.00×10⁻⁹")
    press(page, "Sweep")
    choose(page, "Second field", "Charge spread")
    enter(page, "Points along each", 4)
    press(page, "Run the sweep")
    expect(figure(page, "Leakage at a scaled energy")).to_be_visible()


@pytest.mark.parametrize(
    ("before", "after", "typed"),
    [(["Control+a"], "4", "4"), (["Control+a", "7", "Home"], "1", "17"), (["Control+a", "7"], "", "7")],
)
def test_a_box_keeps_its_selection_and_text_when_the_form_changes_under_it(visit, before, after, typed):
    page = visit("tab=plan&study=sweep")
    box = page.get_by_role("textbox", name="Points along each")
    box.focus()
    for key in before:
        page.keyboard.press(key)
    # This leaves the focus in the box, as an answer that comes late would.
    choose(page, "Second field", "Variance per count")
    expect(page.get_by_role("textbox", name=re.compile("from", re.IGNORECASE))).to_have_count(2)
    page.keyboard.type(after)
    expect(box).to_have_value(typed)
    press(page, "Run the sweep")
    expect(figure(page, "Leakage at a")).to_be_visible()
    table = saved(page, lambda: page.get_by_role("button", name="Save CSV").click())
    assert len(table.splitlines()) == 1 + int(typed) ** 2


@pytest.mark.slow
def test_systematics(visit):
    page = visit("tab=plan&study=systematics")
    press(page, "Propagate them")
    expect(page.get_by_role("alert").filter(has_text="Give at least one field an uncertainty")).to_be_visible()
    for field, label in (
        ("noise.variance_per_count", "Variance per count"),
        ("background.prompt_fraction", "Background: prompt fraction"),
    ):
        choose(page, "Add an uncertainty to", label)
        expect(page).to_have_url(re.compile(f"field={field}"))
    press(page, "Propagate them")
    answer(page, r"the leakage is \d\.\d×10⁻⁶, against 3\.40×10⁻⁶ without them\. \w.* matters most")
    expect(figure(page, "What matters most")).to_be_visible()
    enter(page, "Light yield", 2)
    expect(page.get_by_text("The scenario has changed since this answer")).to_be_visible()


@pytest.mark.slow
def test_answering_a_referee(visit):
    page = visit("tab=plan&study=referee")
    press(page, "Simulate")
    answer(page, r"holds the prediction in \d+ of the \d+ bins")
    held, bins = map(
        int, re.findall(r"in (\d+) of the (\d+) bins", page.get_by_text("holds the prediction").inner_text())[0]
    )
    # Each interval holds the truth at least 95 times in 100.
    assert bins >= 20 and held >= binom.ppf(0.001, bins, 0.95)
    expect(page.get_by_text("Simulation runs out at a total of 200")).to_be_visible()
    menu = page.get_by_role("combobox", name="Save plot")
    assert saved(page, lambda: menu.select_option("pdf")).startswith(b"%PDF")
    assert saved(page, lambda: menu.select_option("csv")).startswith(b"Total,")
    press(page, "Make a report")
    answer(page, "The report is ready")
    assert b"regenerate.py" in saved(page, lambda: press(page, "Save the report"))


@pytest.mark.slow
def test_long_work_shows_progress_stalls_no_one_and_can_be_cancelled(visit):
    busy, other = visit("tab=plan&study=referee&preset=alpha-beta"), visit()
    enter(busy, "Events of each class", "1e30")
    press(busy, "Simulate")
    expect(busy.get_by_role("alert").filter(has_text="whole number from 1 to")).to_be_visible()
    enter(busy, "Events of each class", "2e8")
    press(busy, "Simulate")
    expect(busy.get_by_role("progressbar")).to_have_attribute("value", re.compile(r"0\.1"))
    for total in (210, 220, 230):
        enter(other, "Total", total)
        expect(lead(other)).to_contain_text(f"total of {total} ")
    # The study is still running, so the moves did not wait for it.
    press(busy, "Cancel")
    expect(busy.get_by_text("Cancelled.")).to_be_visible()
