"""Nothing that the visitor typed is lost or silently replaced."""

import re

import pytest
from playwright.sync_api import expect

import psdcore

from .harness import wait_until_drawn
from .page import choose, enter, figure, lead, open_tab, press, saved

_SLOW_SOCKET = """{
  const send = WebSocket.prototype.send
  WebSocket.prototype.send = function (data) { setTimeout(() => send.call(this, data), 400) }
}"""


@pytest.fixture
def slowed(visit):
    page = visit()
    page.evaluate(f"() => {_SLOW_SOCKET}")
    return page


def box(page, name):
    return page.get_by_role("textbox", name=re.compile(f"^{name}(, typed)?$")).first


def test_a_link_and_a_file_hold_the_edits_made_just_before(slowed):
    slowed.context.grant_permissions(["clipboard-read", "clipboard-write"])
    enter(slowed, "Light yield", 2)
    enter(slowed, "Variance per count", 3)
    press(slowed, "Copy link")
    expect(slowed.get_by_text("Link copied")).to_be_visible()
    link = slowed.evaluate("navigator.clipboard.readText()")
    assert "light_yield=2" in link and "variance_per_count=3" in link
    enter(slowed, "Total", 250)
    enter(slowed, "Signal acceptance", 0.7)
    scenario = psdcore.loads(saved(slowed, lambda: press(slowed, "Save TOML")))
    assert (scenario.total, scenario.cut.acceptance) == (250, 0.7)


def test_a_refused_value_stays_and_goes_through_once_there_is_room(visit):
    page = visit()
    enter(page, "Signal: Prior: Lowest energy", 2000)
    expect(page.get_by_text("Still using 10")).to_be_visible()
    enter(page, "Total", 300)
    expect(page).to_have_url(re.compile("total=300"))
    expect(box(page, "Signal: Prior: Lowest energy")).to_have_value("2000")
    enter(page, "Signal: Prior: Highest energy", 5000)
    expect(page).to_have_url(re.compile("signal.prior.low=2000&signal.prior.high=5000"))
    expect(page.get_by_text("Still using")).to_have_count(0)


def test_a_pasted_table_with_a_typo_outlives_edits_elsewhere(visit):
    page = visit("background.prior.kind=table")
    enter(page, "Background: Prior: table", "10 1\n500 2o\n900 3")
    expect(page.get_by_role("alert").filter(has_text="2o")).to_be_visible()
    choose(page, "Noise model", "Poisson (ideal counting)")
    expect(page).to_have_url(re.compile("poisson"))
    expect(box(page, "Background: Prior: table")).to_have_value("10 1\n500 2o\n900 3")
    choose(page, "Preset", "paper-gaussian")
    expect(page.get_by_role("alert").filter(has_text="2o")).to_have_count(0)


def test_a_study_does_not_run_on_the_value_before_a_refused_one(visit):
    page = visit("background.rate=1e6&tab=plan")
    page.get_by_role("tabpanel").get_by_role("textbox", name="Exposure").fill("2,000")
    press(page, "Find the threshold")
    expect(page.get_by_text("Nothing was computed, since “2,000” was refused")).to_be_visible()
    page.get_by_role("tabpanel").get_by_role("textbox", name="Exposure").fill("2000")
    press(page, "Find the threshold")
    expect(page.get_by_text("budget of 0.1 events in an exposure of 2000")).to_be_visible()
    press(page, "Systematics")
    choose(page, "Add an uncertainty to", "Light yield")
    enter(page, "Light yield: standard deviation", "20%")
    expect(page).to_have_url(re.compile(r"sd=0\.2&"))


@pytest.mark.slow
def test_a_studys_inputs_survive_a_reload_and_reach_the_report(visit):
    page = visit("background.rate=1e6&tab=plan")
    enter(page, "Budget, in events", 7)
    expect(page).to_have_url(re.compile("in.budget.events=7"))
    page.reload()
    wait_until_drawn(page)
    expect(box(page, "Budget, in events")).to_have_value("7")
    press(page, "Simulate and report")
    enter(page, "Events of each class", 1000)
    press(page, "Make a report")
    assert b"budget of 7 events" in saved(page, lambda: press(page, "Save the report"))
    choose(page, "Preset", "ej301")
    expect(box(page, "Events of each class")).to_have_value("1e6")


