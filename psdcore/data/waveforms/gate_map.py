"""The figure of merit of measured pulses over both gates."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...analysis.inputs import checked_count, checked_number
from ...analysis.progress import Progress, silent
from ...errors import FitError, OneBandError
from ...model.fields import rounded
from ...numerics.arrays import Floats, Mask, log_normal
from ...results import Result
from ..readers.table import Array
from .peaks import Peaks, fitted_peaks, split_in_two, valley_depth
from .sample import SEED, PulseSample, checked_gates

_FLAT_WITHIN = 0.05
_LEAST_PULSES = 400
_LEAST_VALLEY_SD = 3.5
_SEEDS = 7, 4
_DEFAULT_QUANTILES = 0.3, 0.7


@dataclass(frozen=True, eq=False)
class GateMap(Result):
    """The figure of merit against both gates. Half of the pulses choose the gates, and the other half judge them.

    Attributes
    ----------
    prompt_gates, total_gates : ndarray
        The map's axes, in ns.
    figure_of_merit : ndarray, shape (total gates, prompt gates)
        NaN where the prompt gate is not the shorter, or the two peaks are lost.
    prompt, total : float
        The best gates, in ns.
    prompt_range, total_range : (float, float)
        The gates that come within 5% of the best figure, with the other gate at its best.
    judged_merit, judged_error : float
        The figure at the best gates and its error, of the pulses that did not choose them.
    low, high, selecting_gate : float
        The pulses are those with totals from `low` to `high`, in a total gate of `selecting_gate` ns.
    pulses : int
        Their number, in both halves.
    mean_pulses : ndarray, shape (2, times)
        As in `PulseSample.traces`: of the peak at the lower prompt fraction, and of the other.
    judge : callable
        From any two gates to the judging half's figure of merit and its error. NaN if the gates lose the two peaks.
    """

    prompt_gates: Floats
    total_gates: Floats
    figure_of_merit: Floats
    prompt: float
    total: float
    prompt_range: tuple[float, float]
    total_range: tuple[float, float]
    judged_merit: float
    judged_error: float
    low: float
    high: float
    selecting_gate: float
    pulses: int
    mean_pulses: Floats
    judge: Callable[[float, float], tuple[float, float]] = field(repr=False)


def starting_gates(sample: PulseSample) -> tuple[float, float]:
    """Gates to look at first, which hold 75% and 98% of the mean pulse's light.

    Parameters
    ----------
    sample : PulseSample
        From `Waveforms.sample`.

    Returns
    -------
    prompt, total : float
        In ns. The prompt gate is at most half of the total one.

    Examples
    --------
    >>> import psdcore
    >>> waveforms = psdcore.read_waveforms(psdcore.simulate_waveforms(200).samples, sample_time=2)
    >>> prompt, total = psdcore.starting_gates(waveforms.sample())
    >>> 10 < prompt < 20 and 200 < total < 400
    True
    """
    times = sample.times[sample.times <= sample.common_gate]
    come = np.maximum.accumulate((sample.traces(1).mean * np.diff(times, prepend=0)).cumsum())
    total = max(float(np.interp(0.98 * come[-1], come, times)), min(4 * sample.reading.sample_time, times[-1]))
    prompt = min(float(np.interp(0.75 * come[-1], come, times)), total / 2)
    return rounded(prompt, 2), min(rounded(total, 2), sample.common_gate)


def gate_map(
    sample: PulseSample,
    *,
    low: float | None = None,
    high: float | None = None,
    points: int = 30,
    progress: Progress = silent,
) -> GateMap:
    """Map the figure of merit over both gates, and find the best ones.

    At each pair of gates, two normal peaks are fitted to the prompt fractions of the same pulses. The figure of
    merit is ``|μ₁ − μ₂| / (FWHM₁ + FWHM₂)``.

    Parameters
    ----------
    sample : PulseSample
        From `Waveforms.sample`.
    low, high : float, optional
        The pulses' totals at the `starting_gates`. By default they span the middle 40% of the run.
    points : int
        Along each gate, from 3 to 100.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    GateMap

    Raises
    ------
    FitError
        If fewer than about 400 pulses have such totals. It is a `OneBandError` if no gates show two peaks.

    Examples
    --------
    >>> import psdcore
    >>> waveforms = psdcore.read_waveforms(psdcore.simulate_waveforms(3000).samples, sample_time=2)
    >>> found = psdcore.gate_map(waveforms.sample(), points=12)
    >>> found.figure_of_merit.shape, 10 < found.prompt < 20, found.judged_merit > 1
    ((12, 12), True, True)
    """
    points, longest, selecting_gate = (
        checked_count("points", points, 3, 100),
        sample.common_gate,
        starting_gates(sample)[1],
    )
    chosen, low, high = _chosen(sample, selecting_gate, low, high)
    # Split the pulses in half at random, since a run may alternate between kinds of pulse.
    choosing = chosen & (np.random.default_rng(SEED + 1).random(chosen.size) < 0.5)
    shortest = min(_half_light_time(sample, chosen), longest / 8)
    prompt_gates, total_gates = (
        np.geomspace(shortest / 1.5, longest / 2, points),
        np.geomspace(2 * shortest, longest, points),
    )

    seed, classes = _first_classes(sample, choosing, prompt_gates, total_gates)
    progress(0.2)
    merits, _ = _merits(sample, choosing, classes, prompt_gates, total_gates)
    progress(0.9)
    if np.isnan(merits).all():
        raise OneBandError(_ONE_PEAK)
    # Smooth the map before taking its maximum, since the highest of many noisy figures is mostly luck.
    known = np.isfinite(merits)
    sums, weights = (scipy.ndimage.gaussian_filter(each, 0.7) for each in (np.nan_to_num(merits), known.astype(float)))
    smooth = np.where(known, sums / np.maximum(weights, 1e-9), np.nan)
    row, column = map(int, np.unravel_index(np.nanargmax(smooth), merits.shape))
    best = rounded(prompt_gates[column], 3), min(rounded(total_gates[row], 3), longest)

    mean_pulses = sample.flux(classes @ sample.pulses.light[choosing])[seed[1].mean[:, 0].argsort()]
    judging = chosen & ~choosing
    judged_classes = _classes(_fractions(sample, judging, *seed[0]), seed[1])

    def judge(prompt: float, total: float) -> tuple[float, float]:
        gates = np.array(checked_gates(prompt, total, sample.longest_gate))[:, None]
        merit, error = _merits(sample, judging, judged_classes, *gates).ravel().tolist()
        return merit, error

    enough = smooth >= (1 - _FLAT_WITHIN) * smooth[row, column]
    spans = _span(prompt_gates, enough[row]), _span(total_gates, enough[:, column])
    return GateMap(
        prompt_gates, total_gates, merits, *best, *spans, *judge(*best), low, high, selecting_gate, int(chosen.sum()),
        mean_pulses, judge,
    )  # fmt: skip


_ONE_PEAK = (
    "No gates show two peaks in the prompt fraction at these totals. The run may hold one kind of particle. "
    "If it holds two, try higher totals."
)


def _chosen(sample: PulseSample, gate: float, low: float | None, high: float | None) -> tuple[Mask, float, float]:
    """The pulses in the range of totals that every gate can use, and that range."""
    usable, totals = sample.tally(sample.common_gate).kept, sample.light_at(np.array([gate]))[0]
    totals = sample.reading.gain * totals + sample.reading.offset * (totals > 0)
    usable &= totals > 0
    if usable.sum() < _LEAST_PULSES:
        raise FitError(f"There are {usable.sum():,} usable pulses, and a map of gates needs {_LEAST_PULSES:,}.")
    # In a short run, widen the range until it holds enough pulses.
    reach = max((_DEFAULT_QUANTILES[1] - _DEFAULT_QUANTILES[0]) / 2, min(_LEAST_PULSES / usable.sum(), 0.5))
    ends = np.quantile(totals[usable], [0.5 - reach, 0.5 + reach])
    first = rounded(ends[0], 3) if low is None else checked_number("low", low, least=0)
    last = checked_number("high", high) if high is not None else rounded(max(ends[1], first * ends[1] / ends[0]), 3)
    first = rounded(last * ends[0] / ends[1], 3) if low is None and last <= first else first
    if last <= first:
        raise FitError(f"There are no totals from {first:g} to {last:g}. Put the low end below the high end.")
    chosen = usable & (totals >= first) & (totals <= last)
    if chosen.sum() < 0.9 * _LEAST_PULSES:
        raise FitError(
            f"{chosen.sum():,} pulses have totals from {first:g} to {last:g}, and a map of gates needs "
            f"{_LEAST_PULSES:,}. Widen the range: the middle of the run lies from {ends[0]:.3g} to {ends[1]:.3g}."
        )
    return chosen, first, last


def _half_light_time(sample: PulseSample, rows: Mask) -> float:
    """When half of the mean pulse's light has come, or twice the time of its peak if earlier, as in liquid argon."""
    mean = sample.pulses.light[rows].sum(axis=0, dtype=float)
    peak = sample.times[(np.diff(mean, prepend=0) / np.diff(sample.times, prepend=0)).argmax()]
    return min(float(np.interp(mean.max() / 2, np.maximum.accumulate(mean), sample.times)), 2 * float(peak))


