"""Quicker methods against the plain ones that they stand in for, on seeded random inputs."""

import numpy as np
import pytest

import psdcore
from psdcore import Scenario
from psdcore.analysis.progress import silent
from psdcore.analysis.totals import cut_kinks
from psdcore.laws.noise.counts import mesh, sparse
from psdcore.laws.noise.photoelectron import deposits, saddlepoint
from psdcore.laws.noise.photoelectron.interpolated import FULL, ROUGH, InterpolatedLaw
from psdcore.laws.noise.photoelectron.law import ChargeLaw
from psdcore.laws.noise.photoelectron.readout import Readout
from psdcore.laws.noise.photoelectron.sensor import Sensor
from psdcore.model.response import Light
from psdcore.planning.efficiency import _in_one_sum, _total_by_total
from psdcore.planning.variations import Variations

from ..helpers import assert_logs
from .generate import random_scenario
from .test_grid import results
from .test_sensor import SIPM, one_line

ARGON = psdcore.load("liquid-argon")


def random_sensor(rng):
    return Sensor(*rng.uniform(0, [0.4, 0.2, 0.5, 6]).tolist())


def random_readout(rng):
    return Readout(*rng.uniform([0.02, 0.5, 1], [0.2, 3, 50]).tolist())


@pytest.mark.parametrize(
    ("seed", "has_sensor", "side"), [(0, False, "above"), (1, False, "below"), (2, True, "above"), (3, True, "below")]
)
def test_an_efficiency_in_one_sum_is_that_taken_total_by_total(seed, has_sensor, side):
    rng = np.random.default_rng(seed)
    fractions = sorted(rng.uniform([0.2, 0.5], [0.35, 0.7]), reverse=side == "above")
    low, sensor = rng.uniform(20, 30), vars(random_sensor(rng)) if has_sensor else {}
    noise = {"kind": "photoelectron", "charge_spread": rng.uniform(0.2, 0.4), "prompt_variance": 1, "late_variance": 3}
    scenario = Scenario.from_dict({
        "total": 40, "noise": noise | sensor, "region": {"low": low, "high": low + 25},
        "cut": {"kind": "acceptance", "acceptance": 0.7} if seed % 3 else {"kind": "fraction", "fraction": 0.45},
        **{
            role: {"prompt_fraction": fraction, "fraction_spread": 0.03, "yield_spread": 0.05 * (seed % 2),
                   "prior": {"kind": "uniform", "low": 0, "high": 150}}
            for role, fraction in zip(psdcore.ROLES, fractions, strict=True)
        },
    })  # fmt: skip
    assert psdcore.evaluate(scenario).signal_side == side
    # The first two give totals below the region, and the last two above it.
    energy, edges = np.array([2.0, 8, 20, 35, 70, 110]), np.array(scenario.region.edges())
    given = scenario, scenario.members("signal")[0], energy, edges, cut_kinks(scenario, *edges), silent
    assert_logs(_in_one_sum(*given), _total_by_total(*given))


@pytest.mark.parametrize("seed", range(3))
def test_inputs_that_move_together_end_where_they_would_one_at_a_time(seed):
    relative = [
        "background.rate", "background.prior.activity", "signal.prior.mass", "signal.rate", "signal.yield_factor",
        "light_yield", "light_yield", "noise.crosstalk", "noise.afterpulse", "gates.prompt", "gates.total",
        "background.1.rate", "background.1.prior.scale", "background.2.fraction_spread", "background.0.rate",
    ]  # fmt: skip
    absolute = ["background.prompt_fraction", "background.0.prompt_fraction", "signal.prompt_fraction", "light_yield"]
    single = [{"field": field, "sd": 0.05, "scale": "relative"} for field in relative]
    single += [{"field": field, "sd": 0.005} for field in absolute]
    rng = np.random.default_rng(seed)
    joint = {"fields": ["light_yield", "signal.fraction_spread"], "matrix": [0.04, 1e-4, 1e-4, 1e-6]}
    scenario = SIPM.with_changes({"uncertainties": rng.permutation(single).tolist(), "covariance": joint})
    variations = Variations(scenario)
    sigmas = rng.standard_normal(variations.size) * (rng.random(variations.size) < 0.9)

    shifts = scenario.covariance.factor() @ sigmas[len(single) :]
    varied = scenario.with_changes({
        "light_yield": 12 + shifts[0], "signal.fraction_spread": 0.02 + shifts[1],
        "uncertainties": [], "covariance": None, "sources": [],
    })  # fmt: skip
    moves = zip(scenario.uncertainties, sigmas.tolist(), strict=False)
    for each, sigma in sorted(moves, key=lambda move: move[0].field.endswith(".rate")):
        varied = varied.with_changes(each.changes(varied, sigma)) if sigma else varied
    assert variations.at(sigmas).to_dict() == varied.to_dict()


