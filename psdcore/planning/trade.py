"""Trade studies: sweep one or two fields, solve for one, or compare scenarios."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.energy import at_energy, scaled_energy
from ..analysis.inputs import checked_number, checked_numbers
from ..analysis.leaks import MainLeak, main_leak
from ..analysis.progress import Progress, silent, subprogress
from ..errors import PsdError, invalid
from ..model.fields import rounded
from ..model.paths import ROLES, short_path
from ..model.priors import STRENGTH_KEYS
from ..model.problems import suggestion
from ..numerics.arrays import Floats, Indices, slices
from ..numerics.roots import falling_roots
from ..results import Result
from ..scenario.context import stacked
from ..scenario.describe import FieldNode, fields_of
from ..scenario.scenario import Scenario

Hold = Literal["energy", "total"]
MAX_SWEEP = 40_000
_SURVEY_POINTS = 15
_ZOOMS = 3
ENERGY = "energy"
"""Stands for the scaled energy wherever a study takes a field's path."""


@dataclass(frozen=True, eq=False)
class Sweep(Result):
    """Results on a grid of one or two fields.

    Attributes
    ----------
    fields : tuple of str
        The fields' paths.
    values : tuple of ndarray
        Each field's values.
    scaled_energy : float or None
        The energy that was held, if one was.
    total, threshold, log_signal, log_background : ndarray, with an axis for each field
        As in `Evaluation`. A point that is no valid scenario holds NaN.
    problem : str
        Why the first such point is not valid.
    """

    fields: tuple[str, ...]
    values: tuple[Floats, ...]
    scaled_energy: float | None
    total: Floats
    threshold: Floats
    log_signal: Floats
    log_background: Floats
    problem: str


@dataclass(frozen=True, eq=False)
class Solution(Result):
    """The value of a field that gives a target leakage.

    Attributes
    ----------
    field : str
        Its path.
    value : float
        In the field's own unit.
    reached : bool
        If not, `value` is the one in the range that comes nearest.
    scenario : Scenario
        With that value.
    log_signal, log_background : float
        The acceptance and the leakage there.
    survey : Sweep
        The sweep across the range that located it.
    main_leak : MainLeak
        The part of the background that leaks most at `value`. It sets the floor where the target is not reached.
    """

    field: str
    value: float
    reached: bool
    scenario: Scenario
    log_signal: float
    log_background: float
    survey: Sweep
    main_leak: MainLeak


def numeric_fields(scenario: Scenario) -> dict[str, FieldNode]:
    """The fields that a study can vary, by path."""
    nodes = {node.path: node for node in fields_of(scenario) if node.form == "number" and node.value is not None}
    energy = scaled_energy(scenario) or 1.0
    unit = scenario.units.names()["scaled_energy"]
    return {ENERGY: FieldNode(ENERGY, "number", "Scaled energy", unit=unit, value=energy)} | {
        path: node for path, node in nodes.items() if _moves_acceptances(scenario, path)
    }


def _moves_acceptances(scenario: Scenario, path: str) -> bool:
    """Whether a field affects the acceptances. A rate does so only in a class of several populations."""
    keys = path.split(".")
    if keys[0] in ROLES and keys[-1] in ("rate", *STRENGTH_KEYS):
        return len(scenario.members(keys[0])) > 1
    return keys[0] not in ("exposure", "region")


def typical_range(node: FieldNode) -> tuple[float, float]:
    """A range around the field's value in which a sweep is likely to stay valid."""
    if node.value == 0:
        return (0.0, node.slider[1] / 2) if node.slider else (0.0, 1.0)
    if node.domain and node.domain.high <= 1 and "spread" not in node.path and not node.log:
        margin = min(0.05, node.value / 2, (1 - node.value) / 2) * (8 if node.path == "cut.acceptance" else 1)
        return round(max(node.value - margin, node.value / 5), 6), round(
            min(node.value + margin, (4 + node.value) / 5), 6
        )
    low, high = sorted(float(f"{node.value * factor:.3g}") for factor in (0.5, 2))
    return low, min(high, node.domain.high) if node.domain else high


