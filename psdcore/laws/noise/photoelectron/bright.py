"""The law of the prompt charge where there are too many counts to add up, from its saddlepoint density."""

from collections.abc import Callable
from copy import copy

import numpy as np

from ....model.response import Light, Response
from ....numerics.arrays import Floats, Indices, slices
from ....numerics.panels import Panels
from ....numerics.piecewise import PiecewiseDensities
from ....numerics.quadrature import Integrals, integrate
from ...base import Component
from ...mesh import energy_panels, log_ceilings, log_prior, means_around, rule_for
from .readout import Readout
from .saddlepoint import log_joint_density, log_total_density
from .sensor import Sensor

_BAND_SD = 8.5
_TOLERANCE = 1e-7
_DIM_LIGHT_SHARE = 0.2


class BrightLaw(Component):
    """The saddlepoint density, integrated over energy. `response` gives the primary photoelectrons."""

    def __init__(self, readout: Readout, sensor: Sensor, response: Response, totals: Floats) -> None:
        self._readout, self._sensor, self._response, self._all_totals = readout, sensor, response, totals
        self._own = np.arange(totals.size)
        self._shared: list[tuple[PiecewiseDensities, Floats]] = []
        """The densities and their moments at all the original totals. Copies made by `select` share them."""

    @property
    def log_evidence(self) -> Floats:
        return np.asarray(self._mixed[1][0, self._own])

    def moments(self) -> tuple[Floats, Floats]:
        return self._mixed[1][1, self._own], self._mixed[1][2, self._own]

    def select(self, rows: Indices) -> BrightLaw:
        some = copy(self)
        some._own = self._own[rows]
        return some

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        rows, signs = np.tile(self._own, len(thresholds)), np.tile(sign, len(thresholds))
        logs = self._mixed[0].log_tails(rows, thresholds.ravel(), signs).reshape(thresholds.shape)
        return np.asarray(np.minimum(logs - self.log_evidence, 0.0))

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        """The share from beyond tabulated curves is taken at the threshold, or at the band's mean if that passes."""
        logs, response = self.log_tail(threshold[None], sign)[0], self._response
        if not response.tables:
            return logs, np.zeros_like(logs)
        found = self._over_energy(sign * np.maximum(sign * threshold, sign * self.moments()[0]), self._own)
        outside = response.beyond_tables((found.panels.low + found.panels.high) / 2)
        return logs, np.bincount(found.panels.row, np.exp(found.log_shares[0]) * outside).astype(float)

    def log_density(self, prompt: Floats) -> Floats:
        return self._log_joint(self._own, prompt) - self.log_evidence

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return log_total_density(self._readout, self._sensor, self._response.light(energy), self._all_totals[self._own])

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        densities, ones = self._at_deposits(energy), np.ones(energy.size)
        logs = densities.log_tails(np.arange(energy.size), threshold * ones, sign * ones)
        return np.asarray(np.minimum(logs - densities.moments()[0], 0.0))

    @property
    def _mixed(self) -> tuple[PiecewiseDensities, Floats]:
        if not self._shared:
            response, totals = self._response, self._all_totals
            likeliest = np.clip(self._sensor.primaries(totals), *response.mean_range) / response.light_yield
            densities = self._densities(
                self._log_joint, response.scaled_light(likeliest), totals, np.full_like(totals, _TOLERANCE)
            )
            self._shared.append((densities, densities.moments()))
        return self._shared[0]

    def _at_deposits(self, energy: Floats) -> PiecewiseDensities:
        total = self._all_totals[self._own]

        def log_density(row: Indices, prompt: Floats) -> Floats:
            return log_joint_density(self._readout, self._sensor, self._response.light(energy[row]), prompt, total)

        light = self._response.light(energy)
        # A deposit far too dim for the total gives it by a few long chains of cross-talk, where the expansion is rough.
        is_dim = light.mean < _DIM_LIGHT_SHARE * self._sensor.crosstalk * total
        return self._densities(log_density, light, total.repeat(energy.size), np.where(is_dim, 0.1, _TOLERANCE))

    def _densities(
        self, log_density: Callable[[Indices, Floats], Floats], light: Light, totals: Floats, tolerance: Floats
    ) -> PiecewiseDensities:
        """Densities whose first pieces are the band, and one on each side up to a nearly empty window."""
        mean, sd = rough_band(self._readout, self._sensor, light, totals)
        most, margin = totals / (1 + self._sensor.afterpulse), 10 * np.sqrt(self._readout.total_variance(totals))
        inner = np.clip([mean - _BAND_SD * sd, mean + _BAND_SD * sd], [mean / 8], [most - (most - mean) / 8])
        first, last = np.minimum(0.02 * most, inner[0]), np.maximum(0.98 * most, inner[1])
        breaks = np.stack([first, *inner, last], axis=1)
        return PiecewiseDensities(log_density, breaks, np.array([0 * totals, most]), margin, tolerance)

    def _log_joint(self, row: Indices, prompt: Floats) -> Floats:
        flat, rows = prompt.ravel(), np.tile(row, len(prompt))
        parts = slices(flat.size, 256 if self._response.cells or self._response.prior.lines().x.size < 200 else 16)
        return np.concatenate([self._over_energy(flat[part], rows[part]).log_total for part in parts]).reshape(
            prompt.shape
        )

    def _over_energy(self, prompt: Floats, rows: Indices) -> Integrals:
        readout, sensor, response, totals = self._readout, self._sensor, self._response, self._all_totals[rows]
        primaries = sensor.primaries(totals)
        variance = (sensor.variance_per_cell * totals + readout.total_variance(totals)) / sensor.gain**2
        sd = np.sqrt(variance + (response.yield_spread * primaries) ** 2)

        def log_peaks(light: Light, row: Indices) -> Floats:
            # Where the fraction changes across a panel, an energy inside it may lie nearer to the charge.
            centres = rough_band(readout, sensor, light, totals[row])[0]
            charge = centres + prompt[row] - np.clip(prompt[row], centres.min(axis=0), centres.max(axis=0))
            charge = np.clip(charge, np.minimum(prompt[row], centres), np.maximum(prompt[row], centres))
            return log_joint_density(readout, sensor, light, charge, totals[row], roughly=True)

        def integrand(some: Panels, energy: Floats) -> tuple[Floats, Floats]:
            light = response.light_on(some, energy)
            logs = log_joint_density(readout, sensor, light, prompt[some.row], totals[some.row])
            return logs + log_prior(response, some, energy), energy[:, :0]

        panels = energy_panels(response, means_around(primaries, sd))
        ceilings, rule = log_ceilings(response, panels, log_peaks, 0), rule_for(response, sd, order=8)
        return integrate(integrand, panels, 0, rule=rule, log_ceilings=ceilings, cells=response.cells, tolerance=2e-6)


def rough_band(readout: Readout, sensor: Sensor, light: Light, totals: Floats) -> tuple[Floats, Floats]:
    """The approximate mean and sd of the prompt charge, given the total."""
    share = sensor.prompt_share(sensor.primaries(totals) + 1, light.fraction)
    variance = share * (1 - share) * totals * (sensor.variance_per_cell + readout.per_count)
    variance += (1 - share) ** 2 * readout.prompt + share**2 * readout.late
    if light.fraction_spread is not None:
        variance += (light.fraction_spread * totals) ** 2
    return share * totals, np.sqrt(variance)
