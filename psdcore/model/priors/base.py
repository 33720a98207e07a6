"""What every prior provides."""

from functools import cached_property, lru_cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from ...numerics.arrays import Floats, Indices, log, log_sum
from ...numerics.panels import Panels
from ...numerics.quadrature import log_integrals
from ..curves import Points
from ..fields import NON_NEGATIVE, POSITIVE, FieldError, Model, Number, Spec, rounded

NO_LINES = Points(np.empty(0), np.empty(0))


class BasePrior(Model):
    """A normalised spectrum of deposited energy: a density, lines, or both."""

    strength_key: ClassVar[str] = ""
    """The optional field, such as a cross-section, from which the population's rate follows."""

    def strength(self) -> float | None:
        """The value of the field `strength_key`, such as an activity or a cross-section; None if it is not set."""
        return vars(self).get(self.strength_key)

    def rate(self) -> float:
        """Events within the prior's range, per unit of exposure; 0 if it has no strength."""
        return 0.0

    def without_strength(self) -> Self:
        return self.model_copy(update={self.strength_key: None}) if self.strength() else self

    def knots(self) -> Floats:
        """Sorted energies between which the density is smooth and has no hidden peak, its ends included."""
        return np.empty(0)

    def log_density(self, energy: Floats) -> Floats:
        """The log density of the continuous part, valid only from the first knot to the last."""
        return np.full(energy.shape, -np.inf)

    def lines(self) -> Points:
        """The lines' sorted, distinct energies and their log probabilities."""
        return NO_LINES

    def peaks(self) -> tuple[Floats, Floats]:
        """The energies and widths of its lines and Gaussian peaks, the strongest first."""
        lines = self.lines()
        return lines.x[np.argsort(-lines.y)], np.zeros(lines.x.size)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        raise NotImplementedError

    def log_density_anywhere(self, energy: Floats) -> Floats:
        knots = self.knots()
        if not knots.size:
            return np.full(energy.shape, -np.inf)
        inside = np.clip(energy, knots[0], knots[-1])
        return np.where(inside == energy, self.log_density(inside), -np.inf)

    def support(self) -> tuple[float, float]:
        energies = np.concatenate([self.knots(), self.lines().x])
        return float(energies.min()), float(energies.max())


def range_of(old: Any) -> tuple[float, float]:
    """A readable range of energies to start from, when a prior replaces `old`."""
    low, high = map(rounded, old.support()) if isinstance(old, BasePrior) else (10.0, 1000.0)
    return (low, high) if high > 1.01 * low else (low / 2, high * 2)


class RangedPrior(BasePrior):
    low: Annotated[
        Number, Spec("Lowest energy", "Nothing is deposited below this.", NON_NEGATIVE, (0, 100), unit="{energy}")
    ]
    high: Annotated[
        Number, Spec("Highest energy", "Nothing is deposited above this.", POSITIVE, (1, 1e4), True, "{energy}")
    ]

    def check(self) -> None:
        if self.low >= self.high:
            raise FieldError(
                "low", f"must be below high ({self.high:g}), but is {self.low:g}. Lower it, or raise high."
            )

    def knots(self) -> Floats:
        return np.array([self.low, self.high])

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        return dict(zip(("low", "high"), range_of(old), strict=True))


class ShapedPrior(RangedPrior):
    """A prior given by a formula, which is normalised numerically."""

    def log_shape(self, energy: Floats) -> Floats:
        raise NotImplementedError

    def landmarks(self) -> Floats:
        """The formula's kinks and peaks."""
        return np.empty(0)

    def end(self) -> float:
        """The energy above which the formula is zero."""
        return np.inf

    def check(self) -> None:
        super().check()
        if self.low >= self.end():
            raise FieldError("low", f"must be below {self.end():.4g}, where this spectrum ends, but is {self.low:g}.")

    @cached_property
    def _mesh(self) -> Points:
        return _knots_and_log_area(self.without_strength())

    def knots(self) -> Floats:
        return self._mesh.x

    def log_density(self, energy: Floats) -> Floats:
        return np.asarray(self.log_shape(energy) - self._mesh.y[0])

    def log_area(self) -> float:
        """The log of the formula's integral from `low` to `high`."""
        return float(self._mesh.y[0])

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return sample_piecewise_linear(self._outline, rng, count)

    @cached_property
    def _outline(self) -> Points:
        knots = self.knots()
        # Nodes crowd towards each knot, where a steep density would be.
        steps = (1 - np.cos(np.linspace(0, np.pi, 2048))) / 2
        energy = np.unique(knots[:-1, None] + np.diff(knots)[:, None] * steps)
        return Points(energy, np.exp(self.log_density(energy)))


@lru_cache(maxsize=64)
def _knots_and_log_area(prior: ShapedPrior) -> Points:
    """Cached, since a study that varies the strength makes the same shape again and again."""
    knots = np.unique(np.clip([prior.low, prior.high, *prior.landmarks()], prior.low, min(prior.high, prior.end())))
    return Points(knots, log_integrals(lambda _, x: prior.log_shape(x), Panels.between(knots[None])))


def sample_piecewise_linear(outline: Points, rng: np.random.Generator, count: int) -> Floats:
    x, y = outline.x, outline.y / outline.y.max()
    cell = sample_index(np.diff(x) * (y[:-1] + y[1:]), rng, count)
    left, right, uniform = y[cell], y[cell + 1], 1 - rng.random(count)
    # The root of the quadratic, in a form that also holds where the density is flat.
    share = uniform * (left + right) / (left + np.sqrt(left * left + uniform * (right * right - left * left)))
    return np.asarray(x[cell] + share * (x[cell + 1] - x[cell]))


def sample_index(weights: Floats, rng: np.random.Generator, count: int) -> Indices:
    return np.asarray(rng.choice(weights.size, count, p=weights / weights.sum()))


def log_normalised(weights: Floats) -> Floats:
    logs = log(weights)
    return logs - log_sum(logs)


def merged_lines(energy: Floats, log_weight: Floats) -> Points:
    """Lines sorted by energy, with the weights of repeats added up and lines of zero weight dropped."""
    order = np.flatnonzero(log_weight > -np.inf)
    order = order[energy[order].argsort()]
    distinct, starts = np.unique(energy[order], return_index=True)
    return Points(distinct, np.logaddexp.reduceat(log_weight[order], starts)) if order.size else NO_LINES
