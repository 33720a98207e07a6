"""Rates that follow from a prior, and other numbers that must not outlive what they came from."""

import math
import warnings

import numpy as np
import pytest
from scipy.integrate import quad

import psdcore

from ..helpers import assert_logs

ARGON = psdcore.load("liquid-argon")


def rate(scenario, role="signal"):
    return psdcore.value_at(scenario, f"{role}.rate")


def marked(scenario):
    return {source.field for source in scenario.sources}


@pytest.mark.parametrize(
    ("material", "mass_number", "mass"), [("Ar", 39.948, 100), ("Ar", 39.948, 1000), ("Xe", 131.293, 30)]
)
def test_a_wimps_rate_is_that_of_wimprates_once_its_halo_is_normalised(material, mass_number, mass):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import numericalunits
        import wimprates
    km_s = numericalunits.km / numericalunits.s
    # In version 0.5 its distribution of speeds integrates to 0.970.
    norm = quad(lambda speed: wimprates.observed_speed_dist(speed * km_s) * km_s, 0, 800)[0]
    x, w = np.polynomial.legendre.leggauss(12)
    theirs = wimprates.rate_wimp_std(2 + 19 * (x + 1), mw=mass, sigma_nucleon=1e-45, material=material) @ w * 19
    prior = {"kind": "wimp", "low": 2, "high": 40, "mass": mass, "mass_number": mass_number, "cross_section": 1e-45}
    assert_logs(math.log(rate(ARGON.with_changes({"signal.prior": prior}))), math.log(theirs / norm), 2e-3)


def test_the_rate_follows_the_wimps_mass_and_cross_section():
    heavy = ARGON.with_changes({"signal.prior.mass": "1000"})
    counted = psdcore.expected(heavy.with_changes({"region.high": 400})).populations[0].log_events_uncut
    assert_logs(counted, math.log(rate(heavy)), 2e-3)
    # Far above the nucleus's mass only the number of WIMPs changes, which is their density over their mass.
    heavier, heaviest = (rate(ARGON.with_changes({"signal.prior.mass": mass})) for mass in (1e6, 1e7))
    assert heavier == pytest.approx(10 * heaviest, rel=1e-3)
    tenfold = 10 * psdcore.value_at(ARGON, "signal.prior.cross_section")
    assert rate(ARGON.with_changes({"signal.prior.cross_section": tenfold})) == pytest.approx(10 * rate(ARGON))


@pytest.mark.parametrize("role", psdcore.ROLES)
def test_narrowing_a_prior_leaves_the_events_within_it_alone(role):
    narrowed = ARGON.with_changes({f"{role}.prior.high": 100})
    assert rate(narrowed, role) < 0.999 * rate(ARGON, role)
    results = [getattr(psdcore.evaluate(each), f"log_{role}_events") for each in (narrowed, ARGON)]
    assert_logs(*results)


def test_a_rate_and_a_cross_section_replace_each_other():
    given = ARGON.with_changes({"signal.rate": 100})
    assert rate(given.with_changes({"signal.prior.mass": 1000})) == 100
    assert "signal.prior.cross_section" not in marked(given)
    assert given.with_changes({"signal.prior.cross_section": 9.7e-46}).signal == ARGON.signal
    with pytest.raises(psdcore.ScenarioError, match=r"signal\.rate: follows from prior\.cross_section"):
        psdcore.loads(psdcore.dumps(ARGON).replace("[signal]", "[signal]\nrate = 5"))


@pytest.mark.parametrize(
    "changes",
    [
        {"signal.rate": 100},
        {"signal.rate": 0},
        {"signal.prior.cross_section": "none"},
        {"signal.prior.kind": "uniform"},
        {"signal.prior.kind": "mixture"},
        {"signal.1": "signal.0", "signal.1.rate": 3},
    ],
)
def test_links_hold_a_rate_that_no_longer_follows(changes):
    changed = ARGON.with_changes(changes)
    assert rate(changed) == changes.get("signal.rate", rate(ARGON))
    assert psdcore.from_query(psdcore.to_query(changed, "liquid-argon"))[1] == changed


def test_a_derived_rate_says_when_the_exposure_is_in_another_unit():
    assert "per tonne·year" in psdcore.evaluate(ARGON.with_changes({"units.exposure": "kg·day"})).notes[0]
    assert psdcore.evaluate(ARGON.with_changes({"units.exposure": "ton-years"})).notes == ()


def test_a_rates_source_goes_with_its_prior():
    measured = psdcore.load("ej301")
    assert marked(measured) - marked(measured.with_changes({"signal.prior.kind": "uniform"})) == {
        "signal.prior",
        "signal.rate",
    }


def test_a_covariance_goes_when_its_table_gets_other_rows():
    covariance = {"fields": ["signal.prompt_fraction.y.0", "signal.prompt_fraction.y.1"], "matrix": [1e-6, 0, 0, 1e-6]}
    fitted = psdcore.load("ej301").with_changes({"covariance": covariance})
    assert fitted.with_changes({"signal.prompt_fraction.y.0": 0.63}).covariance
    assert not fitted.with_changes(
        {"signal.prompt_fraction": {"kind": "table", "x": [1, 9], "y": [0.6, 0.7]}}
    ).covariance


def test_an_uncertainty_stays_with_its_decay():
    uncertainties = [{"field": f"signal.prompt_fraction.decays.{index}.time", "sd": index + 1} for index in (0, 2)]
    scenario = psdcore.load("alpha-beta").with_changes({"uncertainties": uncertainties})
    [kept] = scenario.with_changes({"signal.prompt_fraction.decays.0": None}).uncertainties
    assert (kept.field, kept.sd) == ("signal.prompt_fraction.decays.1.time", 3)
