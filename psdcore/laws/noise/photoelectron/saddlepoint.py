"""The joint density of both charges for a bright deposit, from their cumulant generating function.

With the tilts θ and φ on the prompt and the late charge, a cell's charge gives q(θ) = θ + g² θ² / 2, and its afterpulse
α(φ) = log(1 − a + a exp q(φ)). One primary photoelectron gives z, where log z − λ (z − 1) = q + α, and a window of mean
light μ gives μ (z − 1). The saddlepoint's expansion is taken to second order, which leaves an error of about the
inverse square of the count in the emptier window.
"""

from copy import copy
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from ....errors import AccuracyError
from ....model.response import Light
from ....numerics.arrays import LOG_2PI, Floats, Mask, log, slices
from ....numerics.counts import gamma_excess
from ..counts.chances import concentration
from .readout import Readout
from .sensor import Sensor

# Full Newton steps may oscillate where a window is nearly empty, so later ones are damped.
_STEP_SHARES = [1.0] * 20 + [0.5] * 60 + [0.15] * 300
# The squared distance from the saddlepoint, in sd, at which one more step is the last.
_NEAR = 1e-4
_NEAR_NODE, _MOST_NODE_STEPS = 1e-3, 12
# A spread with a larger shape parameter than this changes nothing in double precision.
_LARGEST_SHAPE = 1e15
# The mean light is at least this share of the total. Less could give it only by a chain of cross-talk, if at all.
_DIMMEST = 1e-3
_HERMITE, _LONG_HERMITE = (np.column_stack(np.polynomial.hermite_e.hermegauss(n)) for n in (6, 32))
# If the fraction's logit has a larger sd than this given the charges, it is skewed, and takes the 32-node rule.
_WIDE_LOGIT = 0.045
_ONE_NODE = np.array([[0.0, np.sqrt(2 * np.pi)]])
# A Newton step on fewer entries than the first is mostly overhead, and more than the second overflow the cache.
_FEW_ENTRIES, _ENTRIES_AT_ONCE = 512, 4096