@pytest.mark.parametrize("seed", range(4))
def test_likelihoods_from_plain_numbers_are_those_from_logs(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    response = ARGON.first_response("background").unamplified()
    at = deposits.Deposits(random_readout(rng), random_sensor(rng), response, rng.uniform(20, 500))
    energies = np.geomspace([1e-3], [1e3], 13)
    quick = [at.log_likelihood(each) for each in energies]
    monkeypatch.setattr(deposits, "_MOST_QUICK_COUNTS", 0)
    assert_logs(quick, [at.log_likelihood(each) for each in energies], 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_saddlepoints_that_go_on_alone_end_where_they_would_together(seed, monkeypatch):
    rng, total = np.random.default_rng(seed), np.array([3e4])
    readout, sensor = random_readout(rng), random_sensor(rng)
    means = sensor.primaries(total) * np.exp(rng.standard_normal(800) ** 3 / 20)
    light = Light(means, rng.uniform(0.25, 0.35, 800), np.full(800, 0.02), 0.02 * (seed % 2))
    given = readout, sensor, light, total * rng.uniform(0.15, 0.5, 800), total
    quick = saddlepoint.log_joint_density(*given)
    monkeypatch.setattr(saddlepoint, "_FEW_ENTRIES", np.inf)
    monkeypatch.setattr(saddlepoint, "_ENTRIES_AT_ONCE", 1)
    assert_logs(quick, saddlepoint.log_joint_density(*given), 1e-7)


@pytest.mark.parametrize("seed", range(2))
def test_a_mesh_that_prompt_gates_share_gives_each_its_own_table(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    scenario = ARGON.with_changes({"gates.prompt": rng.uniform(5, 300), "gates.total": rng.uniform(500, 9000)})
    given = scenario.first_response(psdcore.ROLES[seed]).unamplified(), 150, FULL
    shared = sparse.sparse_table.__wrapped__(*given)
    monkeypatch.setattr(mesh, "_for_any_prompt_gate", lambda response: response)
    assert_logs(shared.logs, sparse.sparse_table.__wrapped__(*given).logs, 1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_a_piled_up_tail_from_the_cells_near_its_cut_is_that_from_all(seed):
    rng = np.random.default_rng(seed)
    scenario = (ARGON, SIPM)[seed].with_changes({"pileup.rate": rng.uniform(1e3, 1e4)})
    totals, sign = rng.uniform(20, 150, 12), rng.choice([-1.0, 1.0], 12)
    law, cuts = scenario.context(totals).background.parts[0].pileup, totals * rng.uniform(-0.1, 1, (3, 12))
    assert_logs(np.vstack([law.log_tail(each[None], sign) for each in cuts]), law.log_tail(cuts, sign), 1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_a_table_from_running_products_is_that_from_logs(seed, monkeypatch):
    scenario = Scenario.from_dict(random_scenario(seed, "photoelectron", largest=250))
    given = scenario.first_response(psdcore.ROLES[seed % 2]).unamplified(), 60 + 20 * seed, FULL
    plain, counts = sparse.sparse_table.__wrapped__(*given), sparse.sparse_counts(*given[1:], 1).nodes
    monkeypatch.setattr(sparse, "_MOST_PLAIN_COUNT", 0)
    asked = counts[:, None] + counts <= given[1]
    assert_logs(plain.logs[asked], sparse.sparse_table.__wrapped__(*given).logs[asked], 5e-7)


@pytest.mark.parametrize("seed", range(6))
def test_one_rough_total_is_right_where_a_bright_line_pulls_the_cells_up(seed):
    rng = np.random.default_rng(seed)
    readout, total, sign = random_readout(rng), rng.uniform(60, 150, 1), np.array([(-1.0) ** seed])
    line = (np.sqrt(total) + 1 + 1.2 * seed) ** 2
    scenario = one_line(float(line[0]), 0.3, float(total[0]), 0.02)
    given = readout, Sensor(), scenario.first_response().unamplified(), total
    sums, cuts = ChargeLaw(*given), np.linspace(0.02, 0.8, 7)[:, None] * total
    grid = InterpolatedLaw(*given, ROUGH, lambda: sums)
    assert_logs(results(grid, cuts, sign), results(sums, cuts, sign), 5e-4)
