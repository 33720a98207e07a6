"""Simulated runs whose true leakage is known. They are drawn with scipy alone, and not through the engine."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy import optimize, stats

from psdcore import Events, evaluate

LOW, SCALE, HIGH = 200.0, 1200.0, 6000.0
NORMAL = stats.norm()
# Gauss–Legendre nodes for the share of a piled-up event's total that is its own.
_OWN_SHARES, _OWN_WEIGHTS = np.polynomial.legendre.leggauss(400)
_LEAST_OWN_SHARE = 0.2


@dataclass(frozen=True)
class Shape:
    """A mixture, in standard deviations. Lower values lie towards the neutrons, and beyond them."""

    parts: tuple = ((1.0, NORMAL, 1),)
    """Each a weight, a distribution, and −1 if that is mirrored."""

    def draw(self, rng, size):
        chosen = rng.choice(len(self.parts), size, p=[weight for weight, _, _ in self.parts])
        return np.choose(chosen, [sign * law.rvs(size, random_state=rng) for _, law, sign in self.parts])

    def below(self, z):
        return sum(weight * (law.cdf(z) if sign > 0 else law.sf(-z)) for weight, law, sign in self.parts)


def standard(law, sign=1):
    scale = 1 / law.std()
    return Shape(((1.0, law.dist(*law.args, loc=-law.mean() * scale, scale=scale), sign),))


def with_part(weight, law, sign=1):
    return Shape(((1 - weight, NORMAL, 1), (weight, law, sign)))


# A skew-normal of this shape has a skewness of 0.45.
SKEWED_UP, SKEWED_DOWN = (standard(stats.skewnorm(1.983), sign) for sign in (1, -1))
STUDENT = standard(stats.t(8))


def gamma_band(total):
    return 0.83 - 0.01 * np.exp(-total / 800), np.sqrt(0.13 / total + 30 / total**2 + 0.006**2)


def neutron_band(total):
    return 0.75 - 0.09 * np.exp(-total / 2000), np.sqrt(0.2 / total + 25 / total**2 + 0.007**2)


@dataclass(frozen=True)
class Truth:
    gammas: Shape = field(default_factory=Shape)
    neutrons: Shape = field(default_factory=Shape)
    neutron_share: float = 0.4
    pile_up: float = 0.0
    """The chance that late light from a second event is added."""
    trigger: float = 0.0
    """The least prompt integral."""
    extra: Callable | None = None
    """From a generator and the run's size to the prompt and total integrals of a further population."""

    def _class(self, rng, size, shape, band, scale):
        low = LOW / 2 if self.trigger else LOW
        total = stats.truncexpon.rvs((HIGH - low) / scale, low, scale, size, random_state=rng)
        mean, sd = band(total)
        own = np.where(rng.random(size) < self.pile_up, rng.uniform(_LEAST_OWN_SHARE, 1, size), 1)
        prompt = total * own * (mean + sd * shape.draw(rng, size))
        kept = prompt * rng.normal(1, 0.04, size) > self.trigger
        return prompt[kept], total[kept]

    def pure(self, seed, size):
        return Events(*self._class(np.random.default_rng([seed, 1]), size, self.gammas, gamma_band, SCALE))

    def mixed(self, seed, size):
        rng, neutrons = np.random.default_rng([seed, 0]), round(self.neutron_share * size)
        parts = [
            self._class(rng, size - neutrons, self.gammas, gamma_band, SCALE),
            self._class(rng, neutrons, self.neutrons, neutron_band, 0.8 * SCALE),
            *([self.extra(rng, size)] if self.extra else []),
        ]
        return Events(*np.hstack(parts))

    def leakage(self, total, cut):
        mean, sd = gamma_band(total)
        own = _LEAST_OWN_SHARE + (1 - _LEAST_OWN_SHARE) * (_OWN_SHARES + 1) / 2
        piled = _OWN_WEIGHTS @ self.gammas.below((cut / own - mean) / sd) / 2
        return (1 - self.pile_up) * self.gammas.below((cut - mean) / sd) + self.pile_up * piled

    def cut_for(self, total, leakage):
        return optimize.brentq(lambda cut: np.log(self.leakage(total, cut) / leakage + 1e-300), 0.01, 0.85)


