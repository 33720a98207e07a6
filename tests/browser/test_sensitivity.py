"""The manual's SiPM detector, and the spillovers."""

import csv
import io
import math
import re

import pytest
from playwright.sync_api import expect

import psdcore

from .page import choose, enter, figure, open_tab, press, saved
from .test_plan import answer


@pytest.mark.slow
def test_designing_a_sipm_detector(visit):
    page = visit("preset=argon-sipm")
    expect(page.get_by_role("combobox", name="Preset")).to_have_value("argon-sipm")
    enter(page, "Cross-talk", 0.3)
    expect(page.get_by_text("Light yield 17.8 gross and 12 primary")).to_be_visible()
    open_tab(page, "Plan")
    press(page, "Noise")
    answer(page, r"The costliest noise is the cross-talk, with 1\.0 decades")

    press(page, "Sensitivity")
    enter(page, "Rate of neutrons", 0.005)
    enter(page, "Search to", 600)
    press(page, "Find the sensitivity")
    answer(page, r"In 200 tonne·yr, .* is 1\.72×10⁻⁴⁸ cm² for a WIMP of 100 GeV\. Neutrino recoils: rate matters most")
    expect(page.get_by_text("with no likelihood fit")).to_be_visible()
    expect(figure(page, "Sensitivity against the WIMP's mass")).to_contain_text("Uncertainties, 1 sd")
    table = saved(page, lambda: press(page, "Save CSV: Limit against the WIMP's mass"))
    press(page, "Use this region and cut")
    expect(page).to_have_url(re.compile(r"cut\.kind=fraction"))

    designed = psdcore.from_query(page.url.partition("?")[2], ignore=("tab", "study", "in.sensitivity.high"))[1]
    [row] = (row for row in csv.DictReader(io.StringIO(table.decode())) if float(row["mass"]) == 100)
    assert designed.region.high == 600 and designed.background[1].rate == 0.005
    assert math.isclose(float(row["log_cross_section"]), psdcore.sensitivity(designed).log_cross_section, abs_tol=1e-3)
    assert float(row["log_down"]) < float(row["log_cross_section"]) < float(row["log_up"])


@pytest.mark.slow
def test_spillovers_and_a_change_of_mind(visit):
    page = visit("preset=alpha-beta&tab=plan&study=spillover")
    press(page, "Draw the spillovers")
    expect(page.get_by_text("Give the background a rate")).to_be_visible()
    enter(page, "Background rate", 1e4)
    press(page, "Draw the spillovers")
    answer(page, r"cross at a tail fraction of 0\.174.*best limit is at a tail fraction of 0\.206")
    press(page, "Cut at the best limit")
    expect(page.get_by_role("combobox", name="Cut rule")).to_have_value("Prompt fraction")
    press(page, "Noise")
    expect(page.get_by_text("It needs photoelectron noise")).to_be_visible()
    choose(page, "Preset", "liquid-argon")
    answer(page, "The costliest noise is the")
