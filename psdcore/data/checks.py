"""A fit against its events: slices, counts past the cut, and each event's class."""

from dataclasses import dataclass

import numpy as np

from ..analysis.inputs import checked_number
from ..analysis.spectrum import spectrum
from ..model.paths import ROLES
from ..numerics.arrays import Floats, Indices, Mask, log, log_normal, log_sum, slices
from ..planning.fixed_cut import FixedCut
from ..planning.simulation import last_reach
from ..scenario.scenario import Scenario
from .events import Events
from .fitting import Fit
from .fitting.convert import class_counts
from .fitting.histogram import FRACTION_EDGES
from .fitting.likelihood import bin_masses
from .parallel import in_parallel

_BINS = 14
_CHUNK = 1 << 17


@dataclass(frozen=True, eq=False)
class FitSlice:
    """The events in a narrow range of totals, in bins of prompt fraction, beside the fit."""

    low: float
    high: float
    edges: Floats
    observed: Floats
    signal: Floats
    background: Floats
    outliers: Floats
    chi_square: float
    bins: int
    """Those that expect at least 5 events, over which `chi_square` is taken."""


@dataclass(frozen=True, eq=False)
class CutCheck:
    """In bins of the total. Predictions come from the scenario, through the ordinary engine."""

    edges: Floats
    passed: Indices
    log_passed: Floats
    """The predicted number, of every class in the run."""
    log_leaked: Floats
    """The background's part of it."""
    log_leaked_by_band: Floats
    """The same without outliers."""
    between: Indices
    """Events more than 3 sd from both bands, between them."""
    log_between: Floats
    log_between_by_bands: Floats
    extrapolated_from: float | None
    """The total from which no bin expects even one leaked event, so that the run cannot test the leakage."""
    band_extrapolated_from: float | None
    """The same for the background's band alone."""


@dataclass(frozen=True, eq=False)
class Classified:
    passes: Mask
    signal_probability: Floats
    """Given the run's own mix of classes. NaN outside the fitted range."""


