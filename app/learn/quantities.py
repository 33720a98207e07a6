"""The numbers that a lesson's text may quote and its challenge may test."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import psdcore
from psdcore import Scenario

from ..text.words import from_log, number, share


class Quantities:
    """The quantities of one scenario, each computed on first use."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    @cached_property
    def result(self) -> psdcore.Evaluation:
        return psdcore.evaluate(self.scenario)

    @cached_property
    def scan(self) -> psdcore.Scan:
        return psdcore.scan(self.scenario, [self.scenario.total])

    @cached_property
    def above_total(self) -> psdcore.Spectrum:
        total, top = self.scenario.total, psdcore.total_range(self.scenario)[1]
        return psdcore.spectrum(
            self.scenario, [total, min(1.2 * max(top, total), self.scenario.noise.max_total + 1e-9)]
        )

    @cached_property
    def energy_moments(self) -> tuple[float, float]:
        """The mean and sd of the energy under the background's posterior."""
        found = psdcore.posterior(self.scenario, points=400).background
        energy = np.concatenate([found.energy, found.line_energy])
        weights = np.concatenate(
            [np.exp(found.log_density) * np.gradient(found.energy), np.exp(found.log_line_probability)]
        )
        mean = np.average(energy, weights=weights)
        return float(mean), math.sqrt(np.average((energy - mean) ** 2, weights=weights))

    @cached_property
    def log_ideal(self) -> float:
        rivals = psdcore.rival_results(self.scenario, self.result)
        if not rivals and psdcore.sensor_yields(self.scenario):
            return psdcore.noise_costs(self.scenario).without_all.log_background
        return next(iter(rivals.values()), self.result).log_background

    @cached_property
    def yields(self) -> psdcore.SensorYields:
        """The sensor's yields, which are NaN without photoelectron noise."""
        return psdcore.sensor_yields(self.scenario) or psdcore.SensorYields(math.nan, math.nan, math.nan)

    def fraction(self, role: str, moment: str) -> float:
        return (
            float(getattr(getattr(self.scan, role), moment)[0] / self.scenario.total)
            if self.scenario.total
            else math.nan
        )

    def value(self, name: str) -> float:
        """The value of a quantity or of a field. It is a log if `from_log` or `share` writes it."""
        if name in QUANTITIES:
            return float(QUANTITIES[name].compute(self))
        value = psdcore.value_at(self.scenario, name)
        value = getattr(value, "value", value)
        return value if isinstance(value, float) else math.nan

    def text(self, name: str) -> str:
        return QUANTITIES[name].write(self.value(name)) if name in QUANTITIES else number(self.value(name))

    def limit_text(self, name: str, limit: float) -> str:
        return f"{limit:.0%}" if name in QUANTITIES and QUANTITIES[name].write is share else number(limit)

    def compared(self, name: str, limit: float) -> float:
        """A number that is above 0 if the quantity is above the limit, and below 0 if it is below."""
        if name in QUANTITIES and QUANTITIES[name].write in (from_log, share):
            limit = math.log(limit) if limit > 0 else -math.inf
        return self.value(name) - limit


def _three_digits(value: float) -> str:
    return number(value, 3)


@dataclass(frozen=True)
class Quantity:
    label: str
    compute: Callable[[Quantities], float]
    write: Callable[[float], str] = _three_digits


_YEAR = 365.25 * 86400
QUANTITIES = {
    "threshold": Quantity("Threshold", lambda of: of.result.threshold, number),
    "acceptance": Quantity("Signal acceptance", lambda of: of.result.log_signal, share),
    "leakage": Quantity("Leakage", lambda of: of.result.log_background, from_log),
    "figure_of_merit": Quantity("Figure of merit", lambda of: of.result.figure_of_merit),
    "signal_fraction": Quantity("The signal's mean fraction", lambda of: of.fraction("signal", "mean")),
    "background_fraction": Quantity("The background's mean fraction", lambda of: of.fraction("background", "mean")),
    "signal_width": Quantity("Sd of the signal's fraction", lambda of: of.fraction("signal", "sd")),
    "background_width": Quantity("Sd of the background's fraction", lambda of: of.fraction("background", "sd")),
    "separation": Quantity(
        "Distance between the mean fractions",
        lambda of: abs(of.fraction("signal", "mean") - of.fraction("background", "mean")),
    ),
    "energy_mean": Quantity("The background's mean energy", lambda of: of.energy_moments[0]),
    "energy_sd": Quantity("Sd of the background's energy", lambda of: of.energy_moments[1]),
    "ideal_leakage": Quantity("Leakage with ideal counting", lambda of: of.log_ideal, from_log),
    "excess_over_ideal": Quantity(
        "Leakage over the ideal", lambda of: of.result.log_background - of.log_ideal, from_log
    ),
    "scaled_energy": Quantity("Scaled energy", lambda of: psdcore.scaled_energy(of.scenario)),
    "gross_yield": Quantity("Gross light yield", lambda of: of.yields.gross),
    "excess_noise_factor": Quantity("Excess noise factor", lambda of: of.yields.excess_noise_factor),
    "effective_yield": Quantity(
        "Primary yield over the excess noise factor", lambda of: of.yields.primary / of.yields.excess_noise_factor
    ),
    "events_needed": Quantity("Events to simulate", lambda of: math.log(100) - of.result.log_background, from_log),
    "years_needed": Quantity(
        "Years at a million events a second",
        lambda of: math.log(100 / 1e6 / _YEAR) - of.result.log_background,
        from_log,
    ),
    "leaked_events": Quantity(
        "Background events above this total",
        lambda of: of.above_total.log_background[0] + math.log(of.scenario.expected_events("background") or 1),
        from_log,
    ),
    "signal_kept": Quantity("Signal kept above this total", lambda of: of.above_total.log_signal[0], share),
}
