"""Lobatto–Kronrod quadrature rules on [0, 1].

Unlike Gauss–Kronrod rules they sample both ends of a panel, so a cliff or a thin layer at an
end shows in the error estimate.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from .arrays import Floats

# Keeps the end nodes off singularities and steps; far below the accuracy asked of a rule.
_INSET = 1e-12


@dataclass(frozen=True, eq=False)
class Rule:
    """N nodes, with the weights of the full rule and of the coarser one embedded in it."""

    nodes: Floats
    weights: Floats
    """Shape (2, N): fine, then coarse."""
    value_and_error: Floats
    """Shape (2, N): the fine weights, which give the integral, then fine minus coarse, which give its error."""
    from_moments: Floats
    """Shape (2, N, N): turns a density's Legendre moments into the fine and coarse weights for it."""
    extensions: Floats
    """Shape (2(N − 1), N): extrapolates samples linearly across each gap, from the left and then the right."""


@cache
def lobatto_kronrod(order: int) -> Rule:
    """The Lobatto rule of `order` nodes within its Kronrod extension of 2 · order − 1."""
    slope = legendre.legder([0] * (order - 1) + [1])
    coarse = np.concatenate([[-1.0], legendre.legroots(slope), [1.0]])

    # The added nodes are the roots of the polynomial orthogonal under the coarse nodes' polynomial.
    x, w = legendre.leggauss(2 * order)
    basis = legendre.legvander(x, order - 1)
    gram = (basis[:, :-1].T * (w * (1 - x * x) * legendre.legval(x, slope))) @ basis
    added = legendre.legroots(np.append(np.linalg.solve(gram[:, :-1], -gram[:, -1]), 1.0))

    nodes = np.sort(np.concatenate([coarse, added]).real)
    from_moments = np.zeros((2, nodes.size, nodes.size))
    from_moments[0] = np.linalg.inv(legendre.legvander(nodes, nodes.size - 1).T)
    from_moments[1, ::2, :order] = np.linalg.inv(legendre.legvander(nodes[::2], order - 1).T)
    weights = from_moments[..., 0].copy()
    nodes = np.clip((nodes + 1) / 2, _INSET, 1 - _INSET)
    return Rule(nodes, weights, np.stack([weights[0], weights[0] - weights[1]]), from_moments, _extensions(nodes))


def _extensions(nodes: Floats) -> Floats:
    sample = np.eye(nodes.size)
    gaps = np.diff(nodes)[:, None]
    slopes = np.diff(sample, axis=0) / gaps
    from_left = sample[1:-1] + slopes[:-1] * gaps[1:]
    from_right = sample[1:-1] - slopes[1:] * gaps[:-1]
    # The first and last gaps have one neighbour only.
    return np.concatenate([from_right[:1], from_left, from_right, from_left[-1:]])
