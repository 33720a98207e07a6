"""From the fitted bands to a scenario that the ordinary engine evaluates.

Light yield and yield factors are 1, so energy is in the total's unit: bands cannot tell them. The engine mixes a band
over the posterior of the energy, which moves it a little, so its tables are adjusted until it gives the fitted band.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.fields import rounded
from ...model.paths import ROLES, short_path
from ...model.shape import ShapePart
from ...numerics.arrays import Floats
from ...scenario.scenario import Scenario
from .band import Band
from .likelihood import Model
from .populations import FoundPopulation, members, spectra
from .roles import LEFT_OUT
from .spectrum import density_table
from .widths import NOISE_KEYS, Split, noise_terms, split

_MAIN_ROWS = 20
_OTHER_ROWS = 10
_ADJUSTMENTS = 3
_PART_KEYS = "weight", "shift", "scale"
_SHIFTED_ONE_SD = ShapePart.model_validate({"weight": 0, "shift": 1, "scale": 1})


def table(x: Floats, y: Floats, digits: int) -> dict[str, Any]:
    return {"kind": "table", "x": x.tolist(), "y": [rounded(value, digits) for value in y]}


def table_totals(band: Band, rows: int = _MAIN_ROWS) -> Floats:
    rows = min(rows, 4 + round(8 * np.log(band.high / band.low)))
    return np.array([rounded(total, 6) for total in band.table_totals(rows)])


@dataclass(eq=False)
class _Tables:
    """One population, as the scenario will hold it."""

    path: str
    found: FoundPopulation
    band: Band
    totals: Floats
    slopes: Floats
    """Shape (totals, 2, the model's parameters): of the core's mean and variance."""
    centres: Floats
    density: Floats

    def __post_init__(self) -> None:
        self.core = self.band.profile(self.totals)
        self.fractions, self.heights = self.core.mean, self.density
        self.terms = noise_terms(self.totals, self.core.mean)
        self.spreads = np.zeros_like(self.totals)
        self.unmixed = np.ones_like(self.totals)
        """The share of the core's variance that it has at one energy."""

    def population(self, noise: Floats, whole_range: Floats) -> dict[str, Any]:
        # The range's ends are cuts, not ends of the spectrum, which therefore goes on for a few sd.
        ends = np.array([self.band.low, self.band.high])
        reach = 5 * np.sqrt(noise[0] * ends + noise[1:].sum()) * np.isclose(ends, whole_range, rtol=0.02)
        energy = [max(ends[0] - reach[0], 0.0), *self.centres, ends[1] + reach[1]]
        density = np.pad(self.heights, 1, mode="edge")
        prior = {"energy": [rounded(each, 7) for each in energy], "density": [rounded(each) for each in density]}
        return {
            "prompt_fraction": table(self.totals, np.clip(self.fractions, 1e-3, 1 - 1e-3), 6),
            "prior": {"kind": "table", **prior},
            "rate": rounded(np.trapezoid(density, energy), 5),
            "fraction_spread": table(self.totals, np.minimum(np.sqrt(self.spreads), 0.5), 4)
            if self.spreads.any()
            else 0,
            "label": self.found.name if self.found.name != self.found.role else "",
        }

    def shape(self) -> list[dict[str, Any]]:
        """The engine shifts and scales the band at one energy. Mixing over energies adds the rest of its variance."""
        shifts = self.core.shifts / np.sqrt(self.unmixed)
        scales = np.sqrt(np.maximum((self.core.scales**2 - 1) / self.unmixed + 1, 0.01))
        return [
            # The weights are rounded down, so that they cannot pass 1.
            {key: table(self.totals, values, 4) for key, values in zip(_PART_KEYS, part, strict=True)}
            for part in zip(0.9995 * self.core.weights[1:], shifts[1:], scales[1:], strict=True)
        ]


def scenario_of(model: Model, populations: Sequence[FoundPopulation], covariance: Floats) -> Scenario:
    """`covariance` is that of the model's parameters."""
    counts, edges = spectra(model, populations), model.cells.total_edges
    classes = {role: members(populations, role) for role in ROLES}
    tables = [
        _tables(model, index, short_path(f"{role}.{place}."), populations[index], counts[index], is_main=not place)
        for role, indices in classes.items()
        for place, index in enumerate(indices)
    ]
    # With the shapes held, since a core and its parts can trade width without changing the band.
    cores = np.concatenate([np.arange(band.values.size) < sum(band.sizes[:2]) for band in model.bands])
    of_cores = np.zeros_like(covariance)
    of_cores[np.ix_(cores, cores)] = np.linalg.inv(np.linalg.inv(covariance)[np.ix_(cores, cores)])
    slopes = np.concatenate([each.slopes[:, 1] for each in tables])
    errors = np.sqrt(np.einsum("ip,pq,iq->i", slopes, of_cores, slopes))
    mains = [model.bands[indices[0]] for indices in classes.values()]
    both = np.sqrt(counts[classes["signal"][0]] * counts[classes["background"][0]])
    fields: dict[str, Any] = {
        "total": rounded(model.total_quantiles(both, [0.5])[0], 3),
        "region": {"low": edges[0], "high": edges[-1]},
    }
    fields |= _side_and_cut(model, populations, mains, fields["total"])

    for step in range(_ADJUSTMENTS + 1):
        variances = np.concatenate([each.core.sd**2 for each in tables])
        widths = split(np.vstack([each.terms for each in tables]), variances, errors)
        for each, spreads in zip(tables, _apart(widths.spreads, tables), strict=True):
            each.spreads = spreads
        fields["noise"] = {"kind": "gaussian"} | {
            key: rounded(value, 5) for key, value in zip(NOISE_KEYS, widths.noise, strict=True)
        }
        for role in ROLES:
            fields[role] = [each.population(widths.noise, edges[[0, -1]]) for each in tables if each.found.role == role]
        if step < _ADJUSTMENTS:
            _adjust(Scenario.from_dict(fields), tables, widths.noise)
    for population, each in zip((*fields["signal"], *fields["background"]), tables, strict=True):
        population["shape"] = each.shape()
    return Scenario.from_dict(fields | _uncertainties(model, tables, widths, of_cores, covariance))


def _tables(model: Model, index: int, path: str, found: FoundPopulation, events: Floats, *, is_main: bool) -> _Tables:
    band = model.bands[index]
    totals = table_totals(band, _MAIN_ROWS if is_main else _OTHER_ROWS)
    slopes = np.zeros((totals.size, 2, model.values.size))
    slopes[..., model.places[index]] = band.design(totals)[:, :2]
    slopes[:, 1] *= 2 * band.profile(totals).sd[:, None] ** 2
    return _Tables(path, found, band, totals, slopes, *density_table(band, model.cells.total_edges, events))


def _apart(joined: Floats, tables: Sequence[_Tables]) -> list[Floats]:
    return np.split(joined, np.cumsum([each.totals.size for each in tables])[:-1])


def _adjust(scenario: Scenario, tables: Sequence[_Tables], noise: Floats) -> None:
    """One step towards tables with which the engine gives the fitted cores and spectra."""
    for member, each in zip(scenario.members(), tables, strict=True):
        totals, size = np.append(each.totals, each.centres), each.totals.size
        law = member.law(scenario.effective_noise, totals)
        mean, sd = (moment[:size] / each.totals for moment in law.moments())
        if each.band.parts:
            shifted = scenario.noise.shaped_law(member.response, each.totals, _SHIFTED_ONE_SD).moments()[0]
            each.unmixed = np.clip(((shifted / each.totals - mean) / sd) ** 2, 0.05, 1)
        moved = each.fractions + each.core.mean - mean
        each.fractions = np.clip(moved, each.core.mean - each.core.sd, each.core.mean + each.core.sd)
        each.terms *= np.clip((sd**2 - each.spreads) / (each.terms @ noise), 0.8, 1.25)[:, None]
        smeared = np.exp(law.log_evidence[size:]) * member.population.rate
        each.heights = np.clip(each.heights * each.density / smeared, each.density / 4, 2 * each.density)


def _side_and_cut(
    model: Model, populations: Sequence[FoundPopulation], mains: Sequence[Band], total: float
) -> dict[str, Any]:
    """The cut lies as many standard deviations from one main band as from the other. It ends before a band left out."""
    totals = table_totals(max(mains, key=lambda band: band.high / band.low))
    signal, background = (band.profile(totals).moments() for band in mains)
    sign = np.sign(np.interp(total, totals, signal[0] - background[0]))

    def between(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> Floats:
        return np.asarray(np.clip((one[0] * other[1] + other[0] * one[1]) / (one[1] + other[1]), -1, 2))

    cut = {"kind": "fraction", "fraction": table(totals, between(signal, background), 5)}
    signals = [each for each in populations if each.role == "signal" and each.events > 0.01 * populations[1].events]
    beyond = [
        between(signal, band.profile(totals).moments())
        for band, each in zip(model.bands, populations, strict=True)
        if each.role == LEFT_OUT and all(sign * (each.fraction - kept.fraction) > 2 * each.sd for kept in signals)
    ]
    if beyond:
        edge = np.maximum(np.min(sign * np.array(beyond), axis=0), sign * signal[0] + 4 * signal[1])
        cut["far_edge"] = table(totals, np.clip(sign * edge, -1, 2), 4)
    return {"signal_side": "above" if sign > 0 else "below", "cut": cut}


def _uncertainties(
    model: Model, tables: Sequence[_Tables], widths: Split, of_cores: Floats, covariance: Floats
) -> dict[str, Any]:
    """The covariance of the main cores and the noise, and an uncertainty on each source of the background's tail."""
    of_noise = widths.noise_slopes @ np.concatenate([each.slopes[:, 1] for each in tables])
    slopes = {f"noise.{key}": slope for key, slope in zip(NOISE_KEYS, of_noise, strict=True) if slope.any()}
    single, information = [], np.linalg.inv(covariance)
    for each, is_firm in zip(tables, _apart(widths.is_firm * 1.0, tables), strict=True):
        if each.path.count(".") == 1:
            slopes |= {f"{each.path}prompt_fraction.y.{row}": slope for row, slope in enumerate(each.slopes[:, 0])}
            for row in np.flatnonzero(is_firm):
                slope = (each.slopes[row, 1] - each.terms[row] @ of_noise) / (2 * np.sqrt(each.spreads[row]))
                slopes[f"{each.path}fraction_spread.y.{row}"] = slope
        if each.found.role == "background":
            first = model.places[model.bands.index(each.band)].start
            for part in range(each.band.parts):
                odds = first + each.band.part_blocks(part)[0]
                sd = min(information[np.ix_(odds, odds)].sum() ** -0.5, 0.3)
                single.append({"field": f"{each.path}shape.{part}.weight", "sd": rounded(sd, 2), "scale": "relative"})
    matrix = np.array(list(slopes.values()))
    matrix = matrix @ of_cores @ matrix.T
    joint = {"fields": list(slopes), "matrix": [rounded(value, 5) for value in ((matrix + matrix.T) / 2).ravel()]}
    return {"covariance": joint, "uncertainties": single}
