"""A scenario's cut as a quick function of the total, for many events or for scenarios that differ from it."""

import numpy as np

from ..analysis.ranges import around_peaks
from ..laws.base import PassingSide
from ..numerics.arrays import Floats, Mask, slices
from ..numerics.counts import snapped
from ..scenario.scenario import Scenario

_FIRST_POINTS = 17
_HALVINGS = 10
# A solved cut is interpolated to this share of the signal's sd.
_TOLERANCE_SD = 5e-4


class FixedCut:
    """The cut at totals from `low` to `high`. A solved cut is tabulated; for counts, at every whole total."""

    def __init__(self, scenario: Scenario, low: float, high: float) -> None:
        signs = scenario.passing_side(np.linspace(low, high, 4096)).sign
        if (signs == signs[0]).all():
            scenario = scenario.model_copy(update={"signal_side": "above" if signs[0] > 0 else "below"})
        self._scenario = scenario
        self._table = self._tabulated(low, high) if scenario.cut.solved else None

    def at(self, totals: Floats) -> tuple[Floats, PassingSide]:
        """The thresholds, and the side that passes."""
        context = self._scenario.context(totals)
        if self._table is None:
            return self._scenario.cut.thresholds(context), context.side
        return np.interp(totals, *self._table) + _origin(context.side, whole=context.noise.is_discrete), context.side

    def passes(self, prompt: Floats, total: Floats) -> Mask:
        """Which events lie in the region and pass."""
        threshold, side = self.at(total)

        def exact(edge: Floats) -> Floats:
            return snapped(edge) if self._scenario.noise.is_discrete else edge

        passing = (side.sign * (prompt - exact(threshold)) > 0) & self._scenario.region.holds(total)
        return np.asarray(
            passing if side.far_edge is None else passing & (side.sign * (prompt - exact(side.far_edge)) <= 0)
        )

    def _tabulated(self, low: float, high: float) -> tuple[Floats, Floats]:
        if self._scenario.noise.is_discrete:
            totals = np.arange(max(np.floor(low), 0), max(np.ceil(high), 0) + 1)
            return totals, self._solved(totals)[0]
        peaks = np.clip(around_peaks(self._scenario, self._scenario.members()), low, high)
        totals = np.union1d(low + (high - low) * np.linspace(0, 1, _FIRST_POINTS) ** 2, peaks)
        thresholds, fresh = self._solved(totals)[0], np.ones(totals.size, dtype=bool)
        for _ in range(_HALVINGS):
            middles = ((totals[:-1] + totals[1:]) / 2)[fresh[:-1] | fresh[1:]]
            if not middles.size:
                break
            solved, width = self._solved(middles)
            # Adding the midpoint leaves an interval with a quarter of the interpolation error measured there.
            missed = np.abs(solved - np.interp(middles, totals, thresholds)) > 4 * _TOLERANCE_SD * width
            order = np.append(totals, middles).argsort()
            fresh = np.append(np.zeros(totals.size, dtype=bool), missed)[order]
            totals, thresholds = np.append(totals, middles)[order], np.append(thresholds, solved)[order]
        return totals, thresholds

    def _solved(self, totals: Floats) -> Floats:
        """Two rows: the thresholds relative to `_origin`, and the width that scales their tolerance."""
        scenario, columns = self._scenario, []
        for part in slices(totals.size, 32 if scenario.noise.costly else 4096):
            context = scenario.context(totals[part])
            offsets = scenario.cut.thresholds(context) - _origin(context.side, whole=scenario.noise.is_discrete)
            sd = context.signal.parts[0].band_moments()[1]
            columns.append([offsets, sd if scenario.cut.far_edge is None else np.minimum(sd, 4 * np.abs(offsets))])
        return np.hstack(columns)


def _origin(side: PassingSide, *, whole: bool) -> Floats | float:
    """Thresholds are tabulated from the far edge, so that a narrow gap before it stays narrow."""
    return 0.0 if side.far_edge is None or whole else side.far_edge