@dataclass(eq=False)
class _Saddle:
    """The saddlepoint, solved by Newton's method.

    The unknowns are φ and the tilted mean cells before afterpulses, which keeps z away from its branch point.
    """

    readout: Readout
    sensor: Sensor
    charges: Floats
    """Prompt and late along the first axis, as are `cells` and `light`."""
    cells: Floats
    late_tilt: Floats
    light: Floats
    """Each window's mean light, dark counts included."""

    def __post_init__(self) -> None:
        self.update()

    def at(self, entries: Mask) -> _Saddle:
        arrays = self.charges, self.cells, self.late_tilt, self.light
        return _Saddle(self.readout, self.sensor, *(each[..., entries] for each in arrays))

    def update(self) -> None:
        readout, chance, phi = self.readout, self.sensor.afterpulse, self.late_tilt
        self.prompt_variance = readout.per_count * self.cells[0] + readout.prompt
        self.tilts = np.stack([(self.charges[0] - self.cells[0]) / self.prompt_variance, phi])
        self.slopes = 1 + readout.per_count * self.tilts
        self.z = self.cells / (self.light + self.sensor.crosstalk * self.cells)
        self.damping = (1 - self.sensor.crosstalk * self.z) ** 2
        per_cell = self.tilts * (1 + self.slopes) / 2
        self.late_chance: Floats | float = 0.0
        if chance:
            odds = per_cell[1] + np.log(chance / (1 - chance))
            self.late_chance = expit(odds)
            per_cell += np.maximum(odds, 0.0) + np.log1p(np.exp(-np.abs(odds))) + np.log1p(-chance)
        self.shortfall = per_cell - np.log(self.z) + self.sensor.crosstalk * (self.z - 1)
        both = self.cells[0] + self.cells[1]
        self.late_cells = self.cells[1] + self.late_chance * both
        self.late_variance = readout.per_count * self.late_cells + readout.late
        self.late_variance += self.slopes[1] ** 2 * self.late_chance * (1 - self.late_chance) * both
        self.pulls = np.stack([self.late_chance * self.slopes[1], (1 + self.late_chance) * self.slopes[1]])

    def step(self, share: float = 1.0) -> Floats:
        """Take this share of a Newton step. Returns the squared length of the full step, in sd."""
        stiffness = self.damping / self.cells
        stiffness[0] += self.slopes[0] ** 2 / self.prompt_variance
        excess = self.late_cells * self.slopes[1] + self.readout.late * self.late_tilt - self.charges[1]
        free, moved = self.shortfall / stiffness, self.pulls / stiffness
        curvature = self.late_variance + (moved * self.pulls).sum(axis=0)
        turn = -(excess + (self.pulls * free).sum(axis=0)) / curvature
        growth = (free + moved * turn) / self.cells
        length = (free * self.shortfall).sum(axis=0) + turn * turn * curvature
        self.cells = self.cells * np.exp(share * np.clip(growth, -2, 1))
        self.late_tilt = self.late_tilt + share * turn / np.maximum(np.abs(turn) / (1 + np.abs(self.late_tilt) / 2), 1)
        self.update()
        return np.asarray(length)

    def covariance(self) -> tuple[Floats, Floats, Floats]:
        """The tilted charges' prompt variance, covariance and late variance."""
        counting = self.cells / self.damping
        prompt = counting[0] * self.slopes[0] ** 2 + self.prompt_variance
        late = (counting * self.pulls**2).sum(axis=0) + self.late_variance
        return prompt, counting[0] * self.slopes[0] * self.pulls[0], late

    def log_density(self) -> Floats:
        """The first-order saddlepoint log density, in a form that is stationary in every unknown."""
        windows = self.light * (self.z - 1) + self.cells * self.shortfall - self.tilts * self.charges
        baselines = (self.readout.prompt * self.tilts[0] ** 2 + self.readout.late * self.tilts[1] ** 2) / 2
        prompt, mixed, late = self.covariance()
        return np.asarray(windows.sum(axis=0) + baselines - np.log(prompt * late - mixed**2) / 2 - LOG_2PI)

    def information(self, one: Floats, other: Floats) -> Floats:
        """Minus the log density's second derivative along two changes of the light."""
        prompt, mixed, late = self.covariance()
        (a, b), (c, d) = (
            (shift[0] * self.slopes[0], (shift * self.pulls).sum(axis=0))
            for shift in (one * self.cells / self.light, other * self.cells / self.light)
        )
        return np.asarray((a * c * late - (a * d + b * c) * mixed + b * d * prompt) / (prompt * late - mixed**2))

    def second_order(self) -> Floats:
        """The next term of the log density, from the standardised third and fourth cumulants."""
        k = self._cumulants()
        prompt, mixed, late = self.covariance()
        # The late charge is replaced by its part that does not covary with the prompt one.
        slope, binomials = -mixed / prompt, ([1], [1, 1], [1, 2, 1], [1, 3, 3, 1], [1, 4, 6, 4, 1])
        scales = prompt**-0.5, (late + slope * mixed) ** -0.5

        def standard(i: int, j: int) -> Floats:
            value = k[i + j, 0]
            for n in range(1, j + 1):
                value = value * slope + binomials[j][n] * k[i + j - n, n]
            return value * (scales[0] ** i * scales[1] ** j)

        a, b, c, d = (standard(3 - j, j) for j in range(4))
        fourth = standard(4, 0) + 2 * standard(2, 2) + standard(0, 4)
        term = (fourth - (a + c) ** 2 - (b + d) ** 2) / 8 - (a * a + 3 * b * b + 3 * c * c + d * d) / 12
        # It is large only where a window is nearly empty and the expansion fails, and is kept from growing there.
        return np.asarray(term / np.sqrt(1 + 25 * term**2))

    def _cumulants(self) -> dict[tuple[int, int], Floats]:
        """The third and fourth cumulants, keyed by their orders in the prompt and the late charge."""
        branching, square, chance = self.sensor.crosstalk * self.z, self.readout.per_count, self.late_chance
        second = self.cells / self.damping
        third, fourth = second * (1 + 2 * branching), second * (1 + branching * (8 + 6 * branching))
        of_cells = [0 * second, self.cells, second, third / self.damping, fourth / self.damping**2]
        prompt, late = (_chain_rule(slope, square, 0.0, 0.0) for slope in self.slopes)
        variance = chance * (1 - chance)
        bernoulli = [0.0, chance, variance, variance * (1 - 2 * chance), variance * (1 - 6 * variance)]
        added = [sum(bernoulli[m] * each for m, each in late[order].items()) for order in range(1, 5)]
        from_prompt = _chain_rule(*added)
        from_late = _chain_rule(added[0] + self.slopes[1], added[1] + square, *added[2:])
        cumulants = {}
        for i, j in ((i, order - i) for order in (3, 4) for i in range(order + 1)):
            pairs = product(prompt[i].items(), from_prompt[j].items())
            total = sum((of_cells[m + n][0] * one * other for (m, one), (n, other) in pairs), of_cells[0][0])
            cumulants[i, j] = total + (0 if i else sum(of_cells[m][1] * each for m, each in from_late[j].items()))
        return cumulants


