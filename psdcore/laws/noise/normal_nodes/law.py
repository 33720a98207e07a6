"""A band's core and shape parts as laws on shared nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from ....model.shape import ShapePart
from ....numerics.arrays import Floats, Indices, Mask
from ...base import Component
from ...energy import Conditional, EnergyLaw
from .nodes import Nodes, Source

# The plots of one scenario ask for the same few totals in turn, and so does a move of the cut.
_MOST_KEPT_TOTALS = 128
# With more, a call takes far longer than its overhead, and another part may not be asked for the same.
_MOST_SHARED_RESULTS = 64
_kept_nodes = lru_cache(maxsize=24)(Nodes)


@dataclass(eq=False)
class _Band:
    """What a core and its shape parts share. At a few cuts, all their results are found together."""

    sources: tuple[Source, ...]
    rows: Indices
    """The row of the nodes for each total."""
    shapes: list[Floats]
    """Shape (2, R) for the core and each part: the shift and the scale."""
    _last: tuple[object, Floats] | None = None
    _last_given: tuple[object, Conditional] | None = None

    @cached_property
    def nodes(self) -> Nodes:
        is_kept = len(self.sources) == 1 and self.rows.size <= _MOST_KEPT_TOTALS
        return (_kept_nodes if is_kept else Nodes)(self.sources)

    def core_given(self, energy: Floats, row: int) -> Conditional:
        """The core's law at known energies, for one row of the nodes."""
        if self._last_given is None or self._last_given[0] != (energy.tobytes(), row):
            source, own = (self.sources[0], row) if len(self.sources) == 1 else (self.sources[row], 0)
            self._last_given = (energy.tobytes(), row), source.law(source.response.light(energy), source.totals[[own]])
        return self._last_given[1]

    def log_means(
        self, part: int, rows: Indices, prompt: Floats, sign: Floats | None, *, beyond: bool = False
    ) -> Floats:
        """Shape (1 + beyond, K, R), as `Nodes.log_means`: a part's tails, or with no `sign` its densities of z."""
        if len(prompt) > 1 and prompt.size > _MOST_SHARED_RESULTS:
            return self._log_means([part], rows, prompt, sign, beyond)[:, 0]
        asked = rows.tobytes(), prompt.tobytes(), sign is None or sign.tobytes(), beyond
        if self._last is None or self._last[0] != asked:
            self._last = asked, self._log_means(range(len(self.shapes)), rows, prompt, sign, beyond)
        return self._last[1][:, part]

    def _log_means(
        self, parts: Sequence[int], rows: Indices, prompt: Floats, sign: Floats | None, beyond: bool
    ) -> Floats:
        shapes = np.array([self.shapes[part] for part in parts]).take(rows, axis=2)
        shift, scale = shapes.repeat(len(prompt), axis=0).swapaxes(0, 1)
        slope, values = (1 if sign is None else sign) / scale, np.tile(prompt, (len(parts), 1))
        found = self.nodes.log_means(self.rows[rows], values, slope, slope * shift, density=sign is None, beyond=beyond)
        return found.reshape(len(found), len(parts), *prompt.shape)


