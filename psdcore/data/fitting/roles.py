"""Whether a further population is taken as signal or background, or left out, until the user says otherwise."""

import numpy as np

from .cells import BACKGROUND, SIGNAL
from .likelihood import Model
from .valley import may_be_part

LEFT_OUT = "left out"
# A floor's density in the valley is at least this share of its peak, and is significant there by this many sd.
_FLOOR_FLATNESS = 0.25
_FLOOR_EVIDENCE = 1.7


def default_role(model: Model, index: int) -> str:
    cells, events, at = model.cells, model.counts, model.total_quantiles(model.counts[:, index], [0.5])
    if not cells.has_signal:
        return "background"
    background, signal = (model.bands[each].profile(at) for each in (BACKGROUND, SIGNAL))
    mean, sd = model.bands[index].profile(at).moments()
    past_signal, gap = cells.sign * (mean - signal.mean), np.abs(signal.mean - background.mean)
    is_background = _in_pure_run(model, index)
    if is_background is None:
        is_background = bool(past_signal < -np.minimum(2 * signal.sd, gap / 2))
        is_background = is_background or is_noise(model, index) or is_floor(model, index)
    if is_background:
        return "background"
    is_few = events[:, index].sum() < 0.005 * events.sum()
    is_beside = may_be_part(cells, model.bands, SIGNAL, at[0], (mean - signal.mean) / signal.sd, sd / signal.sd)
    is_apart = past_signal > 2 * (sd + signal.sd)
    return "signal" if is_few | (is_beside & ~is_apart) else LEFT_OUT


def _in_pure_run(model: Model, index: int) -> bool | None:
    """Whether a population also appears in the pure run. None if there is no pure run long enough to tell."""
    if not model.cells.last_is_pure:
        return None
    (mixed, pure), lengths = (model.cells.by_run(model.counts[:, each]) for each in (index, BACKGROUND))
    due = mixed @ np.minimum(lengths[1] / (lengths[0] + 1), 10)
    return True if pure.sum() > 10 + 0.2 * due else False if due > 50 else None


def is_floor(model: Model, index: int) -> bool:
    return floor_evidence(model, index) > _FLOOR_EVIDENCE and not is_noise(model, index)


def floor_evidence(model: Model, index: int) -> float:
    """The significance, in sd, of a population's events in the valley. 0 unless it lies flat across the valley."""
    cells, at = model.cells, model.total_quantiles(model.counts[:, index], [0.5])
    background, signal = (model.bands[each].profile(at) for each in (BACKGROUND, SIGNAL))
    valley = (background.mean * signal.sd + signal.mean * background.sd) / (signal.sd + background.sd)
    # Steps of half the gap, with the valley in the middle one.
    masses = (
        model.bands[index]
        .profile(at)
        .masses(valley + np.abs(signal.mean - background.mean) / 2 * np.arange(-40.5, 41)[None])[0]
    )
    if masses[40 + int(cells.sign) * np.arange(5)].min() < _FLOOR_FLATNESS * masses.max():
        return 0.0
    # Its level from the events between the bands alone, with both main bands' parameters profiled out.
    means = [band.profile(cells.total).mean[:, None] for band in model.bands[:2]]
    between = (cells.fractions - means[0]) * (cells.fractions - means[1]) < 0
    own = model.counts[:, index, None] * model.masses[:, index] * between
    mains = model.places[SIGNAL].stop
    directions = np.hstack([model.jacobian()[:, :mains], own[:, None], (cells.counts - model.expected + own)[:, None]])
    left = model.profiled(model.products(directions, 1 / model.expected), mains)
    return float(left[0, 1] / np.sqrt(max(left[0, 0], 1e-12)))


def is_noise(model: Model, index: int) -> bool:
    """Whether a population is wide, and crowds at the lowest totals."""
    middle, top = model.total_quantiles(model.counts[:, index], [0.5, 0.99])
    own, main = (model.bands[each].profile(np.array([middle])).moments()[1][0] for each in (index, BACKGROUND))
    low = model.cells.total_edges[0]
    return bool(own > 2 * main and middle < 1.5 * low and top < 4 * low)
