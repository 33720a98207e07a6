"""Piled-up photoelectrons that are too many to add up, from the saddlepoint's density at each node."""

from functools import partial

import numpy as np
from scipy.special import erfcx, expit, log_expit, logit

from ...model.response import Light
from ...numerics.arrays import LOG_ZERO, Floats, Indices, Mask, log_difference
from ..energy import Conditional
from ..noise.photoelectron import Photoelectron
from ..noise.photoelectron.saddlepoint import log_joint_density, log_total_density
from .closed_form import WeightedNodes
from .law import DEPTH
from .photoelectron import MatchedNormal, PhotoelectronLaw
from .second import SecondEvents
from .sums import SummedLight, picked

_LEAST_TOTAL = 700
_LEAST_PRIMARIES = 350
# With less variance than this in a window that holds this share of the total, its charge shows single-cell peaks.
_SMOOTH_VARIANCE, _EMPTY_SHARE = 0.4, 0.05
# How far a node's term may lie under the largest, in the log. Taking more than are needed saves rounds.
_NEEDED, _TAKEN = 10.0, 12.0
_BASELINE_REACH_SD = 10.0
_GRID_SD = 0.03
# The Gauss–Radau nodes for an exponential tail, and shifts that make them those of a half-normal tail at the mean.
_RADAU_NODES, _RADAU_SHIFTS = np.array([[[1.268], [4.732]], [[2.7], [4.9]]])


def saddlepoint_holds(noise: Photoelectron, totals: Floats) -> Mask:
    smooth = noise.charge_spread**2 * _EMPTY_SHARE * totals + min(noise.baselines()) > _SMOOTH_VARIANCE
    return np.asarray(smooth & (totals > max(_LEAST_TOTAL, _LEAST_PRIMARIES * noise.sensor.gain)))


