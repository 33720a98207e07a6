import math
from pathlib import Path

import holoviews as hv
import nbclient
import nbformat
import numpy as np
import pytest
from bokeh.models import Plot
from scipy import stats

import psdcore
from psdcore_app import notebook
from psdcore_app.exports.script import as_python
from psdcore_app.learn import pages
from psdcore_app.learn.quantities import Quantities
from psdcore_app.learn.typeset import typeset
from psdcore_app.state.catalogue import Catalogue

LESSONS = Catalogue().lessons
SOLUTIONS = {
    "prompt-fraction": {"gates.prompt": 35},
    "fluctuations": {"total": 260},
    "energy": {"background.prior.scale": 15},
    "roc": {"cut.fraction": 0.595},
    "noise": {"noise.charge_spread": 0.4, "noise.late_variance": 8},
    "simulation": {"total": 355},
    "budget": {"total": 278, "cut.acceptance": 0.95},
    "gain": {"noise.crosstalk": 0.3, "light_yield": 10, "total": 213},
}
OWN_LESSON = """+++
plots = ["roc"]
controls = ["total"]
changes.cut.acceptance = 0.9
+++
# Ours

The leakage is {{leakage}}, and $x^2$ is typeset.
"""


def test_there_are_eight_lessons():
    assert list(LESSONS) == list(SOLUTIONS)


@pytest.mark.parametrize("key", SOLUTIONS)
def test_each_challenge_starts_unmet_and_can_be_met_with_its_controls_alone(key):
    lesson = LESSONS[key]
    solved = lesson.scenario.with_changes(SOLUTIONS[key])
    assert "Challenge met" not in pages.challenge(lesson, Quantities(lesson.scenario))
    assert "Challenge met" in (html := pages.challenge(lesson, Quantities(solved))), html
    assert "Other fields" in pages.challenge(lesson, Quantities(solved.with_changes({"exposure": 0.5})))
    text = pages.body(lesson, Quantities(solved)) + pages.question(lesson, Quantities(solved), 1)
    assert "<math" in text and "{{" not in text and ">–<" not in text


def test_every_lessons_answer_is_what_the_engine_gives_at_its_opening_state():
    def at(key, changes=()):
        return Quantities(LESSONS[key].scenario.with_changes(dict(changes)))

    answers = {key: (asked := each.settings.question).options[asked.answer - 1] for key, each in LESSONS.items()}
    long_gate = at("prompt-fraction", {"gates.prompt": 6900})
    assert answers["prompt-fraction"] == "Both approach 1"
    assert min(long_gate.value("signal_fraction"), long_gate.value("background_fraction")) > 0.99
    narrowing = at("fluctuations", {"total": 120}).value("signal_width") / at("fluctuations").value("signal_width")
    assert answers["fluctuations"] == "Half as wide" and narrowing == pytest.approx(0.5, rel=0.02)
    assert answers["energy"] == "Below" and at("energy").value("energy_mean") < LESSONS["energy"].scenario.total - 3
    assert "3 in a million" in answers["simulation"] and stats.binom.pmf(0, 10**6, 3e-6) < 0.05
    leaked = psdcore.spectrum(LESSONS["budget"].scenario, [100, 150, 1000]).log_background
    assert answers["budget"] == "At its low edge" and leaked[0] > leaked[1] + math.log(3)
    assert (answers["roc"], answers["noise"]) == ("Over 1,000", "It grows more than tenfold")
    gain = LESSONS["gain"].scenario
    biased = psdcore.at_energy(gain.with_changes({"noise.crosstalk": 0.4}), psdcore.scaled_energy(gain))
    assert answers["gain"] == "It grows" and biased.total > 1.5 * gain.total
    assert psdcore.evaluate(biased).log_background > psdcore.evaluate(gain).log_background + math.log(100)
    roc = LESSONS["roc"].scenario
    loose, tight = (
        psdcore.evaluate(roc.with_changes({"cut": {"kind": "acceptance", "acceptance": each}})) for each in (0.98, 0.5)
    )
    assert loose.log_background - tight.log_background > math.log(1000)
    assert stats.norm.logsf(6 / 1.1) - stats.norm.logsf(6) > math.log(10)


def test_thrown_photons_fill_the_predicted_curve():
    scenario = LESSONS["prompt-fraction"].scenario
    times = np.concatenate(
        [
            psdcore.sample_photon_times(scenario, "background", 1000, rng=np.random.default_rng(seed))
            for seed in range(5)
        ]
    )
    assert times.max() < scenario.gates.total
    band = psdcore.scan(scenario, [scenario.total]).background
    prompt = (times <= scenario.gates.prompt).sum(axis=1)
    assert (prompt.mean(), prompt.std()) == pytest.approx((band.mean[0], band.sd[0]), abs=0.12)


def test_a_teacher_adds_a_lesson_and_a_preset_with_no_code(tmp_path):
    (tmp_path / "08-ours.md").write_bytes(OWN_LESSON.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "tank.toml").write_text(psdcore.dumps(psdcore.load("alpha-beta")))
    catalogue = Catalogue.with_own([tmp_path / "tank.toml"], tmp_path)
    assert next(iter(catalogue.presets)) == "tank" and catalogue.lessons["ours"].scenario.cut.acceptance == 0.9


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{{leakage}}", "{{leak}}", "leak is neither"),
        ('"roc"', '"rock"', "plots"),
        ("0.9", "9", "cut.acceptance"),
        ("+++\n#", "#", r"\+\+\+"),
    ],
)
def test_a_faulty_lesson_is_named_at_start_up(tmp_path, old, new, words):
    (tmp_path / "ours.md").write_text(OWN_LESSON.replace(old, new))
    with pytest.raises(psdcore.PsdError, match=f"ours.md.*{words}"):
        Catalogue.with_own([], tmp_path)


def test_markup_in_a_lesson_stays_text():
    html = typeset(
        r"<script>1</script> ![](http://x.example/a.png) $\text{<img src=x onerror=1>} \href{javascript:1}{a}$"
    )
    assert "<script" not in html and "<img" not in html and "<mtext href" not in html and "<mrow href" not in html


def test_copied_python_rebuilds_the_scenario(capsys):
    scenario, names = psdcore.load("ej301").with_changes({"title": "'''\"\\"}), {}
    exec(as_python(scenario), names)
    assert names["scenario"] == scenario and "log_background" in capsys.readouterr().out


@pytest.mark.slow
def test_the_example_notebook_runs():
    example = nbformat.read(Path(__file__).parents[2] / "docs" / "example.ipynb", 4)
    nbclient.NotebookClient(example, timeout=180).execute()
    shown = [output.get("data", {}) for cell in example.cells for output in cell.get("outputs", [])]
    assert sum("application/vnd.holoviews_exec.v0+json" in data for data in shown) >= 2


def test_notebook_plots_side_by_side_keep_their_own_axes():
    plots = notebook.plots(psdcore.load("paper-poisson"))
    layout = hv.render(plots["distributions"] + plots["roc"], backend="bokeh")
    alone = [hv.render(plots[name], backend="bokeh") for name in ("distributions", "roc")]

    def ranges(figures):
        return sorted((each.x_range.start, each.x_range.end, each.y_range.start, each.y_range.end) for each in figures)

    assert ranges(layout.select({"type": Plot})) == ranges(alone)