def fit_slice(fit: Fit, total: float) -> FitSlice:
    """Around this total, with all runs added up."""
    model = fit.model
    rows, total = model.runs[0].binned.total, max(checked_number("total", total), 1e-300)
    chosen = np.flatnonzero(np.abs(np.log(rows / rows[np.abs(np.log(rows / total)).argmin()])) < 0.09)
    bands = [fit.band(role, rows[chosen]) for role in ROLES]
    low, high = min((mean - 8 * sd).min() for mean, sd in bands), max((mean + 8 * sd).max() for mean, sd in bands)
    first, last = np.clip(FRACTION_EDGES.searchsorted([low, high]), 1, FRACTION_EDGES.size - 2)
    columns = np.arange(first, last + 1, max((last - first) // 70, 1))
    edges = np.tile(FRACTION_EDGES[columns], (chosen.size, 1))
    observed, expected = np.zeros(columns.size - 1), np.zeros((3, columns.size - 1))
    for index, run in enumerate(model.runs):
        observed += run.binned.regrouped(np.tile(columns, (rows.size, 1)))[chosen].sum(axis=0)
        number, share = run.counts.sum(axis=1)[chosen], model.expected(index)[1][chosen]
        strays, *broad = model.floor(index, rows[chosen])
        weights = (1 - strays) * share, (1 - strays) * (1 - share), strays
        expected += [
            number * weight @ bin_masses(edges, *shape)[0]
            for weight, shape in zip(weights, [*bands, broad], strict=True)
        ]
    mean = expected.sum(axis=0)
    chi_square = float(((observed - mean)[mean >= 5] ** 2 / mean[mean >= 5]).sum())
    low, high = model.runs[0].binned.edges[[chosen[0], chosen[-1] + 1]]
    signal, background, outliers = expected
    return FitSlice(low, high, edges[0], observed, signal, background, outliers, chi_square, int((mean >= 5).sum()))


def check_cut(fit: Fit, events: Events, scenario: Scenario | None = None) -> CutCheck:
    """`events` is the mixed run, or the background's if there were two. `scenario` may bring another cut."""
    scenario = (scenario or fit.scenario).with_changes({"exposure": 1})
    rows = fit.model.runs[0].binned.edges
    edges = rows[np.unique(np.linspace(0, rows.size - 1, _BINS + 1).round().astype(int))]
    roles = ROLES if len(fit.model.runs) == 1 else ("background",)
    side = 1 if fit.scenario.signal_side == "above" else -1
    grid = np.geomspace(fit.low, fit.high, 24)
    (signal, signal_sd), (background, background_sd) = (fit.band(role, grid) for role in ROLES)
    outer = background + 3 * side * background_sd
    inner = side * np.maximum(side * (signal - 3 * side * signal_sd), side * outer)

    passes = FixedCut(scenario, fit.low, fit.high).passes

    def counted(part: slice) -> list[Indices]:
        inside = (events.total[part] >= fit.low) & (events.total[part] < fit.high)
        prompt, total = events.prompt[part][inside], events.total[part][inside]
        past = side * (prompt / total - np.interp(total, grid, outer)) > 0
        short = side * (prompt[past] / total[past] - np.interp(total[past], grid, inner)) <= 0
        return [np.histogram(chosen, edges)[0] for chosen in (total[passes(prompt, total)], total[past][short])]

    counts = sum(in_parallel(counted, slices(len(events), _CHUNK)), np.zeros((2, edges.size - 1), dtype=np.intp))

    def expected(of: Scenario, limit: Floats | None = None) -> Floats:
        """Shape (classes, bins), with the background last."""
        if limit is not None:
            table = {"kind": "table", "x": grid, "y": np.clip(limit, -1, 2)}
            of = of.with_changes({"cut": {"kind": "fraction", "fraction": table}, "region": None})
        result = spectrum(of, edges)
        return np.array([getattr(result, f"log_{role}") + log(fit.scenario.expected_events(role)) for role in roles])

    def between(of: Scenario) -> Floats:
        wide, narrow = (np.exp(log_sum(expected(of, limit))) for limit in (outer, inner))
        return log(np.where(wide - narrow > 1e-6 * wide, wide - narrow, 0))

    bands_only = scenario.with_changes({f"{role}.outliers": None for role in ROLES})
    passing = expected(scenario)
    by_band = expected(bands_only)[-1]
    return CutCheck(
        edges, counts[0], log_sum(passing), passing[-1], by_band, counts[1], between(scenario),
        between(bands_only), last_reach(edges, passing[-1]), last_reach(edges, by_band),
    )  # fmt: skip


def classify(fit: Fit, events: Events, scenario: Scenario | None = None) -> Classified:
    """Whether each event passes the fitted scenario's cut, or that of `scenario`, and its chance of being signal."""
    test = FixedCut(scenario or fit.scenario, max(float(events.total.min()), 0), float(events.total.max())).passes
    model, grid = fit.model, np.geomspace(fit.low, fit.high, 512)
    counts, strays = class_counts(model)
    parts = []
    for index, role in enumerate(ROLES):
        number = np.interp(grid, model.runs[0].binned.total, np.maximum(counts[index] - strays[index], 0.3))
        stray = np.interp(grid, model.runs[0].binned.total, strays[index])
        parts.append([(number, *fit.band(role, grid)), (stray, *model.floor(index * (len(model.runs) - 1), grid)[1:])])

    passes, probability = np.empty(len(events), dtype=bool), np.empty(len(events))

    def fill(part: slice) -> None:
        prompt, total = events.prompt[part], events.total[part]
        inside = (total >= fit.low) & (total <= fit.high)
        fraction, logs = prompt / np.where(inside, total, 1), []
        for shapes in parts:
            local = [[np.interp(total, grid, each) for each in shape] for shape in shapes]
            logs.append(np.logaddexp(*(log(number) + log_normal(fraction - mean, sd**2) for number, mean, sd in local)))
        passes[part] = test(prompt, total)
        probability[part] = np.where(inside, np.exp(logs[0] - np.logaddexp(*logs)), np.nan)

    list(in_parallel(fill, slices(len(events), _CHUNK)))
    return Classified(passes, probability)
