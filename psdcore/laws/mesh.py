"""The starting panels, rule and weights for an integral over deposited energy."""

from collections.abc import Callable

import numpy as np

from ..model.response import Light, Response
from ..numerics.arrays import Floats, Indices
from ..numerics.panels import Panels
from ..numerics.rules import Rule, lobatto_kronrod

# Break points, in sd of the total: close around the posterior's peak, then ever wider, so that a
# second peak, or one far out where the leakage is highest, lies in a panel of about its own scale.
_OUTWARD = np.array([3.4, 6.8, 13, 40, 160, 1e3, 1e4, 1e5])
_STEPS = np.concatenate([-_OUTWARD[::-1], [0.0], _OUTWARD])
# For nodes that are never refined: steps that resolve a peak wherever a far tail moves it.
_EVENLY_OUTWARD = np.append(3.4 * np.arange(1, 11), [40, 160, 1e3, 1e4, 1e5])
EVEN_STEPS = np.concatenate([-_EVENLY_OUTWARD[::-1], [0.0], _EVENLY_OUTWARD])
CEILING_MARGIN = 3.0
"""How far the log posterior may rise within a panel above its ends and its middle."""
# With fewer panels, bounding them costs more than it saves.
_MANY_PANELS = 48


def means_around(total: Floats, sd: Floats, steps: Floats = _STEPS) -> Floats:
    """Shape (R, B): mean totals at set distances from each total, skewed as a count's likelihood is."""
    centre = np.maximum(total, 0.0)[:, None]
    scale = np.maximum(centre, sd[:, None])
    offsets = np.maximum(sd[:, None] * steps, -2 * scale)
    return np.asarray(np.maximum(centre + offsets + offsets * offsets / (4 * scale), 0.0))


def energy_panels(response: Response, means: Floats) -> Panels:
    """Energy panels for each row of `means`, split at those mean totals and at every kink, plus one for each line."""
    if response.cells:
        return response.cells.cover(response.deposits_giving(means))
    rows, knots, lines = len(means), response.knots, response.prior.lines().x
    if knots.size:
        near = response.deposits_giving(means).clip(knots[0], knots[-1])
        breaks = np.empty((rows, near.shape[1] + knots.size))
        breaks[:, : knots.size], breaks[:, knots.size :] = knots, near
        breaks.sort(axis=1)
        panels = Panels.between(breaks)
        if not lines.size:
            return panels
    points = Panels(np.arange(rows).repeat(lines.size), np.tile(lines, rows), np.tile(lines, rows))
    return (panels + points).ordered() if knots.size else points


def log_prior(response: Response, panels: Panels, energy: Floats) -> Floats:
    """The prior's log density at the panels' nodes; for a panel that is a line, its log probability."""
    prior = response.prior
    lines = prior.lines()
    density = prior.log_density(energy)
    if response.cells:
        density = response.cells.with_cell_means(panels, density)
    if not lines.x.size:
        return density
    index = np.minimum(lines.x.searchsorted(panels.low), lines.x.size - 1)
    return np.where(panels.low == panels.high, lines.y[index], density)


def node_weights(response: Response, panels: Panels, rule: Rule) -> Floats:
    """Shape (2, N, P): the fine and coarse weights that go with `log_prior`."""
    if response.cells:
        return response.cells.weights(panels, rule)
    return rule.weights[..., None].repeat(len(panels), axis=2)


def log_ceilings(
    response: Response, panels: Panels, log_likelihood: Callable[[Light, Indices], Floats], factors: int
) -> Floats | None:
    """A log upper bound on each panel's posterior weight, or None if there are too few panels to be worth it.

    The mesh is split at the peaks of the likelihood and the prior, so neither hides one inside a panel.
    """
    if len(panels) * (1 + factors / 16) < _MANY_PANELS:
        return None
    energy = panels.nodes(lobatto_kronrod(2))
    highest = log_likelihood(response.light(energy), panels.row).max(axis=0)
    highest += log_prior(response, panels, energy).max(axis=0)
    return np.asarray(highest[0] + panels.log_widths() + CEILING_MARGIN)


def rule_for(response: Response, sd: Floats, order: int = 11) -> Rule:
    """The quadrature rule. A low order is enough for lines, and for a table whose rows are finer than the noise."""
    if response.cells:
        return lobatto_kronrod(order)
    if not (knots := response.knots).size:
        return lobatto_kronrod(2)
    if knots.size > 32 and np.median(np.abs(np.diff(response.mean_total(knots)))) < 0.7 * np.median(sd):
        return lobatto_kronrod(4)
    return lobatto_kronrod(order)
