"""Integrals that stop at a full scale."""

import math

import numpy as np
import pytest

from psdcore import Events, read_events


@pytest.fixture
def read(tmp_path):
    def read(gain=1, offset=0, **columns):
        np.save(tmp_path / "run.npy", np.rec.fromarrays(list(columns.values()), names=list(columns)))
        return read_events(tmp_path / "run.npy", gain=gain, offset=offset)

    return read


def run(scale, size=20_000, seed=0):
    rng = np.random.default_rng(seed)
    total = np.round(scale * (0.02 + rng.exponential(0.4, size)))
    return total, np.round(total * rng.normal(rng.choice([0.68, 0.83], size), 0.01))


@pytest.mark.parametrize("scale", [255, 2047, 4095, 16_383, 32_767, 65_535, 30_000, 1234.5])
def test_any_full_scale_in_any_integral(scale, read):
    total, prompt = run(scale)
    events = read(total=np.minimum(total, scale), prompt=np.minimum(prompt, scale))
    assert events.dropped == {"saturated": np.count_nonzero(total >= scale)} and events.clipping_from == math.inf

    clipped, stored = prompt >= scale, np.minimum(prompt, scale)
    for shape in ({"prompt": stored}, {"fraction": stored / total}, {"late": total - stored}):
        events = read(total=total, **shape, gain=2, offset=5)
        assert events.dropped == {"clipped prompt integral": clipped.sum()}
        assert events.clipping_from == pytest.approx(2 * total[clipped].min() + 5, rel=0.01)

    for shape in ({"late": stored}, {"tail_fraction": stored / total}):
        events = read(total=total, **shape)
        assert events.dropped == {"clipped late integral": clipped.sum()}
        assert events.clipping_from == pytest.approx(total[clipped].min(), rel=0.01)


def test_a_fraction_saved_with_six_digits_shows_the_clipping(read):
    total, prompt = run(32_767)
    events = read(total=total, fraction=np.round(np.minimum(prompt, 32_767) / total, 6))
    assert events.dropped == {"clipped prompt integral": np.count_nonzero(prompt >= 32_767)}


def test_wild_events_neither_hide_the_clipping_nor_move_its_start(read):
    total, prompt = run(4095)
    start, prompt = total[prompt >= 4095].min(), np.minimum(prompt, 4095)
    total[:43], prompt[:43] = [*range(100, 140), 4150, 4300, 4450], 4095
    prompt[43:46] = 9000, 20_000, 65_535
    assert read(total=total, prompt=prompt).clipping_from == pytest.approx(start, rel=0.01)


def test_junk_alone_does_not_limit_the_range(read):
    total, prompt = run(2000)
    prompt[:30] = 32_767
    events = read(total=total, prompt=prompt)
    assert events.dropped == {"clipped prompt integral": 30} and events.clipping_from == math.inf


def test_two_full_scales_and_negative_pulses(read):
    total, prompt = run(4095)
    stored = np.where(np.arange(total.size) % 50, np.minimum(total, 4095), 65_535)
    for sign in (1, -1):
        events = read(total=sign * stored, prompt=sign * prompt)
        assert events.total.tolist() == stored[stored < 4095].tolist()


@pytest.mark.parametrize("size", [30, 1000, 100_000])
def test_no_clipping_is_seen_where_there_is_none(size, read):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        wide = run(4095, size, seed)[0]
        counts = 1 + rng.poisson(30, size)
        spectra = [wide, wide[wide <= 4095], wide[wide <= 1000], np.round(wide, -2), np.repeat(wide, 3)]
        spectra += [1 + rng.poisson(2, size), counts, counts[counts <= 28], np.full(size, 100)]
        for total in (each.astype(int) for each in spectra):
            events = read(total=total, prompt=rng.binomial(total, 0.8))
            assert (events.dropped, events.clipping_from) == ({}, math.inf)


def test_events_from_lists_do_not_clip():
    assert Events([1, 2], [2, 4]).clipping_from == math.inf


def test_the_measured_files(shared_data):
    assert read_events(shared_data / "plastic-cf252.ade").clipping_from == math.inf
    gammas = read_events(shared_data / "waveforms" / "compass1-gamma.bin")
    assert len(gammas) + sum(gammas.dropped.values()) == 10_042
    assert gammas.total.max() < 4095 and gammas.prompt.max() < 2047 and gammas.clipping_from == 3739
