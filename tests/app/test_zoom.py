import csv
import io
import math
from dataclasses import replace

import numpy as np
import pytest

import psdcore
from psdcore_app.exports.files import exported
from psdcore_app.plots.bands import band_totals
from psdcore_app.plots.chart import Axis, Chart, Column
from psdcore_app.plots.explore import explore_charts
from psdcore_app.plots.readout import readings
from psdcore_app.plots.ticks import ticks
from psdcore_app.plots.zoom import Zoom

BLANK = Chart("", Axis("x", 0, 100), Axis("y", -10, 0, log=True), ())


def charts_of(scenario, zooms=None):
    return explore_charts(scenario, psdcore.evaluate(scenario), zooms)


@pytest.mark.parametrize(
    ("limits", "x", "y"),
    [
        ([10, 20, -3, -1], (10, 20), (-3, -1)),
        ([95, 115, -10, 0], (80, 100), None),
        ([-500, 500, -12, -8], None, (-10, -6)),
        ([50, 50, -10, 0], (49.995, 50.005), None),
    ],
)
def test_a_zoom_stays_inside_its_chart(limits, x, y):
    zoom = Zoom.into(BLANK, limits)
    assert [axis and (axis.low, axis.high) for axis in (zoom.x, zoom.y)] == [x and pytest.approx(x), y]


@pytest.mark.parametrize("limits", [[0, 100, -10, 0], [-1, 200, -20, 5], [math.nan, 1, 0, 1]])
def test_all_of_a_chart_is_no_zoom(limits):
    assert Zoom.into(BLANK, limits) is None


@pytest.mark.parametrize("name", ["distributions", "threshold", "roc"])
@pytest.mark.parametrize("preset", ["paper-gaussian", "liquid-argon"])
def test_curves_are_recomputed_for_the_range_in_view(preset, name):
    scenario = psdcore.load(preset)
    whole, result = charts_of(scenario)[name], psdcore.evaluate(scenario)
    centre = result.log_background / math.log(10) if name == "roc" else result.threshold
    zoom = Zoom.into(whole, [centre - 0.5, centre + 0.5, whole.y.low, whole.y.high])
    finer = charts_of(scenario, {name: zoom})[name]
    in_view = [np.sum(np.abs(chart.columns[0].values - centre) <= 0.5) for chart in (whole, finer)]
    assert in_view[0] < 10 and in_view[1] > 30 and finer.x == whole.x


def test_zoomed_counts_stay_whole():
    scenario = psdcore.load("paper-poisson")
    totals = band_totals(scenario, {"leakage": Zoom(Axis("", 200.5, 215.5), None)})
    assert np.all(totals % 1 == 0) and set(range(201, 216)) <= set(totals)


def test_saved_files_hold_what_is_in_view():
    scenario = psdcore.load("paper-gaussian")
    chart = charts_of(scenario)["roc"]
    zoom = Zoom.into(chart, [-12, -8, math.log10(0.4), math.log10(0.6)])
    rows = list(csv.reader(io.StringIO(exported([zoom.applied(chart)], "csv").decode("utf-8-sig"))))[1:]
    assert [float(row[0]) for row in rows] == pytest.approx([x for x in chart.columns[0].values if -12 <= x <= -8])
    picture = exported([zoom.applied(chart)], "svg").decode()
    assert rows and ">0.45<" in picture and ">0.001<" not in picture


def test_a_rankings_rows_lie_along_y():
    ranking = replace(BLANK, columns=(Column("1 sd down", np.array([5.0, 50.0])),), row_heights=np.array([-1.0, -6]))
    assert exported([Zoom.into(ranking, [40, 60, -10, 0]).applied(ranking)], "csv") == exported([ranking], "csv")
    assert readings(ranking) == [(None, 0.9, "1 sd down:  5"), (None, 0.4, "1 sd down:  50")]


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (-0.3, 0.1, ["−0.3", "−0.2", "−0.1", "0", "0.1"]),
        (999.97, 1000.01, ["999.97", "999.98", "999.99", "1,000", "1,000.01"]),
        (0, 3.5e6, ["0", "10⁶", "2×10⁶", "3×10⁶"]),
    ],
)
def test_a_linear_axis_is_marked_at_round_numbers(low, high, labels):
    assert list(ticks(Axis("", low, high)).values()) == labels


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (90, 6000, ["100", "200", "500", "1,000", "2,000", "5,000"]),
        (0.39, 0.61, ["0.4", "0.45", "0.5", "0.55", "0.6"]),
        (9.205e-11, 9.245e-11, ["9.21×10⁻¹¹", "9.22×10⁻¹¹", "9.23×10⁻¹¹", "9.24×10⁻¹¹"]),
        (0.7e-9, 1.3e-9, ["8×10⁻¹⁰", "10⁻⁹", "1.2×10⁻⁹"]),
    ],
)
def test_a_short_log_axis_is_marked_at_round_numbers(low, high, labels):
    assert list(ticks(Axis("", math.log10(low), math.log10(high), True)).values()) == labels