def judged(truth, scenario, totals=(500, 1000, 2500), leakages=(1e-2, 1e-3, 1e-4, 1e-7)):
    """Shape (2, totals, leakages): the logs of the predicted leakage and of its limit, over the true leakage.

    NaN where that cut would lie beyond the neutrons' band, and keep under 2% of them.
    """
    logs = np.full((2, len(totals), len(leakages)), np.nan)
    for (row, total), (column, leakage) in product(enumerate(totals), enumerate(leakages)):
        mean, sd = neutron_band(total)
        if truth.leakage(total, mean - 2 * sd) < leakage:
            cut = {"kind": "fraction", "fraction": truth.cut_for(total, leakage)}
            result = evaluate(scenario.with_changes({"total": total, "cut": cut}))
            logs[:, row, column] = np.subtract([result.log_background, result.log_background_limit], np.log(leakage))
    return logs


def third_band(rng, size):
    total = LOW + rng.exponential(SCALE, size // 20)
    return total * rng.normal(0.35, 0.04, total.size), total


def capture_island(rng, size):
    total = rng.normal(520, 45, size // 2)
    return total * rng.normal(0.66, 0.028, total.size), total


def noise_column(rng, size):
    total = LOW + rng.exponential(25, size // 20)
    return total * rng.normal(0.6, 0.2, total.size), total


TRUTHS = {
    "Normal bands": Truth(),
    "Neutrons with a far shoulder of 0.5%": Truth(neutrons=with_part(0.005, stats.norm(-4, 2.5))),
    "Neutrons with a far shoulder of 8%": Truth(neutrons=with_part(0.08, stats.norm(-2.5, 1.8))),
    "Neutrons skewed towards the cut": Truth(neutrons=SKEWED_UP),
    "Neutrons skewed away": Truth(neutrons=SKEWED_DOWN),
    "Gammas skewed towards the cut": Truth(gammas=SKEWED_DOWN),
    "Gammas skewed away": Truth(gammas=SKEWED_UP),
    "Student-t(8) neutrons": Truth(neutrons=STUDENT),
    "Student-t(8) gammas": Truth(gammas=STUDENT),
    "Student-t(8) on both": Truth(STUDENT, STUDENT),
    "A third band of 5%": Truth(extra=third_band),
    "300 gammas to a neutron": Truth(neutron_share=1 / 301),
    "1,000 gammas to a neutron": Truth(neutron_share=1 / 1001),
    "300 neutrons to a gamma": Truth(neutron_share=300 / 301),
    "Pile-up of 0.1%": Truth(pile_up=0.001),
    "Pile-up of 1%": Truth(pile_up=0.01),
    "A trigger threshold": Truth(trigger=170),
    "A capture island": Truth(extra=capture_island),
    "A column of noise": Truth(extra=noise_column),
    "Logistic tails on both": Truth(standard(stats.logistic()), standard(stats.logistic())),
    "Gammas with an exponential tail of 1%": Truth(gammas=with_part(0.01, stats.exponnorm(2), -1)),
    "Neutrons with an exponential far tail of 5%": Truth(neutrons=with_part(0.05, stats.exponnorm(5), -1)),
    "Gammas skewed towards the cut, as a gamma distribution": Truth(gammas=standard(stats.gamma(20), -1)),
    "Neutrons skewed towards the cut, as a gamma distribution": Truth(neutrons=standard(stats.gamma(20))),
    "Both skewed towards the cut, as gamma distributions": Truth(
        standard(stats.gamma(20), -1), standard(stats.gamma(20))
    ),
    "Flat-topped bands": Truth(standard(stats.gennorm(2.5)), standard(stats.gennorm(2.5))),
}
