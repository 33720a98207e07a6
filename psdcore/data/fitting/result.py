"""What a fit gives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress

import numpy as np

from ...errors import FitError
from ...model.paths import ROLES
from ...numerics.arrays import Floats, figure_of_merit
from ...results import Result
from ...scenario.scenario import Scenario
from ..waveforms.measured import MeasuredPulses
from .convert import scenario_of
from .diagnosis import goodness_of_fit, variance_inflation
from .likelihood import Model
from .populations import FoundPopulation, members, reassigned
from .pulses import fitted_gates, with_pulses
from .record import counts_of
from .roles import LEFT_OUT


@dataclass(frozen=True, eq=False)
class BandFit(Result):
    """The fitted bands of a run.

    Attributes
    ----------
    low, high : float
        The range of totals that was fitted.
    events : int
        The events in that range, of all runs.
    chi_square : float
        Over the bins that expect at least 5 events.
    degrees_of_freedom : int
        Of that χ².
    populations : tuple of FoundPopulation
        The background's band, the signal's, and any others.
    """

    low: float
    high: float
    events: int
    chi_square: float
    degrees_of_freedom: int
    populations: tuple[FoundPopulation, ...]
    range_notes: tuple[str, ...] = field(repr=False)
    model: Model = field(repr=False)
    pulses: MeasuredPulses | None = field(repr=False)

    @property
    def notes(self) -> tuple[str, ...]:
        """Cautions, in words."""
        return (*self.range_notes, *_notes(self))

    @property
    def signal_side(self) -> str:
        return "above" if self.model.cells.sign > 0 else "below"

    def band(self, role: str, totals: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the prompt fraction in a class's main band."""
        if not (found := members(self.populations, role)):
            raise FitError(f"This fit has no {role}.")
        return self.population_band(found[0], totals)

    def population_band(self, index: int, totals: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the prompt fraction for one of `populations`."""
        return self.model.bands[index].profile(np.asarray(totals, dtype=float)).moments()

    def covariance(self) -> Floats:
        """The covariance of the likelihood's parameters, inflated where the fit misses by more than chance."""
        return np.linalg.inv(self.model.information()) * variance_inflation(self.chi_square, self.degrees_of_freedom)


@dataclass(frozen=True, eq=False)
class Fit(BandFit):
    """The fitted bands of a run, and the scenario that they make.

    Attributes
    ----------
    low, high, events, chi_square, degrees_of_freedom, populations
        As in `BandFit`.
    scenario : Scenario
        The fitted detector, with its uncertainties and what the run can vouch for.
    """

    scenario: Scenario = field(repr=False)

    @property
    def signal_side(self) -> str:
        return self.scenario.signal_side

    def figure_of_merit(self, totals: Floats) -> tuple[Floats, Floats]:
        """The figure of merit at each total, and its standard error."""
        totals, model = np.asarray(totals, dtype=float), self.model
        merit, slopes = figure_of_merit(*(self.band(role, totals) for role in ROLES)), []
        for role, other in (ROLES, ROLES[::-1]):
            index, still = members(self.populations, role)[0], self.band(other, totals)
            band, slope = model.bands[index], np.zeros((model.values.size, totals.size))
            for place, step in enumerate(np.diag(1e-5 * band.typical_steps()), model.places[index].start):
                moved = replace(band, values=band.values + step).profile(totals).moments()
                slope[place] = (figure_of_merit(moved, still) - merit) / step.sum()
            slopes.append(slope)
        return merit, np.sqrt(np.einsum("pi,pq,qi->i", sum(slopes), self.covariance(), sum(slopes)))

    def with_populations(
        self, *, roles: Mapping[str, str] | None = None, names: Mapping[str, str] | None = None
    ) -> Fit:
        """The same fit with other roles ("signal", "background" or "left out") or names, by the populations' keys."""
        populations = reassigned(self.populations, roles or {}, names or {})
        return self if populations == self.populations else with_scenario(replace(self, populations=populations))


def band_fit(
    model: Model, populations: Sequence[FoundPopulation], notes: Iterable[str], pulses: MeasuredPulses | None
) -> BandFit:
    low, high = model.cells.total_edges[[0, -1]].tolist()
    return BandFit(
        low,
        high,
        int(model.cells.counts.sum()),
        *goodness_of_fit(model),
        tuple(populations),
        tuple(notes),
        model,
        pulses,
    )


def with_scenario(fit: BandFit) -> Fit:
    for role in ROLES:
        if not members(fit.populations, role):
            raise FitError(f"At least one population must be {role}.")
    gates = fitted_gates(fit.pulses, fit.populations) if fit.pulses else None
    scenario = scenario_of(fit.model, fit.populations, fit.covariance(), gates.baselines() if gates else None)
    if fit.pulses and gates:
        scenario = with_pulses(scenario, fit.model, fit.populations, fit.pulses, gates)
    about = {
        "status": "derived",
        "source": f"Fitted to {fit.events:,} events.",
        "range": f"Totals from {fit.low:.3g} to {fit.high:.3g}.",
    }
    keys = "prompt_fraction", "fraction_spread", "shape", "prior", "rate"
    paths = [
        "noise",
        "region",
        *["gates"] * bool(gates),
        *(each.path(key) for each in scenario.members() for key in keys if getattr(each.population, key)),
    ]
    run = counts_of(fit.model, fit.populations, 1.0 if scenario.signal_side == "above" else -1.0) | {
        "detector": scenario.detector_digest(),
        "chi_square": round(fit.chi_square, 1),
        "degrees_of_freedom": fit.degrees_of_freedom,
        "cautions": [note[:600] for note in fit.notes],
    }
    sources = [{"field": path, **about} for path in paths]
    scenario = scenario.with_changes({"title": "Fitted detector", "sources": sources, "run": run})
    return Fit(**{each.name: getattr(fit, each.name) for each in fields(BandFit)}, scenario=scenario)


def _notes(fit: BandFit) -> Iterator[str]:
    if (factor := variance_inflation(fit.chi_square, fit.degrees_of_freedom)) > 1:
        yield f"The fit misses by more than chance, so its uncertainties are widened by a factor of {factor**0.5:.2f}."
    if not fit.model.cells.last_is_pure:
        yield (
            "In a mixed run, leaked events hide among the signal. Their number is inferred from the background's band "
            "and the valley, whose doubtful events count as background. A pure background run would show them."
        )
    is_wide = [each.key.startswith("scattered") and each.sd > 3 * fit.populations[0].sd for each in fit.populations]
    scattered = sum(each.events for each in compress(fit.populations, is_wide) if each.role == "signal")
    if scattered and not fit.model.cells.last_is_pure:
        yield (
            f"{scattered:,.0f} widely scattered events count as signal, since the valley does not show them to be "
            "background. If they are its pile-up, make them background."
        )
    for each in fit.populations:
        if each.role == LEFT_OUT:
            yield f"The scenario leaves out {each.events:,.0f} events of the population “{each.name}”."
