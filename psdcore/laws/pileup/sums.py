"""The light of a population's piled-up events: nodes in thin slices of the mean total, built as they are needed."""

from functools import cached_property, lru_cache

import numpy as np

from ...model.response import Light, Response
from ...numerics.arrays import Floats, Indices, log
from .nodes import condensed, deposits_between, ranges
from .second import STEP, SecondEvents, summed

_SLICE_STEP = 0.8
_SLICES_IN_BLOCK = 8
_BIN_SD = 1.4
_MOST_BINS = 112


def picked(light: Light, index: Indices) -> Light:
    return light.rearranged(lambda values: values[index])


class SummedLight:
    """Nodes that pair each first event with each second event. The weights, for the anchor's rate, add up to 1."""

    def __init__(self, response: Response, second_events: SecondEvents) -> None:
        self.response, self.second_events = response, second_events
        energy, self._weight = deposits_between(response, second_events.steps.edges(STEP))
        self._first = response.light(energy)
        self._edges = second_events.steps.edges(_SLICE_STEP)
        self.centres = (self._edges[:-1] + self._edges[1:]) / 2
        self._blocks: dict[int, Floats] = {}

    @cached_property
    def _bounds(self) -> Indices:
        """Shape (edges, first events): the index of the dimmest second event that takes the sum to each slice edge."""
        return self.second_events.added.total.searchsorted(self._edges[:, None] - self._first.mean)

    @cached_property
    def log_slice_weights(self) -> Floats:
        # Summed from the bright end, where a spectrum's weights are the smallest.
        beyond = np.append(self.second_events.added.weight[::-1].cumsum()[::-1], 0.0)[self._bounds]
        weights = -np.diff(beyond, axis=0) @ self._weight
        return log(np.maximum(weights, 1e-300) * (np.diff(self._bounds, axis=0).any(axis=1)))

    @cached_property
    def usual_spread(self) -> float:
        """The mean fraction spread of the first events."""
        return 0.0 if self._first.fraction_spread is None else float(self._weight @ self._first.fraction_spread)

    def nodes(self, first: Indices, last: Indices) -> tuple[Indices, Light, Floats, Floats]:
        """The nodes in each range of slices from `first` to `last`: their range's index, light, weight and lateness."""
        numbers = np.unique(ranges(first // _SLICES_IN_BLOCK, last // _SLICES_IN_BLOCK + 1)[1]).tolist()
        for number in set(numbers) - self._blocks.keys():
            self._blocks[number] = self._block(number)
        slices, weight, fraction, lateness, mean, spread = np.hstack([self._blocks[number] for number in numbers])
        owner, index = ranges(slices.searchsorted(first), slices.searchsorted(last, side="right"))
        light = Light(mean, fraction, None if self._first.fraction_spread is None else spread, self._first.yield_spread)
        return owner, picked(self.second_events.with_usable_spread(light), index), weight[index], lateness[index]

    def _block(self, number: int) -> Floats:
        """Shape (6, nodes): the slice, the weight, the fraction, the lateness, the mean light and the spread."""
        start, added = number * _SLICES_IN_BLOCK, self.second_events.added
        bounds, centres = self._bounds[start : start + _SLICES_IN_BLOCK + 1], self.centres[start:][:_SLICES_IN_BLOCK]
        pair, second = ranges(bounds[:-1].ravel(), bounds[1:].ravel())
        if not pair.size:
            return np.empty((6, 0))
        group, first = np.divmod(pair, self._weight.size)
        light = summed(picked(self._first, first), added.total[second], added.prompt[second])
        carried = [added.lateness[second], light.mean]
        carried += [] if light.fraction_spread is None else [light.fraction_spread**2]
        widths = _BIN_SD * self.second_events.steps.prompt_sd(centres) / centres
        nodes = condensed(
            group, self._weight[first] * added.weight[second], light.fraction, carried, widths, _MOST_BINS
        )
        fraction = np.clip(nodes.value, 1e-15, 1 - 1e-15)
        return np.array([start + nodes.group, nodes.weight, fraction, *nodes.carried[:2], np.sqrt(nodes.carried[-1])])


shared_summed_light = lru_cache(maxsize=32)(SummedLight)
