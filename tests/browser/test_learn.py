import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from .page import drawn_lines, enter, figure, open_tab, press


@pytest.mark.slow
def test_a_first_lesson(visit):
    page = visit("tab=learn")
    expect(page.get_by_role("heading", name="Photoelectron")).to_be_visible()
    press(page, "Start lesson 1")
    press(page, "Throw one event")
    expect(figure(page, "of 1 event of each class")).to_be_visible()
    assert [len(line["x"]) for line in drawn_lines(page, "")[1:3]] == [3 * 30] * 2
    press(page, "Throw a thousand")
    expect(figure(page, "of 1,001 events")).to_be_visible()
    expect(page.get_by_text("A gate that holds all the light")).to_have_count(0)
    press(page, "Both approach 0")
    expect(page.get_by_text("The answer is “Both approach 1”")).to_be_visible()
    enter(page, "Prompt gate", 35)
    expect(page.get_by_text("Challenge met.")).to_be_visible()
    expect(page.get_by_text(re.compile("With a prompt gate of 35 ns"))).to_be_visible()
    for number in range(2, 8):
        press(page, "Next")
        expect(page.get_by_text(f"Lesson {number} of 8")).to_be_visible()
        expect(page.locator(".prose math").first).to_be_visible()
    expect(figure(page, "Predicted spectrum")).to_be_visible()


def test_a_lesson_has_a_link_and_python_can_be_copied(visit):
    page = visit("lesson=noise", permissions=["clipboard-read", "clipboard-write"])
    expect(page.get_by_role("heading", name="The far tail belongs to the noise model")).to_be_visible()
    press(page, "Copy as Python")
    expect(page.get_by_text("Copied to the clipboard")).to_be_visible()
    assert "'kind': 'photoelectron'" in page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 1440), ("light", 390)])
@pytest.mark.slow
def test_no_tab_has_a_serious_accessibility_finding_or_overflows(visit, scheme, width):
    page = visit("preset=alpha-beta&background.rate=1e5", color_scheme=scheme, width=width)
    steps = [
        ("Explore", None, "ROC curve"),
        ("Bands", None, "Predicted spectrum"),
        ("Pulses", None, "The gates divide"),
        ("Plan", "Find the threshold", "Efficiency for"),
        ("Data", "Try an example", "Events past the cut"),
        ("Paper", None, "Table 2"),
        ("Learn", None, "The noise models"),
        ("Learn", "Start lesson 1", "One event of each class"),
    ]
    for tab, button, heading in steps:
        open_tab(page, tab)
        if button:
            press(page, button)
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        # Preloading parses every widget's style sheets, for rules on screen orientation and audio.
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ] == [], tab
        assert page.get_by_role("main").evaluate("main => main.scrollWidth <= main.clientWidth"), tab


@pytest.mark.slow
def test_every_control_is_reached_with_the_tab_key(visit):
    page = visit()
    expect(page.locator("figure select.save")).to_have_count(5, timeout=40_000)
    for name in ("Light yield", "Signal: Prior: Lowest energy", "Background: Prior: Lowest energy"):
        page.get_by_role("slider", name=name, exact=True).wait_for()
    page.get_by_role("slider", name="Total", exact=True).last.wait_for()
    controls = page.locator(":is(input, select, textarea, summary, button):visible:enabled:not([tabindex='-1'])")
    count = controls.evaluate_all(
        "all => all.map(each => each.addEventListener('focus', () => each.reached = true)).length"
    )
    for _ in range(count + 20):
        page.keyboard.press("Tab")
    assert (
        count > 50
        and controls.evaluate_all("all => all.filter(each => !each.reached).map(each => each.outerHTML)") == []
    )
    page.get_by_role("tab", name="Explore").press("ArrowRight")
    expect(figure(page, "The bands narrow")).to_be_visible()


def test_each_tab_links_to_its_page_of_the_manual(visit):
    page = visit("tab=plan")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Manual for this tab").click()
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("Planning studies")
    opened.value.get_by_role("link", name="The dashboard").first.click()
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("The dashboard")
    for manual in page.get_by_role("tab").evaluate_all("tabs => tabs.map(tab => tab.dataset.manual)"):
        assert page.request.get(page.url.partition("?")[0] + manual).ok
