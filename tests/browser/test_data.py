import io
import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

import psdcore

from ..library.known_runs import TRUTHS
from ..library.test_fitting import drawn
from .page import choose, enter, figure, lead, open_tab, press, saved, upload

DROP = "Drop or choose a run"


def run_as_text(header, count=60_000, roles=psdcore.ROLES):
    events, text = drawn(psdcore.load("alpha-beta"), count=count, roles=roles), io.BytesIO()
    np.savetxt(
        text, np.column_stack([events.total, events.prompt / events.total]), delimiter=";", header=header, comments=""
    )
    return text.getvalue().replace(b".", b",")


@pytest.mark.slow
def test_from_a_file_to_a_scenario_that_stays_private(visit, server):
    page, other = visit("tab=data"), visit("tab=data")
    upload(page, DROP, "private-run.csv", run_as_text("long;PSD"))
    expect(page.get_by_text("Which columns should be used?")).to_be_visible()
    choose(page, "Second column", "1: PSD")
    choose(page, "The second column holds", "Prompt/total")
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


@pytest.mark.slow
def test_the_example_is_labelled_and_bad_files_are_explained(visit):
    page = visit("tab=data")
    press(page, "Try an example")
    expect(page.get_by_text("These events are simulated")).to_be_visible()
    upload(page, DROP, "run.ade", b"\1" * 40)
    expect(page.get_by_role("alert").filter(has_text="run.ade ends in the middle of an event")).to_be_visible()
    upload(page, DROP, "betas.csv", run_as_text("total;fraction", 5000, ("background",)))
    expect(page.get_by_text("This run shows one band")).to_be_visible()
    expect(figure(page, "Leakage counted in the pure run")).to_be_visible()
    enter(page, "Count past a fraction of", 0.8)
    expect(page.get_by_text("lie below a prompt fraction of 0.8")).to_be_visible()
    upload(page, DROP, "few.csv", run_as_text("total;fraction", 50))
    expect(page.get_by_text("There are too few events")).to_be_visible()
    expect(figure(page, "The events")).to_be_visible()


def known_run(name="Normal bands", *, pure=False):
    run = TRUTHS[name].pure(0, 20_000) if pure else TRUTHS[name].mixed(0, 40_000)
    text = io.BytesIO()
    np.savetxt(text, np.column_stack([run.total, run.prompt]), delimiter=",", header="total,prompt", comments="")
    return run, text.getvalue()


def saved_table(page, label):
    return np.genfromtxt(io.BytesIO(saved(page, lambda: press(page, label))), delimiter=",", names=True)


def use(page):
    press(page, "Use this scenario")
    expect(page.get_by_text("This scenario is in use")).to_be_visible()


@pytest.mark.slow
def test_checks_and_files_follow_the_one_cut_at_once(visit):
    page, (run, text) = visit("tab=data"), known_run()
    upload(page, DROP, "run.csv", text)
    use(page)
    choose(page, "Cut fraction", "Constant")
    enter(page, "Cut fraction", 0.7)
    events = saved_table(page, "Save the events with their classes")
    passing = (run.prompt < 0.7 * run.total) & (events["in_region"] == 1)
    assert (events["pass"] == passing).all() and 0 < (events["in_region"] == 0).sum() < 200
    enter(page, "Slice at", 2000)
    expect(figure(page, re.compile(r"Totals from 1,\d+ to 2,\d+"))).to_be_visible()
    expect(page.get_by_text(f"{passing.sum():,} of the 40,000 events pass")).to_be_visible()
    enter(page, "Cut fraction", 0.72)
    np.testing.assert_allclose(saved_table(page, "Save CSV: The cut")["prompt_fraction"], 0.72)
    enter(page, "Signal band: name", "neutrons")
    open_tab(page, "Explore")
    expect(lead(page)).to_contain_text(re.compile("of neutrons.*extrapolated; the run's 90% limit"))


@pytest.mark.slow
def test_a_new_gain_or_file_keeps_nothing_of_the_old_one(visit):
    page, (_, text) = visit("tab=data"), known_run()
    upload(page, DROP, "run.csv", text)
    use(page)
    first = saved_table(page, "Save the events with their classes")
    enter(page, "Slice at", 2000)
    enter(page, "Gain", 10)
    press(page, "Fit the bands")
    expect(figure(page, re.compile(r"Totals from 1\d,\d+ to 2\d,\d+"))).to_be_visible()
    use(page)
    assert abs(saved_table(page, "Save the events with their classes")["pass"].sum() - first["pass"].sum()) < 5
    upload(page, DROP, "broken.ade", b"\1" * 40)
    expect(page.get_by_role("alert").filter(has_text="broken.ade")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("^Save (the|CSV)"))).to_have_count(0)
    expect(page.get_by_role("textbox", name="Gain")).to_have_value("1")


@pytest.mark.slow
def test_a_background_run_comes_and_goes_and_populations_change_roles(visit):
    page = visit("tab=data")
    upload(page, DROP, "run.csv", known_run("A third band of 5%")[1])
    expect(page.get_by_role("combobox", name="Third band: counts as")).to_have_value("Left out")
    use(page)
    choose(page, "Cut fraction", "Constant")
    enter(page, "Cut fraction", 0.7)
    choose(page, "Third band: counts as", "Background")
    expect(page.get_by_text("Background: 2 populations")).to_be_visible()
    expect(page.get_by_text("This scenario is in use")).to_be_visible()
    choose(page, "Third band: counts as", "Left out")
    upload(page, "Add a pure background run", "pure.csv", known_run(pure=True)[1])
    enter(page, "Count at an acceptance of", 0.9)
    expect(page.get_by_text("of the pure run pass a cut that keeps 90% of the signal")).to_be_visible()
    expect(page.get_by_text("It has the cut that you chose")).to_be_visible()
    use(page)
    np.testing.assert_allclose(saved_table(page, "Save CSV: The cut")["prompt_fraction"], 0.7)
    press(page, "Remove the background run")
    expect(page.get_by_text("A pure background run would show them")).to_be_visible()
    expect(page.get_by_text("pure.csv")).to_have_count(0)


@pytest.mark.slow
def test_a_second_file_of_one_column_joins_the_first(visit):
    page, (run, _) = visit("tab=data"), known_run()
    for name, column in (("long", run.total), ("short", run.prompt)):
        np.save(file := io.BytesIO(), column)
        upload(page, DROP, f"AmBe_run_12_{name}.npy", file.getvalue())
        expect(page.get_by_text("holds one column" if name == "long" else "the figure of merit is")).to_be_visible()
    expect(page.get_by_role("combobox", name="Second column", exact=True)).to_contain_text("1: …short")


def test_a_spectrum_from_a_file(visit):
    page = visit()
    choose(page, "Background: Prior", "Table")
    upload(
        page, "Background: Prior: load a table", "bins.csv", b"#: x\nE,E LOW,E HIGH,dN/dE\n100,0,200,3\n300,200,400,1\n"
    )
    expect(page.get_by_role("combobox", name="Background: Prior", exact=True)).to_have_value("Histogram")
    expect(page).to_have_url(re.compile("edges=0,200,400&background.prior.counts=600,200"))
