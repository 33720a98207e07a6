"""Starting values for a new shape part or a further population, from a model's residuals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...numerics.arrays import Floats
from .band import Band, Trace, normal_masses
from .cells import BACKGROUND, GRID, SIGNAL
from .likelihood import Model
from .valley import may_be_part

_LEAST_UNEXPLAINED = 20
_ONE_SIDED = (1, 1.1), (1.5, 1.6), (2.5, 1.1), (3, 2), (3, 3.5), (5, 1.5), (5, 3.5), (9, 3), (9, 6), (18, 9)
_STARTS = np.array(
    [(0, 1.7), (0, 2.8), (0, 7), *((side * shift, scale) for side in (-1, 1) for shift, scale in _ONE_SIDED)]
)
"""The (shift, scale) pairs from which a new shape part may start."""


def with_new_part(model: Model, index: int) -> Iterator[Band]:
    """Yield the band with one more shape part, best first, as ranked by least squares with all parameters free."""
    cells, band, events = model.cells, model.bands[index], model.events[:, index]
    typical = np.exp(np.average(np.log(cells.total), weights=events))
    shifts, scales = _STARTS[may_be_part(cells, model.bands, index, typical, *_STARTS.T)].T
    core = band.profile(cells.total)
    masses = normal_masses(cells.edges, core.mean + core.sd * shifts[:, None], core.sd * scales[:, None])[0]
    directions = (masses.transpose(1, 0, 2) - model.masses[:, index, None]) * model.counts[:, index, None, None]
    size, residuals = model.values.size, (cells.counts - model.expected)[:, None]
    products = model.products(np.hstack([model.jacobian(), directions, residuals]), 1 / (model.expected + 1))
    left = model.profiled(products, size)
    weights = left[-1, :-1] / (left.diagonal()[:-1] + 1e-9)
    gains = np.abs(weights) * left[-1, :-1] / 2
    # Least squares undervalues a thin far tail, so the best of those is offered too.
    is_far = np.abs(shifts) + scales > 3.7
    for start in dict.fromkeys([int(gains.argmax()), int((gains * is_far).argmax())]):
        if gains[start] > 0.7:
            yield band.with_part(np.clip(weights[start], 1e-7, 0.25), shifts[start], scales[start])
    # A band with less in its tails than a normal one starts as two halves side by side.
    if gains[0] < -5 and not band.parts:
        values = band.values.copy()
        values[band.blocks[0]] -= 0.55 * np.median(core.sd)
        values[band.blocks[1]] -= 0.17
        yield replace(band, values=values).with_part(0.48, 1.35, 1.0)


def _unexplained(model: Model) -> Floats:
    counts, expected = model.cells.counts, model.expected
    return np.where(counts > 3 * expected + 3 * np.sqrt(expected), counts - expected, 0)


def further_bands(model: Model) -> Iterator[Band]:
    """Yield new bands: one through all the unexplained events, and one through their densest cluster."""
    cells, excess = model.cells, _unexplained(model)
    rows, columns = np.indices(excess.shape)[0] % cells.runs[0].total.size, GRID.searchsorted(cells.fractions)
    coarse = np.zeros((cells.runs[0].total.size, GRID.size + 1))
    np.add.at(coarse, (rows, columns), excess)
    smooth = scipy.ndimage.gaussian_filter(coarse, 0.7)
    clusters = scipy.ndimage.label(smooth > 0.3 * smooth.max(), np.ones((3, 3)))[0]
    densest = excess * (clusters == clusters.flat[smooth.argmax()])[rows, columns]
    for events in [excess] + [densest] * bool(densest.sum() < 0.7 * excess.sum()):
        if events.sum() >= _LEAST_UNEXPLAINED:
            yield _band_through(model, events)


def _band_through(model: Model, events: Floats) -> Band:
    cells, logs = model.cells, np.broadcast_to(np.log(model.cells.total)[:, None], events.shape)
    centre, middle = (np.average(each, weights=events) for each in (logs, cells.fractions))
    along, up = logs - centre, cells.fractions - middle
    slope = np.average(along * up, weights=events) / (np.average(along**2, weights=events) + 1e-3)
    sd = np.sqrt(np.average((up - slope * along) ** 2, weights=events) + 0.01**2)
    by_row = cells.by_run(events).sum(axis=(0, 2))
    first, last = (by_row.cumsum() / by_row.sum()).searchsorted([0.02, 0.98])
    ends = cells.total_edges[np.clip([first - 3, last + 4], 0, by_row.size)]
    trace = Trace(ends, middle + slope * (np.log(ends) - centre), np.full(2, sd), np.full(2, events.sum() / 2))
    return Band.along("scatter", trace, *ends)


def host_of(model: Model, guest: int) -> tuple[int, Band] | None:
    """Find an earlier band of which `guest` could be a shape part. Return its index and it with that part, or None."""
    at, events = model.total_quantiles(model.counts[:, guest], [0.5]), model.counts.sum(axis=0)
    mean, sd = model.bands[guest].profile(at).moments()
    hosts = {}
    for index, band in enumerate(model.bands[:guest]):
        core = band.profile(at)
        shift, scale = ((mean - core.mean) / core.sd).item(), (sd / core.sd).item()
        if (
            band.low < at < band.high
            and model.log_span(guest) > model.log_span(index) / 2
            and scale < 12
            and abs(shift) < 2 + 2 * scale
        ):
            hosts[abs(shift)] = index, band.with_part(min(events[guest] / events[index], 0.3), shift, max(scale, 0.5))
    return hosts[min(hosts)] if hosts else None


def floor_band(model: Model) -> Iterator[Band]:
    """Yield a flat floor, such as pile-up leaves, from the background's band to the last events beyond the signal's."""
    cells, ends = model.cells, model.cells.total_edges[[0, -1]]
    signal, background = (model.bands[index].profile(cells.total).mean for index in (SIGNAL, BACKGROUND))
    events = _unexplained(model) * (cells.sign * (cells.fractions - signal[:, None]) > 0)
    if events.sum() >= _LEAST_UNEXPLAINED:
        # A flat floor's events have their mean halfway along.
        start = np.average(signal, weights=events.sum(axis=1))
        near, far = np.median(background), 2 * np.average(cells.fractions, weights=events) - start
        # The floor is a row of normals. The narrowest is in the valley, since a floor ends at the background's band.
        first = min(abs(start - near) / abs(far - near), 0.25)
        bounds = near + (far - near) * np.append(first / 6, first + (1 - first) * np.array([0, 0.25, 0.6, 0.87, 1]))
        means, widths = (bounds[:-1] + bounds[1:]) / 2, np.abs(np.diff(bounds))
        core = int(widths.argmax())
        trace = Trace(ends, np.full(2, means[core]), np.full(2, widths[core] / 2), np.full(2, events.sum() / 2))
        band = Band.along("floor", trace, *ends)
        for mean, scale in np.delete([means, widths / widths[core]], core, axis=1).T:
            band = band.with_part(scale / (1 + scale), 2 * (mean - means[core]) / widths[core], scale)
        yield band
