"""A slice: the law of the prompt integral at given totals, mixed over the posterior of the energy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from ..numerics.arrays import Floats, Indices


class Slice(ABC):
    """One class at R totals. `sign` is +1 where events above the threshold pass, and −1 where those below do."""

    @property
    @abstractmethod
    def log_evidence(self) -> Floats:
        """Shape (R,): the density of the total over the whole prior; for counts, its probability."""

    @abstractmethod
    def log_pass(self, thresholds: Floats, sign: Floats) -> Floats:
        """Shape (K, R), as `thresholds`: the posterior mean acceptance (Eqs. 15, 16)."""

    @abstractmethod
    def log_pass_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        """Shapes (R,): the acceptance, and the share of it from energies beyond the ends of a table."""

    @abstractmethod
    def log_density(self, prompt: Floats) -> Floats:
        """Shape (K, R), as `prompt`: the density of the prompt integral; for counts, its probability."""

    @abstractmethod
    def moments(self) -> tuple[Floats, Floats]:
        """Shapes (R,): the mean and standard deviation of the prompt integral."""

    @abstractmethod
    def log_likelihood_at(self, energy: Floats) -> Floats:
        """For a single total: its density, or probability, at each deposit."""

    @abstractmethod
    def log_pass_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        """For a single total: the acceptance at each deposit."""

    @abstractmethod
    def select(self, rows: Indices) -> "Slice":
        """The same class at some of the totals."""

    @classmethod
    def log_pass_of_each(cls, each: Sequence[Self], thresholds: Floats, sign: Floats) -> Floats:
        """`log_pass` for slices of one total each, from different scenarios."""
        return np.array([one.log_pass(thresholds[None, [row]], sign[[row]])[0, 0] for row, one in enumerate(each)])
