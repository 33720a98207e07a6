"""Splits the bands' widths into the detector's noise, which all share, and each band's own fraction spread."""

from dataclasses import dataclass

import numpy as np
import scipy  # Its slow submodules load on first use.

from ...numerics.arrays import Floats, Mask

NOISE_KEYS = "variance_per_count", "prompt_variance", "late_variance"
# The late window is the longer, so it has at least the prompt one's baseline noise.
_MIXES = np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 1]])
# In standard errors: a variance this far above the noise needs a spread, and a noise term this far above 0 is kept.
_SIGNIFICANT_SPREAD = 2.0
_SIGNIFICANT_TERM = 3.5


def noise_terms(totals: Floats, mean: Floats) -> Floats:
    """Shape (totals, 3): the variance of the prompt fraction for a unit of each of `NOISE_KEYS`."""
    mean = np.clip(mean, 0.02, 0.98)
    return np.column_stack([mean * (1 - mean) / totals, ((1 - mean) / totals) ** 2, (mean / totals) ** 2])


@dataclass(frozen=True, eq=False)
class Split:
    noise: Floats
    spreads: Floats
    """The variance from the fraction spread, at each point."""
    noise_slopes: Floats
    """Shape (3, points): how the noise moves with each point's variance."""


def split(
    terms: Floats,
    variances: Floats,
    errors: Floats,
    like: Split | None = None,
    baselines: tuple[float, float] | None = None,
) -> Split:
    """Split the variances into noise, which is their lower envelope within their errors, and fraction spreads.

    The noise's terms are nearly degenerate. With `like`, they keep the proportions that they have there.
    With `baselines`, only the variance per count is left to find.
    """
    mixes = _MIXES[:, :1] if baselines else _MIXES if like is None else like.noise[:, None]
    known = np.array([0.0, *(baselines or (0.0, 0.0))])
    scaled, targets = terms @ mixes / errors[:, None], (variances - terms @ known) / errors
    on_envelope: Mask = np.ones(variances.size, dtype=bool)
    while True:
        amounts, inverse = _fitted(scaled[on_envelope], targets[on_envelope])
        above = np.where(on_envelope, targets - scaled @ amounts, 0)
        if above.max() < _SIGNIFICANT_SPREAD:
            break
        on_envelope &= above < max(_SIGNIFICANT_SPREAD, above.max() / 2)
    noise, slopes = known + mixes @ amounts, np.zeros((len(NOISE_KEYS), variances.size))
    slopes[:, on_envelope] = mixes @ inverse / errors[on_envelope]
    # The engine needs some noise in the total.
    noise[0] = max(noise[0], 1e-3 * (variances / terms[:, 0]).min())
    spreads = variances - terms @ noise
    spreads[spreads < _SIGNIFICANT_SPREAD * errors] = 0
    return Split(noise, spreads, slopes if like is None else like.noise_slopes)


def _fitted(terms: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """A least-squares fit that drops insignificant terms. Returns the amounts, and the matrix from targets to them."""
    norms = np.linalg.norm(terms, axis=0)
    kept = scipy.optimize.nnls(terms / norms, targets)[0] > 0
    while True:
        inverse = np.zeros(terms.T.shape)
        inverse[kept] = np.linalg.pinv((terms / norms)[:, kept]) / norms[kept, None]
        noise = inverse @ targets
        significance = np.where(kept, noise / (np.linalg.norm(inverse, axis=1) + 1e-300), np.inf)
        if kept.sum() <= 1 or significance.min() > _SIGNIFICANT_TERM:
            return noise, inverse
        kept[significance.argmin()] = False
