"""From cells to charges, and how finely a sum over cells must step to follow them."""

from dataclasses import dataclass

import numpy as np

from ....numerics.arrays import Floats, Indices, log_normal


@dataclass(frozen=True)
class Readout:
    """The variances of the charge: for each fired cell, and of the prompt and the late window's baseline."""

    per_count: float
    prompt: float
    late: float

    def total_variance(self, count: Floats) -> Floats:
        return self.per_count * count + (self.prompt + self.late)

    def log_total(self, total: Floats | float, count: Floats) -> Floats:
        """The log density of the total charge, given the number of cells."""
        return log_normal(total - count, self.total_variance(count))

    def prompt_given(self, total: Floats | float, count: Floats, prompt_count: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the prompt charge, given the total charge and the counts."""
        variance, prompt_variance = self.total_variance(count), self.per_count * prompt_count + self.prompt
        share = prompt_variance * (1 / variance)
        # The floor acts only on more prompt counts than counts, which have no weight.
        return prompt_count + share * (total - count), share * np.maximum(variance - prompt_variance, self.late)

    def widest_variance(self, count: Floats) -> Floats:
        """The largest variance of the prompt charge given the total charge, over all splits of `count` cells."""
        variance = self.total_variance(count)
        prompt = np.clip(variance / 2, self.prompt, variance - self.late)
        return np.asarray(prompt * (1 - prompt / variance))

    def curvature(self, count: Floats, charge: Floats, baseline: Floats | float) -> Floats:
        """1/σ², where σ is the width of one window's density of this charge as a function of its count."""
        variance = self.per_count * count + baseline
        slope = (self.per_count * np.maximum(charge, count) + baseline) / variance
        return np.asarray(slope * slope / variance)

    def counts_near(self, total: Floats, reach_sd: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest count for which this total charge lies within `reach_sd` sd."""
        # The roots of (total − n)² = reach² (per_count · n + baselines).
        centre = total + reach_sd**2 / 2 * self.per_count
        half = np.sqrt(np.maximum(centre**2 - total**2 + reach_sd**2 * (self.prompt + self.late), 0.0))
        return np.maximum(centre - half - 1, 0.0), np.maximum(centre + half, 0.0) + 2


def aliasing(curvature: Floats | float, count: Floats, step: int) -> Floats:
    """The relative error of summing over every `step`-th count, for a Poisson peak times a Gaussian."""
    frequency = 2 * np.pi / step
    of_counting = np.maximum(count, 1e-9) * (1 - np.cos(frequency))
    return np.asarray(2 * np.exp(np.maximum(-1 / (2 / frequency**2 * curvature + 1 / of_counting), -100.0)))


def longest_step(curvature: Floats, count: Floats, error: Floats, most: int) -> Indices:
    """The largest power of two, up to `most`, whose `aliasing` is below `error`."""
    frequency = 2 * np.pi / 2.0 ** np.arange(1, most.bit_length())[:, None, None]
    roughness = 2 / frequency**2 * curvature + 1 / (np.maximum(count, 1e-9) * (1 - np.cos(frequency)))
    return np.asarray(1 << (roughness < 1 / np.log(2 / error)).sum(axis=0))
