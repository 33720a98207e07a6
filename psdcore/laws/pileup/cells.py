"""The probability that a piled-up event fires each pair of prompt and late cells."""

from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from ...model.response import Light
from ...numerics.arrays import LOG_ZERO, Floats, Indices, log, log_sum, slices
from ...numerics.counts import log_binomial, log_choose
from ...numerics.products import log_product
from ..noise.counts.chances import concentration, log_count
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.maps import LOG_TRUSTED, forwards, source_rows
from .law import likeliest
from .nodes import ranges
from .sums import SummedLight

BLOCK = 64
"""Rows of counts are computed and kept in blocks of this many."""
# The first bounds the memory, and the second fits the processor's cache.
_TERMS_AT_ONCE, _SPLITS_AT_ONCE = 1 << 20, 1 << 15
_STRIDE_SD = 1.35
# Each stride is blended into the next along a normal CDF of this sd, cut off at this reach, both in strides.
_BLEND_SD, _BLEND_REACH = 1.1, 4.0


@dataclass(frozen=True, eq=False)
class CellPairs:
    rows: Indices
    """Consecutive numbers of cells in both windows together."""
    log_rows: Floats
    """The log probability of each of `rows`."""
    count: Indices
    """The total cells of each pair that a sum needs, in increasing order. The fields below are also for each pair."""
    prompt: Indices
    log_step: Floats
    """The log of the number of pairs that each sampled pair stands for."""
    log_chance: Floats
    lateness: Floats


def cells_between(noise: Photoelectron, sums: SummedLight, first: int, stop: int) -> CellPairs:
    """A table with at least the rows from `first` up to `stop`. Of tables that start at 0, the largest is reused."""
    if first:
        return _shared_cells(noise, sums, first, stop)
    kept = _largest(sums)
    cells = kept.get("table")
    if cells is None or cells.rows.size < stop:
        cells = kept["table"] = _cells(noise, sums, 0, stop)
    return cells


@lru_cache(maxsize=16)
def _largest(_: SummedLight) -> dict[str, CellPairs]:
    return {}


