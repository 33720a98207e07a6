"""Weighted nodes that stand in for a distribution of light, and a way to condense many nodes into few.

Weights are not logs here, since they are shares of a prior and not tail probabilities. Those under 1e-140 are dropped.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.response import Response
from ...numerics.arrays import Floats, Indices

_LEAST_WEIGHT = 1e-140


class Condensed(NamedTuple):
    group: Indices
    """Each node's group, in increasing order."""
    weight: Floats
    value: Floats
    carried: list[Floats]


def gauss_nodes(breaks: Floats, order: int) -> tuple[Floats, Floats]:
    """The nodes and weights of a Gauss rule between each two breaks."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    halves = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def deposits_between(response: Response, means: Floats) -> tuple[Floats, Floats]:
    """The prior as nodes: the mean deposit and the probability of each interval between these mean totals."""
    prior, breaks = response.prior, np.unique(np.clip(response.deposits_giving(means), *response.prior.support()))
    energy, weight = prior.lines().x, np.exp(prior.lines().y)
    if (knots := response.knots).size:
        nodes, widths = gauss_nodes(np.union1d(knots, np.clip(breaks, knots[0], knots[-1])), 4)
        energy, weight = np.append(energy, nodes), np.append(weight, widths * np.exp(prior.log_density(nodes)))
    step = breaks.searchsorted(energy)
    sums = np.bincount(step, weight)
    kept = sums > _LEAST_WEIGHT
    return np.bincount(step, weight * energy)[kept] / sums[kept], sums[kept] / sums.sum()


def condensed(
    group: Indices, weight: Floats, value: Floats, carried: Sequence[Floats], widths: Floats, most: int
) -> Condensed:
    """Bin each group's values, in at most `most` bins of about its entry in `widths`, and make each bin two nodes.

    The two keep the bin's first three moments. Bins narrow towards the ends of a group, from where its far tails come.
    Each array in `carried`, of values above 0, follows its regression line through the bin.
    """
    low, high = np.full(widths.size, np.inf), np.full(widths.size, -np.inf)
    np.minimum.at(low, group, value)
    np.maximum.at(high, group, value)
    span = np.maximum(high - low, 1e-12)
    bins = np.minimum(np.ceil(span / widths + 2 * np.sqrt(span / widths)), most).astype(np.intp)
    place = (value - low[group]) / span[group]
    warped = (np.sqrt(place) + 1 - np.sqrt(1 - place)) * (0.4999999 * bins)[group]
    cell = warped.astype(np.intp) + (bins.cumsum() - bins)[group]

    sums = np.bincount(cell, weight)
    kept = np.flatnonzero(sums > _LEAST_WEIGHT**2)
    weight = weight / np.maximum(sums, 1e-300)[cell]
    mean = np.bincount(cell, weight * place)
    offset = place - mean[cell]
    squares = weight * offset * offset
    variance = np.bincount(cell, squares)[kept] + 1e-30
    lean = np.bincount(cell, squares * offset)[kept] / (2 * variance)
    reach = np.sqrt(variance + lean * lean)
    sides, owner = np.array([-1.0, 1.0]), np.arange(widths.size).repeat(bins)[kept]
    places = np.clip((mean[kept] + lean)[:, None] + reach[:, None] * sides, 0, 1)
    weights = sums[kept, None] * np.maximum(1 - (lean / reach)[:, None] * sides, 0) / 2
    # A bin of one value needs one node.
    single = reach < 1e-7
    weights[single] = sums[kept][single, None] * [1, 0]
    row, column = np.nonzero(weights)
    own, place = kept[row], places[row, column]

    def along(each: Floats) -> Floats:
        centre = np.bincount(cell, weight * each)[own]
        slope = np.bincount(cell, weight * offset * each)[own] / variance[row] * ~single[row]
        return np.asarray(np.clip(centre + slope * (place - mean[own]), centre / 2, 2 * centre))

    return Condensed(
        owner[row], weights[row, column], low[owner[row]] + span[owner[row]] * place, list(map(along, carried))
    )


def ranges(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Concatenate range(start, stop) for each pair. Returns the number of each index's range, and the indices."""
    sizes = stops - starts
    owner = np.arange(sizes.size).repeat(sizes)
    return owner, np.arange(owner.size) + (starts - sizes.cumsum() + sizes)[owner]
