"""The first model of a run: which of its bands are the background and the signal, fitted as plain normal ones."""

from collections.abc import Sequence

import numpy as np

from ...errors import FitError, OneBandError
from .band import Band
from .cells import Cells
from .diagnosis import ONE_BAND, RUNS_DIFFER
from .histogram import FRACTIONS, Histogram
from .likelihood import Model
from .traces import WIDEST_LINE, Candidate, find_candidates

# Two bands that are this many sd apart are distinct.
_DISTINCT_SD = 2.0
# A band that has moved this many sd between two runs shows that their settings differ.
_SHIFTED_SD = 0.4


def first_model(runs: Sequence[Histogram], side: str | None, *, last_is_pure: bool) -> Model:
    sign = 1.0 if side == "above" else -1.0
    found = find_candidates(runs[0], 2 if len(runs) > last_is_pure else 1)
    if not last_is_pure:
        main = _main_pair(found, sign)
    elif len(runs) == 1:
        main = [_background(found, runs[0])]
    else:
        main, sign = _beside_pure_run(found, runs[0], runs[1], side)
    bands = _with_the_rest(main, found)
    model = Model.of(Cells.of(runs, bands, sign, last_is_pure=last_is_pure), bands).maximised(1, 20)
    return confined(model).maximised(0.5, 20)


def _main_pair(found: Sequence[Candidate], sign: float) -> list[Candidate]:
    """The background and the signal: the neighbouring pair with the most events. Bands are preferred to islands."""
    found = [each for each in found if each is found[0] or not _is_arc(each, found[0])]
    bands = [each for each in found if each.kind == "band"]

    def are_neighbours(one: Candidate, other: Candidate) -> bool:
        gap = sign * other.above(one)
        between = (each for each in bands if _DISTINCT_SD < sign * each.above(one) < gap - _DISTINCT_SD)
        is_apart = gap > (_DISTINCT_SD / 2 if other.kind == "island" else _DISTINCT_SD)
        return is_apart and not any(each.events > 0.05 * other.events for each in between)

    for candidates in (bands, found):
        if pairs := [[one, other] for one in candidates for other in candidates if are_neighbours(one, other)]:
            return max(pairs, key=lambda pair: pair[0].events * pair[1].events)
    raise OneBandError(ONE_BAND)


def _is_arc(seen: Candidate, fullest: Candidate) -> bool:
    """Whether a band is pile-up on a line, whose fixed prompt integral makes its fraction fall as 1 / total."""
    totals, mean = seen.trace.total[[0, -1]], seen.trace.mean[[0, -1]]
    own, other = (np.diff(np.log(np.maximum(each, 0.01)))[0] for each in (mean, fullest.at(totals)[0]))
    return bool(own - other < -0.6 * np.log(totals[1] / totals[0]) - 0.1)


def _background(found: Sequence[Candidate], pure: Histogram) -> Candidate:
    if not found:
        raise FitError(
            f"No band stands out in the background run's {pure.events.sum():,.0f} events at totals from "
            f"{pure.edges[0]:.3g} to {pure.edges[-1]:.3g}. Take a longer run, with the same gates and gain."
        )
    return found[0]


