"""What a fitted scenario keeps of its calibration run, and the limit on the leakage that follows from that alone."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from ..numerics.arrays import Floats
from ..numerics.binomial import binomial_upper_limit
from .curves import Curve
from .fields import NON_NEGATIVE, POSITIVE, Column, FieldError, Model, Number, Spec, Text, check_increasing

CONFIDENCE = 0.9
MAX_SLICES = 100


def _upper_limit(passed: Floats, events: float) -> Floats:
    return binomial_upper_limit(passed, events, 1 - CONFIDENCE)


class RunSlice(Model):
    """The events with totals from `low` to `high`."""

    low: Annotated[Number, Spec("Lowest total", start=0)]
    high: Annotated[Number, Spec("Highest total", start=1)]
    events: Annotated[Number, Spec("Background events", domain=NON_NEGATIVE, start=0)]
    beyond: Annotated[Column, Spec("Events of any kind beyond each distance", domain=NON_NEGATIVE, start=())]
    source: Annotated[Literal["pure", "mixed"], Spec("The kind of run")] = "pure"
    valley: Annotated[Column, Spec("The distances where the valley starts and ends, and the signal's band ends")] = ()

    beyond_signal: Annotated[Literal["other", "background"], Spec("What lies beyond the signal's band")] = "other"

    def check(self) -> None:
        if len(self.valley) not in (0, 3):
            raise FieldError("valley", "must hold three distances, or none.")
        check_increasing("valley", self.valley)
        if (np.diff(self.beyond) > 0).any():
            raise FieldError("beyond", "must not rise from row to row.")

    def limits(self, distances: Floats, cut: Floats, far_edge: Floats, end: Floats) -> Floats:
        """Upper limits on the share of the background between the distances `cut` and `far_edge`.

        `end` is the distance at which the prompt fraction reaches 0 or 1.
        """

        beyond = np.array(self.beyond)

        def seen(start: Floats | float, stop: Floats | float) -> Floats:
            more, fewer = (np.interp(each, distances, beyond) for each in (start, stop))
            return np.asarray(np.maximum(more - np.where(np.asarray(stop) >= distances[-1], 0, fewer), 0))

        limits = [_upper_limit(np.where(cut < distances[0], np.inf, seen(cut, far_edge)), self.events)]
        if self.valley:
            # Background under the signal's band cannot be seen, and is taken to be no denser than the valley.
            first, last, clear = self.valley
            density = _upper_limit(seen(first, last), self.events) / (last - first)
            ways: list[tuple[Floats | float, Floats | float]]
            ways = [(clear, seen(np.maximum(cut, clear), far_edge)), (end, 0.0)]
            for hidden_to, seen_again in ways[: 1 + (self.beyond_signal == "other")]:
                hidden = np.maximum(np.minimum(hidden_to, far_edge) - np.maximum(cut, last), 0)
                counted = seen(cut, np.minimum(last, far_edge)) + seen_again
                limits.append(_upper_limit(counted, self.events) + density * hidden + (cut < distances[0]))
        return np.asarray(np.min(limits, axis=0))


class Run(Model):
    """What a fit keeps of its calibration run, for the limit on the leakage.

    Distances are from the background band's `mean` towards the signal, in its `sd`, so a slice may be wide.
    """

    detector: Annotated[Text, Spec("A digest of the fitted detector", start="")]
    signal_side: Annotated[Literal["above", "below"], Spec("Signal side", start="below")]
    mean: Annotated[Curve, Spec("The background's prompt fraction", start=0.5)]
    sd: Annotated[Curve, Spec("Its sd", domain=POSITIVE, start=0.1)]
    distances: Annotated[Column, Spec("Distances", start=(0, 1))]
    slices: Annotated[tuple[RunSlice, ...], Spec("Slices")] = ()
    chi_square: Annotated[Number, Spec("The fit's χ²", domain=NON_NEGATIVE)] = 0.0
    degrees_of_freedom: Annotated[Number, Spec("Degrees of freedom", domain=NON_NEGATIVE)] = 0.0
    cautions: Annotated[tuple[Text, ...], Spec("The fit's cautions")] = ()

    def check(self) -> None:
        check_increasing("distances", self.distances)
        if len(self.slices) > MAX_SLICES:
            raise FieldError("slices", f"number {len(self.slices)}, and the limit is {MAX_SLICES}.")
        if not self.distances or any(len(each.beyond) != len(self.distances) for each in self.slices):
            raise FieldError("distances", "must have rows, and each slice one count for each of them.")

    def table_size(self) -> int:
        return self._table_size

    @cached_property
    def _table_size(self) -> int:
        return super().table_size()

    def slice_at(self, total: float) -> RunSlice | None:
        return next((each for each in reversed(self.slices) if each.low <= total <= each.high), None)

    def log_limits(self, totals: Floats, thresholds: Floats, sign: Floats, far_edges: Floats | None) -> Floats:
        """Log upper limits on the leakage of these cuts. Arrays broadcast. With no events the limit is 1."""
        towards = 1 if self.signal_side == "above" else -1
        totals, thresholds, ends = np.broadcast_arrays(
            totals, thresholds, towards * np.inf if far_edges is None else far_edges
        )
        limits, at = np.ones(totals.shape), np.where(totals > 0, totals, 1.0)
        fractions = np.array([thresholds / at, ends / at, np.full_like(at, max(towards, 0))])
        places, distances = towards * (fractions - self.mean(at)) / self.sd(at), np.array(self.distances)
        counted = (totals > 0) & (sign == towards)
        for each in self.slices:
            if (inside := counted & (totals >= each.low) & (totals <= each.high)).any():
                limits[inside] = each.limits(distances, *places[:, inside])
        return np.log(limits)