@pytest.mark.slow
def test_the_visitors_scenario_outlives_a_lesson_and_a_reload(visit):
    page = visit("total=321&tab=learn")
    press(page, "Start lesson 5")
    expect(page).to_have_url(re.compile("lesson=noise"))
    expect(page.get_by_text("Drag the cut")).to_have_count(0)
    page.reload()
    wait_until_drawn(page)
    press(page, "Back to my scenario")
    expect(lead(page)).to_contain_text("321")


@pytest.mark.slow
def test_a_scenario_too_long_for_a_link_is_the_first_after_a_reload(visit):
    page = visit("background.prior.kind=table")
    enter(page, "Background: Prior: table", "\n".join(f"{10 + row} {1 + row / 7:.6f}" for row in range(900)))
    expect(page).to_have_url(re.compile("kept=1"))
    page.reload()
    wait_until_drawn(page)
    expect(box(page, "Background: Prior: table")).to_have_value(re.compile("909"))
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


@pytest.mark.slow
def test_redo_named_pins_and_a_marked_figure(visit):
    page = visit("total=300&tab=plan&study=compare")
    press(page, "Pin this scenario")
    enter(page, "Name of A", "baseline")
    expect(page.get_by_text("the present scenario and A: baseline leak alike")).to_be_visible()
    open_tab(page, "Paper")
    press(page, "Open Figure 4")
    expect(figure(page, "ROC curve")).to_have_class(re.compile("marked"))
    press(page, "Undo")
    expect(lead(page)).to_contain_text("300")
    press(page, "Redo")
    expect(lead(page)).to_contain_text("100")


def test_an_energy_may_be_typed_in_place_of_a_total(visit):
    page = visit("light_yield=8")
    enter(page, "Scaled energy", 30)
    expect(lead(page)).to_contain_text("At a total of 240")
    enter(page, "Total", 400)
    expect(box(page, "Scaled energy")).to_have_value("50")


@pytest.mark.slow
def test_a_late_edit_reaches_the_item_that_it_was_typed_for(visit):
    page = visit("preset=alpha-beta")
    before = [each.time for each in psdcore.load("alpha-beta").signal[0].prompt_fraction.decays]
    second = page.get_by_role("textbox", name=re.compile(r"Signal.*Decay 2: .*ime"))
    second.wait_for()
    page.evaluate(f"() => {_SLOW_SOCKET}")
    page.get_by_role("button", name="Remove decay 1").first.click()
    second.fill("33")
    page.keyboard.press("Enter")
    after = psdcore.loads(saved(page, lambda: press(page, "Save TOML"))).signal[0].prompt_fraction.decays
    assert [each.time for each in after] == [33, *before[2:]]


def test_a_press_is_not_swallowed_by_the_answer_to_what_was_typed(visit):
    page = visit()
    sidebar = page.get_by_role("complementary")
    typed, slider = sidebar.get_by_role("textbox", name="Signal acceptance"), sidebar.get_by_role("slider").first
    typed.fill("90")
    typed.press("Enter")
    expect(page.get_by_text("Still using 0.5")).to_be_visible()
    assert (slider.input_value(), slider.get_attribute("max")) == ("0.5", "0.99")
    typed.fill("0.9")
    page.get_by_role("button", name="Add far edge").click(delay=400)
    expect(page).to_have_url(re.compile(r"acceptance=0\.9.*far_edge|far_edge.*acceptance=0\.9"))
    assert (slider.input_value(), slider.get_attribute("max")) == ("0.9", "0.99")


def test_undo_may_follow_the_first_edit_at_once(slowed):
    enter(slowed, "Total", 300)
    slowed.get_by_role("button", name="Undo").click(force=True)
    expect(slowed.get_by_role("button", name="Redo")).to_be_enabled()
    expect(box(slowed, "Total")).to_have_value("200")


def test_a_pin_of_another_preset_fits_a_link(visit):
    page = visit("preset=liquid-argon&tab=plan&study=compare")
    press(page, "Pin this scenario")
    choose(page, "Preset", "paper-gaussian")
    expect(page).to_have_url(re.compile("preset=paper-gaussian.*pin_A=preset%3Dliquid-argon"))


def test_a_drag_ends_on_its_last_value_though_an_answer_never_comes(visit):
    page = visit()
    # The server is told of no edit in place of the first position, so that it has nothing to answer.
    page.evaluate(
        """() => {
          const send = WebSocket.prototype.send
          WebSocket.prototype.send = function (data) {
            send.call(this, data.includes('"value",210') ? '{"events":[]}' : data)
          }
        }"""
    )
    for total in (210, 220, 230):
        page.get_by_role("slider", name="Total", exact=True).fill(str(total))
    expect(lead(page)).to_contain_text("At a total of 230")