def _chain_rule(*derivatives: Floats | float) -> list[dict[int, Floats | float]]:
    """Faà di Bruno: for orders 0 to 4 of f(s), the factor of each derivative of f, given the first four of s."""
    a, b, c, d = derivatives
    return [
        {0: 1.0},
        {1: a},
        {1: b, 2: a * a},
        {1: c, 2: 3 * a * b, 3: a * a * a},
        {1: d, 2: 4 * a * c + 3 * b * b, 3: 6 * a * a * b, 4: (a * a) ** 2},
    ]


class _Spreads:
    """An event's own yield and prompt fraction, as offsets of their log and logit from the population's."""

    def __init__(self, light: Light, sensor: Sensor, total: Floats) -> None:
        self._mean, self._fraction = np.maximum(light.mean, _DIMMEST * total), light.fraction
        self._dark = sensor.prompt_dark, sensor.late_dark
        shapes = concentration(light)
        self.yield_shape = min(light.yield_spread**-2, _LARGEST_SHAPE) if light.yield_spread > 1e-13 else None
        self.shapes = None if shapes is None else np.minimum(shapes, _LARGEST_SHAPE)
        self.is_spread = bool(self.yield_shape) or shapes is not None

    def at(self, entries: Mask) -> _Spreads:
        some = copy(self)
        some._mean, some._fraction = (
            np.broadcast_to(each, entries.shape)[entries] for each in (self._mean, self._fraction)
        )
        some.shapes = None if self.shapes is None else np.broadcast_to(self.shapes, entries.shape)[entries]
        return some

    def start(self, primaries: Floats) -> Floats:
        """The starting offsets: where their posterior would peak if the primary counts were known."""
        offsets = np.zeros_like(primaries)
        if self.yield_shape:
            offsets[0] = np.log1p((primaries.sum(axis=0) - self._mean) / (self._mean + self.yield_shape))
        if self.shapes is not None:
            offsets[1] = np.log1p(primaries[0] / (self.shapes * self._fraction))
            offsets[1] -= np.log1p(primaries[1] / (self.shapes * (1 - self._fraction)))
        return offsets

    def lit(self, offsets: Floats) -> Floats:
        prompt, late = self._fraction * np.exp(offsets[1]), np.broadcast_to(1 - self._fraction, offsets[1].shape)
        return np.asarray(np.stack([prompt, late]) * (self._mean * np.exp(offsets[0]) / (prompt + late)))

    def light(self, offsets: Floats) -> Floats:
        light = self.lit(offsets)
        light[0] += self._dark[0]
        light[1] += self._dark[1]
        return light

    def log_density(self, offsets: Floats) -> Floats:
        logs, shape, shapes, chance = np.zeros(offsets.shape[1:]), self.yield_shape, self.shapes, self._fraction
        if shape:
            logs += shape * (offsets[0] - np.expm1(offsets[0])) + (np.log(shape) - LOG_2PI) / 2
            logs -= gamma_excess(np.array(shape))
        if shapes is not None:
            a, b = shapes * chance, shapes * (1 - chance)
            logs += a * offsets[1] - shapes * np.log1p(chance * np.expm1(offsets[1]))
            logs += (np.log(a * b / shapes) - LOG_2PI) / 2 + gamma_excess(shapes) - gamma_excess(a) - gamma_excess(b)
        return logs

    def newton(self, offsets: Floats, saddle: _Saddle) -> tuple[Floats, Floats, Floats]:
        """The step to the joint peak, its squared length in sd, and the covariance's Cholesky factor: 00, 10, 11."""
        lit = self.lit(offsets)
        fraction = lit[0] / lit.sum(axis=0)
        turned = np.stack([lit[1] * fraction, -lit[1] * fraction])
        step, factor = np.zeros_like(offsets), np.zeros((3, *offsets.shape[1:]))
        pull, slope, rise = np.zeros_like(factor)
        if self.shapes is not None:
            grown = self._fraction * np.expm1(offsets[1])
            pull = -self.shapes * (1 - self._fraction) * grown / (1 + grown)
            own = self.shapes * (self._fraction * (1 - fraction) ** 2 + (1 - self._fraction) * fraction**2)
            factor[2] = (saddle.information(turned, turned) + own) ** -0.5
            slope = turned[0] * (saddle.z[0] - saddle.z[1]) + pull
            step[1] = slope * factor[2] ** 2
        if self.yield_shape:
            curvature = saddle.information(lit, lit) + self.yield_shape
            bound = 0.95 * np.sqrt(curvature)
            shared = np.clip((saddle.information(lit, turned) + pull) * factor[2], -bound, bound)
            factor[0] = (curvature - shared**2) ** -0.5
            factor[1] = -shared * factor[2] * factor[0]
            rise = (lit * (saddle.z - 1)).sum(axis=0) - self.yield_shape * np.expm1(offsets[0])
            step += factor[:2] * (factor[0] * rise + factor[1] * slope)
        return step, step[0] * rise + step[1] * slope, factor


