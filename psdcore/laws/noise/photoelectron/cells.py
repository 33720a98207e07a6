"""A population's probability of each pair of prompt and total fired cells: its counts, mapped through the sensor."""

from functools import cached_property, lru_cache

import numpy as np

from ....model.response import Response
from ....numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum
from ....numerics.products import floored_exp, log_running_sums
from ..counts.table import count_rows
from .maps import forwards, source_rows
from .readout import aliasing
from .sensor import Sensor

# Where the prior gives a total less often than this, in the log, the sensor may have made it from far fewer counts.
_RARE_TOTAL = -100.0
_GROWTH = 1.25


class CellTable:
    """`log_cells[j, i]` is the log probability of `totals[j]` cells, of which i · stride are prompt."""

    def __init__(self, response: Response, sensor: Sensor, stride: int, rows: Indices, *, deep: bool) -> None:
        self.sensor, self.stride, self._rows, self._deep = sensor, stride, rows, deep
        self.totals = stride * rows.astype(float)
        self._count_rows = rows if sensor.is_ideal else source_rows(sensor, stride, rows)
        self._counts = count_rows(response, stride, self._count_rows)
        self.log_cells = self._carried(self._counts.log_probability)
        if self._count_rows[0] and not sensor.is_ideal and self.log_cells.max(axis=1).min() < _RARE_TOTAL:
            self._count_rows = np.arange(rows[-1] + 1)
            self._counts = count_rows(response, stride, self._count_rows)
            self.log_cells = self._carried(self._counts.log_probability)
        self._tails: dict[tuple[str, bool], Floats] = {}

    def _carried(self, logs: Floats) -> Floats:
        return logs if self.sensor.is_ideal else forwards(logs, self.sensor, self.stride, self._rows, deep=self._deep)

    @cached_property
    def log_beyond(self) -> Floats | None:
        """The part of `log_cells` that comes from beyond the ends of a tabulated curve."""
        share = self._counts.share_beyond_tables
        # The floor keeps the maps quick, and is far below any share worth a note.
        return None if share is None else self._carried(self._counts.log_probability + np.log(np.maximum(share, 1e-30)))

    @cached_property
    def log_aliased(self) -> Floats:
        """The log of each entry times the relative error that skipping counts causes in a broad sum around it."""
        prompt = self.stride * np.arange(self.log_cells.shape[1], dtype=float)
        late = self.totals[:, None] - prompt
        counts = np.maximum(np.minimum(prompt, late) / 2, 0.0)
        return self.log_cells + np.log(aliasing(0.0, self.sensor.effective_count(prompt, late, counts), self.stride))

    def log_tails(self, layer: str, *, above: bool) -> Floats:
        """Cumulative log sums of the attribute named `layer`: from each column up if `above`, or else before it."""
        if (layer, above) not in self._tails:
            logs = getattr(self, layer)
            self._tails[layer, above] = log_running_sums(logs[:, ::-1])[:, ::-1] if above else log_running_sums(logs)
        return self._tails[layer, above]

    @cached_property
    def row_moments(self) -> Floats:
        """Shape (4, rows): the log probability, the prompt cells' mean and variance, and the aliasing error."""
        peak = self.log_cells.max(axis=1, initial=LOG_ZERO)
        weights = floored_exp(self.log_cells - peak[:, None])
        prompt = self.stride * np.arange(weights.shape[1], dtype=float)
        mass, first, second = (weights @ np.vander(prompt, 3, increasing=True)).T
        log_mass, mean = log(mass * self.stride) + peak, first / mass
        error = np.exp(log_sum(self.log_aliased, axis=1) - peak) / mass if self.stride > 1 else np.zeros_like(mass)
        return np.array([log_mass, mean, np.maximum(second / mass - mean**2, 0.0), error])


@lru_cache(maxsize=16)
def cell_table(response: Response, sensor: Sensor, stride: int, rows: tuple[int, int, int], *, deep: bool) -> CellTable:
    """A cached table. `rows` holds the first row, the last and their spacing."""
    return CellTable(response, sensor, stride, np.arange(rows[0], rows[1] + 1, rows[2]), deep=deep)


def whole_table(response: Response, sensor: Sensor, stride: int, last: int) -> CellTable:
    """A table with every row up to at least `last`. The sensor's quick maps cost as much for some rows as for all."""
    kept = _kept_table(response, sensor, stride)
    table = kept.get("largest")
    if table is None or table.totals.size <= last:
        last = max(last, int(_GROWTH * table.totals.size) if table else 0)
        table = kept["largest"] = CellTable(response, sensor, stride, np.arange(last + 1), deep=False)
    return table


@lru_cache(maxsize=12)
def _kept_table(*_: Response | Sensor | int) -> dict[str, CellTable]:
    return {}
