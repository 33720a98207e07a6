"""From primary photoelectrons to fired cells: dark counts, then cross-talk, then afterpulses."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ....numerics.arrays import Floats, Indices, log


@dataclass(frozen=True)
class Sensor:
    crosstalk: float = 0.0
    afterpulse: float = 0.0
    prompt_dark: float = 0.0
    late_dark: float = 0.0

    @property
    def is_ideal(self) -> bool:
        return not (self.crosstalk or self.afterpulse or self.dark)

    @property
    def dark(self) -> float:
        return self.prompt_dark + self.late_dark

    @property
    def gain(self) -> float:
        """The mean number of cells for each primary photoelectron."""
        return (1 + self.afterpulse) / (1 - self.crosstalk)

    @property
    def variance_per_cell(self) -> float:
        """The variance of the number of cells over its mean, for steady light."""
        chance = self.afterpulse
        return (1 + chance) / (1 - self.crosstalk) ** 2 + chance * (1 - chance) / (1 + chance)

    def primaries(self, cells: Floats | float) -> Floats:
        """The light that fires this many cells on average."""
        return np.asarray(np.maximum(cells / self.gain - self.dark, 0.0))

    def prompt_share(self, mean: Floats, fraction: Floats) -> Floats:
        """The prompt window's mean cells over the mean total, for light of this mean and prompt fraction."""
        if not self.dark:
            return fraction / (1 + self.afterpulse)
        return (mean * fraction + self.prompt_dark) / ((mean + self.dark) * (1 + self.afterpulse))

    def log_avalanches(self, primaries: Indices, cells: Indices, dark: float) -> Floats:
        """Shape (primaries, cells): the log probability of each number of cells in a window, before afterpulses.

        With dark counts the Borel–Tanner law keeps a closed form: with μ = crosstalk · n + dark, it is
        P(n | k) = Poisson(n − k; μ) · (crosstalk · k + dark) / μ.
        """
        added = cells - primaries[:, None]
        mean = np.maximum(self.crosstalk * cells + dark, 1e-300)
        logs = (added - 1) * np.log(mean) - mean - _log_factorials(added)
        return np.asarray(logs + np.log(np.maximum(self.crosstalk * primaries + dark, 1e-300))[:, None])

    def log_afterpulses(self, before: Indices, after: Indices) -> Floats:
        """Shape (before, after): the log probability that afterpulses take the total cells from `before` to `after`.

        `after` may have a row for each of `before`.
        """
        added = after - before[:, None]
        quiet = before[:, None] - added
        logs = gammaln(before + 1.0)[:, None] - _log_factorials(added) - _log_factorials(quiet)
        return np.asarray(logs + added * log(self.afterpulse) + quiet * np.log1p(-self.afterpulse))

    def effective_count(self, prompt: Floats, late: Floats, count: Floats) -> Floats:
        """An effective Poisson mean, whose peak is as narrow as that of `count` times the sensor's narrowest step.

        A window with less than its usual share of the light has fewer added cells too, and so a narrower step.
        """
        if self.is_ideal:
            return count
        prompt, late = np.maximum(prompt, 1e-9), np.maximum(late, 1e-9)
        chance = self.afterpulse
        variances = [chance * (1 - chance) / (1 + chance) ** 2 * late] if chance else []
        # Afterpulses may be most of the late cells, and those fire no others.
        own_late = np.maximum(late - chance / (1 + chance) * (prompt + late), 1e-9)
        for cells, dark in ((prompt, self.prompt_dark), (own_late, self.late_dark)):
            if self.crosstalk or dark:
                variances.append((self.crosstalk * cells + dark) * cells / (prompt + late))
        return np.asarray(count / (1 + count / np.maximum(np.min(variances, axis=0), 1e-9)))

    def sample(self, prompt: Floats, late: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draw the prompt and late cells that these counts of primary photoelectrons fire."""
        prompt, late = self._sample_cells(prompt, self.prompt_dark, rng), self._sample_cells(late, self.late_dark, rng)
        if self.afterpulse:
            late = late + rng.binomial((prompt + late).astype(np.int64), self.afterpulse)
        return prompt, late

    def _sample_cells(self, primaries: Floats, dark: float, rng: np.random.Generator) -> Floats:
        cells = primaries + (rng.poisson(dark, primaries.size) if dark else 0)
        events, newest = np.arange(cells.size), cells
        while self.crosstalk and events.size:
            fired = rng.poisson(self.crosstalk * newest).astype(float)
            events, newest = events[fired > 0], fired[fired > 0]
            cells[events] += newest
        return cells


def _log_factorials(counts: Indices) -> Floats:
    """Infinite for a negative count, which has no chance."""
    table = gammaln(np.arange(int(counts.max(initial=0)) + 2.0))
    return np.asarray(table.take(counts + 1, mode="clip"))
