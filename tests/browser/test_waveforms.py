"""From a file of waveforms to the best gates, a scenario and the count rate, with no code."""

import re
import tomllib

import pytest
from playwright.sync_api import expect

import psdcore

from ..library.waveform_files import compass, wavedump
from .page import choose, drag, enter, figure, lead, open_tab, press, saved, upload
from .test_data import DROP


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


@pytest.mark.slow
def test_from_waveforms_to_the_count_rate(visit):
    page = visit("tab=data")
    upload(page, DROP, "wave0.dat", wavedump(psdcore.simulate_waveforms(12_000).samples))
    expect(page.get_by_text("Is needed, since these waveforms do not give it")).to_be_visible()
    enter(page, "Sample time", 2)
    press(page, "Fit the bands")
    expect(page.get_by_text(re.compile(r"Gates of 1\d(\.\d)? and \d+ ns separate best"))).to_be_visible()
    expect(figure(page, "Figure of merit over both gates")).to_be_visible()

    drag(page, figure(page, "Measured pulses").locator('[data-handle="gates.prompt"]'), 30)
    expect(page.get_by_text("These gates are not fitted yet")).to_be_visible()
    expect(box(page, "Prompt gate")).to_have_value(re.compile(r"^[2-5]\d"))
    expect(page.get_by_role("button", name="Use this scenario")).to_have_count(0)
    enter(page, "Total gate", 5000)
    expect(page.get_by_text("most records end")).to_be_visible()
    enter(page, "Prompt gate", 20)
    enter(page, "Total gate", 200)
    press(page, "Fit the bands")
    fitted = tomllib.loads(saved(page, lambda: press(page, "Save the scenario")).decode())
    assert (fitted["gates"]["prompt"], fitted["gates"]["total"]) == (20, 200)
    assert fitted["signal"]["prompt_fraction"]["kind"] == "pulse_table"

    press(page, "Use it, and go on to the count rate")
    enter(page, "Totals from", 10_000)
    press(page, "Predict against count rate")
    expect(
        page.get_by_text(re.compile(r"stays under .* up to [1-4],\d00|up to [1-4],\d\d0 background"))
    ).to_be_visible()
    expect(figure(page, "Efficiency against count rate")).to_be_visible()
    press(page, "Best gates")
    enter(page, "Count rate", 1e5)
    press(page, "Find the best gates")
    press(page, "Use these gates")
    expect(page.get_by_text("Pile-up accounts for")).to_be_visible()
    open_tab(page, "Explore")
    expect(figure(page, "The cut divides").get_by_text("Piled-up background")).to_be_visible()
    before = lead(page).inner_text()
    press(page, "Remove pile-up")
    expect(lead(page)).not_to_have_text(before)


@pytest.mark.slow
def test_the_example_is_labelled_and_a_list_offers_its_waveforms(visit):
    page = visit("tab=data")
    press(page, "Try simulated waveforms")
    expect(page.get_by_text("These waveforms are simulated, not measured")).to_be_visible()
    upload(page, DROP, "run.BIN", compass(psdcore.simulate_waveforms(2000, neutron_share=0).samples))
    expect(page.get_by_text("These events were not fitted")).to_be_visible()
    choose(page, "What to fit", "Its waveforms, over new gates")
    enter(page, "Sample time", 2)
    press(page, "Fit the bands")
    expect(page.get_by_text("There is no map of gates")).to_be_visible()
    expect(figure(page, "Measured pulses")).to_be_visible()
    expect(page.get_by_text("simulated, not measured")).to_have_count(0)