def log_joint_density(
    readout: Readout, sensor: Sensor, light: Light, prompt: Floats, total: Floats, *, roughly: bool = False
) -> Floats:
    """The log joint density of the prompt charge and the total, at each entry of `light`. Arrays broadcast.

    The spreads are integrated by Gauss–Hermite rules around their joint peak; `roughly` takes the peak alone.
    """
    prompt, total, _ = np.broadcast_arrays(prompt, total, light.mean)
    spreads, charges = _Spreads(light, sensor, total), np.stack([prompt, total - prompt])
    cells = np.maximum(np.stack([prompt, total / (1 + sensor.afterpulse) - prompt]), 1.0)
    cells[0] = np.where(light.fraction < 1e-18, 1e-14, cells[0])
    offsets = spreads.start(cells * (1 - sensor.crosstalk))
    saddle = _Saddle(readout, sensor, charges, cells, np.zeros_like(prompt), spreads.light(offsets))
    factor = _move_to_peak(saddle, spreads, offsets, 1e-2 if roughly else _NEAR, _STEP_SHARES)
    widths = (factor[0],) * bool(spreads.yield_shape) + (factor[2],) * (spreads.shapes is not None)
    log_volume = sum(log(width) + LOG_2PI / 2 for width in widths)
    if roughly:
        return np.asarray(saddle.log_density() + spreads.log_density(offsets) + log_volume)
    saddle.step()
    if not spreads.is_spread:
        return saddle.log_density() + saddle.second_order()

    logs, is_wide = log_volume + saddle.second_order(), factor[2] > _WIDE_LOGIT
    for own, rule in ((~is_wide, _ONE_NODE if spreads.shapes is None else _HERMITE), (is_wide, _LONG_HERMITE)):
        if own.any():
            logs[own] += _over_spreads(saddle.at(own), spreads.at(own), offsets[:, own], factor[:, own], rule)
    return np.asarray(logs)


