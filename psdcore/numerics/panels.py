"""The intervals of many integrals, as flat arrays."""

from dataclasses import dataclass

import numpy as np

from ..errors import AccuracyError
from .arrays import Floats, Indices, Mask
from .rules import Rule


@dataclass(frozen=True, eq=False)
class Panels:
    """P intervals, ordered by `row`, the integral that each belongs to. An interval of zero width is a point mass."""

    row: Indices
    low: Floats
    high: Floats

    @classmethod
    def between(cls, breaks: Floats) -> Panels:
        """The non-empty intervals between sorted break points of shape (R, B)."""
        row, column = np.nonzero(breaks[:, 1:] > breaks[:, :-1])
        return cls(row, breaks[row, column], breaks[row, column + 1])

    def __len__(self) -> int:
        return self.row.size

    def __getitem__(self, index: Indices | Mask | slice) -> Panels:
        return Panels(self.row[index], self.low[index], self.high[index])

    def __add__(self, other: Panels) -> Panels:
        """Concatenate the panels. The result is no longer ordered by row."""
        return Panels(np.append(self.row, other.row), np.append(self.low, other.low), np.append(self.high, other.high))

    def ordered(self) -> Panels:
        return self[self.row.argsort(kind="stable")]

    def starts(self) -> Indices:
        """The index of each row's first panel. Every row has one."""
        return self.row.searchsorted(np.arange(self.row[-1] + 1))

    def nodes(self, rule: Rule) -> Floats:
        """Shape (N, 1, P): the rule's nodes, strictly inside the panels."""
        low = np.nextafter(self.low, self.high)
        return np.asarray(low + (np.nextafter(self.high, self.low) - low) * rule.nodes[:, None, None])

    def log_widths(self) -> Floats:
        width = self.high - self.low
        return np.asarray(np.log(width + (width == 0)))

    def split(self, pieces: int) -> Panels:
        breaks = self.low[:, None] + (self.high - self.low)[:, None] * (np.arange(pieces + 1) / pieces)
        breaks[:, -1] = self.high
        if not (breaks[:, 1:] > breaks[:, :-1]).all():
            raise AccuracyError(
                f"The integrand changes too sharply near {self.low[0]:.6g} for double precision. "
                "Widen the noise, or give a very narrow prior as a line."
            )
        return Panels(self.row.repeat(pieces), breaks[:, :-1].ravel(), breaks[:, 1:].ravel())
