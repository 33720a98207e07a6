"""Starting values: the slices of the total in which bands stand out by themselves."""

from dataclasses import dataclass

import numpy as np

from ...errors import FitError
from ...numerics.arrays import Floats
from .histogram import STEP, Histogram

LEAST_IN_CLASS = 150
_LEAST_IN_SLICE = 300
_LEAST_IN_BAND = 30
# Two equal Gaussians show a dip from 2 sd apart.
_LEAST_SEPARATION = 2.6


@dataclass(frozen=True, eq=False)
class Seeds:
    """Shapes (S,) and (bands, S), with the lower band first."""

    total: Floats
    mean: Floats
    sd: Floats
    count: Floats


def _slices(binned: Histogram) -> list[tuple[float, Floats]]:
    """Neighbouring rows added up, until they span enough of the range and hold enough events."""
    found, first = [], 0
    number, ratio = binned.counts.sum(axis=1), (binned.edges[-1] / binned.edges[0]) ** (1 / 16)
    for stop in range(1, number.size + 1):
        if number[first:stop].sum() >= _LEAST_IN_SLICE and binned.edges[stop] >= 0.999 * ratio * binned.edges[first]:
            total = np.average(binned.total[first:stop], weights=number[first:stop])
            found.append((float(total), binned.counts[first:stop].sum(axis=0)))
            first = stop
    return found


def _mixture(x: Floats, counts: Floats, means: Floats, sds: Floats) -> tuple[float, Floats, Floats, Floats]:
    """Gaussians on a thin flat floor, by expectation–maximisation: the log likelihood, means, sds and counts."""
    shares = np.full(means.size, 1 / means.size)
    before = means
    for _ in range(50):
        parts = (shares / sds)[:, None] * np.exp(-0.5 * ((x - means[:, None]) / sds[:, None]) ** 2)
        density = parts.sum(axis=0) + 0.004
        weights = parts * (counts / density)
        number = weights.sum(axis=1) + 1e-9
        shares, means = number / counts.sum(), weights @ x / number
        sds = np.sqrt((weights * (x - means[:, None]) ** 2).sum(axis=1) / number + STEP**2)
        if np.abs(means - before).max() < 1e-3 * sds.min():
            break
        before = means
    return float(counts @ np.log(density)), means, sds, number


def _cells(fractions: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """About 200 occupied cells with their counts, and quantiles of the slice."""
    quantiles = np.interp([0.004, 0.16, 0.5, 0.84, 0.996], counts.cumsum() / counts.sum(), fractions)
    starts = np.arange(0, counts.size, max(int((quantiles[3] - quantiles[1]) / STEP / 50), 1))
    merged, sums = np.add.reduceat(counts, starts), np.add.reduceat(counts * fractions, starts)
    return sums[merged > 0] / merged[merged > 0], merged[merged > 0], quantiles


def band_seeds(binned: Histogram, bands: int) -> Seeds | None:
    """From the slices that clearly show this many bands, one or two. None if there is no such slice."""
    rows = []
    for total, counts in _slices(binned):
        x, weights, (least, low, middle, high, most) = _cells(binned.fractions, counts)
        width = max((high - low) / 2, STEP)
        single, means, sds, number = _mixture(x, weights, np.array([middle]), np.array([width]))
        if bands == 2:
            starts = [(low, high), (least, middle), (middle, most)]
            fits = [
                _mixture(x, weights, np.array(pair), np.full(2, min(width, (pair[1] - pair[0]) / 4 + STEP)))
                for pair in starts
            ]
            likelihood, means, sds, number = max(fits, key=lambda each: each[0])
            apart = abs(means[1] - means[0]) > _LEAST_SEPARATION * sds.mean()
            alike = sds.max() < 3 * sds.min() and number.min() > max(_LEAST_IN_BAND, 0.004 * number.sum())
            if not (apart and alike and likelihood - single > 15 and _has_dip(means, sds, number)):
                continue
        order = means.argsort()
        rows.append((total, means[order], sds[order], number[order]))
    return Seeds(*(np.array(column).T for column in zip(*rows, strict=True))) if rows else None


def _has_dip(means: Floats, sds: Floats, number: Floats) -> bool:
    """A band with a heavy tail also takes two Gaussians, but shows no dip between them."""
    x = np.linspace(means.min(), means.max(), 50)
    density = (number / sds) @ np.exp(-0.5 * ((x - means[:, None]) / sds[:, None]) ** 2)
    return bool(density.min() < 0.9 * min(density[0], density[-1]))


def starting_bands(binned: list[Histogram], side: str | None) -> tuple[list[tuple[Floats, Floats, Floats]], bool, str]:
    """The signal's and the background's starting bands, whether the first run is mixed, and the signal's side."""

    def band(seeds: Seeds, index: int) -> tuple[Floats, Floats, Floats]:
        return seeds.total, seeds.mean[index], seeds.sd[index]

    both = band_seeds(binned[0], 2)
    if both is not None and both.count.sum(axis=1).min() < LEAST_IN_CLASS:
        both = None
    if len(binned) == 1:
        if both is None:
            raise FitError(
                "Only one band stands out: at no total do enough events form a second peak in the prompt fraction. The "
                "run may hold one kind of particle, or the bands may overlap. Give a separate run for each class."
            )
        side = side or "below"
        return [band(both, int(side == "above")), band(both, int(side == "below"))], True, side

    signal, background = (band_seeds(each, 1) for each in binned)
    if signal is None or background is None:
        raise FitError("There are too few events at the totals that the two runs share. Take longer runs.")
    if (impure := band_seeds(binned[1], 2)) is not None and impure.count.sum(axis=1).min() > 0.02 * binned[
        1
    ].counts.sum():
        raise FitError("The background run shows two bands. Fit it as a mixed run, or exchange the two runs.")
    reference = both or signal
    offsets = reference.mean - np.interp(reference.total, background.total, background.mean[0])
    farthest = int(np.abs(offsets).mean(axis=1).argmax())
    found = "above" if offsets[farthest].mean() > 0 else "below"
    if np.abs(offsets[farthest] / reference.sd[farthest]).max() < 0.3:
        raise FitError(
            "The two runs show the same band, so there is only one. Check that they are of different sources."
        )
    if side not in (None, found):
        raise FitError(
            f"The signal's band lies {found} the background's in prompt fraction, not {side}. Check which run is which."
        )
    return [band(reference, farthest), band(background, 0)], both is not None, found
