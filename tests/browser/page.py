"""What a visitor does."""

from pathlib import Path

import pytest


def lead(page):
    return page.locator(".headline .lead")


def enter(page, name, value):
    """Type into the box of that name, or beside the slider of that name."""
    box = page.get_by_role("textbox", name=name, exact=True).or_(
        page.get_by_role("textbox", name=f"{name}, typed", exact=True)
    )
    box.first.fill(str(value))
    box.first.blur()
    return box.first


def choose(page, name, label):
    page.get_by_role("combobox", name=name, exact=True).select_option(label=label)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def figure(page, title):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=title))


def saved(page, action):
    if folder := getattr(page.context.browser, "downloads", None):
        return _next_file(page, folder, action)
    with page.expect_download() as download:
        action()
    return Path(download.value.path()).read_bytes()


def _next_file(page, folder, action):
    """Playwright is not told of Firefox's downloads."""
    before = set(folder.iterdir())
    action()
    for _ in range(200):
        page.wait_for_timeout(200)
        new = list(set(folder.iterdir()) - before)
        if len(new) == 1 and new[0].suffix != ".part" and (content := new[0].read_bytes()):
            return content
    raise AssertionError("Nothing was downloaded.")


def drag(page, handle, pixels):
    handle.hover()
    box = handle.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.down()
    page.mouse.move(x + pixels, y, steps=8)
    page.mouse.up()


def upload(page, label, name, content):
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def assert_grids_follow_ticks(page):
    plots = page.evaluate(
        """() => [...Bokeh.index.all_views()].map(view => view.model).filter(model => model.left?.[0])
            .map(({below, left, renderers}) => {
                const {xs, ys} = renderers.find(({glyph}) => glyph.type === "MultiLine").data_source.data
                return [below[0].ticker.ticks, left[0].ticker.ticks, [...xs[0]], [...ys[0]]]
            })"""
    )
    assert plots
    for across, up, x, y in plots:
        assert x[::3][: len(across)] + y[::3][len(across) :] == pytest.approx(across + up, rel=1e-6)


def drawn_lines(page, y_label):
    """The lines and then the points in the Bokeh sources of the plots whose y label starts so, without the grid."""
    return page.evaluate(
        """label => [...Bokeh.index.all_views()].map(view => view.model)
            .filter(model => model.left?.[0]?.axis_label.startsWith(label))
            .flatMap(plot => plot.renderers.flatMap(({glyph, data_source: {data}}) =>
                glyph.type === "MultiLine" ? data.xs.map((x, row) => ({x: [...x], y: [...data.ys[row]]})).slice(1)
                : glyph.type === "Scatter" ? [{x: [...data.x], y: [...data.y]}] : []))""",
        y_label,
    )