class NodeLaw(Component):
    """One part of a band, at some of its `rows`. `adaptive` is the same law at all of them."""

    def __init__(self, band: _Band, part: int, rows: Indices, adaptive: Component) -> None:
        self._band, self._part, self._rows, self._adaptive = band, part, rows, adaptive

    @classmethod
    def band(cls, source: Source, shape: Sequence[ShapePart], adaptive: Sequence[Component]) -> list[Component]:
        """A core and its shape parts, given the adaptive law of each."""
        totals = source.totals
        shapes = [
            np.array([0 * totals, 0 * totals + 1]),
            *(np.array([p.shift(totals), p.scale(totals)]) for p in shape),
        ]
        band = _Band((source,), np.arange(totals.size), shapes)
        return [cls(band, part, band.rows, each) for part, each in enumerate(adaptive)]

    @classmethod
    def stacked(cls, bands: Sequence[Sequence[Component]], stacks: list[Component]) -> list[Component]:
        sources = [core.source for band in bands if isinstance(core := band[0].adaptive(), NormalLaw)]
        if not all(each.suits_nodes() for each in sources):
            return stacks
        # A study of one class's field leaves the other class as it is.
        places: dict[Source, int] = {}
        rows = np.array([places.setdefault(each, len(places)) for each in sources])
        shapes = [band[0]._band.shapes if isinstance(band[0], NodeLaw) else [[[0.0], [1.0]]] for band in bands]
        whole = _Band(tuple(places), rows, list(np.concatenate(shapes, axis=2)))
        return [cls(whole, part, np.arange(rows.size), each) for part, each in enumerate(stacks)]

    def adaptive(self) -> Component:
        return self._adaptive.select(self._rows)

    def select(self, rows: Indices) -> NodeLaw:
        if rows.size == self._rows.size:
            return self
        some = NodeLaw(self._band, self._part, self._rows[rows], self._adaptive)
        if "log_evidence" in vars(self):
            vars(some)["log_evidence"] = self.log_evidence[rows]
        return some

    @property
    def _node_rows(self) -> Indices:
        return self._band.rows[self._rows]

    @property
    def _shape(self) -> Floats:
        return self._band.shapes[self._part].take(self._rows, axis=1)

    def _mended(self, values: Floats, exact: Callable[[Component, Indices], ArrayLike]) -> Floats:
        """`values`, of shape (…, R), with `exact` of the adaptive law at the totals where any is NaN."""
        if (is_unsure := np.isnan(values)).any():
            rows = np.flatnonzero(is_unsure.reshape(-1, self._rows.size).any(axis=0))
            values[..., rows] = exact(self._adaptive.select(self._rows[rows]), rows)
        return values

    def _mended_at(self, logs: Floats, exact: Callable[[Component, Mask, Indices], Floats]) -> Floats:
        """As `_mended` for the shape (K, R), but only at those of the K prompt integrals that need it."""
        if (cuts := np.isnan(logs).any(axis=1)).any():
            logs[cuts] = self._mended(logs[cuts], lambda law, rows: exact(law, cuts, rows))
        return logs

    @cached_property
    def log_evidence(self) -> Floats:
        return self._mended(self._band.nodes.log_evidence[self._node_rows], lambda law, _: law.log_evidence)

    def moments(self) -> tuple[Floats, Floats]:
        return self._moments

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        mean, sd, of_mean, between, of_sd = self._band.nodes.moments.take(self._node_rows, axis=1)
        shift, scale = self._shape
        variance = scale * scale * (sd * sd + of_sd) + of_mean + shift * (2 * between + shift * of_sd)
        mean, sd = self._mended(np.array([mean + shift * sd, np.sqrt(variance)]), lambda law, _: law.moments())
        return mean, sd

    def narrowest_sd(self) -> Floats:
        return np.asarray(self._band.nodes.narrowest_sd[self._node_rows] * self._shape[1])

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        logs = self._band.log_means(self._part, self._rows, thresholds, sign)[0]
        return self._mended_at(
            np.minimum(logs, 0.0), lambda law, cuts, rows: law.log_tail(thresholds[cuts][:, rows], sign[rows])
        )

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        found = self._band.log_means(self._part, self._rows, threshold[None], sign, beyond=True)[:, 0].copy()
        logs, beyond = self._mended(found, lambda law, rows: law.log_tail_and_beyond(threshold[rows], sign[rows]))
        return np.minimum(logs, 0.0), beyond

    def log_density(self, prompt: Floats) -> Floats:
        logs = self._band.log_means(self._part, self._rows, prompt, None)[0] - np.log(self._shape[1])
        return self._mended_at(logs, lambda law, cuts, rows: law.log_density(prompt[cuts][:, rows]))

    def log_likelihood_at(self, energy: Floats) -> Floats:
        return self._band.core_given(energy, self._node_rows[0]).log_likelihood()

    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        (mean, variance), (shift, scale) = self._band.core_given(energy, self._node_rows[0]).moments(), self._shape
        return np.asarray(log_ndtr(sign / scale * ((mean - threshold) / np.sqrt(variance) + shift)))


class NormalLaw(EnergyLaw):
    """The adaptive law of a band's core."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.law, source.response, source.totals, source.sd, source.noise.effort)
        self.source = source

    @classmethod
    def stacked(cls, bands: Sequence[Sequence[Component]], stacks: list[Component]) -> list[Component]:
        return NodeLaw.stacked(bands, stacks)

    def _log_pass_at_many(self, thresholds: Floats, sign: Floats) -> Floats:
        if not self.source.suits_nodes():
            return super()._log_pass_at_many(thresholds, sign)
        logs = self.source.log_near_tails(thresholds, float(sign[0]))
        if (is_unsure := np.isnan(logs)).any():
            logs[is_unsure] = super()._log_pass_at_many(thresholds[is_unsure], sign)
        return logs
