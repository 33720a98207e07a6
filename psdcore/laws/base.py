"""The law of the prompt integral at given totals: the one protocol that all analysis works through.

Arrays have one entry for each of R totals. `sign` is +1 where events above the threshold pass, and −1 where those
below do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import AccuracyError
from ..numerics.arrays import LOG_ZERO, Floats, Indices, log, log_difference, log_sum, slices
from ..numerics.counts import snapped
from ..numerics.panels import Panels
from ..numerics.quadrature import TOLERANCE, log_integrals
from ..numerics.rules import lobatto_kronrod

# Where the smaller of two tails is over 90% of the larger, their difference has lost a digit.
_LOG_CANCELLING = np.log(0.9)
_MAX_PANELS = 20_000


@dataclass(frozen=True, eq=False)
class PassingSide:
    """The side of the threshold that passes at each total, and the far edge if the cut has one."""

    sign: Floats
    far_edge: Floats | None = None
    """The prompt integral beyond which events fail again. Those exactly on it pass."""

    def __getitem__(self, rows: Indices | list[int]) -> PassingSide:
        return PassingSide(self.sign[rows], None if self.far_edge is None else self.far_edge[rows])


class Law(ABC):
    """The distribution of the prompt integral at each of R totals, averaged over the posterior of the energy."""

    is_discrete: bool = False
    """Whether the integrals are whole numbers. Densities are then probabilities."""

    @property
    @abstractmethod
    def log_evidence(self) -> Floats:
        """Shape (R,): the log density of the total, averaged over the prior."""

    @abstractmethod
    def moments(self) -> tuple[Floats, Floats]:
        """Shapes (R,): the mean and standard deviation of the prompt integral."""

    @abstractmethod
    def select(self, rows: Indices) -> Self:
        """This law at a subset of its totals. `rows` must ascend, with none repeated."""

    @abstractmethod
    def mixed(self, logs_of: Callable[[Component], Floats]) -> Floats:
        """Average any probability or density over the components. `logs_of` gives its log, of shape (…, R), for one."""

    def log_pass(self, thresholds: Floats, side: PassingSide) -> Floats:
        """Shape (K, R), as `thresholds`: the posterior mean acceptance (Eqs. 15, 16)."""
        return np.minimum(self.mixed(lambda component: component.log_pass(thresholds, side)), 0.0)

    def log_fail(self, thresholds: Floats, side: PassingSide) -> Floats:
        """The log probability to fail the cut. Unlike 1 − acceptance, it stays accurate where nearly all pass."""

        def logs_of(component: Component) -> Floats:
            logs = component.log_tail(component.complement_threshold(thresholds, side.sign), -side.sign)
            if side.far_edge is None:
                return logs
            return np.logaddexp(logs, component.log_tail(side.far_edge[None], side.sign))

        return np.minimum(self.mixed(logs_of), 0.0)


class Component(Law):
    """A law that is not a mixture. It gives tail probabilities and a density, and handles a far edge with those."""

    @abstractmethod
    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        """Shape (K, R), as `thresholds`: the log probability to lie strictly beyond them, on the side `sign`."""

    @abstractmethod
    def log_density(self, prompt: Floats) -> Floats:
        """Shape (K, R), as `prompt`: the log density of the prompt integral, given the total."""

    @abstractmethod
    def log_likelihood_at(self, energy: Floats) -> Floats:
        """For a law of one total: the log density of that total, given each deposited energy."""

    @abstractmethod
    def log_tail_at(self, energy: Floats, threshold: float, sign: float) -> Floats:
        """For a law of one total: the log tail probability, given each deposited energy."""

    def log_tail_and_beyond(self, threshold: Floats, sign: Floats) -> tuple[Floats, Floats]:
        """Shapes (R,): the log tail probability, and its share from energies beyond the ends of tabulated curves."""
        return self.log_tail(threshold[None], sign)[0], np.zeros_like(threshold)

    @classmethod
    def log_tail_of_each(cls, each: Sequence[Self], thresholds: Floats, sign: Floats) -> Floats:
        """`log_tail` for several laws from different scenarios, each with one total and one threshold."""
        return np.array([one.log_tail(thresholds[None, [row]], sign[[row]])[0, 0] for row, one in enumerate(each)])

    @classmethod
    def stacked(cls, bands: Sequence[Sequence[Component]], stacks: list[Component]) -> list[Component]:
        """One band whose rows are those of several, each a core and its shape parts at one total.

        `stacks` is that band already, as a `Stack` of each part. A law may put something quicker in front of it.
        """
        return stacks

    def adaptive(self) -> Component:
        """This law without any shortcut that stands in front of its integrals."""
        return self

    def narrowest_sd(self) -> Floats:
        """Shape (R,): the least width of any peak that may hide in the density."""
        return self.moments()[1]

    def mixed(self, logs_of: Callable[[Component], Floats]) -> Floats:
        return logs_of(self)

    def complement_threshold(self, edge: Floats, sign: Floats) -> Floats:
        """The threshold whose tail on the side −`sign` is the complement of the tail beyond `edge`, ties included."""
        return sign * (np.floor(sign * snapped(edge)) + 1) if self.is_discrete else edge

    def log_pass(self, thresholds: Floats, side: PassingSide) -> Floats:
        return self._up_to_far_edge(self.log_tail(thresholds, side.sign), thresholds, side)

    def log_pass_and_beyond(self, threshold: Floats, side: PassingSide) -> tuple[Floats, Floats]:
        """Shapes (R,): `log_tail_and_beyond`, with the far edge."""
        tail, beyond = self.log_tail_and_beyond(threshold, side.sign)
        return self._up_to_far_edge(tail[None], threshold[None], side)[0], beyond

    def log_pass_at(self, energy: Floats, threshold: float, side: PassingSide) -> Floats:
        """For a law of one total: the log acceptance, given each deposited energy."""
        sign = float(side.sign[0])
        near = self.log_tail_at(energy, threshold, sign)
        if side.far_edge is None:
            return near
        far = self.log_tail_at(energy, float(side.far_edge[0]), sign)
        logs = log_difference(near, far)
        if (past := far > np.log(0.5)).any():
            edges = self.complement_threshold(np.array([side.far_edge[0], threshold]), side.sign)
            logs[past] = log_difference(*(self.log_tail_at(energy[past], edge, -sign) for edge in edges))
        return logs if sign * threshold < sign * side.far_edge[0] else np.full_like(logs, -np.inf)

    def _up_to_far_edge(self, near: Floats, thresholds: Floats, side: PassingSide) -> Floats:
        """The log probability between each threshold and the far edge. `near` holds the thresholds' log tails.

        It is a difference of tails, or an integral of the density where that difference would cancel.
        """
        if side.far_edge is None:
            return near
        sign, edge = side.sign, side.far_edge[None]
        start, end = self.complement_threshold(thresholds, sign), self.complement_threshold(edge, sign)
        empty = sign * start >= sign * end
        far = self.log_tail(edge, sign)
        logs, lost = log_difference(near, far), (far > near + _LOG_CANCELLING) & ~empty
        if (rows := np.flatnonzero(lost.any(axis=0))).size:
            # Most events may lie beyond the far edge. The tails on the other side are then the small ones.
            some = self.select(rows)
            within, short = some.log_tail(end[:, rows], -sign[rows]), some.log_tail(start[:, rows], -sign[rows])
            logs[:, rows] = np.where(lost[:, rows], log_difference(within, short), logs[:, rows])
            lost[:, rows] &= short > within + _LOG_CANCELLING
        if lost.any() and not self.is_discrete:
            # A narrow gap needs only one low-order quadrature panel, which serves all totals at once.
            cuts, rows = np.flatnonzero(lost.any(axis=1)), np.flatnonzero(lost.any(axis=0))
            block = np.ix_(cuts, rows)
            quick = self.select(rows)._log_across(np.where(lost[block], start[block], end[:, rows]), end[:, rows])
            logs[block] = np.where(lost[block], quick, logs[block])
            lost[block] &= np.isnan(quick)
        for row in np.flatnonzero(lost.any(axis=0)):
            one = self.select(np.array([row]))
            logs[lost[:, row], row] = one._log_between(start[lost[:, row], row], end[0, row])
        return np.where(empty, -np.inf, logs)

    def _log_across(self, starts: Floats, end: Floats) -> Floats:
        """Shape (K, R): the log probability from `starts` to `end`, or NaN where one quadrature panel is not enough."""
        rule, width = lobatto_kronrod(4), np.abs(end - starts)
        prompt = starts + (end - starts) * rule.nodes[:, None, None]
        logs = self.log_density(prompt.reshape(-1, end.size)).reshape(prompt.shape)
        peak = logs.max(axis=0, initial=LOG_ZERO)
        value, error = np.tensordot(rule.value_and_error, np.exp(logs - peak), axes=1)
        settled = (np.abs(error) <= TOLERANCE * value) & (width < 4 * self.narrowest_sd())
        return np.where(settled, log(value * width) + peak, np.nan)

    def _log_between(self, starts: Floats, end: float) -> Floats:
        """For a law of one total: the log probability from each start to `end`. For counts, `end` is excluded."""

        def log_density(prompt: Floats) -> Floats:
            flat = prompt.reshape(-1, 1)
            return np.concatenate([self.log_density(flat[part]) for part in slices(len(flat), 512)]).reshape(
                prompt.shape
            )

        if self.is_discrete:
            counts = (np.arange(start, end, np.sign(end - start)) for start in starts)
            return np.array([log_sum(log_density(each)) for each in counts])
        pieces = int(np.abs(starts - end).max() / (4 * self.narrowest_sd()[0])) + 1
        if pieces > _MAX_PANELS:
            raise AccuracyError("The band has peaks too narrow for the gap between the cut and its far edge.")
        breaks = np.sort(np.linspace(starts, end, pieces + 1, axis=1), axis=1)
        return log_integrals(lambda _, prompt: log_density(prompt), Panels.between(breaks))
