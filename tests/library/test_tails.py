"""Far tails against arbitrary-precision arithmetic and closed forms."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import psdcore
from psdcore.numerics.count_tails import log_binomial_tail
from psdcore.numerics.counts import log_negative_binomial, log_poisson
from psdcore.numerics.panels import Panels
from psdcore.numerics.quadrature import log_integrals

from ..helpers import assert_logs, logs_of
from . import twin

mp.mp.dps = 40


def exact_tail(least, trials, chance, size=None):
    chance, count = mp.mpf(chance), least
    if size is None:
        term = mp.binomial(trials, count) * chance**count * (1 - chance) ** (trials - count)
    else:
        a, b = chance * size, (1 - chance) * size
        term = mp.binomial(trials, count) * mp.beta(count + a, trials - count + b) / mp.beta(a, b)
    total = term
    while count < trials and (term > total * 1e-16 or (size and b < 1)):
        odds = chance / (1 - chance) if size is None else (count + a) / (trials - count - 1 + b)
        term *= odds * (trials - count) / (count + 1)
        total, count = total + term, count + 1
    return float(mp.log(total))


def tail(*arguments):
    return log_binomial_tail(*(np.array([value], dtype=float) for value in arguments))[0]


def one_line(noise, total, energy, threshold, fraction=0.3):
    events = {"prompt_fraction": fraction, "prior": {"kind": "lines", "energy": [energy], "weight": [1]}}
    cut = {"kind": "threshold", "threshold": threshold}
    return psdcore.Scenario.from_dict(
        {"total": total, "noise": noise, "cut": cut, "signal": events, "background": events}
    )


@given(st.floats(0, 7), st.floats(0.001, 0.999), st.floats(0, 1))
def test_binomial(log_trials, chance, place):
    trials = round(10**log_trials)
    least = max(round(trials * (chance + (1 - chance) * place**4)), 1)
    assert_logs(tail(least, trials, chance), exact_tail(least, trials, chance))


@pytest.mark.parametrize(
    "case",
    [
        (171, 200, 0.3, 1000),
        (200, 200, 0.3, 1e24),
        (60, 100, 0.5, 0.4),
        (250, 1000, 0.3, 500),
        (330, 1000, 0.3, 500),
        (700, 1000, 0.3, 20),
        (1, 9000, 0.3, 0.5),
        (8000, 20_000, 0.3, 500),
        (8000, 20_000, 0.3, 1e7),
        (15_000, 20_000, 0.3, 2e4),
        (5000, 20_000, 0.3, 30),
        (14_000, 20_000, 0.9, 3),
        (3_010_000, 10_000_000, 0.3, 1e8),
        (6_000_000, 10_000_000, 0.3, 1e5),
    ],
)
def test_beta_binomial(case):
    with mp.workdps(70):
        assert_logs(tail(*case), exact_tail(*case))


@given(st.floats(0, 7), st.floats(0.5, 2), st.floats(-12, 0))
def test_count_likelihoods(log_count, ratio, log_spread):
    count, shape = round(10**log_count), 10 ** (-2 * log_spread)
    mean = mp.mpf(count * ratio)
    arrays = np.array([count + 0.0]), np.array([count * ratio])
    assert_logs(log_poisson(*arrays), [float(count * mp.log(mean) - mean - mp.loggamma(count + 1))])
    ways = mp.loggamma(mp.mpf(count) + shape) - mp.loggamma(shape) - mp.loggamma(count + 1)
    exact = ways + count * mp.log(mean / (mean + shape)) - shape * mp.log1p(mean / shape)
    assert_logs(log_negative_binomial(*arrays, np.array([shape])), [float(exact)])


@given(st.floats(1, 7), st.floats(0.8, 1.2), st.floats(0.1, 0.9))
def test_a_single_gaussian_line_is_the_closed_form(log_total, ratio, cut):
    total = 10**log_total
    noise = {"kind": "gaussian", "variance_per_count": 2, "prompt_variance": 3, "late_variance": 5}
    mean = mp.mpf(total * ratio)
    prompt, late = 2 * 0.3 * mean + 3, 2 * (1 - mp.mpf(0.3)) * mean + 5
    centre = 0.3 * mean + prompt / (prompt + late) * (total - mean)
    exact = mp.log(mp.ncdf((centre - cut * total) / mp.sqrt(prompt * late / (prompt + late))))
    assert_logs(psdcore.evaluate(one_line(noise, total, total * ratio, cut * total)).log_signal, float(exact))


def test_a_single_poisson_line_is_the_binomial_where_scipy_underflows():
    assert_logs(
        psdcore.evaluate(one_line({"kind": "poisson"}, 3000, 2900, 2100)).log_signal, exact_tail(2101, 3000, 0.3)
    )


@pytest.mark.parametrize(("total", "spread", "cut"), [(700, 0.4, 0.62), (700, 0.15, 0.35), (400, 0.9, 0.97)])
def test_photoelectron_strides_agree_with_every_count(total, spread, cut):
    noise = {"kind": "photoelectron", "charge_spread": spread, "prompt_variance": 2, "late_variance": 30}
    scenario = one_line(noise, total, 0.93 * total, cut * total)
    assert_logs(logs_of(psdcore.evaluate(scenario)), twin.log_acceptances(scenario.to_dict(), cut * total, True))


def test_photoelectrons_at_the_largest_total_that_is_always_summed():
    noise = {"kind": "photoelectron", "charge_spread": 0.3, "prompt_variance": 1, "late_variance": 25}
    scenario = one_line(noise, 5000, 5100, 2600)
    total, both = twin.log_joint(scenario.to_dict(), scenario.to_dict()["signal"], 2600, True)
    assert_logs(psdcore.evaluate(scenario).log_signal, both - total)


def test_the_largest_total_in_a_wide_prior():
    flat = {"prompt_fraction": 0.3, "prior": {"kind": "uniform", "low": 0, "high": 1e9}}
    scenario = one_line({"kind": "poisson"}, 1e7, 1, 3.1e6).with_changes({"signal": flat})
    assert_logs(psdcore.evaluate(scenario).log_signal, exact_tail(3_100_001, 10**7, 0.3))


def test_a_narrow_peak_far_from_any_node_is_found():
    def two_peaks(_, x):
        return np.logaddexp(-0.5 * ((x - 1) / 0.3) ** 2 - 30, -0.5 * ((x - 637.3) / 0.01) ** 2)

    result = log_integrals(two_peaks, Panels.between(np.array([[-5.0, 10, 1000]])))
    assert_logs(result, [math.log(0.01 * math.sqrt(2 * math.pi))])


def test_an_integral_that_cannot_settle_raises():
    rng = np.random.default_rng(1)
    with pytest.raises(psdcore.AccuracyError):
        log_integrals(lambda _, x: rng.normal(size=x.shape), Panels.between(np.array([[1.0, 1 + 1e-12]])))


@pytest.mark.parametrize("spread", [0, 0.03])
def test_many_cuts_at_many_counts_are_those_of_each_alone(spread):
    scenario = psdcore.load("paper-poisson").with_changes({"background.fraction_spread": spread})
    totals, sign = np.array([700.0, 0, 3, 256, 257, 3]), np.array([1.0, 1, -1, -1, 1, 1])
    law = scenario.context(totals).background.parts[0].parts[0]
    cuts = np.array([-0.1, 0, 0.01, 1 / 3, 0.57, 0.99, 1, 1.5])[:, None] * np.maximum(totals, 1)
    assert_logs(law.log_tail(cuts, sign), [law.log_tail(each[None], sign)[0] for each in cuts])