def _beside_pure_run(
    found: Sequence[Candidate], mixed: Histogram, pure: Histogram, side: str | None
) -> tuple[list[Candidate], float]:
    """The background and the signal, and the signal's side as a sign."""
    background = _background(in_pure := find_candidates(pure, 1), pure)
    others = (each for each in in_pure if each.kind == "band" and abs(each.above(background)) > 3)
    if any(each.events > 0.1 * pure.events.sum() for each in others):
        raise FitError("The background run shows two bands. Fit it as a mixed run, or exchange the two runs.")
    offsets = sorted(abs(each.above(background)) for each in found if each.kind == "band")
    if (
        offsets[1:]
        and _SHIFTED_SD + 8 / np.sqrt(min(background.events, found[1].events)) < offsets[0] < 1.5 * _DISTINCT_SD
    ):
        raise FitError(RUNS_DIFFER)
    apart = [each for each in found if abs(each.above(background)) > _DISTINCT_SD]
    signs = [float(np.sign(each.above(background))) for each in apart] or _sides_in_excess(mixed, pure, background)
    if not signs:
        raise FitError(
            "The two runs show the same band, as far as their events can tell. Check that their sources differ. "
            "If they do, take longer runs, or shield the signal's source so that the signal stands out."
        )
    sign = signs[0] if side is None else 1.0 if side == "above" else -1.0
    if sign not in signs:
        raise FitError(
            f"The signal's band lies {'below' if side == 'above' else 'above'} the background's in prompt fraction, "
            f"not {side}. Check which run is which."
        )
    if not apart:
        # With no dip between the bands, the signal starts as a shoulder.
        trace = background.trace
        hidden = trace._replace(mean=trace.mean + 2.5 * sign * trace.sd, events=trace.events / 100)
        return [background, background._replace(trace=hidden)], sign
    # A short pure run only says which band is the background's.
    same = [each for each in found if each.kind == "band" and abs(each.above(background)) < 1]
    signal = _main_pair([background, *(each for each in apart if sign * each.above(background) > 0)], sign)[1]
    return [max(background, *same, key=lambda each: each.events) if same else background, signal], sign


def _sides_in_excess(mixed: Histogram, pure: Histogram, background: Candidate) -> list[float]:
    """The sides of the background's band on which the first run has clearly more events than the pure one."""
    mean, sd = background.at(mixed.total)
    excesses = {}
    for sign in (-1.0, 1.0):
        far = sign * (FRACTIONS - mean[:, None]) > 2 * sd[:, None]
        seen, both = (mixed.counts * far).sum(axis=1), ((mixed.counts + pure.counts) * far).sum(axis=1)
        share = mixed.events / np.maximum(mixed.events + pure.events, 1)
        excesses[sign] = (seen - both * share).sum() / np.sqrt((both * share * (1 - share)).sum() + 1)
    return [sign for sign in sorted(excesses, key=excesses.__getitem__, reverse=True) if excesses[sign] > 4]


def _with_the_rest(main: Sequence[Candidate], found: Sequence[Candidate]) -> list[Band]:
    """The main bands, then the islands, and such other bands as are not pieces of the main ones."""
    main, rest = list(main), list[Candidate]()
    least = max(0.004 * sum(each.events for each in found), 200)
    for each in (each for each in found if all(each.trace is not other.trace for other in main)):
        if each.kind == "island":
            rest.append(each)
            # An island on a band that is seen only above it takes over from that band.
            if main[1:] and main[1].trace.total[0] > each.high and abs(each.above(main[1])) < _DISTINCT_SD:
                main[1] = main[1]._replace(low=max(each.high / 1.1, main[1].low))
        elif each.events > least and all(abs(each.above(other)) > 2 * _DISTINCT_SD for other in (*main, *rest)):
            rest.append(each._replace(low=max(each.trace.total[0] / 2, each.low)))
    return [each.band() for each in (*main, *rest)]


def confined(model: Model) -> Model:
    """The model with each band but the background's limited to the totals where it has events, and rebinned."""
    bands = [model.bands[0], *(_confined(model, index) for index in range(1, len(model.bands)))]
    return Model.of(model.cells.around(bands), bands, model.events)


def _confined(model: Model, index: int) -> Band:
    band, edges = model.bands[index], model.cells.total_edges
    # Weight each event by the band's share of its bin, so that another band's fluctuations do not count.
    own = model.counts[:, index, None] * model.masses[:, index]
    events = model.cells.by_run(own * (own / model.expected) ** 2).sum(axis=(0, 2))
    spare = min(1.5 + 0.002 * events.sum() * (band.kind == "scatter"), events.sum() / 20)
    first, last = events.cumsum().searchsorted([spare, events.sum() - spare])
    low, high = max(edges[max(first - 1, 0)], band.low), min(edges[min(last + 2, events.size)], band.high)
    worthwhile = 1.01 if band.kind == "scatter" else 1.5
    if band.kind == "floor" or high <= low or band.high / band.low < worthwhile * high / low:
        return band
    is_island = band.kind == "band" and high / low < 1.3 * WIDEST_LINE
    return band.within(low, high, "island" if is_island else band.kind, events.sum())
