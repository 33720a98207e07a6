"""Saved figures and tables say all that the screen does."""

import csv
import io
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import psdcore
from psdcore_app.cli import main
from psdcore_app.exports.files import exported
from psdcore_app.exports.tables import study_table
from psdcore_app.figures import figure, studies
from psdcore_app.findings.simulation import simulation_finding
from psdcore_app.findings.trade import sweep_finding
from psdcore_app.plots.chart import COLOURS, Column, Series, with_pins
from psdcore_app.plots.elements import printed_style
from psdcore_app.plots.maps import map_chart
from psdcore_app.plots.overview import all_charts
from psdcore_app.state import State
from psdcore_app.views.explore import explore_computation

PAPER = psdcore.load("paper-gaussian")


def texts_of(svg):
    return {each.text: each.get("style") for each in ElementTree.fromstring(svg).iterfind(".//{*}text")}


def columns_of(content):
    header, *rows = csv.reader(io.StringIO(content.decode()))
    return {name: [cell for cell in cells if cell] for name, cells in zip(header, zip(*rows, strict=True), strict=True)}


@pytest.mark.parametrize(("width", "millimetres"), [("single", 86), ("double", 178), (120, 120)])
def test_a_journals_figure_has_its_true_size_and_editable_text(width, millimetres):
    file = io.BytesIO()
    figure(PAPER, "distributions", width=width, height=60, font_size=7).savefig(file, format="svg")
    size = [float(ElementTree.fromstring(file.getvalue()).get(name).removesuffix("pt")) for name in ("width", "height")]
    assert size == pytest.approx([millimetres / 25.4 * 72, 60 / 25.4 * 72])
    texts = texts_of(file.getvalue())
    assert re.search(r"font(-size)?: 7px", texts["Prompt integral"]) and "Cut 132.6" in texts
    assert not any("divides" in each or "Drag" in each for each in texts)


def test_several_plots_are_lettered_and_take_ranges_in_plain_values():
    made = figure(PAPER, "threshold", "energy", width="double", y_range=(1e-8, None), title="$5 a$")
    assert [axes.get_title("left") for axes in made.axes] == ["(a)", "(b)"]
    assert [axes.get_ylim()[0] for axes in made.axes] == [-8, -8]
    file = io.BytesIO()
    made.savefig(file, format="svg")
    assert "$5 a$" in texts_of(file.getvalue())
    for options, words in (({"y_range": (0, 1)}, "above 0"), ({"width": "wide"}, "single"), ({"height": 1e6}, "1,000")):
        with pytest.raises(psdcore.PsdError, match=words):
            figure(PAPER, "roc", **options)


def test_saved_plots_keep_the_screens_words():
    for name, chart in all_charts(psdcore.load("alpha-beta")).items():
        words = " ".join(texts_of(exported([chart], "svg")))
        drawn = [series.label for series in chart.series if series.x.size]
        for wanted in (chart.title, chart.caption, *drawn, *(handle.label for handle in chart.handles)):
            assert wanted in words, name


def test_lines_that_share_a_plot_differ_in_grey():
    nothing = np.zeros(0)
    dashes = {name: "dashed" if name.startswith("background") else "solid" for name in COLOURS}
    names = [name for name in COLOURS if name.startswith(("signal", "background"))]
    styles = [printed_style(Series("line", nothing, nothing, name, dash=dashes[name]))["linestyle"] for name in names]
    assert len(set(styles)) == len(names)


def test_contours_are_smoothed_only_where_whole_counts_tangle_them():
    axes = {"light_yield": np.linspace(0.5, 2, 30), "cut.acceptance": np.linspace(0.3, 0.7, 30)}
    charts = sweep_finding(psdcore.load("paper-poisson"), axes, "energy", None, lambda _: None).charts
    contours = charts["acceptance"].series[0]
    assert "smoothed" in charts["acceptance"].caption and np.isnan(contours.x).sum() <= 2 * len(
        charts["acceptance"].notes
    )
    x = np.linspace(0, 1, 20)
    plane = map_chart("", Column("x", x), Column("y", x), Column("z", x + x[:, None]))
    sums = (plane.series[0].x + plane.series[0].y)[np.isfinite(plane.series[0].x)]
    assert plane.caption == "" and sums == pytest.approx(np.round(sums, 1))


