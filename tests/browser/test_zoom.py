import math
import re
import time

import pytest
from playwright.sync_api import expect

from .harness import wait_until_drawn
from .page import assert_grids_follow_ticks, choose, drag, drawn_lines, enter, figure, lead, press, saved

TITLE, LABEL = "The cut divides", "Probability density"


def plot_state(page, y_label="Probability", x_label="Prompt"):
    return page.evaluate(
        """([y, x]) => {
            const plot = [...Bokeh.documents[0].all_models].find(model =>
                model.left?.[0]?.axis_label.startsWith(y) && model.below[0].axis_label.startsWith(x))
            const view = Bokeh.index.find_one(plot), box = view.el.getBoundingClientRect()
            return {x: [plot.x_range.start, plot.x_range.end], y: [plot.y_range.start, plot.y_range.end],
                left: box.left + view.frame.bbox.x, top: box.top + view.frame.bbox.y,
                width: plot.inner_width, height: plot.inner_height}
        }""",
        [y_label, x_label],
    )


def eventually(page, holds):
    deadline = time.monotonic() + 30
    while not holds(state := plot_state(page)):
        assert time.monotonic() < deadline, state
        page.wait_for_timeout(50)
    return state


def pixel(state, x, share=0.5):
    low, high = state["x"]
    return state["left"] + state["width"] * (x - low) / (high - low), state["top"] + share * state["height"]


def stroke(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=5)
    page.mouse.up()


def shows(low, high):
    return lambda state: state["x"] == pytest.approx([low, high], abs=0.2)


def test_a_zoom_survives_edits_is_saved_and_is_reset(visit):
    page = visit("preset=paper-gaussian")
    whole, card = plot_state(page), figure(page, TITLE)
    stroke(page, pixel(whole, 50), pixel(whole, 70))
    zoomed = eventually(page, shows(50, 70))
    assert zoomed["y"] == whole["y"]
    assert_grids_follow_ticks(page)
    eventually(page, lambda _: sum(50 < x < 70 for x in drawn_lines(page, LABEL)[0]["x"]) > 70)

    before = lead(page).inner_text()
    enter(page, "Total", 95)
    expect(lead(page)).not_to_have_text(before)
    drag(page, card.locator(".handle"), 60)
    expect(page.get_by_role("combobox", name="Cut rule")).to_have_value("Prompt fraction")
    assert plot_state(page)["x"] == zoomed["x"]

    page.keyboard.down("Shift")
    stroke(page, pixel(zoomed, 52), pixel(zoomed, 57))
    page.keyboard.up("Shift")
    eventually(page, shows(45, 65))
    table = saved(page, lambda: card.locator(".save").select_option("csv")).decode("utf-8-sig").splitlines()[1:]
    assert [float(row.split(",")[0]) for row in (table[0], table[-1])] == pytest.approx([45, 65], abs=0.6)

    card.get_by_role("button", name="Reset zoom").click()
    eventually(page, lambda state: state["x"][1] - state["x"][0] > 50)
    expect(card.get_by_role("button", name="Reset zoom")).to_be_hidden()


def test_the_plain_wheel_scrolls_and_a_new_preset_starts_whole(visit):
    page = visit("preset=paper-gaussian", height=600)
    whole = plot_state(page)
    page.mouse.move(*pixel(whole, 70))
    page.mouse.wheel(0, 40)
    scrolled = eventually(page, lambda state: state["top"] == pytest.approx(whole["top"] - 40))
    assert scrolled["x"] == whole["x"]
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    zoomed = eventually(page, lambda state: state["x"] != whole["x"])
    assert pixel(zoomed, 70) == pytest.approx(pixel(scrolled, 70), abs=1.5)
    choose(page, "Preset", "alpha-beta")
    expect(page.get_by_role("button", name="Reset zoom")).to_have_count(0)


def test_two_fingers_zoom_and_one_scrolls(visit):
    page = visit("preset=paper-gaussian", width=420, height=800, has_touch=True, is_mobile=True)
    figure(page, TITLE).scroll_into_view_if_needed()
    whole, screen = plot_state(page), page.context.new_cdp_session(page)
    x, y = pixel(whole, 70)

    def swipe(positions):
        for index, fingers in enumerate([*positions, []]):
            kind = "touchEnd" if not fingers else "touchMove" if index else "touchStart"
            points = [{"x": x + dx, "y": y + dy} for dx, dy in fingers]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            page.wait_for_timeout(30)

    swipe([[(0, -gap), (0, gap)] for gap in range(20, 61, 10)])
    third = (whole["x"][1] - whole["x"][0]) / 3
    zoomed = eventually(page, lambda state: state["x"][1] - state["x"][0] == pytest.approx(third, rel=0.02))
    assert zoomed["top"] == whole["top"]
    swipe([[(0, -distance)] for distance in range(0, 101, 20)])
    assert eventually(page, lambda state: state["top"] < whole["top"] - 40)["x"] == zoomed["x"]


def test_a_plot_fills_the_page_until_escape(visit):
    page = visit("preset=paper-gaussian")
    small, card = plot_state(page), figure(page, TITLE)
    card.get_by_role("button", name="Enlarge plot").click()
    large = eventually(page, lambda state: state["width"] > 1200 and state["height"] > 700)
    stroke(page, pixel(large, 50), pixel(large, 60))
    eventually(page, shows(50, 60))
    page.keyboard.press("Escape")
    assert eventually(page, lambda state: state["width"] == small["width"])["top"] == small["top"]
    expect(card.get_by_role("button", name="Enlarge plot")).to_be_focused()


@pytest.mark.slow
def test_totals_on_a_log_axis_can_be_dragged_and_shared(visit):
    page = visit("preset=paper-gaussian&tab=bands")
    card = figure(page, "The bands narrow")
    card.get_by_role("button", name="Log", exact=True).click()
    expect(page).to_have_url(re.compile("total_scale=log"))
    page.reload()
    wait_until_drawn(page)
    handle = card.locator("[data-handle=total]")
    expect(handle).to_have_text("Total 200")
    axis = plot_state(page, "Prompt fraction", "Total")
    drag(page, handle, axis["width"] * math.log10(1.5) / (axis["x"][1] - axis["x"][0]))
    expect(handle).to_have_text(re.compile("Total (29[5-9]|30[0-5])"))


def test_a_tap_reads_a_point_and_marks_it(visit):
    page = visit("preset=paper-poisson", has_touch=True)
    state = plot_state(page)
    page.touchscreen.tap(*pixel(state, 80.2))
    expect(page.get_by_text(re.compile(r"Prompt integral.*:\s+80\b"))).to_be_visible()
    assert figure(page, TITLE).locator(".marker").bounding_box()["x"] == pytest.approx(pixel(state, 80)[0], abs=2)


def test_plots_fill_their_cards_when_the_sidebar_goes_and_returns(visit):
    page = visit("preset=paper-gaussian")
    narrow = plot_state(page)["width"]
    press(page, "Scenario settings")
    wide = eventually(page, lambda state: state["width"] > narrow + 150)["width"]
    expect(figure(page, TITLE).locator(".frame")).to_have_css("width", f"{wide}px")
    press(page, "Scenario settings")
    eventually(page, lambda state: state["width"] == narrow)
