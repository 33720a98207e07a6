import numpy as np
import pytest

import psdcore

from .measured_runs import MERITS, TWO_BANDS, held_out_counts, read_run


@pytest.mark.parametrize("name", MERITS)
def test_figures_of_merit(shared_data, name):
    scan = psdcore.scan(psdcore.fit(read_run(shared_data, name)).scenario, list(MERITS[name]))
    np.testing.assert_allclose(scan.figure_of_merit, list(MERITS[name].values()), rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("name", TWO_BANDS)
def test_half_of_a_run_predicts_the_other_half(shared_data, name):
    for seen, expected in held_out_counts(read_run(shared_data, name)).values():
        # Both halves fluctuate.
        assert abs(seen - expected) < 3 * np.sqrt(seen + expected)


def test_a_capture_island_is_signal_beside_the_recoils(shared_data):
    fit = psdcore.fit(psdcore.read_events(shared_data / "boron-plastic-ambe.npy", total=1, prompt=2))
    [island] = (each for each in fit.populations if each.key == "island")
    assert island.role == "signal" and 500 < island.total < 560 and island.events > fit.events / 2


@pytest.mark.parametrize("name", ["compass/am241_spectrum.csv", "compass/pileup-na22.CSV"])
def test_a_run_of_one_band_gives_no_scenario_but_its_counts(shared_data, name):
    run = psdcore.read_events(shared_data / name)
    with pytest.raises(psdcore.OneBandError):
        psdcore.fit(run)
    above = psdcore.count_beyond(psdcore.fit_background(run), run, distance=5).above
    assert abs(above.log_predicted[0] - above.log_leakage[0]) < 0.2


def test_an_adc_channel_is_not_fitted(shared_data):
    with pytest.raises(psdcore.FitError, match="not a fraction"):
        psdcore.fit(psdcore.read_events(shared_data / "ne213-adc.root", total="ea", prompt="psd"))