def _fractions(sample: PulseSample, rows: Mask, prompt: float, total: float) -> Array:
    prompts, totals = sample.light_at(np.array([prompt, total]), rows)
    return np.asarray(prompts / np.maximum(totals, 1e-20))


def _pairs(prompt_gates: Floats, total_gates: Floats) -> Array:
    """The indices of each prompt gate with each total gate that is longer."""
    return np.argwhere(prompt_gates[:, None] < total_gates)


def _first_classes(
    sample: PulseSample, rows: Mask, prompt_gates: Floats, total_gates: Floats
) -> tuple[tuple[tuple[float, float], Peaks], Array]:
    """Fit two peaks from scratch at a few gates. Returns the best gates with their peaks, and the `_classes` there."""
    few = [
        np.geomspace(each[1], each[-2], count) for each, count in zip((prompt_gates, total_gates), _SEEDS, strict=True)
    ]
    pairs, (prompts, totals) = _pairs(*few), (sample.light_at(each, rows) for each in few)
    divisors = np.maximum(totals, 1e-20)
    fractions = prompts[pairs[:, 0]] / divisors[pairs[:, 1]]
    peaks = fitted_peaks(prompts, totals, pairs, split_in_two(fractions), rounds=60)
    merits = peaks.merit() * (valley_depth(fractions, peaks) > _LEAST_VALLEY_SD)
    if not merits[best := int(merits.argmax())]:
        raise OneBandError(_ONE_PEAK)
    gates, found = (few[0][pairs[best, 0]], few[1][pairs[best, 1]]), Peaks(*(each[:, [best]] for each in peaks))
    return (gates, found), _classes(_fractions(sample, rows, *gates), found)


