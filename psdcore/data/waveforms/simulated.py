"""Waveforms simulated photon by photon, for the page's example and for checks."""

from dataclasses import dataclass

import numpy as np
import scipy  # Its slow submodules load on first use.
from numpy.typing import NDArray

from ...analysis.inputs import checked_count, checked_number
from ...analysis.progress import Progress, silent
from ...numerics.arrays import Floats, Mask, slices
from ...results import Result

SAMPLE_TIME = 2.0
"""In ns."""
# The decay times are those of EJ-301's data sheet. Every other number here is merely plausible.
_DECAYS = np.array([3.16, 32.3, 270.0])
_GAMMA_SHARES, _NEUTRON_SHARES = np.array([0.78, 0.14, 0.08]), np.array([0.52, 0.26, 0.22])
_LEAST_LIGHT, _MOST_LIGHT, _MEAN_LIGHT = 120.0, 2000.0, 400.0
_CHARGE_SPREAD = 0.35
_RESPONSE_TIME = 1.5
_COUNTS_PER_PHOTON = 20.0
_BASELINE, _NOISE = 15_000, 7.0
_TRIGGER_TIME = 100.0
_EARLIER_TIME = 1000.0
_STEPS_PER_SAMPLE = 4
_BLOCK = 2000


@dataclass(frozen=True, eq=False)
class SimulatedWaveforms(Result):
    """Simulated pulses, with the truth about each.

    Attributes
    ----------
    samples : ndarray, shape (pulses, samples)
        Negative pulses of a 14-bit digitizer.
    sample_time : float
        In ns.
    is_neutron : ndarray of bool, shape (pulses,)
        The others are gammas.
    next_start : ndarray, shape (pulses,)
        The ns from each pulse's start to that of the next gamma; infinite if none follows within the record.
    """

    samples: NDArray[np.uint16]
    sample_time: float
    is_neutron: Mask
    next_start: Floats


def simulate_waveforms(
    count: int,
    *,
    neutron_share: float = 0.3,
    rate: float = 1e3,
    record_length: int = 256,
    seed: int = 0,
    progress: Progress = silent,
) -> SimulatedWaveforms:
    """Simulate gammas and neutrons in a liquid scintillator, photon by photon, at 2 ns a sample.

    Parameters
    ----------
    count : int
        Of records, up to 2 million.
    neutron_share : float
        The chance that a record's own pulse is a neutron's.
    rate : float
        Of further gammas, per second, which come at random before and after each pulse.
    record_length : int
        In samples, from 64 to 2,000. Each pulse starts about 100 ns into its record.
    seed : int
        The same seed gives the same waveforms.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    SimulatedWaveforms

    Examples
    --------
    >>> import psdcore
    >>> run = psdcore.simulate_waveforms(100, neutron_share=0)
    >>> run.samples.shape, bool(run.is_neutron.any())
    ((100, 256), False)
    """
    count = checked_count("count", count, 1, 2_000_000)
    length, rng = checked_count("record_length", record_length, 64, 2000), np.random.default_rng(seed)
    is_neutron = rng.random(count) < checked_number("neutron_share", neutron_share, least=0, most=1)
    end, rate = length * SAMPLE_TIME, checked_number("rate", rate, least=0, most=1e7)
    samples, next_start = np.empty((count, length), dtype=np.uint16), np.full(count, np.inf)
    for part in slices(count, _BLOCK):
        progress(part.start / count)
        size = is_neutron[part].size
        own = _TRIGGER_TIME + SAMPLE_TIME * rng.random(size)
        further = np.arange(size).repeat(rng.poisson(rate * 1e-9 * (_EARLIER_TIME + end), size))
        starts = rng.uniform(-_EARLIER_TIME, end, further.size)
        np.minimum.at(next_start[part], further, np.where(starts > own[further], starts - own[further], np.inf))
        kinds = np.append(is_neutron[part], np.zeros(further.size, dtype=bool))
        charge = _charges(np.append(np.arange(size), further), np.append(own, starts), kinds, (size, length), rng)
        counts = _BASELINE - _COUNTS_PER_PHOTON * charge + _NOISE * rng.standard_normal(charge.shape, dtype=np.float32)
        samples[part] = np.rint(counts).clip(0, 2**14 - 1)
    return SimulatedWaveforms(samples, SAMPLE_TIME, is_neutron, next_start)


def _charges(
    record: NDArray[np.intp], start: Floats, is_neutron: Mask, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """The charge in each sample, in photoelectrons, from events that start at these times in these records."""
    reach = -np.expm1((_LEAST_LIGHT - _MOST_LIGHT) / _MEAN_LIGHT)
    light = _LEAST_LIGHT - _MEAN_LIGHT * np.log1p(-reach * rng.random(record.size))
    photons = rng.poisson(light[:, None] * np.where(is_neutron[:, None], _NEUTRON_SHARES, _GAMMA_SHARES)).ravel()
    time = start.repeat(_DECAYS.size).repeat(photons)
    time += np.tile(_DECAYS, record.size).repeat(photons) * rng.standard_exponential(time.size)
    steps, step_time = shape[1] * _STEPS_PER_SAMPLE, SAMPLE_TIME / _STEPS_PER_SAMPLE
    # A step before the record and one after it take the photons that miss it.
    cell = np.clip(time / step_time + 1, 0, steps + 1).astype(np.intp)
    cell += (record * (steps + 2)).repeat(_DECAYS.size).repeat(photons)
    sizes = 1 + _CHARGE_SPREAD * rng.standard_normal(cell.size, dtype=np.float32)
    arrivals = np.bincount(cell, sizes, shape[0] * (steps + 2)).reshape(shape[0], -1)[:, 1:-1]
    kept = np.exp(-step_time / _RESPONSE_TIME)
    shaped = scipy.signal.lfilter([(1 - kept) ** 2], [1, -2 * kept, kept**2], arrivals, axis=1)
    return np.asarray(_STEPS_PER_SAMPLE * shaped[:, ::_STEPS_PER_SAMPLE])
