"""A mixture of laws. It carries a class's populations, a band's shape parts and outliers alike."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Self

import numpy as np

from ..numerics.arrays import LOG_ZERO, Floats, Indices, log_sum
from .base import Component, Law


class Mixture[Part: Law](Law):
    """A weighted mixture. `log_weights`, of shape (parts, R), are the parts' shares before the total is known."""

    def __init__(self, parts: Sequence[Part], log_weights: Floats) -> None:
        self.parts, self.log_weights, self.is_discrete = tuple(parts), log_weights, parts[0].is_discrete

    @property
    def log_evidence(self) -> Floats:
        return log_sum(self._log_joint()) if len(self.parts) > 1 else self.parts[0].log_evidence

    @property
    def log_shares(self) -> Floats:
        """Shape (parts, R): each part's share of the events that have each total."""
        if len(self.parts) == 1:
            return self.log_weights
        joint = np.maximum(self._log_joint(), LOG_ZERO)
        joint -= joint.max(axis=0)
        return joint - log_sum(joint)

    def moments(self) -> tuple[Floats, Floats]:
        return mixed_moments(self.parts, self.log_shares) if len(self.parts) > 1 else self.parts[0].moments()

    def select(self, rows: Indices) -> Self:
        if rows.size == self.log_weights.shape[1]:
            return self
        some = copy(self)
        some.parts, some.log_weights = tuple(part.select(rows) for part in self.parts), self.log_weights[:, rows]
        return some

    def mixed(self, logs_of: Callable[[Component], Floats]) -> Floats:
        return log_sum(self.contributions(logs_of)) if len(self.parts) > 1 else self.parts[0].mixed(logs_of)

    def contributions(self, logs_of: Callable[[Component], Floats]) -> Floats:
        """What each part adds to `mixed`, along a new first axis."""
        # The parts come first, since their integrals give their evidence too.
        logs = [part.mixed(logs_of) for part in self.parts]
        return np.array([each + share for each, share in zip(logs, self.log_shares, strict=True)])

    def _log_joint(self) -> Floats:
        return np.asarray(self.log_weights + [part.log_evidence for part in self.parts])


def mixed_moments(parts: Sequence[Law], log_weights: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of a mixture of laws. The weights need not add up to 1."""
    means, sds = np.transpose([part.moments() for part in parts], (1, 0, 2))
    weights = np.exp(log_weights - log_weights.max(axis=0))
    mean = np.average(means, axis=0, weights=weights)
    return mean, np.sqrt(np.average(sds**2 + (means - mean) ** 2, axis=0, weights=weights))