class SaddlepointLaw(PhotoelectronLaw):
    """Saddlepoint densities at each node. The normal law only shows which nodes matter, and where to sample them."""

    _depth = 2 * DEPTH

    def __init__(self, noise: Photoelectron, sums: SummedLight, second_events: SecondEvents, totals: Floats) -> None:
        super().__init__(partial(MatchedNormal, noise), noise, sums, second_events, totals)
        self._overhangs = _BASELINE_REACH_SD * np.sqrt(noise.baselines())
        """How far each window's charge may lie below zero."""
        self._tails: dict[tuple[float, float, float], float] = {}
        """Cached log tails, by total, sign and threshold. Copies made by `select` share them."""

    def log_tail(self, thresholds: Floats, sign: Floats) -> Floats:
        """A single threshold's log tail is interpolated between two cached ones on a fine grid.

        Otherwise its last digits would depend on what else is solved at once, and stall a search for a threshold.
        """
        if len(thresholds) > 1 or not np.isfinite(thresholds).all():
            return self._means(thresholds, sign)
        step = _GRID_SD * self.narrowest_sd()
        place, share = np.divmod(thresholds[0] / step, 1)
        cuts = (place + np.arange(2)[:, None]) * step
        keys = [list(zip(self._totals.tolist(), sign.tolist(), each, strict=True)) for each in cuts.tolist()]
        if (rows := np.flatnonzero([not self._tails.keys() >= set(pair) for pair in zip(*keys, strict=True)])).size:
            for each, logs in zip(keys, self.select(rows)._means(cuts[:, rows], sign[rows]), strict=True):
                for row, found in zip(rows.tolist(), logs.clip(LOG_ZERO).tolist(), strict=True):
                    self._tails.setdefault(each[row], found)
        lower, upper = np.array([[self._tails[key] for key in each] for each in keys])
        logs = (1 - share) * lower + share * upper
        return np.asarray(np.where(logs > -1e100, logs, -np.inf)[None])

    def _log_correction(self, light: Light, row: Indices, totals: Floats) -> Floats:
        return self._log_likelihood_ratio(light.mean, row, totals)

    def _log_node_terms(self, nodes: WeightedNodes, part: Conditional, values: Floats, sign: Floats | None) -> Floats:
        assert isinstance(part, MatchedNormal)
        margin = part.margin(values, 1.0 if sign is None else sign)
        # Compute each node's smaller tail: the part that passes or, if its mean is past the cut, the part that fails.
        is_past = np.zeros(margin.shape, dtype=bool) if sign is None else margin > 0
        # A fraction spread gives the tails of a beta distribution, in which other nodes may lead.
        guesses = nodes.log_weight - np.array([margin * margin / 2, _beta_depth(*part.moments(), values, nodes.total)])
        found = np.full(margin.shape, -np.inf)
        is_left = np.broadcast_to(self._is_possible(values, nodes.total), margin.shape).copy()
        starts = nodes.row.searchsorted(np.arange(nodes.log_evidence.size))

        def peak(logs: Floats) -> Floats:
            return np.asarray(np.maximum.reduceat(logs, starts, axis=-1)[..., nodes.row])

        shortfall = (peak(np.where(is_past, nodes.log_weight, guesses)) - guesses).min(axis=0)
        while (is_left & (shortfall < _NEEDED)).any():
            cut, node = np.nonzero(is_left & (shortfall < _TAKEN))
            light, charge = picked(nodes.light, node), np.broadcast_to(values, margin.shape)[cut, node]
            if sign is None:
                joint = self._log_joint(light, charge, nodes.total[node])
            else:
                side = np.where(is_past[cut, node], -sign[node], sign[node])
                joint = self._log_joint_tail(light, charge, nodes.total[node], side)
            found[cut, node], is_left[cut, node] = joint + (nodes.log_weight - nodes.log_likelihood)[node], False
            # A remaining node may exceed its guess by as much as any computed node has.
            best = peak(np.where(is_past, nodes.log_weight, found)).clip(LOG_ZERO)
            shortfall = (best - guesses - peak(found - guesses)).min(axis=0)
        return np.where(is_past, log_difference(nodes.log_weight, found), found)

    def _exact_log_likelihood(self, light: Light, total: Floats) -> Floats:
        return log_total_density(self._readout, self._noise.sensor, light, total)

    def _exact_log_small_tail(self, light: Light, threshold: float, sign: Floats) -> Floats:
        total = self._totals.repeat(sign.size)
        if not self._is_possible(np.array(threshold), self._totals)[0]:
            return np.full(sign.size, LOG_ZERO)
        joint = self._log_joint_tail(light, np.full(sign.size, threshold), total, sign)
        return joint - self._exact_log_likelihood(light, total)

    def _is_possible(self, prompt: Floats, total: Floats) -> Mask:
        return np.asarray((prompt > -self._overhangs[0]) & (prompt < total + self._overhangs[1]))

    def _log_joint(self, light: Light, prompt: Floats, total: Floats) -> Floats:
        return log_joint_density(self._readout, self._noise.sensor, light, prompt, total, roughly=True)

    def _log_joint_tail(self, light: Light, threshold: Floats, total: Floats, sign: Floats) -> Floats:
        """The log tail joint with the total, from a parabola in the logit through the log density at three charges.

        The charges are Gauss–Radau nodes for the normal tail, so that the cubic and the quartic term drop out.
        """
        mean, variance = MatchedNormal(self._noise, light, total).moments()
        least, span = -self._overhangs[0], total + self._overhangs.sum()
        sd, share = np.sqrt(variance), (threshold - least) / span
        beyond = np.maximum(sign * (threshold - mean) / sd, 0.0)
        steps = _RADAU_NODES / (beyond / 2 + np.sqrt(beyond**2 / 4 + _RADAU_SHIFTS))
        steps *= np.minimum(sd / (span * share * (1 - share)), 1.0)
        odds = logit(share) + sign * np.vstack([np.zeros_like(sd), steps])
        logs = self._log_joint(light, least + span * expit(odds), total) + log_expit(odds) + log_expit(-odds)
        falls = (logs[0] - logs[1:]) / steps
        # The log density is −slope · x − bend · x². A tail that is not concave is taken as exponential.
        bend = np.maximum((falls[1] - falls[0]) / (steps[1] - steps[0]), 1e-3 / steps[1] ** 2)
        slope, root = falls[0] - bend * steps[0], np.sqrt(bend)
        return np.asarray(
            logs[0] + np.log(span * np.sqrt(np.pi) / (2 * root) * erfcx(np.maximum(slope / (2 * root), -5)))
        )


def _beta_depth(mean: Floats, variance: Floats, prompt: Floats, total: Floats) -> Floats:
    """Roughly minus the log tail at `prompt`, of a beta distribution with these moments."""
    own, share = (np.clip(each / total, 1e-9, 1 - 1e-9) for each in (mean, prompt))
    divergence = own * np.log(own / share) + (1 - own) * np.log((1 - own) / (1 - share))
    return np.asarray(divergence * (own * (1 - own) * total**2 / variance))