def sweep(
    scenario: Scenario,
    axes: Mapping[str, ArrayLike],
    *,
    hold: Hold = "energy",
    energy: float | None = None,
    progress: Progress = silent,
) -> Sweep:
    """The results at every combination of the values of one or two fields.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    axes : mapping of str to array_like
        The values for each dotted path, with up to 40,000 combinations. The path "energy" is the scaled energy.
    hold : {"energy", "total"}
        By default the scaled energy is held, and the total follows the light. At a fixed total more light means a lower
        energy, and the answer can run backwards.
    energy : float, optional
        The scaled energy to hold. By default, the scenario's.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import psdcore
    >>> found = psdcore.sweep(psdcore.load("paper-gaussian"), {"light_yield": [1, 2]})
    >>> print(found.total, found.log_background.round(1))
    [200. 400.] [-12.6 -23.1]
    """
    if not isinstance(axes, Mapping) or not 1 <= len(axes) <= 2:
        raise invalid("axes", 'must give values for one or two fields, such as {"light_yield": [4, 8]}.')
    axes = {short_path(str(path)): values for path, values in axes.items()}
    held = _held_energy(scenario, tuple(axes), hold, energy)
    values = tuple(checked_numbers(path, each) for path, each in axes.items())
    shape = tuple(each.size for each in values)
    if math.prod(shape) > MAX_SWEEP:
        raise invalid("axes", f"give {math.prod(shape):,} points, and the limit is {MAX_SWEEP:,}. Use fewer values.")

    # No result depends on the sources, and carrying them over to each point takes as long as computing it.
    scenario = scenario.model_copy(update={"sources": ()})
    points = [dict(zip(axes, point, strict=True)) for point in product(*(each.tolist() for each in values))]
    results, problems = np.full((4, len(points)), np.nan), []
    order = _order_of_work(scenario, tuple(axes), values)
    for part in slices(len(points), 1 if scenario.noise.costly else 128):
        progress(part.start / len(points))
        valid = {}
        for index in order[part]:
            try:
                valid[index] = _varied(scenario, points[index], held)
            except PsdError as error:
                problems.append(str(error))
        try:
            results[:, list(valid)] = _results(list(valid.values()))
        except PsdError:
            # Retry one by one, so that a point that cannot be computed does not fail its whole batch.
            for index, varied in valid.items():
                try:
                    results[:, [index]] = _results([varied])
                except PsdError as error:
                    problems.append(str(error))
    if len(problems) == len(points):
        raise PsdError(f"No point of the sweep is a valid scenario. {problems[0]}")
    total, threshold, signal, background = results.reshape(4, *shape)
    return Sweep(tuple(axes), values, held, total, threshold, signal, background, problems[0] if problems else "")


def _order_of_work(scenario: Scenario, paths: tuple[str, ...], values: tuple[Floats, ...]) -> list[int]:
    """The points' indices, with those that share work in a row: a cut's search, or a slow detector's tables."""
    indices = np.arange(math.prod(each.size for each in values)).reshape([each.size for each in values])
    for axis, path in enumerate(paths):
        if scenario.noise.costly and path in ("total", ENERGY):
            # The tables for the highest total serve all the others.
            return list(np.moveaxis(indices.take(np.argsort(-values[axis]), axis), axis, -1).ravel().tolist())
    return list(indices.ravel("F" if paths[-1].startswith("cut.") else "C").tolist())


def _held_energy(scenario: Scenario, paths: tuple[str, ...], hold: Hold, energy: float | None) -> float | None:
    known = numeric_fields(scenario)
    for path in paths:
        if path not in known:
            raise invalid(str(path)[:80], f"is not a number that a study can vary. {suggestion(path, known)}")
    if hold not in ("energy", "total"):
        raise invalid("hold", 'must be "energy" or "total".')
    if {"total", ENERGY} <= set(paths):
        raise invalid("axes", "cannot hold both the total and the energy, since each sets the other.")
    if hold == "total" or {"total", ENERGY} & set(paths):
        if energy is not None:
            raise invalid("energy", "cannot be held while the total is held or swept, or the energy is swept.")
        return None
    return scaled_energy(scenario) if energy is None else checked_number("energy", energy, least=0)