def test_a_table_has_pins_plain_probabilities_and_its_scenarios():
    pinned = psdcore.load("paper-poisson").with_changes({"total": 300, "background.prior.kind": "table"})
    charts = with_pins(all_charts(PAPER), [("A: counts", all_charts(pinned))])
    table = columns_of(exported([charts["threshold"]], "csv", scenarios={"": PAPER, "A": pinned}))
    assert list(table)[:3] == ["Threshold", "log10 of Signal", "log10 of Background"]
    for prefix, name in (("", "scenario"), ("A: ", "scenario A")):
        curve = psdcore.roc(psdcore.from_query(table[name][0])[1], np.array(table[f"{prefix}Threshold"], float))
        assert np.log(np.array(table[f"{prefix}Background"], float)) == pytest.approx(curve.log_background, abs=1e-5)
    assert psdcore.from_query(table["scenario A"][0])[1] == pinned and table["psdcore_version"] == [psdcore.__version__]
    assert "Those that leak: Posterior density" in columns_of(exported([charts["posterior"]], "csv"))


def test_a_table_records_a_pin_at_the_total_where_it_is_drawn():
    state = State(PAPER)
    state.pin()
    state.total = 300
    chart = explore_computation(state, {})(state.evaluator().exact)[1](state.result)["threshold"]
    table = columns_of(exported([chart], "csv", scenarios=state.drawn_scenarios()))
    curve = psdcore.roc(psdcore.from_query(table["scenario A"][0])[1], np.array(table["A: Threshold"], float))
    assert np.log(np.array(table["A: Background"], float)) == pytest.approx(curve.log_background, abs=1e-5)


def test_a_table_of_bins_has_their_edges():
    edges = np.array([20.0, 50, 60, 100])
    [chart] = simulation_finding(PAPER, 1000, edges, 0, lambda _: None).charts.values()
    table = columns_of(exported([chart], "csv"))
    assert (table["Total, low edge"], table["Total, high edge"]) == (
        ["20.0", "50.0", "60.0"],
        ["50.0", "60.0", "100.0"],
    )


def test_a_probability_beneath_the_smallest_float_is_written_out():
    table = columns_of(study_table({"log_leakage": np.array([math.log(0.5), -1000 * math.log(10) + 1, -np.inf])}, {}))
    assert table["leakage"] == ["0.5", "2.718282e-1000", "0.0"]


def test_the_command_saves_a_lettered_figure(tmp_path, capsys):
    command = ["plot", "paper-gaussian", "--plots", str(tmp_path), "--only", "roc,merit"]
    assert main([*command, "--lettered", "--font-size", "9"]) == 0
    assert {"(a)", "(b)", "Leakage"} <= texts_of((tmp_path / "figure.svg").read_bytes()).keys()
    assert main([*command[:-1], "rock"]) == 2 and "Choose from: distributions" in capsys.readouterr().err


def test_a_studys_figure_holds_the_librarys_numbers():
    scenario, values = psdcore.load("paper-gaussian"), [0.8, 1.0, 1.2]
    drawn = [line.get_ydata() for line in figure(studies.sweep(scenario, {"light_yield": values})).axes[0].lines]
    swept = psdcore.sweep(scenario, {"light_yield": values}).log_background / math.log(10)
    assert any(len(each) == 3 and np.allclose(each, swept) for each in drawn)


@pytest.mark.slow
def test_every_study_can_be_drawn(tmp_path):
    paper, alphas, argon = map(psdcore.load, ("paper-gaussian", "alpha-beta", "argon-sipm"))
    np.save(tmp_path / "run.npy", (simulated := psdcore.simulate_waveforms(6000)).samples)
    run = psdcore.read_waveforms(tmp_path / "run.npy", sample_time=simulated.sample_time)
    events = run.integrate(24, 200)
    for study in (
        studies.budget(paper.with_changes({"background.rate": 1e6})),
        studies.solve(paper, "light_yield", 1e-9),
        studies.systematics(argon, draws=16),
        studies.simulate(paper, 10_000),
        studies.gates(alphas),
        studies.rate(alphas, [1e3, 1e4, 1e5]),
        studies.sensitivity(argon, masses=[50, 100]),
        studies.spillover(alphas),
        studies.noise(argon),
        studies.fit(psdcore.fit(events), events),
        studies.waveforms(run, 24, 200),
    ):
        assert len([axes for axes in figure(study, width="double").axes if axes.has_data()]) >= len(study.charts) > 0
