"""Validation, changes, files and links."""

import math
import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import psdcore
from psdcore import PsdError, Scenario, ScenarioError

from ..helpers import assert_logs, logs_of
from .generate import NOISES, detailed_scenario, random_scenario, seeds

PAPER = psdcore.load("paper-gaussian")
PRIORS = ["uniform", "exponential", "table", "lines", "beta", "wimp", "power_law", "peak", "histogram", "mixture"]


@pytest.mark.parametrize(
    ("changes", "path", "words"),
    [
        ({"totl": 3}, "totl", "Did you mean total?"),
        ({"signal.prior.hihg": 3}, "signal.prior.hihg", "Did you mean high?"),
        ({"signal.prior": {"kind": "uniform", "low": 1, "high": 2, "hi": 3}}, "signal.prior.hi", "Did you mean high?"),
        ({"signal.prior.low": 2000}, "signal.prior.low", "below high (1000)"),
        ({"signal.prompt_fraction": 1.2}, "signal.prompt_fraction", "between 0 and 1"),
        ({"signal.prompt_fraction": 0}, "signal.prompt_fraction", "between 0 and 1"),
        ({"signal.prompt_fraction.change": 0.5}, "signal.prompt_fraction.change", "start + change"),
        (
            {"signal.prompt_fraction": {"kind": "table", "x": [1, 2], "y": [0.5, 1.5]}},
            "signal.prompt_fraction.y",
            "1.5 in row 2",
        ),
        (
            {"signal.prompt_fraction": {"kind": "table", "x": [2, 1], "y": [0.5, 0.5]}},
            "signal.prompt_fraction.x",
            "Sort the rows",
        ),
        ({"noise.kind": "poisson", "total": 200.5}, "total", "whole number"),
        ({"total": math.nan}, "total", "finite"),
        ({"total": "inf"}, "total", "finite"),
        ({"total": True}, "total", "not true or false"),
        ({"total": "1,5"}, "total", "decimal point"),
        ({"total": 10**400}, "total", "number"),
        ({"total": 1.1e7}, "total", "10,000,000"),
        ({"total.kind": 1}, "total.kind", "single value"),
        ({"noise.kind": "photoelectron", "total": 1_000_001}, "total", "Use Gaussian noise"),
        ({"noise.kind": "photoelectron", "noise.late_variance": 0}, "noise.late_variance", "above 0"),
        ({"noise.variance_per_count": 0, "noise.late_variance": 0}, "noise.variance_per_count", "above 0"),
        ({"noise.kind": "poison"}, "noise.kind", "Did you mean poisson?"),
        ({"noise": {"variance_per_count": 1}}, "noise.kind", "is missing"),
        ({"noise.kind": "poisson", "signal.fraction_spread": 0.49}, "signal.fraction_spread", "√(r(1 − r))"),
        ({"format": 3}, "format", "Upgrade psdcore"),
        ({"cut.acceptance": 50}, "cut.acceptance", "between 0 and 1"),
        ({"cut.kind": "leakage", "cut.acceptance": 0.5}, "cut.acceptance", 'of kind "leakage"'),
        ({"signal_side": "up"}, "signal_side", "'above'"),
        ({"signal.prior": {"kind": "lines", "energy": [1], "weight": [0]}}, "signal.prior.weight", "above 0"),
        ({"signal.prior": {"kind": "lines", "energy": [1, "x"], "weight": [1, 1]}}, "signal.prior.energy", "row 2"),
        ({"signal.prior": {"kind": "lines", "energy": [1] * 200_000, "weight": [1]}}, "signal.prior.energy", "limit"),
        ({"signal.prior": "{kind = "}, "signal.prior", "not valid TOML"),
        ({"title": "two\nlines"}, "title", "one line"),
        ({"gates.prompt": 50}, "gates", "pulse"),
    ],
)
def test_bad_input_is_refused_quickly_with_the_field_and_the_fix(changes, path, words):
    started = time.process_time()
    with pytest.raises(ScenarioError) as caught:
        PAPER.with_changes(changes)
    assert time.process_time() - started < 1
    assert caught.value.problems[0].path == path
    assert words in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def paths(value, prefix=""):
    for key, item in value.items():
        yield prefix + key
        if isinstance(item, dict):
            yield from paths(item, f"{prefix}{key}.")


junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | st.sampled_from(PRIORS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "x", "low", 1]), inner, max_size=3)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("path", list(paths(PAPER.to_dict())))
@given(junk)
def test_any_value_gives_a_result_or_a_psd_error(path, value):
    try:
        result = psdcore.evaluate(PAPER.with_changes({path: value}))
    except PsdError as error:
        assert str(error)
    else:
        assert result.log_signal <= 0 and result.log_background <= 0 and result.figure_of_merit >= 0


@pytest.mark.parametrize(
    "call",
    [
        lambda: psdcore.roc(PAPER, [1, math.nan]),
        lambda: psdcore.roc(PAPER, [[1, 2]]),
        lambda: psdcore.roc(PAPER, "abc"),
        lambda: psdcore.roc(PAPER, points=1),
        lambda: psdcore.spectrum(PAPER, [3, 2]),
        lambda: psdcore.spectrum(PAPER, [0, 1e9]),
        lambda: psdcore.spectrum(psdcore.load("paper-poisson"), [0, 1e6]),
        lambda: psdcore.scan(psdcore.load("paper-poisson"), [1, 2.5, 4]),
        lambda: psdcore.posterior(PAPER, [-1]),
        lambda: psdcore.load("paper-gausian"),
        lambda: psdcore.load("."),
        lambda: psdcore.preset("../presets/paper-gaussian"),
        lambda: psdcore.loads(b"\xff\xfe"),
        lambda: psdcore.loads(""),
        lambda: psdcore.loads("total = " + "[" * 5000),
        lambda: psdcore.loads(b" " * 60_000_000),
        lambda: psdcore.from_query("total=1&total=2"),
        lambda: Scenario.from_dict([1]),
    ],
)
def test_bad_arguments_raise(call):
    with pytest.raises(PsdError):
        call()


def test_changing_a_kind_keeps_shared_keys_and_starts_new_ones():
    assert PAPER.with_changes({"noise.kind": "poisson"}) == psdcore.load("paper-poisson")
    assert psdcore.load("paper-poisson").with_changes({"noise": "gaussian"}) == PAPER
    changed = PAPER.with_changes({"signal.prior.scale": 70, "signal.prior.kind": "exponential"})
    assert changed.to_dict()["signal"]["prior"] == {"kind": "exponential", "low": 10, "high": 1000, "scale": 70}


def round_trips(scenario):
    stored = psdcore.loads(psdcore.dumps(scenario))
    linked = [psdcore.from_query(psdcore.to_query(scenario, base))[1] for base in psdcore.presets()]
    return all(other == scenario for other in [stored, *linked])


@pytest.mark.parametrize("first", PRIORS)
def test_every_kind_of_prior_can_become_every_other(first):
    for second in PRIORS:
        scenario = PAPER.with_changes({"signal.prior.kind": first}).with_changes({"signal.prior.kind": second})
        assert psdcore.evaluate(scenario).log_signal > -math.inf
        assert round_trips(scenario)


@pytest.mark.parametrize("first", ["constant", "saturating", "table", "pulse"])
def test_every_kind_of_prompt_fraction_can_become_every_other(first):
    for second in ("constant", "saturating", "table", "pulse"):
        scenario = PAPER.with_changes({"signal.prompt_fraction.kind": first})
        scenario = scenario.with_changes({"signal.prompt_fraction.kind": second})
        assert (scenario.gates is not None) == (second == "pulse")
        assert round_trips(scenario)


@given(seeds, st.sampled_from(NOISES), st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=20))
def test_files_and_links_hold_a_scenario_exactly(seed, noise, title):
    assert round_trips(Scenario.from_dict(random_scenario(seed, noise) | {"title": title}))
    assert round_trips(Scenario.from_dict(detailed_scenario(seed, noise)))


@pytest.mark.parametrize(
    "text",
    [
        "a." * 20_000 + "a=1",
        '"a" . ' * 20_000 + "a=1",
        "[" + "a." * 20_000 + "a]",
        "x = {" + "'a'." * 20_000 + "a=1}",
        "".join(f"{'a.' * 200}b{line}=1\n" for line in range(2000)),
        "signal = [" + "{}," * 1_000_000 + "]",
        "total = [" + "1," * 5_000_000 + "]",
    ],
    ids=["key", "quoted key", "heading", "inline key", "many keys", "many tables", "many numbers"],
)
def test_text_that_would_tie_up_the_parser_is_refused_at_once(text):
    for read in (psdcore.loads, lambda text: PAPER.with_changes({"signal.prior": "{}\n" + text})):
        started = time.process_time()
        with pytest.raises(ScenarioError, match=r"nested too deeply|limit"):
            read(text)
        assert time.process_time() - started < 1


