"""The page is made of param, Panel and HoloViews as their own users know them."""

import re
from dataclasses import replace
from pathlib import Path

import holoviews as hv
import numpy as np
import panel as pn
import pytest
from bokeh.core.serialization import Serializer

import psdcore
from psdcore_app import notebook
from psdcore_app.plots.chart import COLOURS
from psdcore_app.plots.elements import overlay
from psdcore_app.plots.live import LivePlot
from psdcore_app.plots.overview import all_charts
from psdcore_app.state import State
from psdcore_app.views.sidebar import Sidebar
from psdcore_app.widgets.controls import control
from psdcore_app.widgets.entry import Entry
from psdcore_app.widgets.form import Form

APP = Path(__file__).parents[2] / "app"
# Panel's guide to custom components has subclasses set or call these.
DOCUMENTED = {"_esm", "_stylesheets", "_send_msg"}


def test_no_private_name_of_the_libraries_is_used():
    python = "\n".join(path.read_text(encoding="utf-8") for path in APP.rglob("*.py"))
    used = set(re.findall(r"\.(_[a-z]\w*)", python))
    own = set(re.findall(r"def (_\w+)|self\.(_\w+)(?=(?:, [\w.]+)*(?:: [^=\n]+)? = )|\n    (_\w+)(?=:| =)", python))
    assert used - {name for names in own for name in names} == {"_send_msg"}
    widgets = "\n".join(path.read_text(encoding="utf-8") for path in (APP / "widgets").glob("*.py"))
    defined = set(re.findall(r"(?:def |self\.|\n    )(_[a-z]\w*)", widgets))
    assert defined & set(dir(pn.custom.JSComponent())) == DOCUMENTED
    scripts = "\n".join(path.read_text(encoding="utf-8") for path in APP.rglob("*.js"))
    assert re.findall(r"\._\w+|require\(|prototype", scripts) == []


def _corners(places):
    """An outline without the inner points of its lowest level."""
    level = sorted(place for place in places if place[1] == min(y for _, y in places))
    return places - set(level[1:-1])


def _marks(plot):
    """Each area, line and point of a Bokeh plot, from the bottom up: its kind, colour, size, dashes and places."""
    marks = []
    for renderer in plot.renderers:
        glyph, data = renderer.glyph, renderer.data_source.data
        kind = {"MultiPolygons": "Patch", "MultiLine": "Line"}.get(type(glyph).__name__, type(glyph).__name__)
        names = {"Patch": ("fill_color", "fill_alpha"), "Line": ("line_color", "line_width", "line_dash")}
        if kind == "Scatter":
            rows = [([x], [y]) for x, y in zip(data["x"], data["y"], strict=True)]
        else:
            rows = zip(data["xs"], data["ys"], strict=True) if "xs" in data else [(data["x"], data["y"])]
        for index, row in enumerate(rows):
            styles = [
                data[name][index] if name in data else getattr(glyph, name)
                for name in names.get(kind, ("fill_color", "line_color", "size"))
            ]
            if places := {
                tuple(place)
                for place in np.column_stack([*map(np.ravel, row)]).astype(np.float32)
                if np.isfinite(place).all()
            }:
                marks.append((kind, *styles, _corners(places) if kind == "Patch" else places))
    return marks


@pytest.mark.parametrize("preset", psdcore.presets())
def test_an_updated_plot_holds_what_holoviews_would_render(preset):
    scenario = psdcore.load(preset)
    before = all_charts(scenario.with_changes({"total": round(1.3 * scenario.total)}))
    for name, chart in all_charts(scenario).items():
        live, rendered = LivePlot(), hv.render(overlay(chart, "bokeh", "dark"), backend="bokeh")
        live.show(before[name], "light")
        live.show(chart, "dark")
        ours, theirs = _marks(live.plot), _marks(rendered)
        assert theirs and [each for each in ours if each[1] != COLOURS["grid"][1]] == theirs, name
        assert (live.plot.y_range.start, live.plot.y_range.end) == (rendered.y_range.start, rendered.y_range.end)


def test_a_deep_zoom_is_drawn_to_within_a_pixel():
    chart = all_charts(psdcore.load("paper-gaussian").with_changes({"total": 1e6, "light_yield": 2e3}))["threshold"]
    cut, live = chart.handles[0].x, LivePlot()
    live.show(chart, "light")
    live.show(replace(chart, view=(replace(chart.x, low=cut - 0.5, high=cut + 0.5), chart.y)), "light")
    assert live.plot.renderers[-1].data_source.data["x"].tolist() == pytest.approx([cut] * 2, abs=1e-4)


def test_a_plot_holds_nothing_of_the_visitor_who_first_drew_its_shape(monkeypatch):
    monkeypatch.setattr("psdcore_app.plots.live._RENDERED", {})
    scenario = psdcore.load("paper-gaussian")
    secret = scenario.with_changes({"signal.label": "secret", "units.total": "secret", "total": 777})

    def sent(*earlier):
        for each in (*earlier, scenario):
            (live := LivePlot()).show(all_charts(each)["distributions"], "light")
        return re.sub(r"'p\d+'", "", str(Serializer(deferred=False).encode(live.plot)))

    after_another = sent(secret)
    monkeypatch.setattr("psdcore_app.plots.live._RENDERED", {})
    assert "Prompt integral" in after_another and "ecret" not in after_another
    assert after_another == sent()


def test_the_sidebars_widgets_and_the_parameters_follow_each_other():
    state = State()
    layout = Sidebar(state).form.layout
    [rule] = layout.select(lambda part: isinstance(part, pn.widgets.Select) and part.label == "Cut rule")
    [box] = layout.select(Entry)
    state.fields.cut.acceptance = 0.8
    assert (box.value, box.slider["value"]) == ("0.8", 0.8)
    box.value = "0.7"
    assert state.fields.cut.acceptance == 0.7
    box.value = "7"
    assert (state.fields.cut.acceptance, box.value, box.invalid) == (0.7, "7", True)
    rule.value = "leakage"
    assert state.fields.cut.kind == "leakage"
    state.undo()
    assert rule.value == "nominal"


def test_a_refused_press_is_explained_beneath_its_button():
    form = Form(lambda key, _: form.refuse(key, "No room."), "boxed")
    form.inputs = [control("button", "add", "Add"), control("button", "other", "Other")]
    first, second = form.layout.select(pn.widgets.Button)
    first.clicks += 1
    button, notes, other = form.layout.objects[1:]
    assert (button, other) == (first, second) and "No room." in notes.html
    form.withdraw()
    assert notes.html == ""


def test_a_notebooks_plots_keep_their_own_ranges_side_by_side():
    scenario = psdcore.load("paper-poisson").with_changes({"total": 300})
    charts, plots = all_charts(scenario), notebook.plots(scenario)
    names = "distributions", "roc", "threshold", "energy"
    layout = hv.render(hv.Layout([plots[name] for name in names]), backend="bokeh")
    for name, (plot, *_) in zip(names, layout.children, strict=True):
        drawn = plot.x_range.start, plot.x_range.end, plot.y_range.start, plot.y_range.end
        assert drawn == (charts[name].x.low, charts[name].x.high, charts[name].y.low, charts[name].y.high)
    assert notebook.dashboard(scenario).state.preset == "paper-poisson"
