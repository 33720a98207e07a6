"""One law made of two, each of which serves some of the totals."""

from collections.abc import Callable

import numpy as np

from ..numerics.arrays import Floats, Indices, Mask
from .base import Component


def joined(first: Component, second: Component, is_second: Mask) -> Component:
    """A law that uses `second` where `is_second`, and `first` elsewhere. Each holds only its own totals."""
    return second if is_second.all() else _Joined(first, second, is_second) if is_second.any() else first


class _Joined(Component):
    def __init__(self, first: Component, second: Component, is_second: Mask) -> None:
        self._parts, self._is_second = ((first, ~is_second), (second, is_second)), is_second

    def _each(self, values_of: Callable[[Component, Mask], Floats]) -> Floats:
        found = [values_of(law, own) for law, own in self._parts]
        values = np.empty((*found[0].shape[:-1], self._is_second.size))
        values[..., ~self._is_second], values[..., self._is_second] = found
        return values

    @property
    def log_evidence(self) -> Floats:
        return self._each(lambda law, _: law.log_evidence)

    def moments(self) -> tuple[Floats, Floats]:
        mean, sd = self._each(lambda law, _: np.array(law.moments()))
        return mean, sd

    def select(self, rows: Indices) -> Component:  # type: ignore[override]
        first, second = (law.select((own.cumsum() - 1)[rows[own[rows]]]) for law, own in self._parts)
        return joined(first, second, self._is_second[rows])

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        return self._each(lambda law, own: law.log_tail(thresholds[:, own], sign[own]))

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        logs, beyond = self._each(lambda law, own: np.array(law.log_tail_and_beyond(threshold[own], sign[own])))
        return logs, beyond

    def log_density(self, prompt: Floats) -> Floats:
        return self._each(lambda law, own: law.log_density(prompt[:, own]))

    def log_likelihood_at(self, energy: Floats) -> Floats:
        raise NotImplementedError("A single total belongs to one of the two laws.")

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        raise NotImplementedError("A single total belongs to one of the two laws.")