@pytest.mark.parametrize("title", ["a." * 300, '\\"' + "[{=." * 140, "'''" + "#a." * 150])
def test_text_in_quotes_counts_towards_no_limit(title):
    assert round_trips(PAPER.with_changes({"title": title}))


def test_the_longest_tables_that_are_written_are_read_back():
    rng = np.random.default_rng(0)
    prior = {"kind": "table", "energy": np.sort(rng.random(100_000)) * 1e3, "density": rng.random(100_000) * 1e-100}
    scenario = PAPER.with_changes({"signal.prior": prior, "background.prior": prior, "background.rate": 1})
    text = psdcore.dumps(scenario)
    assert psdcore.loads(text) == scenario == psdcore.from_query(psdcore.to_query(scenario))[1]

    # The limit on a scenario's numbers keeps its file under the limit on a file.
    longest = psdcore.dumps(PAPER.with_changes({"signal.prior": prior | {"energy": prior["energy"] * 1e-100}}))
    assert len(longest) / 200_000 * 1_500_000 < 0.9 * psdcore.MAX_FILE_BYTES
    with pytest.raises(ScenarioError, match="limit is 1,500,000"):
        scenario.with_changes({f"background.{index}": "background.0" for index in range(1, 8)})


def test_a_file_saved_on_windows_is_the_same(tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_bytes(psdcore.dumps(PAPER).replace("\n", "\r\n").encode("utf-8-sig"))
    assert psdcore.load(path) == PAPER


def test_lists_grow_and_shrink_by_index():
    mixed = PAPER.with_changes({"signal.prior.kind": "mixture"})
    grown = mixed.with_changes({"signal.prior.parts.2.prior.kind": "beta"})
    assert [part.prior.kind for part in grown.signal[0].prior.parts] == ["uniform", "peak", "beta"]
    assert grown.with_changes({"signal.prior.parts.2": None}) == mixed


def test_a_result_says_when_it_leans_on_the_flat_end_of_a_table():
    def notes(last):
        table = {"kind": "table", "x": [10, last], "y": [0.5, 0.43]}
        return psdcore.evaluate(PAPER.with_changes({"background.prompt_fraction": table})).notes

    assert "background.prompt_fraction" in notes(210)[0]
    assert notes(400) == ()


def test_a_result_says_when_a_spectrum_hardly_gives_its_total():
    def notes(prior):
        return psdcore.evaluate(PAPER.with_changes({"background.prior": prior})).notes

    assert "background's spectrum hardly" in notes({"kind": "uniform", "low": 0.01, "high": 1})[0]
    assert "gives 400" in notes({"kind": "lines", "energy": [400, 900], "weight": [1, 1]})[0]
    assert notes({"kind": "uniform", "low": 10, "high": 180}) == ()


def test_the_side_is_decided_at_each_total():
    crossing = PAPER.with_changes({"signal.prompt_fraction": 0.45, "cut": {"kind": "fraction", "fraction": 0.48}})
    assert psdcore.scan(crossing, [100, 200]).signal_above.tolist() == [False, True]
    flip = 200 * math.log(2)
    below = psdcore.spectrum(crossing.with_changes({"signal_side": "below"}), [100, flip])
    above = psdcore.spectrum(crossing.with_changes({"signal_side": "above"}), [flip, 200])
    expected = [math.log(math.exp(a[0]) + math.exp(b[0])) for a, b in zip(logs_of(below), logs_of(above), strict=True)]
    assert_logs([logs[0] for logs in logs_of(psdcore.spectrum(crossing, [100, 200]))], expected)


def test_a_narrow_line_is_not_lost_in_a_wide_bin():
    prior = {"kind": "lines", "energy": [123_457, 4e6], "weight": [1, 3]}
    scenario = PAPER.with_changes({"signal.prior": prior, "background.prior": prior})
    assert_logs(psdcore.spectrum(scenario, [0, 1e6, 1e7]).log_signal_uncut, [math.log(0.25), math.log(0.75)])
