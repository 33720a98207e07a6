"""The event counts that a fitted scenario keeps, from which the leakage of any cut gets an upper limit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...model.fields import rounded
from ...model.run import RunSlice
from ...numerics.arrays import Floats
from .histogram import FRACTION_EDGES, STEP, row_groups
from .likelihood import Model
from .populations import FoundPopulation, members
from .tables import table, table_totals

_DISTANCES = np.concatenate([[-3, -1.5, 0], np.arange(0.5, 8, 0.25), np.round(np.geomspace(8, 80, 19), 1)])
_LEAST_IN_SLICE = 1000
_SLICE_RATIO = 1.4


def counts_of(model: Model, populations: Sequence[FoundPopulation], sign: float) -> dict[str, Any]:
    """The fields of a `Run`. Each slice comes from the run that gives the lower limit in the valley."""
    cells, rows = model.cells, members(populations, "background")
    background, signal = (model.bands[members(populations, role)[0]] for role in ("background", "signal"))
    mean, sd = background.profile(cells.total).moments()
    fractions = mean[:, None] + sign * sd[:, None] * _DISTANCES
    edges = np.column_stack([fractions, np.full_like(mean, sign * np.inf)])[:, :: int(sign)]

    def beyond(between: Floats) -> Floats:
        return np.asarray(between[..., :: int(-sign)].cumsum(axis=-1)[..., ::-1])

    columns = cells.by_run(FRACTION_EDGES.searchsorted(edges - STEP / 2))
    seen = beyond(np.vstack([run.regrouped(part) for run, part in zip(cells.runs, columns, strict=True)]))
    fitted = beyond(model.expected_between(edges).transpose(1, 0, 2))
    events = np.where(cells.is_pure, cells.counts.sum(axis=1), model.counts[:, rows].sum(axis=1))
    far_mean, far_sd = signal.profile(cells.total).moments()
    gap = sign * (far_mean - mean)

    slices, size = [], cells.runs[0].total.size
    starts = row_groups(cells.by_run(events).max(axis=0), cells.total_edges, _LEAST_IN_SLICE, _SLICE_RATIO)
    if cells.last_is_pure:
        # A pure run vouches only for the totals that it reaches.
        reached = np.flatnonzero(cells.runs[-1].events)
        starts = np.setdiff1d(np.union1d(starts, [reached[0], reached[-1] + 1]), [size])
    for first, stop in pairwise([*starts, size]):
        options, ends = [], {"low": rounded(cells.total_edges[first], 6), "high": rounded(cells.total_edges[stop], 6)}
        for part in (slice(start + first, start + stop) for start in range(0, cells.total.size, size)):
            fields = {**ends, "events": round(events[part].sum()), "beyond": seen[part].sum(axis=0).tolist()}
            if not cells.is_pure[part.start]:
                everything, own = fitted[:, part].sum(axis=(0, 1)), fitted[rows, part].sum(axis=(0, 1))
                fields |= {"source": "mixed", **_valley(everything, own, (gap / sd)[part].max())}
            options.append(RunSlice.model_validate(fields))
        middle = np.array([(gap / (sd + far_sd))[first:stop].mean()])
        end = np.abs(max(sign, 0) - mean[[first]]) / sd[first]
        slices.append(min(options, key=lambda each: each.limits(_DISTANCES, middle, middle + np.inf, end)[0]))
    totals = table_totals(background)
    moments = background.profile(totals).moments()
    return {
        "signal_side": "above" if sign > 0 else "below",
        "mean": table(totals, moments[0], 6),
        "sd": table(totals, moments[1], 4),
        "distances": _DISTANCES.tolist(),
        "slices": slices,
    }


def _valley(everything: Floats, background: Floats, gap: float) -> dict[str, Any]:
    """Choose the stretch of the valley with the lowest limit, by the fit so that the counts' fluctuations play no part.

    Both arrays are the fitted events beyond each of `_DISTANCES`.
    """
    first, last = np.triu_indices(_DISTANCES.size, 1)
    inside = np.maximum(everything[first] - everything[last], 0)
    density = (inside + 2.3 + 1.3 * np.sqrt(inside)) / (_DISTANCES[last] - _DISTANCES[first])
    density[(_DISTANCES[last] > gap) | (_DISTANCES[first] < 0)] = np.inf
    best = int(density.argmin())
    later = -np.diff(background[last[best] :]) / np.diff(_DISTANCES[last[best] :])
    is_no_denser = np.logical_and.accumulate(later < 4 * density[best])
    ends = last[best] + 1 + np.flatnonzero(is_no_denser)
    if not np.isfinite(density[best]) or not ends.size:
        return {}
    # The signal's band ends where counting events again gives less than the valley's density does.
    clear = ends[(density[best] * _DISTANCES[ends] + everything[ends]).argmin()]
    valley = [_DISTANCES[each] for each in (first[best], last[best], clear)]
    return {"valley": valley, "beyond_signal": "other" if is_no_denser.all() else "background"}