def _varied(scenario: Scenario, point: Mapping[str, float], held: float | None) -> Scenario:
    changes = {path: value for path, value in point.items() if path != ENERGY}
    if "total" in changes and scenario.noise.is_discrete:
        changes["total"] = round(changes["total"])
    varied, energy = scenario.with_changes(changes), point.get(ENERGY, held)
    return varied if energy is None else at_energy(varied, energy)


def _results(scenarios: Sequence[Scenario]) -> Floats:
    """Shape (4, scenarios): the total, the threshold and both log acceptances."""
    # Scenarios are computed together, since one alone takes mostly overhead. A search serves only one cut rule.
    groups: dict[object, list[int]] = {}
    for index, each in enumerate(scenarios):
        groups.setdefault(index if each.pileup else each.cut.solved and each.cut, []).append(index)
    results = np.empty((4, len(scenarios)))
    for group in groups.values():
        cuts = [scenarios[index].cut for index in group]
        contexts = [scenarios[index].context(np.array([scenarios[index].total])) for index in group]
        whole = stacked(contexts)
        if cuts[0].solved:
            thresholds = cuts[0].thresholds(whole)
        else:
            thresholds = np.concatenate([cut.thresholds(each) for cut, each in zip(cuts, contexts, strict=True)])
        logs = [whole.law(role).log_pass(thresholds[None], whole.side)[0] for role in ROLES]
        results[:, group] = whole.totals, thresholds, *logs
    return results


def solve(
    scenario: Scenario,
    field: str,
    leakage: float,
    *,
    bounds: tuple[float, float] | None = None,
    hold: Hold = "energy",
    energy: float | None = None,
    progress: Progress = silent,
) -> Solution:
    """The value of one field that gives a target leakage.

    Of several, it is the one nearest to the present value. It lies on the side that meets the target.

    Parameters
    ----------
    scenario : Scenario
        Its cut must not be of kind "leakage".
    field : str
        A dotted path, or "energy" for the scaled energy.
    leakage : float
        The target, as a plain probability.
    bounds : (float, float), optional
        The values to search. By default, a wide range around the present one.
    hold : {"energy", "total"}
        As in `sweep`.
    energy : float, optional
        The scaled energy to hold. By default, the scenario's.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Solution

    Examples
    --------
    >>> import psdcore
    >>> found = psdcore.solve(psdcore.load("paper-gaussian"), "light_yield", 1e-9)
    >>> found.reached, round(found.value, 2)
    (True, 1.77)
    """
    goal = math.log(checked_number("leakage", leakage, least=1e-300, most=1))
    field = short_path(str(field))
    held = _held_energy(scenario, (field,), hold, energy)
    if scenario.cut.kind == "leakage":
        raise invalid("cut.kind", "already fixes the leakage, whatever the field. Choose another cut rule.")
    node = numeric_fields(scenario)[field]
    low, high = checked_numbers("bounds", bounds)[[0, -1]] if bounds is not None else _wide_range(node)
    if low >= high:
        raise invalid("bounds", "must be a lower value and then a higher one.")

    def spaced(first: float, last: float, count: int) -> Floats:
        return np.geomspace(first, last, count) if low > 0 and high > 5 * low else np.linspace(first, last, count)

    def across(values: ArrayLike, within: Progress = silent) -> Sweep:
        return sweep(scenario, {field: values}, hold=hold, energy=energy, progress=within)

    def miss_at(value: float) -> float:
        progress(0.8)
        return float(max(across([value]).log_background[0] - goal, -1e4))

    closest = survey = across(spaced(low, high, _SURVEY_POINTS), subprogress(progress, 0, 0.6))
    for zoom in range(_ZOOMS + 1):
        grid, miss = closest.values[0], np.maximum(closest.log_background - goal, -1e4)
        crossings = np.flatnonzero(((miss[:-1] > 0) != (miss[1:] > 0)) & ~np.isnan(miss[:-1] + miss[1:]))
        nearest = int(np.nanargmin(np.abs(miss)))
        around = [max(nearest - 1, 0), min(nearest + 1, grid.size - 1)]
        # The target may lie in a dip between two points, or just short of where the scenario turns invalid.
        if crossings.size or zoom == _ZOOMS or (nearest in around and not np.isnan(miss[around]).any()):
            break
        closest = across(
            np.union1d(spaced(grid[around[0]], grid[around[1]], 8), grid[nearest]), lambda _: progress(0.7)
        )

    value = float(grid[nearest])
    if crossings.size:
        cell = crossings[np.abs(grid[crossings] - node.value).argmin()]
        value = _crossing(miss_at, grid[cell : cell + 2], miss[cell : cell + 2])
    found = _varied(scenario, {field: value}, held)
    _, _, signal, background = _results([found])[:, 0]
    value = found.total if field == "total" else value
    return Solution(
        field, value, bool(crossings.size), found, float(signal), float(background), survey, main_leak(found)
    )


