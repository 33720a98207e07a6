"""Grows a model, one shape part or further population at a time, for as long as the events call for it."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...analysis.progress import Progress, subprogress
from ...model.shape import overlap_with_core
from .additions import floor_band, further_bands, host_of, with_new_part
from .band import Band, normal_masses
from .cells import BACKGROUND, SIGNAL
from .likelihood import Model
from .roles import floor_evidence, is_floor
from .seeds import confined

# The log likelihood that a shape part must gain. The background's need less, since missing one understates leakage.
_PART_GAIN = 10.0
_BACKGROUND_PART_GAIN = 6.0
_PURE_PART_GAIN = 4.5
# Two models within this are taken as tied, and the one with more background wins.
_TIE = 4.0
# A floor that the valley shows by this many sd is taken whatever else might fit.
_PLAIN_FLOOR_SD = 3.0
_MOST_PARTS = 4
_MOST_BANDS = 7
_ROUNDS = 16


def grown(first: Model, progress: Progress) -> Model:
    floored, index = _on_a_floor(first, subprogress(progress, 0, 0.4)), len(first.bands)
    if floored and floor_evidence(floored, index) > _PLAIN_FLOOR_SD:
        model = floored
    else:
        model = _extended(first, subprogress(progress, 0.4, 0.9))
        if floored and _merit(floored := _on_cells_of(model, floored)) > _merit(model) - _TIE:
            model = floored
    model = _with_valley_settled(model) if model.cells.has_signal else model
    return _pruned(confined(model).maximised(0.2, 30))


def _on_cells_of(other: Model, model: Model) -> Model:
    """Refit `model` on the cells of `other`, so that their likelihoods can be compared."""
    return Model.of(other.cells, model.bands, model.events).maximised(0.4, 20)


def _tried(start: Model, needed: float) -> Model:
    return start.maximised(0.4, 20, needed=needed)


def _best_with(model: Model, index: int, bands: Iterable[Band], needed: float) -> Model:
    """The best of the model and its refits with each of `bands` at `index`. It may fall short of `needed`."""
    best = model
    for band in bands:
        trial = _tried(model.with_band(index, band), max(needed, best.log_likelihood))
        best = max(best, trial, key=lambda each: each.log_likelihood)
    return best


def _extended(model: Model, progress: Progress) -> Model:
    exhausted: set[int] = set()
    passed_over: list[Model] = []
    for turn in range(_ROUNDS):
        progress(turn / 10)
        gains: dict[Model, float] = {}
        for index in sorted(set(_open_to_parts(model)) - exhausted):
            needed = model.log_likelihood + _part_cost(model, index)
            trial = _best_with(model, index, with_new_part(model, index), needed + 0.8 * max(gains.values(), default=0))
            if trial is not model and _is_within_core(trial.bands[index]):
                needed = model.log_likelihood + _PART_GAIN * _misfit(model)
            if trial.log_likelihood > needed:
                gains[trial] = trial.log_likelihood - needed
            elif not gains:
                exhausted.add(index)
        # A population is freer than a part, and would otherwise take a band's own tail from it.
        handicap = 0.2 * (rival := max(gains.values(), default=0.0))
        for band in further_bands(model) if len(model.bands) < _MOST_BANDS else ():
            needed = model.log_likelihood + _band_cost(model, band) + handicap
            trial = _best_with(model, len(model.bands), [band], needed + rival)
            if trial.log_likelihood < needed + rival:
                continue
            if (as_part := _as_part(trial, len(model.bands))) is not None:
                if (gain := as_part.log_likelihood - model.log_likelihood - _PART_GAIN) > 0:
                    gains[as_part] = gain
                if gains or trial.log_likelihood < needed + _band_cost(model, band):
                    passed_over += [trial] * bool(gains)
                    continue
            gains[trial] = trial.log_likelihood - needed
        if not gains:
            break
        best = max(gains, key=gains.__getitem__)
        # A large change can leave room for what did not fit before.
        if gains[best] > 5 * _PART_GAIN:
            exhausted.clear()
        model = confined(best).maximised(0.4, 20) if len(best.bands) > len(model.bands) else best
    # One population may after all do the work of several parts.
    return max(model, _on_cells_of(model, passed_over[0]), key=_merit) if passed_over else model


def _as_part(model: Model, index: int) -> Model | None:
    """The model with a further population turned into a shape part of the band that it runs along, or None."""
    if (host := host_of(model, index)) is None or host[1].parts > _MOST_PARTS + 2:
        return None
    return model.with_band(*host).without_band(index).maximised(0.4, 20)


def _merit(model: Model) -> float:
    """The log likelihood, less a penalty for each shape part and further population."""
    further = model.bands[1 + model.cells.has_signal :]
    parts = sum(band.parts for band in model.bands if band.kind != "floor")
    return model.log_likelihood - _PART_GAIN * parts - sum(_PART_GAIN + _chance_gain(model, band) for band in further)


def _is_within_core(band: Band) -> bool:
    """Whether a band has just one shape part, which only reshapes the core and adds no tail."""
    profile = band.profile(np.sqrt([band.low * band.high]))
    return band.parts == 1 and bool(overlap_with_core(profile.shifts, profile.scales).min() == 1)


def _open_to_parts(model: Model) -> Iterator[int]:
    for index, band in enumerate(model.bands):
        is_main = index <= model.cells.has_signal
        if band.parts < (_MOST_PARTS if is_main else 3 * (model.counts[:, index].sum() > 300)):
            yield index


def _misfit(model: Model) -> float:
    """The mean χ² of a bin, clipped to [1, 3]. Where no model fits, gains must be that much larger to count."""
    chi_square, used = model.chi_square()
    return float(np.clip(chi_square / (used.sum() + 1), 1, 3))


def _part_cost(model: Model, index: int) -> float:
    of_background = _PURE_PART_GAIN if model.cells.shows_leakage else _BACKGROUND_PART_GAIN
    return (of_background if index == BACKGROUND else _PART_GAIN) * _misfit(model)


def _chance_gain(model: Model, band: Band) -> float:
    """The log likelihood that a population gains by chance: about a half for its free number in each row."""
    return 0.5 * float(model.cells.allows(len(model.bands), band).sum())


def _band_cost(model: Model, band: Band) -> float:
    return (_PART_GAIN + _chance_gain(model, band)) * _misfit(model)


def _on_a_floor(first: Model, progress: Progress) -> Model | None:
    """The model grown with a flat floor across the valley, or None if the events show no floor.

    This is tried first, since broad shape parts of the signal would otherwise absorb the floor piece by piece.
    """
    for floor in floor_band(first) if first.cells.has_signal else ():
        index = len(first.bands)
        trial = first.with_band(index, floor).maximised(0.4, 30)
        if is_floor(trial, index) and is_floor(trial := _extended(trial, progress), index):
            return trial
    return None


def _with_valley_settled(model: Model) -> Model:
    """Try moving each shape part that fills the valley to the other main band. The background wins ties."""
    for index in (BACKGROUND, SIGNAL):
        for part in reversed(range(model.bands[index].parts)):
            if model.bands[1 - index].parts <= _MOST_PARTS and _fills_valley(model, index, part):
                needed = model.log_likelihood + (_TIE if index == BACKGROUND else -_TIE)
                trial = model.with_band(index, model.bands[index].without_part(part)).maximised(1, 6)
                trial = _best_with(trial, 1 - index, with_new_part(trial, 1 - index), needed - 3 * _TIE)
                if trial.log_likelihood > needed - 3 * _TIE:
                    trial = trial.maximised(0.1, 30, needed=needed)
                model = trial if trial.log_likelihood > needed else model
    return model


def _fills_valley(model: Model, index: int, part: int) -> bool:
    """Whether a shape part has over 3 events between the main bands, in bins where it gives over a fifth of all."""
    cells = model.cells
    profiles = [band.profile(cells.total) for band in model.bands[:2]]
    its = normal_masses(cells.edges, *(each[part + 1] for each in profiles[index].normals()))[0]
    its *= (model.counts[:, index] * profiles[index].weights[part + 1])[:, None]
    sides = [(cells.fractions - each.mean[:, None]) / each.sd[:, None] * cells.sign for each in profiles]
    return bool(its[(sides[BACKGROUND] > 2) & (sides[SIGNAL] < -2) & (its > 0.2 * model.expected)].sum() > 3)


def _pruned(model: Model) -> Model:
    """The model without the populations and shape parts that later additions made needless."""
    for index in reversed(range(1 + model.cells.has_signal, len(model.bands))):
        needed = model.log_likelihood - _band_cost(model, model.bands[index])
        # An island stands out in the spectrum, which the likelihood leaves free, and a floor wins ties.
        if model.bands[index].kind not in ("island", "floor"):
            trial = _tried(model.without_band(index), needed)
            if trial.log_likelihood < needed and (as_part := _as_part(model, index)):
                # Its free numbers follow the band's fluctuations, and so gain more than their share.
                trial, needed = as_part, needed - _chance_gain(model, model.bands[index]) / 2
            model = trial if trial.log_likelihood > needed else model
    for index in (index for index, band in enumerate(model.bands) if band.kind != "floor"):
        for part in reversed(range(model.bands[index].parts)):
            # A part of the background that won a tie must not lose it again here.
            needed = model.log_likelihood - (1 if index == BACKGROUND else _PART_GAIN / 2)
            trial = _tried(model.with_band(index, model.bands[index].without_part(part)), needed)
            model = trial if trial.log_likelihood > needed else model
    return model