def _move_to_peak(saddle: _Saddle, spreads: _Spreads, offsets: Floats, near: float, shares: list[float]) -> Floats:
    """Move the saddlepoint and the offsets to their joint peak, in place. Returns the offsets' Cholesky factor."""
    factor = np.zeros((3, *saddle.late_tilt.shape))
    for done, share in enumerate(shares, 1):
        # Where afterpulses drown the late light, the offsets' slope is of no use until the saddlepoint has settled.
        for _ in range(3 * (spreads.is_spread and share < 1)):
            saddle.step(share**0.25)
        length = saddle.step(share)
        if spreads.is_spread:
            step, moved, factor = spreads.newton(offsets, saddle)
            # The offsets are held fixed while the saddlepoint is far from converged.
            offsets += share * np.clip(step, -0.5, 0.5) * (length < 0.02 * saddle.cells.sum(axis=0))
            saddle.light = spreads.light(offsets)
            saddle.update()
            length = length + moved
        if length.max(initial=0.0) < near:
            return factor
        # Entries far from the light take several times as many steps, and go on alone.
        if (left := ~(length < near / 100)).size > _FEW_ENTRIES and left.mean() < 0.5:
            some, own = saddle.at(left), offsets[:, left]
            factor[:, left] = _move_to_peak(some, spreads.at(left), own, near, shares[done:])
            saddle.cells[:, left], saddle.late_tilt[left] = some.cells, some.late_tilt
            saddle.light[:, left], offsets[:, left] = some.light, own
            saddle.update()
            return factor
    raise AccuracyError("The photoelectron model did not settle. Check for a cut or a prior far from the total.")


def _over_spreads(saddle: _Saddle, spreads: _Spreads, offsets: Floats, factor: Floats, rule: Floats) -> Floats:
    """The log of the mean first-order density around the joint peak, with this rule for the fraction."""
    peak, sums = saddle.log_density() + spreads.log_density(offsets), np.zeros_like(saddle.late_tilt)
    pairs = np.array(list(product(_HERMITE if spreads.yield_shape else _ONE_NODE, rule)))
    # With few entries, several nodes are solved at once, along an axis after the windows'.
    for part in slices(len(pairs), _ENTRIES_AT_ONCE // peak.size):
        (first, one), (second, other) = pairs[part].transpose(1, 2, 0)[..., None]
        node = offsets[:, None] + first * factor[:2, None]
        node[1] += second * factor[2]
        charges, cells = saddle.charges[:, None], saddle.cells[:, None].repeat(len(first), axis=1)
        tilts = np.tile(saddle.late_tilt, (len(first), 1))
        near = _Saddle(saddle.readout, saddle.sensor, charges, cells, tilts, spreads.light(node))
        near.step()
        for _ in range(_MOST_NODE_STEPS):
            if near.step().max() < _NEAR_NODE:
                break
        logs = near.log_density() + spreads.log_density(node) - peak + (first**2 + second**2) / 2
        sums += (one * other / (2 * np.pi) * np.exp(np.minimum(logs, 50.0))).sum(axis=0)
    return peak + log(sums)


def log_total_density(readout: Readout, sensor: Sensor, light: Light, total: Floats) -> Floats:
    """The log density of the total. It does not depend on how the light is split, so all light is taken as late."""
    readout = Readout(readout.per_count, 1.0, readout.prompt + readout.late)
    sensor = Sensor(sensor.crosstalk, sensor.afterpulse, 0.0, sensor.dark)
    late = Light(light.mean, np.full_like(light.mean, 1e-20), None, light.yield_spread)
    return log_joint_density(readout, sensor, late, np.zeros(1), total) + LOG_2PI / 2
