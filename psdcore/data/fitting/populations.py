"""What each fitted population is called, and whether it is signal, background or left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import FitError
from ...model.paths import ROLES
from ...model.problems import suggestion
from ...numerics.arrays import Floats
from ...results import Result
from .cells import BACKGROUND
from .likelihood import Model
from .roles import LEFT_OUT, default_role, is_noise

# The sd, in the log of the total, of the kernel that smooths a floor's spectrum.
_FLOOR_SMOOTHING = 0.35


@dataclass(frozen=True)
class FoundPopulation(Result):
    """A population that a fit found.

    Attributes
    ----------
    key : str
        What the fit calls it, such as "signal", "island" or "third band".
    name : str
        Its label in the scenario.
    role : str
        "signal", "background" or "left out".
    events : float
        Its number in the first run, within the fitted range.
    low, high : float
        The totals between which it has events.
    total : float
        Its median total.
    fraction, sd : float
        The mean and the standard deviation of its prompt fraction there.
    """

    key: str
    name: str
    role: str
    events: float
    low: float
    high: float
    total: float
    fraction: float
    sd: float


def found_populations(model: Model) -> tuple[FoundPopulation, ...]:
    """The model's bands as named populations, in the same order, each in its default role."""
    found, seen = [], Counter[str]()
    for index, band in enumerate(model.bands):
        events = model.cells.by_run(model.counts[:, index])
        total = float(model.total_quantiles(events, [0.5])[0])
        mean, sd = (float(each[0]) for each in band.profile(np.array([total])).moments())
        is_main = index <= model.cells.has_signal
        key = ROLES[1 - index] if is_main else _description(model, index, total, sd)
        role = key if is_main else default_role(model, index)
        seen[key] += 1
        key += f" {seen[key]}" * (seen[key] > 1)
        found.append(FoundPopulation(key, key, role, float(events[0].sum()), band.low, band.high, total, mean, sd))
    return tuple(found)


def _description(model: Model, index: int, total: float, sd: float) -> str:
    band = model.bands[index]
    first, last = model.total_quantiles(model.counts[:, index], [0.1, 0.9])
    if band.kind == "floor" and default_role(model, index) == "background":
        return "pile-up"
    if is_noise(model, index):
        return "noise column"
    at = np.array([first, total, last])
    mains = [each.profile(at).moments() for each in model.bands[: 1 + model.cells.has_signal]]
    mean = band.profile(at).moments()[0]
    if np.ptp(mean - mains[BACKGROUND][0]) > 4 * sd:
        return "arc"
    if sd < 0.08 and last < 1.6 * first:
        return "island"
    if sd < 0.08 and all(abs(mean[1] - main[1]) > 2 * (sd + width[1]) for main, width in mains):
        return "third band" if model.cells.has_signal else "side band"
    return "scattered events"


def reassigned(
    populations: Sequence[FoundPopulation], roles: Mapping[str, str], names: Mapping[str, str]
) -> tuple[FoundPopulation, ...]:
    keys = [each.key for each in populations]
    if unknown := [key for key in (*roles, *names) if key not in keys]:
        raise FitError(f'The fit found no population "{str(unknown[0])[:60]}". {suggestion(str(unknown[0]), keys)}')
    if wrong := [role for role in roles.values() if role not in (*ROLES, LEFT_OUT)]:
        raise FitError(f'A population is "signal", "background" or "{LEFT_OUT}", not "{str(wrong[0])[:60]}".')
    return tuple(
        replace(each, role=roles.get(each.key, each.role), name=names.get(each.key, each.name).strip() or each.key)
        for each in populations
    )


def members(populations: Sequence[FoundPopulation], role: str) -> list[int]:
    """The indices of a class's populations in the model, with its main band first."""
    found = [index for index, each in enumerate(populations) if each.role == role]
    return sorted(found, key=lambda index: (populations[index].key != role, -populations[index].events))


def spectra(model: Model, populations: Sequence[FoundPopulation]) -> Floats:
    """Shape (K, rows): each population's events in the first run.

    A pure run measures the background's composition better, and gives its spectrum if the first run has next to none.
    """
    first, *others = model.cells.by_run(model.counts).transpose(0, 2, 1)
    if others:
        rows = members(populations, "background")
        mixed, blend = first[rows], others[0][rows] + 0.05 * first[rows] + 1e-9
        is_mixed = mixed.sum() > 0.02 * first.sum()
        first[rows] = blend * (mixed.sum(axis=0) / blend.sum(axis=0)) if is_mixed else others[0][rows]
    return np.array([_smoothed_events(model, first, index) for index in range(len(first))])


def _smoothed_events(model: Model, events: Floats, index: int) -> Floats:
    """A population's events in each row. Those of a floor or a broad scatter are smoothed.

    These are mostly hidden under the bands, so their ratio to the background is averaged over neighbouring rows.
    """
    if model.bands[index].kind != "floor" and not (model.bands[index].kind == "scatter" and _is_broad(model, index)):
        return np.asarray(events[index])
    logs = np.log(model.cells.runs[0].total)
    kernel = np.exp(-0.5 * ((logs[:, None] - logs) / _FLOOR_SMOOTHING) ** 2)
    allowed = model.cells.by_run(model.frame.allowed)[0, :, index]
    steady = (kernel @ events[index]) / (kernel @ (events[BACKGROUND] * allowed) + 1e-9) * events[BACKGROUND] * allowed
    return np.asarray(steady * events[index].sum() / (steady.sum() + 1e-9))


def _is_broad(model: Model, index: int) -> bool:
    """Whether a population is broad both in the total and in the prompt fraction."""
    at = model.total_quantiles(model.counts[:, index], [0.5])
    own, main = (model.bands[each].profile(at).sd[0] for each in (index, BACKGROUND))
    return bool(own > 2 * main and model.log_span(index) > model.log_span(BACKGROUND) / 2)