def _crossing(miss_at: Callable[[float], float], ends: Floats, misses: Floats) -> float:
    """The value at which the target is just met, rounded to 8 digits if it then still is."""
    towards = 1.0 if misses[0] > 0 else -1.0
    low, high = np.sort(towards * ends)[:, None]
    scale = (high - low) / np.ptp(misses)

    def excess(_: Indices, x: Floats) -> Floats:
        return np.array([miss_at(towards * x[0]) + 5e-7])

    guess, resolution = low + scale * misses.max(), 1e-8 * np.abs(ends).max()
    value = towards * float(
        falling_roots(excess, guess, scale, bracket=(low, high), close=2e-7, resolution=resolution)[0]
    )
    return short if -1e-6 < miss_at(short := rounded(value, 8)) < -1e-7 else value


def _wide_range(node: FieldNode) -> tuple[float, float]:
    if node.path.endswith((".rate", *STRENGTH_KEYS)):
        return node.value / 1e6, node.value * 1e3
    if node.value > 0 and (node.log or node.path in (ENERGY, "total")):
        return node.value / 20, node.value * 20
    low, high = node.slider or typical_range(node)
    return min(low, node.value), max(high, node.value)


def alongside(other: Scenario, present: Scenario, hold: Hold = "energy") -> Scenario:
    """One scenario moved to another's scaled energy or total, so that the two can be compared.

    Parameters
    ----------
    other : Scenario
        The one to move.
    present : Scenario
        The one that sets the energy or the total.
    hold : {"energy", "total"}
        Which of those the two share.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> import psdcore
    >>> present = psdcore.load("paper-gaussian")
    >>> psdcore.alongside(present.with_changes({"light_yield": 2}), present).total
    400.0
    """
    if hold == "energy" and present.total > 0:
        return at_energy(other, scaled_energy(present))
    return other.with_changes({"total": max(round(present.total), 0) if other.noise.is_discrete else present.total})


def differences(scenarios: Sequence[Scenario]) -> dict[str, tuple[Any, ...]]:
    """The fields in which some scenarios differ.

    Parameters
    ----------
    scenarios : sequence of Scenario
        Those to compare.

    Returns
    -------
    dict of str to tuple
        Each scenario's value at each such path, or None where it has no such field.

    Examples
    --------
    >>> import psdcore
    >>> first = psdcore.load("paper-gaussian")
    >>> psdcore.differences([first, first.with_changes({"total": 300})])
    {'total': (200.0, 300.0)}
    """
    tables = [
        {node.path: node.value for node in fields_of(each) if node.value is not None and node.form != "list"}
        for each in scenarios
    ]
    rows = {path: tuple(table.get(path) for table in tables) for table in tables for path in table}
    return {path: row for path, row in rows.items() if len(set(row)) > 1}