def _classes(fractions: Array, peaks: Peaks) -> Array:
    """Each pulse's probability of belonging to each peak, shape (2, pulses). It is 0 beyond 4 sd from the peak."""
    logs = np.log(peaks.share) + log_normal(fractions - peaks.mean, peaks.sd**2)
    chances = np.exp(logs - np.logaddexp(*logs))
    return np.asarray(chances * (np.abs(fractions - peaks.mean) < 4 * peaks.sd), dtype=np.float32)


def _merits(sample: PulseSample, rows: Mask, classes: Array, prompt_gates: Floats, total_gates: Floats) -> Floats:
    """The figures of merit and their errors, shape (2, total gates, prompt gates). `classes` only start the fits."""
    prompts, totals = (sample.light_at(each, rows) for each in (prompt_gates, total_gates))
    pairs, inverses = _pairs(prompt_gates, total_gates), 1 / np.maximum(totals, 0.05 * np.abs(totals).mean())
    # The moments of prompt / total at all pairs of gates are matrix products.
    weights = classes / np.maximum(classes.sum(axis=1, keepdims=True), 1e-9)
    mean, square = (
        np.array([((prompts**power * each) @ (inverses**power).T)[tuple(pairs.T)] for each in weights], dtype=float)
        for power in (1, 2)
    )
    share = np.broadcast_to(classes.mean(axis=1, dtype=float)[:, None], mean.shape)
    peaks = fitted_peaks(prompts, totals, pairs, Peaks(share, mean, np.sqrt(np.maximum(square - mean**2, 1e-7))))
    # Discard a fit in which one peak has left its class for a few stray events.
    held = (peaks.share > share / 3).all(axis=0)
    results = np.full((2, total_gates.size, prompt_gates.size), np.nan)
    results[:, pairs[:, 1], pairs[:, 0]] = np.where(held, [peaks.merit(), peaks.merit_error(int(rows.sum()))], np.nan)
    return results


def _span(gates: Floats, enough: Mask) -> tuple[float, float]:
    return rounded(gates[enough].min(), 3), rounded(gates[enough].max(), 3)
