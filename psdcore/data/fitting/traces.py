"""Finds bands and islands in a run's histogram, before any fit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...numerics.arrays import Floats, Mask
from .band import Band, Trace
from .diagnosis import LEAST_IN_BAND
from .histogram import Histogram, row_groups
from .peaks import Peak, peaks_of

WIDEST_LINE = 2.0
"""A line is narrower than this ratio of totals."""
_LINE_CONTRAST = 3.0
_LEAST_IN_SLICE = 250
# Peaks in neighbouring slices are one band if they are within this many of their summed widths.
_SAME_BAND = 1.6


class Candidate(NamedTuple):
    kind: str
    trace: Trace
    low: float
    """The totals at which it may have events."""
    high: float

    @property
    def events(self) -> float:
        return float(self.trace.events.sum())

    def band(self) -> Band:
        return Band.along(*self)

    def at(self, totals: Floats) -> list[Floats]:
        """The mean and sd of the prompt fraction at these totals."""
        return [np.interp(np.log(totals), np.log(self.trace.total), each) for each in (self.trace.mean, self.trace.sd)]

    def above(self, other: Candidate) -> float:
        """How far this lies above `other`, in units of their mean sd, averaged along the shorter trace."""
        if self.trace.total.size > other.trace.total.size:
            return -other.above(self)
        mean, sd = other.at(self.trace.total)
        return float(np.average((self.trace.mean - mean) / ((self.trace.sd + sd) / 2), weights=self.trace.events))


def find_candidates(binned: Histogram, wanted: int) -> list[Candidate]:
    """Every band, by falling events, and then every island. Wider slices are tried until `wanted` are clearly seen."""
    lines, rows = list(_lines(binned)), np.ones(binned.total.size, dtype=bool)
    for line in lines:
        rows[max(line.start - 1, 0) : line.stop + 1] = False
    best: list[Candidate] = []
    for slices in (16, 7, 3, 1):
        if bands := _bands(binned, rows, slices):
            found = bands + [each for line in lines for each in _not_photopeaks(_islands(binned, line, rows), bands)]
        else:
            found = _bands(binned, np.ones_like(rows), slices)
        if not best or _weakest(found, wanted) > 1.3 * _weakest(best, wanted):
            best = found
        if _weakest(best, wanted) > 2000:
            break
    return best


def _weakest(found: Sequence[Candidate], wanted: int) -> float:
    """The number of events in the `wanted`-th largest, or 0 if fewer were found."""
    return sorted((each.events for each in found), reverse=True)[wanted - 1] if len(found) >= wanted else 0.0


def _bands(binned: Histogram, rows: Mask, slices: int) -> list[Candidate]:
    """Peaks linked from slice to slice, from the high totals down, where bands are narrowest."""
    events, ratio = binned.events * rows, (binned.edges[-1] / binned.edges[0]) ** (1 / slices)
    linked: list[list[tuple[float, Peak]]] = []
    starts = row_groups(events, binned.edges, _LEAST_IN_SLICE, ratio) if events.any() else np.empty(0)
    for part in reversed([slice(*ends) for ends in pairwise([*starts, None])]):
        total = float(np.average(binned.total[part], weights=events[part]))
        peaks, latest = peaks_of(rows[part] @ binned.counts[part]), [each[-1][1] for each in linked]
        apart = [abs(new.mean - old.mean) / (new.sd + old.sd) for new in peaks for old in latest]
        distances = np.array(apart).reshape(len(peaks), len(latest))
        pairs = scipy.optimize.linear_sum_assignment(np.minimum(distances, 2 * _SAME_BAND))
        matches: dict[int, int] = dict(np.transpose(pairs).tolist())
        for index, peak in enumerate(peaks):
            near = np.flatnonzero(distances[index] < _SAME_BAND).tolist()
            if matches.get(index) not in near:
                linked.append([(total, peak)])
            # Skip a single peak where there were two bands: they have merged, and it measures neither.
            elif all(each in matches.values() or len(linked[each]) < 2 for each in near):
                linked[matches[index]].append((total, peak))
    bands = []
    for each in linked:
        totals, *shape, numbers = np.array([(total, *peak) for total, peak in reversed(each)]).T
        # A median of three takes out a slice in which something else swelled the peak.
        mean, sd = scipy.ndimage.median_filter(shape, (1, 3), mode="nearest")
        bands.append(Candidate("band", Trace(totals, mean, sd, numbers), binned.edges[0], binned.edges[-1]))
    return sorted((each for each in bands if each.events >= LEAST_IN_BAND), key=lambda each: -each.events)


def _lines(binned: Histogram) -> Iterator[slice]:
    """The rows of each narrow peak in the spectrum of totals."""
    logs, widths, events = np.log(binned.total), np.diff(np.log(binned.edges)), binned.events
    fine = np.arange(logs[0], logs[-1], 0.01)
    under = scipy.ndimage.grey_opening(np.interp(fine, logs, events / widths), round(100 * np.log(WIDEST_LINE)))
    continuum = np.interp(logs, fine, under) * widths
    raised = events > 1.3 * continuum + 2 * np.sqrt(continuum)
    for (rows,) in filter(None, scipy.ndimage.find_objects(scipy.ndimage.label(raised)[0])):
        if (events > _LINE_CONTRAST * continuum + 5 * np.sqrt(continuum) + 10)[rows].any():
            yield rows


def _islands(binned: Histogram, rows: slice, others: Mask) -> list[Candidate]:
    """The peaks in prompt fraction of a spectral line, after subtracting the sidebands."""
    widths, beside = np.diff(np.log(binned.edges)), np.flatnonzero(others)
    sides = [side for side in (beside[beside < rows.start][-2:], beside[beside >= rows.stop][:2]) if side.size]
    factors = np.array([widths[rows].sum() / widths[side].sum() / len(sides) for side in sides])
    inside, flanks = binned.counts[rows].sum(axis=0), np.array([binned.counts[side].sum(axis=0) for side in sides])
    excess, total = inside - factors @ flanks, np.average(binned.total[rows], weights=binned.events[rows])
    low, high = binned.edges[[max(rows.start - 1, 0), min(rows.stop + 1, others.size)]]
    return [
        Candidate("island", Trace(*np.array([total, *peak])[:, None]), low, high)
        for peak in peaks_of(excess, inside + factors**2 @ flanks)
        if peak.events > max(LEAST_IN_BAND, 0.1 * excess.sum())
    ]


def _not_photopeaks(islands: list[Candidate], bands: Sequence[Candidate]) -> list[Candidate]:
    """The islands without photopeaks. If one lies on the largest band, all that lie on any band are dropped."""

    def lies_on(island: Candidate, band: Candidate) -> bool:
        (mean, sd), own = band.at(island.trace.total), island.trace
        return bool(np.abs(own.mean - mean) < np.maximum(sd, own.sd) and own.sd < 2 * sd)

    if not any(lies_on(each, bands[0]) for each in islands):
        return islands
    return [each for each in islands if not any(lies_on(each, band) for band in bands)]