def _cells(noise: Photoelectron, sums: SummedLight, first: int, stop: int) -> CellPairs:
    sensor, rows = noise.sensor, np.arange(first, stop)
    start = first if sensor.is_ideal else int(source_rows(sensor, 1, rows)[0])
    logs = np.full((2, stop - start, stop), -np.inf)
    for low, high in pairwise([start, *range((start // BLOCK + 1) * BLOCK, stop, BLOCK), stop]):
        logs[:, low - start : high - start, :high] = _log_counts(sums, low, high)

    (prompt, prompt_step), (late, late_step) = (
        _sampled(stop, noise.charge_spread**2, each) for each in noise.baselines()
    )
    one, other = ranges(late.searchsorted(first - prompt), late.searchsorted(stop - prompt))
    order = (prompt[one] + late[other]).argsort(kind="stable")
    one, other = one[order], other[order]
    count, prompt = prompt[one] + late[other], prompt[one]
    if not sensor.is_ideal:
        counts, logs = logs, np.array([forwards(each, sensor, 1, rows, deep=False) for each in logs])
        if logs[0, count - first, prompt].min() < LOG_TRUSTED:
            logs[0] = np.where(lost := logs[0] < LOG_TRUSTED, forwards(counts[0], sensor, 1, rows, deep=True), logs[0])
            logs[1][lost] = logs[0][lost] + np.log(1.5)
    chance, timed = np.maximum(logs[:, count - first, prompt], LOG_ZERO)
    log_step = np.log(prompt_step[one] * late_step[other])
    return CellPairs(rows, log_sum(logs[0], axis=1), count, prompt, log_step, chance, np.exp(timed - chance))


_shared_cells = lru_cache(maxsize=8)(_cells)


@lru_cache(maxsize=64)
def _log_counts(sums: SummedLight, first: int, stop: int) -> Floats:
    """Shape (2, rows, stop): logs of P(total, prompt) for the primary counts, and of that times the mean lateness."""
    rows, last = np.arange(first, stop, dtype=float)[:, None], stop - 1
    centres = Light(sums.centres, sums.centres, None, sums.response.yield_spread)
    low, high = likeliest(log_count(rows, centres) + sums.log_slice_weights)
    _, light, weight, lateness = sums.nodes(low.min(keepdims=True), high.max(keepdims=True))
    log_weights = log_count(rows, light) + np.log(weight)
    log_weights = np.stack([log_weights, log_weights + np.log(lateness)], axis=1).reshape(-1, weight.size)
    parts = slices(weight.size, _TERMS_AT_ONCE // stop)
    logs = reduce(np.logaddexp, (log_product(log_weights[:, part], _log_splits(light[part], last)) for part in parts))

    # Each row is mixed as if it had the last one's count. Dropping a photoelectron then gives the row before. For one
    # order of the prompt and late photoelectrons, that adds the chances of the two ways in which it could have gone on.
    logs, prompt = np.maximum(logs, LOG_ZERO).reshape(-1, 2, stop), np.arange(float(stop))
    of_rows = logs.max(axis=(1, 2), keepdims=True)
    of_columns = (logs - of_rows).max(axis=(0, 1))
    flat = np.exp(logs - of_rows - of_columns).ravel()
    of_columns -= log_choose(np.array(last, float), prompt)
    from_next, scratch = np.tile(np.append(np.exp(np.diff(of_columns)), 0.0), 2 * rows.size), np.empty_like(flat)
    for end in range(flat.size - 2 * stop, 0, -2 * stop):
        flat[:end] += np.multiply(flat[1 : end + 1], from_next[:end], out=scratch[:end])
    logs = (log(flat).reshape(logs.shape) + of_rows + of_columns).transpose(1, 0, 2)
    return np.where(prompt <= rows, logs + log_choose(rows, np.minimum(prompt, rows)), -np.inf)


def _log_splits(light: Light, count: int) -> Floats:
    """Shape (lights, count + 1): `log_binomial` of each prompt count, by running sums, which are far quicker."""
    shapes, prompt, chance = concentration(light), np.arange(float(count)), light.fraction[:, None]
    growth = np.zeros_like(chance) if shapes is None else 1 / shapes[:, None]
    logs, orders = np.empty((chance.size, count + 1)), (count - prompt) / (prompt + 1)
    logs[:, 0] = log_binomial(np.zeros(1), np.array([float(count)]), light.fraction, shapes)
    for part in slices(chance.size, _SPLITS_AT_ONCE // (count + 1)):
        odds = np.hstack([chance[part], growth[part]]) @ [orders, orders * prompt]
        odds /= np.hstack([1 - chance[part], growth[part]]) @ [np.ones(count), prompt[::-1]]
        np.log(odds, out=logs[part, 1:])
        logs[part].cumsum(axis=1, out=logs[part])
    return logs


def _sampled(stop: int, per_count: float, baseline: float) -> tuple[Indices, Floats]:
    """The counts of one window at which a sum is sampled, and their weights.

    Where both the counting and the readout are smooth, every second or fourth count gives the same sum. An abrupt
    change of stride would cost 2%.
    """
    count, weight = np.arange(stop), np.ones(stop)
    sd = (1 / np.maximum(count, 1e-9) + 1 / (per_count * count + baseline)) ** -0.5
    stride = 2
    while (start := int((_STRIDE_SD * sd).searchsorted(stride))) < stop:
        place = (count - start) / stride - _BLEND_REACH
        share = np.where(np.abs(place) < _BLEND_REACH, ndtr(place / _BLEND_SD), place > 0)
        weight += share * stride * ((count % stride == 0) - (count % (stride // 2) == 0) / 2)
        stride *= 2
    return count[weight > 0], weight[weight > 0]
