"""Whether events can be fitted, and whether a fit can be believed. Each refusal says why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ...errors import FitError, OneBandError
from ...numerics.arrays import Floats, Mask, figure_of_merit
from ..events import Events
from .cells import BACKGROUND, SIGNAL
from .histogram import thinned
from .likelihood import Model

LEAST_EVENTS = {"mixed": 1000, "pure": 200}
LEAST_IN_BAND = 40
# A row is badly described if this share of its events, beyond chance, is misplaced.
_MISPLACED = 0.1
# Above this figure of merit, two bands show a dip.
_RESOLVED_MERIT = 0.55
# The widest that the signal's band may be, in sd of the background's.
_WIDEST_SIGNAL = 6.0
RUNS_DIFFER = (
    "No one band of background fits both runs. Their gains, gates or detectors may differ. Fit the first run "
    "without the background run, or take both with the same settings."
)
ONE_BAND = (
    "Only one band stands out: at no total do enough events form a second peak in the prompt fraction. The run may "
    "hold one kind of particle, or the bands may overlap. A scenario needs a run that holds the signal, with a pure "
    "background run beside it if the bands overlap."
)


def checked_events(events: Events, kind: str) -> Events:
    try:
        prompt, total = (np.asarray(values, dtype=float) for values in (events.prompt, events.total))
    except AttributeError, TypeError, ValueError:
        raise FitError("Give events from read_events, or Events(prompt, total).") from None
    if total.ndim != 1 or prompt.shape != total.shape or not (np.isfinite(prompt).all() and np.isfinite(total).all()):
        raise FitError("The prompt and total integrals must be two equally long lists of finite numbers.")
    if (usable := int(np.count_nonzero(total > 0))) < LEAST_EVENTS[kind]:
        raise FitError(
            f"There are too few events{' in the background run' * (kind == 'pure')}: {usable:,}, and a fit needs at "
            f"least {LEAST_EVENTS[kind]:,}. Take a longer run."
        )
    ratios = thinned(prompt)[thinned(total) > 0] / thinned(total)[thinned(total) > 0]
    least, middle, most = np.quantile(ratios, [0.1, 0.5, 0.9])
    if not 0 < middle < 1 or most - least > 1.2:
        raise FitError(
            f"Prompt over total is not a fraction here: most events lie between {least:.3g} and {most:.3g}. "
            "The columns may be swapped, or one is not an integral of the pulse, such as a PSD module's ADC channel."
        )
    if most - least < 1e-3:
        raise FitError("Nearly every event has the same prompt fraction. Check the choice of columns.")
    return replace(events, prompt=prompt, total=total) if isinstance(events, Events) else Events(prompt, total)


def row_merits(model: Model) -> Floats:
    totals = model.cells.runs[0].total
    return figure_of_merit(*(model.bands[index].profile(totals).moments() for index in (BACKGROUND, SIGNAL)))


def check_two_bands(model: Model) -> None:
    """Raise if a lone mixed run's second band is neither resolved nor an island, or is as wide as pile-up scatter."""
    if model.cells.last_is_pure:
        return
    at = model.total_quantiles(model.counts[:, SIGNAL], [0.5])
    background, signal = (band.profile(at).sd[0] for band in model.bands[:2])
    apart = model.counts[row_merits(model) > _RESOLVED_MERIT, :2].sum(axis=0).min()
    if signal > _WIDEST_SIGNAL * background or (apart < LEAST_IN_BAND and model.bands[SIGNAL].kind != "island"):
        raise OneBandError(ONE_BAND)


def check_fitted(model: Model) -> Model:
    cells, events = model.cells, model.cells.counts.sum(axis=1)
    number = np.maximum(events, 1)
    misplaced = np.abs((cells.counts - model.expected).cumsum(axis=1)).max(axis=1) / number
    bad = np.asarray(cells.by_run(misplaced > _MISPLACED + 1.5 / np.sqrt(number)).any(axis=0))
    if model.converged and cells.by_run(events).sum(axis=0) @ bad <= 0.25 * events.sum():
        return model
    if len(cells.runs) > 1:
        raise FitError(RUNS_DIFFER)
    problem = "do not describe these events" if model.converged else "did not settle on a best fit"
    raise FitError(
        f"Smooth bands {problem}. The gain or the gates may have changed during the run, or it may mix several "
        f"detectors. {_better_range(cells.total_edges, cells.by_run(events)[0], bad)}"
    )


def _better_range(edges: Floats, events: Floats, bad: Mask) -> str:
    """Advice for the user: the unbroken range of well-described rows with the most events, if there is a usable one."""
    stretch = bad.cumsum()
    held = np.bincount(stretch, events * ~bad)
    rows = np.flatnonzero((stretch == held.argmax()) & ~bad)
    if not bad.any() or rows.size < 6 or held.max() < LEAST_EVENTS["mixed"]:
        return "Fit one detector's events from a steady part of the run."
    return f"They do describe the totals from {edges[rows[0]]:.3g} to {edges[rows[-1] + 1]:.3g}: give that range."


def goodness_of_fit(model: Model) -> tuple[float, int]:
    """The model's χ², and its degrees of freedom."""
    chi_square, used = model.chi_square()
    numbers = ((model.events[..., None] * model.masses * used[:, None]).sum(axis=2) >= 5).sum()
    return chi_square, max(int(used.sum() - numbers - model.values.size), 0)


def variance_inflation(chi_square: float, freedom: int) -> float:
    """The factor on the variances: χ²/ndf where the misfit is beyond chance, and otherwise 1."""
    beyond_chance = ndtr((freedom - chi_square) / np.sqrt(2 * max(freedom, 1))) < 1e-3
    return chi_square / freedom if beyond_chance and freedom > 20 else 1.0


def notes_on_range(runs: Sequence[Events], model: Model, reason: str) -> Iterator[str]:
    """Yield notes on the events outside the fitted range. `reason` says why its low end was raised, if it was."""
    low, high = model.cells.total_edges[[0, -1]]
    below, above = np.sum([[np.count_nonzero(run.total < low), np.count_nonzero(run.total >= high)] for run in runs], 0)
    if reason:
        yield f"{below:,} events below a total of {low:.3g} were left out: {reason}."
    if high > 0.98 * (clipping := min(run.clipping_from for run in runs)):
        yield f"Integrals clip from a total of about {clipping:.3g}, so the bands are not whole above that."
    if outside := above + below * (not reason):
        yield f"{outside:,} events lie outside the range, at its sparse ends or beyond those given."
