"""Piled-up photoelectrons as a sum over the pairs of cells. Given those, both charges are normal."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...model.curves import Constant
from ...model.response import Light
from ...numerics.arrays import Floats, Indices
from ..noise.gaussian import Gaussian, GaussianConditional
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.factors import CountFactors
from ..noise.photoelectron.maps import backwards, source_rows
from ..noise.photoelectron.plan import too_many_counts
from .cells import BLOCK, Cells, cells_between
from .law import DEPTH, likeliest
from .nodes import ranges
from .photoelectron import PhotoelectronLaw
from .second import SecondEvents
from .sums import Sums

# Up to this many cells, all totals share one table. Past it each has its own rows.
_WHOLE_TABLE = 1280
_MOST_CELLS = 12_000_000
# More than for light, since a far cut pulls the cells away from where the total alone puts them.
_DEPTH = DEPTH + 5


class CellLaw(PhotoelectronLaw):
    """Its nodes are pairs of cells, which take the place of light under the readout's Gaussian noise."""

    def __init__(self, noise: Photoelectron, sums: Sums, seconds: SecondEvents, totals: Floats) -> None:
        prompt, late = noise.baselines()
        readout = Gaussian.model_construct(
            variance_per_count=noise.charge_spread**2, prompt_variance=prompt, late_variance=late
        )
        super().__init__(partial(GaussianConditional, readout), noise, sums, seconds, totals)
        self._passing: dict[tuple[float, float, float], tuple[Indices, Floats]] = {}

    def _nodes(self, totals: Floats) -> tuple[Indices, Light, Floats, Floats]:
        is_own = self._readout.counts_near(totals, np.sqrt(2 * _DEPTH))[1] > _WHOLE_TABLE
        groups = [np.flatnonzero(~is_own)] * (not is_own.all()) + list(np.flatnonzero(is_own)[:, None])
        columns = []
        for group in groups:
            cells, owner, index = self._near(totals[group])
            log_weight = cells.log_chance[index] + cells.log_step[index]
            columns.append([group[owner], cells.count[index], cells.prompt[index], log_weight, cells.lateness[index]])
        nodes = np.hstack(columns)
        row, count, prompt, log_weight, lateness = nodes[:, nodes[0].argsort(kind="stable")] if is_own.any() else nodes
        return row.astype(np.intp), _as_light(count, prompt), log_weight, lateness

    def _near(self, totals: Floats, depth: float = _DEPTH) -> tuple[Cells, Indices, Indices]:
        """A table, and its pairs that are near each total: which total that is, and their places."""
        low, high = self._readout.counts_near(totals, np.sqrt(2 * depth))
        first, stop = int(low.min()), int(high.max()) + 1
        while True:
            first, stop = (0, -(-stop // BLOCK) * BLOCK) if stop <= _WHOLE_TABLE else (first, stop)
            if (stop - first) * stop > _MOST_CELLS:
                raise too_many_counts()
            cells = cells_between(self._noise, self._sums, first, stop)
            rows = cells.rows
            least, most = rows[
                np.array(likeliest(cells.log_rows + self._readout.log_total(totals[:, None], rows), depth))
            ]
            # A steep or a distant spectrum pulls the cells towards itself.
            is_short = 0 < rows[0] == least.min(), rows[-1] == most.max()
            if not any(is_short):
                return cells, *ranges(cells.count.searchsorted(least), cells.count.searchsorted(most, side="right"))
            growth = int(high.max() - low.min()) // 4 + rows.size // 8 + 1
            first, stop = max(int(rows[0]) - growth * is_short[0], 0), int(rows[-1]) + 1 + growth * is_short[1]

    def _exact_log_likelihood(self, light: Light, total: Floats) -> Floats:
        one, none = Constant(value=1.0), Constant(value=0.0)
        # Its energy is its light.
        response = replace(
            self._sums.response,
            prompt_fraction=Constant(value=0.5),
            fraction_spread=none,
            yield_factor=one,
            light_yield=1.0,
        )
        return self._noise.law(response, total[:1]).log_likelihood_at(light.mean)

    def _exact_log_small_tail(self, light: Light, threshold: float, sign: Floats) -> Floats:
        (source, above), (_, below) = (self._log_passing(threshold, each) for each in (1.0, -1.0))
        factors = CountFactors(light, np.zeros(sign.size), source[0], source[-1], 1)
        above, below = (factors.summed_over_counts(source, each) for each in (above, below))
        return np.asarray(np.where(sign > 0, above, below) - np.logaddexp(above, below))

    def _log_passing(self, threshold: float, sign: float) -> tuple[Indices, Floats]:
        """Rows of primary counts, and for each pair of those the joint density of the total and of passing."""
        if (key := (float(self._totals[0]), threshold, sign)) not in self._passing:
            (cells, _, index), sensor = self._near(self._totals), self._noise.sensor
            count, prompt = cells.count[index], cells.prompt[index]
            given, rows = self._laws[0](_as_light(count, prompt), self._totals), np.arange(count[0], count[-1] + 1)
            logs = np.full((rows.size, rows[-1] + 1), -np.inf)
            passing = given.log_pass(np.array([threshold]), np.array([sign]))
            logs[count - rows[0], prompt] = given.log_likelihood() + passing + cells.log_step[index]
            source = rows if sensor.is_ideal else source_rows(sensor, 1, rows)
            self._passing[key] = (
                source,
                logs if sensor.is_ideal else backwards(logs, sensor, 1, rows, source, deep=False),
            )
        return self._passing[key]


def _as_light(count: Floats | Indices, prompt: Floats | Indices) -> Light:
    return Light(count.astype(float), prompt / np.maximum(count, 1.0), None, 0.0)
