"""From a deposit to light: what one population gives in this detector, before any noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit, logit

from ..numerics.arrays import Floats, Indices, Mask
from ..numerics.cells import CellTree
from ..numerics.inverse import Inverse
from ..numerics.panels import Panels
from ..numerics.roots import falling_roots
from .curves import BaseCurve, Constant
from .population import Population
from .priors.base import BasePrior
from .pulses import BasePulse, Gates

# With fewer rows, a panel for each costs less than grouping them.
_LONG_TABLE, _MANY_LINES, _LONG_CURVE = 64, 256, 512
# A cell takes more nodes than a short panel, so cells must be this many times fewer.
_LEAST_GROUPING = 4


@dataclass(frozen=True)
class Amplification:
    """How a photosensor turns the mean light into the mean total."""

    gain: float = 1.0
    dark: float = 0.0

    def total[Values: (float, Floats)](self, light: Values) -> Values:
        return (light + self.dark) * self.gain

    def light[Values: (float, Floats)](self, total: Values) -> Values:
        return total / self.gain - self.dark


@dataclass(frozen=True, eq=False)
class Light:
    """The light expected at some energies."""

    mean: Floats
    """m, the mean light. It is the mean total unless a photosensor amplifies it."""
    fraction: Floats
    """r, the mean prompt fraction."""
    fraction_spread: Floats | None
    """s, the sd of r from event to event, or None if that is 0 at every energy."""
    yield_spread: float
    """y, the relative sd of the light from event to event."""

    def __getitem__(self, index: slice) -> Light:
        return self.rearranged(lambda values: values[index])

    def rearranged(self, arrange: Callable[[Floats], Floats]) -> Light:
        spread = None if self.fraction_spread is None else arrange(self.fraction_spread)
        return Light(arrange(self.mean), arrange(self.fraction), spread, self.yield_spread)


@dataclass(frozen=True, eq=False)
class Response:
    prompt_fraction: BaseCurve | BasePulse
    prior: BasePrior
    yield_factor: BaseCurve
    yield_spread: float
    fraction_spread: BaseCurve
    light_yield: float
    gates: Gates | None
    amplification: Amplification

    def scaled_knots(self) -> Floats:
        """The knots of the curves that depend on scaled energy."""
        return np.concatenate([self.prompt_fraction.knots(), self.fraction_spread.knots()])

    def scaled(self, deposit: Floats) -> Floats:
        """The scaled energy of each deposit (Eq. 2)."""
        factor = self.yield_factor
        return deposit * (factor.value if isinstance(factor, Constant) else factor(deposit))

    def light(self, deposit: Floats) -> Light:
        return self.scaled_light(self.scaled(deposit))

    def light_on(self, panels: Panels, deposit: Floats) -> Light:
        """At the panels' nodes. Every integral over `cells` must take its light from here."""
        if not (self.cells and self.cells.rough_curves.size):
            return self.light(deposit)
        log_gain, log_odds, *spread = self.cells.smoothed(panels, deposit, self._unbounded_light(deposit))
        mean = self.light_yield * deposit * np.exp(log_gain)
        return Light(mean, expit(log_odds), spread[0] if spread else None, self.yield_spread)

    def _unbounded_light(self, deposit: Floats) -> Floats:
        """In terms that smoothing cannot take out of range, and that do not move with the light yield."""
        deposit = np.maximum(deposit, 1e-200)
        light = self.light(deposit)
        spread = [] if light.fraction_spread is None else [light.fraction_spread]
        return np.array([np.log(light.mean / (self.light_yield * deposit)), logit(light.fraction), *spread])

    def scaled_light(self, scaled: Floats) -> Light:
        shape, spread = self.prompt_fraction, self.fraction_spread
        mean = self.light_yield * scaled
        if isinstance(shape, BasePulse):
            assert self.gates is not None
            collected, fraction = shape.gated(scaled, self.gates)
            mean = mean * collected
        else:
            fraction = shape(scaled)
        spreads = None if isinstance(spread, Constant) and spread.value == 0 else spread(scaled)
        return Light(mean, fraction, spreads, self.yield_spread)

    def mean_total(self, deposit: Floats) -> Floats:
        return self.scaled_total(self.scaled(deposit))

    def scaled_total(self, scaled: Floats) -> Floats:
        return self.amplification.total(self.scaled_light(scaled).mean)

    def unamplified(self) -> Response:
        """The response in primary photoelectrons, before the sensor's gain and dark counts. All sensors share it."""
        return self._with(self.light_yield)

    def estimated_energy(self, total: Floats) -> Floats:
        """ê: the scaled energy at which the mean total is `total`."""
        total = self.amplification.light(total)
        energy = np.maximum(total, 0.0) / self.light_yield
        shape = self.prompt_fraction
        if not isinstance(shape, BasePulse):
            return energy
        assert self.gates is not None
        if not shape.knots().size:
            return np.asarray(energy / shape.gated(energy, self.gates)[0])
        grid, means = self._mean_against_scaled
        # Past the last knot the share is constant. Before it, the first guess needs only polishing.
        guess = np.where(
            total < means[-1], np.interp(total, means, grid), np.maximum(total, 0.0) * grid[-1] / means[-1]
        )
        within = (total > 0) & (total < means[-1])
        cell, sought = means.searchsorted(total[within]), total[within]
        low, high, rise = grid[cell - 1], grid[cell], means[cell] - means[cell - 1]

        def shortfall(rows: Indices, scaled: Floats) -> Floats:
            return np.asarray(1 - self.scaled_light(scaled).mean / sought[rows])

        scale = sought * (high - low) / rise
        guess[within] = falling_roots(shortfall, guess[within], scale, bracket=(low, high), close=1e-13)
        return guess

    @cached_property
    def mean_range(self) -> tuple[float, float]:
        """The least and the greatest mean total that the prior gives."""
        means = np.concatenate(self._means_given)
        return float(means.min()), float(means.max())

    def nearest_mean(self, total: float) -> float:
        """Of the mean totals that the prior's range and its lines give, the nearest to this total."""
        across, lines = self._means_given
        if across.size and not lines.size:
            return min(max(total, self.mean_range[0]), self.mean_range[1])
        means = np.append(lines, np.clip(total, across.min(), across.max())) if across.size else lines
        return float(means[np.abs(means - total).argmin()])

    @cached_property
    def _means_given(self) -> tuple[Floats, Floats]:
        return self.mean_total(self.knots), self.mean_total(self.prior.lines().x)

    def deposits_giving(self, mean: Floats) -> Floats:
        """The approximate deposits whose mean total is `mean`. The last axis repeats for each monotone branch."""
        mean = self.amplification.light(mean)
        if self._gain is not None:
            return mean / self._gain
        return self._at_unit_yield._mean_inverse.near(mean / self.light_yield)

    @cached_property
    def knots(self) -> Floats:
        """The prior's knots, and every other kink between them. Empty for a prior of lines alone."""
        if self._has_own_scale:
            return self._at_unit_yield.knots
        own = self.prior.knots()
        return np.union1d(own, self._light_knots) if own.size else own

    @cached_property
    def cells(self) -> CellTree | None:
        """For a prior or a curve with many rows, the tree that groups them into quadrature panels; otherwise None."""
        if self._has_own_scale:
            return self._at_unit_yield.cells
        prior, many_lines = self.prior, self.prior.lines().x.size > _MANY_LINES
        if (self.knots.size or many_lines) and (knots := self._light_knots).size > _LONG_CURVE:
            # Results report their share from beyond the tables, so no cell may reach across a table's end.
            ends = knots[1:-1][np.diff(self.beyond_tables((knots[1:] + knots[:-1]) / 2))]
            if cells := _cells(prior, knots, ends, self._unbounded_light):
                return cells
        if many_lines or prior.knots().size > _LONG_TABLE:
            return _cells_between(prior, tuple(self._light_knots.tolist()))
        return None

    @property
    def _has_own_scale(self) -> bool:
        """Whether a light yield or an amplification sets this response apart from `_at_unit_yield`."""
        return self.light_yield != 1 or self.amplification != Amplification()

    @cached_property
    def _at_unit_yield(self) -> Response:
        """This response at a light yield of 1. Knots do not move with the yield, so all yields share its knots."""
        return self._with(1.0)

    def _with(self, light_yield: float) -> Response:
        curves = self.prompt_fraction, self.prior, self.yield_factor, self.yield_spread, self.fraction_spread
        return _shared_response(*curves, light_yield, self.gates, Amplification())

    def beyond_tables(self, deposit: Floats) -> Mask:
        """Which deposits lie beyond the ends of some tabulated curve, where it is continued flat."""
        scaled = self.scaled(deposit)
        beyond = np.zeros(deposit.shape, dtype=bool)
        for curve, x in ((self.yield_factor, deposit), (self.prompt_fraction, scaled), (self.fraction_spread, scaled)):
            first, last = curve.ends()
            beyond |= (x < first) | (x > last)
        return beyond

    @cached_property
    def tables(self) -> tuple[str, ...]:
        """The keys of the tabulated curves."""
        keys = "prompt_fraction", "fraction_spread", "yield_factor"
        return tuple(key for key in keys if np.isfinite(getattr(self, key).ends()[1]))

    @cached_property
    def _mean_against_scaled(self) -> tuple[Floats, Floats]:
        """Scaled energies to past the last knot, and their mean light. Where that dips, only new maxima are kept."""
        if self._has_own_scale:
            grid, means = self._at_unit_yield._mean_against_scaled
            return grid, self.light_yield * means
        knots = np.union1d(np.maximum(self.prompt_fraction.knots(), 0.0), [0.0, 1.0])
        steps = max(4096 // knots.size, 2)
        grid = np.interp(np.arange(knots.size * steps + 1) / steps, np.arange(knots.size + 1), [*knots, 2 * knots[-1]])
        means, first = np.unique(np.maximum.accumulate(self.scaled_light(grid).mean), return_index=True)
        return grid[first], means

    @cached_property
    def _gain(self) -> float | None:
        """The mean light per unit of deposit, if that is the same at every energy."""
        shape = self.prompt_fraction
        if not isinstance(self.yield_factor, Constant) or (isinstance(shape, BasePulse) and shape.knots().size):
            return None
        return float(self.light(np.ones(1)).mean[0])

    @cached_property
    def _curve_knots(self) -> Floats:
        return _deposits_at_knots(self.prior.support(), self.yield_factor, tuple(self.scaled_knots().tolist()))

    @cached_property
    def _light_knots(self) -> Floats:
        """The deposits at which the light has a kink, or its mean has a turning point."""
        turns = np.empty(0) if self._gain is not None else self._mean_inverse.turning_points
        return np.union1d(self._curve_knots, turns)

    @cached_property
    def _mean_inverse(self) -> Inverse:
        return Inverse(lambda deposit: self.light(deposit).mean, self._curve_knots)


@lru_cache(maxsize=32)
def _deposits_at_knots(support: tuple[float, float], factor: BaseCurve, scaled_knots: tuple[float, ...]) -> Floats:
    """The deposits at `scaled_knots`, with the yield factor's own knots. They do not depend on the gates."""
    knots, scaled = np.unique(np.clip(np.append(factor.knots(), support), *support)), np.array(scaled_knots)
    if isinstance(factor, Constant):
        mapped = np.clip(scaled / factor.value, *support)
    else:
        mapped = Inverse(lambda deposit: deposit * factor(deposit), knots).exact(scaled)
    return np.unique(np.concatenate([knots, mapped]))


def _cells(
    prior: BasePrior, light_knots: Floats, fixed: Floats, curves: Callable[[Floats], Floats] | None = None
) -> CellTree | None:
    """None if too few of the rows can be grouped."""
    lines = prior.lines()
    knots = np.unique(np.concatenate([prior.knots(), lines.x, light_knots]))
    log_masses = np.full(knots.size, -np.inf)
    log_masses[knots.searchsorted(lines.x)] = lines.y
    cells = CellTree(prior.log_density, knots, log_masses, fixed, curves)
    rows = lines.x.size + (knots.size if prior.knots().size else 0)
    return cells if cells.fewest_panels * _LEAST_GROUPING < rows else None


@lru_cache(maxsize=16)
def _cells_between(prior: BasePrior, light_knots: tuple[float, ...]) -> CellTree | None:
    """They hold nothing of the light but its kinks, so a change that keeps those repeats no set-up."""
    return _cells(prior, np.array(light_knots), np.array(light_knots))


def response_of(
    population: Population, light_yield: float, gates: Gates | None, amplification: Amplification | None = None
) -> Response:
    """A population's response. It is cached, so a change of the total, cut, rate or band shape repeats no set-up."""
    return _shared_response(
        population.prompt_fraction, population.prior.without_strength(), population.yield_factor,
        population.yield_spread, population.fraction_spread, light_yield, gates, amplification or Amplification(),
    )  # fmt: skip


_shared_response = lru_cache(maxsize=128)(Response)
