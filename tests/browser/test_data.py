import io
import re
import time

import numpy as np
from playwright.sync_api import expect

import psdcore

from ..library.test_fitting import drawn
from .page import choose, enter, figure, lead, open_tab, press, saved, upload

DROP = "Drop or choose a run"


def run_as_text(header, count=60_000, roles=psdcore.ROLES):
    events, text = drawn(psdcore.load("alpha-beta"), count=count, roles=roles), io.BytesIO()
    np.savetxt(
        text, np.column_stack([events.total, events.prompt / events.total]), delimiter=";", header=header, comments=""
    )
    return text.getvalue().replace(b".", b",")


def test_from_a_file_to_a_scenario_that_stays_private(visit, server):
    page, other = visit("tab=data"), visit("tab=data")
    upload(page, DROP, "private-run.csv", run_as_text("long;PSD"))
    expect(page.get_by_text("Which columns should be used?")).to_be_visible()
    choose(page, "Second column", "1")
    choose(page, "The second column holds", "fraction")
    enter(page, "Unit of the total", "pe")
    press(page, "Fit the bands")
    for title in ("The events", "Residuals of that slice", "Figure of merit of the bands", "Events past the cut"):
        expect(figure(page, title)).to_be_visible()
    enter(page, "Slice at", 300)
    expect(figure(page, re.compile(r"Totals from 2\d\d to 3\d\d"))).to_be_visible()
    assert saved(page, lambda: press(page, "Save the events with their classes")).count(b"\n") == 120_001
    assert saved(page, lambda: press(page, "Save CSV: The cut")).startswith(b"total,threshold,prompt_fraction")
    press(page, "Use this scenario")
    open_tab(page, "Explore")
    expect(lead(page)).to_contain_text(" pe this cut keeps")

    expect(other.get_by_text("private-run")).to_have_count(0)
    uploads = server.folder / "uploads"
    assert list(uploads.glob("psdcore-*/*"))
    page.context.close()
    deadline = time.monotonic() + 60
    while list(uploads.glob("psdcore-*/*")) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert not list(uploads.glob("psdcore-*/*"))


def test_the_example_is_labelled_and_bad_files_are_explained(visit):
    page = visit("tab=data")
    press(page, "Try an example")
    expect(page.get_by_text("These events are simulated")).to_be_visible()
    upload(page, DROP, "run.ade", b"\1" * 40)
    expect(page.get_by_role("alert").filter(has_text="run.ade ends in the middle of an event")).to_be_visible()
    upload(page, DROP, "betas.csv", run_as_text("total;fraction", 5000, ("background",)))
    expect(page.get_by_text("Only one band stands out")).to_be_visible()
    expect(figure(page, "The events")).to_be_visible()


def test_a_spectrum_from_a_file(visit):
    page = visit()
    choose(page, "Background: Prior", "table")
    upload(
        page, "Background: Prior: load a table", "bins.csv", b"#: x\nE,E LOW,E HIGH,dN/dE\n100,0,200,3\n300,200,400,1\n"
    )
    expect(page.get_by_role("combobox", name="Background: Prior", exact=True)).to_have_value("histogram")
    expect(page).to_have_url(re.compile("edges=0,200,400&background.prior.counts=600,200"))
