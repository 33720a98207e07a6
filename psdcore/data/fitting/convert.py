"""From the fitted bands to a scenario that the ordinary engine evaluates.

Bands cannot tell the light yield or the yield factors, so those are 1 and energy is in the total's unit. The engine
mixes a band over the energy's posterior, which moves it a little, so the tables are adjusted to give the fitted band.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...model.fields import HUGE, rounded
from ...model.paths import ROLES, short_path
from ...model.shape import ShapePart
from ...numerics.arrays import Floats
from ...scenario.scenario import Scenario
from .band import Band
from .likelihood import Model
from .populations import FoundPopulation, members, spectra
from .tables import Tables, table, table_totals, tables_of
from .uncertainties import uncertainties_of, with_shapes_held
from .widths import NOISE_KEYS, split

_ADJUSTMENTS = 4
_SHIFTED_ONE_SD = ShapePart.model_validate({"weight": 0, "shift": 1, "scale": 1})


def scenario_of(
    model: Model, populations: Sequence[FoundPopulation], covariance: Floats, baselines: tuple[float, float] | None
) -> Scenario:
    """The fitted scenario, given the parameters' `covariance` and, if measured, both windows' baseline variances."""
    counts, edges = spectra(model, populations), model.cells.total_edges
    classes = {role: members(populations, role) for role in ROLES}
    tables = [
        tables_of(model, index, short_path(f"{role}.{place}."), populations[index], counts[index], is_main=not place)
        for role, indices in classes.items()
        for place, index in enumerate(indices)
    ]
    of_cores = with_shapes_held(model, covariance)
    slopes = np.concatenate([each.slopes[:, 1] for each in tables])
    errors = np.sqrt(np.einsum("ip,pq,iq->i", slopes, of_cores, slopes))
    mains = [model.bands[indices[0]] for indices in classes.values()]
    both = np.sqrt(counts[classes["signal"][0]] * counts[classes["background"][0]])
    fields: dict[str, Any] = {
        "total": rounded(model.total_quantiles(both, [0.5])[0], 3),
        "region": {"low": edges[0], "high": edges[-1]},
    }
    fields |= _side_and_cut(model, populations, mains, fields["total"])

    variances, widths = np.concatenate([each.core.sd**2 for each in tables]), None
    for step in range(_ADJUSTMENTS + 1):
        widths = split(
            np.vstack([each.terms for each in tables]), variances, errors, widths if step > 1 else None, baselines
        )
        for each, spreads in zip(tables, _apart(widths.spreads, tables), strict=True):
            each.spreads = spreads
        fields["noise"] = {"kind": "gaussian"} | {
            key: rounded(min(value, HUGE), 5) for key, value in zip(NOISE_KEYS, widths.noise, strict=True)
        }
        for role in ROLES:
            own = [each for each in tables if each.found.role == role]
            fields[role] = [each.population(widths.noise, edges[[0, -1]], is_alone=len(own) == 1) for each in own]
        if step < _ADJUSTMENTS:
            _adjust(Scenario.from_dict(fields), tables, widths.noise)
    assert widths is not None
    for population, each in zip((*fields["signal"], *fields["background"]), tables, strict=True):
        population["shape"] = each.shape()
    return Scenario.from_dict(fields | uncertainties_of(tables, widths, of_cores, covariance))


def _apart(joined: Floats, tables: Sequence[Tables]) -> list[Floats]:
    return np.split(joined, np.cumsum([each.totals.size for each in tables])[:-1])


def _adjust(scenario: Scenario, tables: Sequence[Tables], noise: Floats) -> None:
    """One step towards tables with which the engine gives the fitted cores and spectra."""
    for member, each in zip(scenario.members(), tables, strict=True):
        totals, size = np.append(each.totals, each.centres), each.totals.size
        law = member.law(scenario.effective_noise, totals)
        mean, sd = (moment[:size] / each.totals for moment in law.moments())
        if each.band.parts:
            shifted = scenario.noise.band_laws(member.response, each.totals, [_SHIFTED_ONE_SD])[1].moments()[0]
            each.unmixed = np.clip(((shifted / each.totals - mean) / sd) ** 2, 0.05, 1)
        moved = each.fractions + each.core.mean - mean
        each.fractions = np.clip(moved, each.core.mean - each.core.sd, each.core.mean + each.core.sd)
        each.terms *= np.clip((sd**2 - each.spreads) / (each.terms @ noise), 0.8, 1.25)[:, None]
        smeared = np.exp(law.log_evidence[size:]) * member.population.rate
        each.heights = np.clip(each.heights * each.density / smeared, each.density / 4, 2 * each.density)
        if each.band.low > 1.02 * scenario.region.edges()[0]:
            # Keep the number of events, which would grow where a spectrum starts more steeply than the noise allows.
            widths = np.gradient(np.concatenate([[each.band.low], each.centres, [each.band.high]]))[1:-1]
            each.heights *= (each.density @ widths) / (each.heights @ widths)


def _side_and_cut(
    model: Model, populations: Sequence[FoundPopulation], mains: Sequence[Band], total: float
) -> dict[str, Any]:
    """The signal's side, and a cut equally many sd from both main bands, with a far edge before any other band."""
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
        if each.role != "signal" and all(sign * (each.fraction - kept.fraction) > 2 * each.sd for kept in signals)
    ]
    if beyond:
        edge = np.maximum(np.min(sign * np.array(beyond), axis=0), sign * signal[0] + 4 * signal[1])
        cut["far_edge"] = table(totals, np.clip(sign * edge, -1, 2), 4)
    return {"signal_side": "above" if sign > 0 else "below", "cut": cut}
