"""The leakage when the scenario's own numbers are uncertain. The cut stays where the central scenario put it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..analysis.acceptance import default_totals, total_range
from ..analysis.inputs import checked_count
from ..analysis.progress import Progress, silent
from ..errors import ScenarioError, invalid
from ..model.changes import value_at
from ..model.describe import fields_of
from ..model.scenario import ROLES, Scenario
from ..model.uncertainties import Uncertainty
from ..numerics.arrays import LOG_ZERO, Floats, log_sum

MAX_DRAWS = 20_000
QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
COVARIANCE = "covariance"
_CURVE_POINTS = 14


@dataclass(frozen=True)
class Effect:
    """The log leakage with one uncertainty a standard deviation down, and up. NaN if that is no valid scenario."""

    field: str
    log_down: float
    log_up: float


@dataclass(frozen=True, eq=False)
class CredibleBand:
    """Both classes along `x`. The rows of each array are at `QUANTILES`."""

    x: Floats
    log_signal: Floats
    log_background: Floats


@dataclass(frozen=True, eq=False)
class Systematics:
    threshold: float
    log_central: float
    log_mean: float
    """The leakage averaged over the uncertainties."""
    mean_error: float
    """The relative standard error of that average, as for independent draws; these are spread more evenly."""
    log_quantiles: Floats
    """Of the leakage, at `QUANTILES`."""
    effects: tuple[Effect, ...]
    """The largest first."""
    against_total: CredibleBand
    against_threshold: CredibleBand
    share_invalid: float
    """Of the draws. They fell outside a field's bounds and were left out."""


class _Variations:
    """The scenario as a function of independent unit normals."""

    def __init__(self, scenario: Scenario) -> None:
        self._base = scenario.model_copy(update={"uncertainties": (), "covariance": None, "sources": ()})
        self.single, self._joint = scenario.uncertainties, scenario.covariance
        self._factor = self._joint.factor() if self._joint else np.empty((0, 0))
        self.size = len(self.single) + len(self._factor)

    def at(self, sigmas: Floats) -> Scenario | None:
        varied = self._base
        try:
            for changes in self._steps(sigmas):
                varied = varied.with_changes(changes(varied))
        except ScenarioError:
            return None
        return varied

    def _steps(self, sigmas: Floats) -> Iterator[Any]:
        """One after another, so that two uncertainties on one field add up."""
        shifts = self._factor @ sigmas[len(self.single) :]
        if self._joint and shifts.any():
            pairs = list(zip(self._joint.fields, shifts.tolist(), strict=True))
            yield lambda root: {path: _number(value_at(root, path)) + shift for path, shift in pairs}
        for uncertainty, sigma in zip(self.single, sigmas.tolist(), strict=False):
            if sigma:
                yield lambda root, each=uncertainty, by=sigma: each.changes(root, by)


def _number(value: Any) -> float:
    return float(getattr(value, "value", value))


def systematics(scenario: Scenario, *, draws: int = 256, seed: int = 0, progress: Progress = silent) -> Systematics:
    """Propagate the scenario's `uncertainties` and `covariance`. The same seed gives the same result.

    Half the draws give the quantiles. The mean is set by rare, bad draws, so the other half is aimed at those.
    """
    from scipy.stats import qmc  # Slow to import, and needed only here.

    variations = _Variations(scenario)
    if not variations.size:
        raise invalid("uncertainties", "are needed for this study. Give at least one field an uncertainty.")
    half, seed = checked_count("draws", draws, 16, MAX_DRAWS) // 2, checked_count("seed", seed, 0, 2**63)
    low, high = total_range(scenario)
    here = scenario.total
    if here > 0:
        low, high = min(max(low, here / 3), here), max(min(high, 2 * here), here)
    totals = np.append(default_totals(scenario, low, high, _CURVE_POINTS), here)
    setting = scenario.setting(totals)
    cuts, signs = scenario.cut.thresholds(setting), setting.sign
    means = [events.select(np.array([totals.size - 1])).moments() for events in (setting.signal, setting.background)]
    reach = np.concatenate([cuts[-1:], *(mean + side * 2 * sd for mean, sd in means for side in (-1, 1))])
    thresholds = np.linspace(reach.min(), reach.max(), _CURVE_POINTS)
    thresholds = np.unique(np.round(thresholds)) if scenario.noise.whole else thresholds
    done, expected = 0.0, 4 * half + 2 * variations.size + 8

    def varied(sigmas: Floats, cost: float) -> Scenario | None:
        nonlocal done
        progress(min((done := done + cost) / expected, 1.0))
        return variations.at(sigmas)

    def leakage(sigmas: Floats) -> float:
        if (found := varied(sigmas, 1)) is None:
            return np.nan
        return max(float(found.setting(totals[-1:]).background.log_pass(cuts[None, -1:], signs[-1:])[0, 0]), LOG_ZERO)

    def curves(sigmas: Floats) -> Floats:
        if (found := varied(sigmas, 3)) is None:
            return np.full((2, thresholds.size + totals.size), np.nan)
        across, at_total = found.setting(totals), found.setting(totals[-1:])
        return np.array([
            [*getattr(at_total, role).log_pass(thresholds[:, None], signs[-1:])[:, 0],
             *getattr(across, role).log_pass(cuts[None], signs)[0]]
            for role in ROLES
        ])  # fmt: skip

    central = leakage(np.zeros(variations.size))
    down, up = (np.array([leakage(side * axis) for axis in np.eye(variations.size)]) for side in (-1, 1))
    slope = (np.where(np.isnan(up), central, up) - np.where(np.isnan(down), central, down)) / 2
    # The mean's integrand peaks somewhere along the slope.
    trials = (
        slope / max(np.linalg.norm(slope), 1e-300) * min(np.linalg.norm(slope), 30) * np.linspace(0, 1.2, 7)[:, None]
    )
    aim = trials[np.nanargmax([leakage(trial) - trial @ trial / 2 for trial in trials])]

    uniform = qmc.Sobol(variations.size, seed=seed).random_base2(int(np.ceil(np.log2(2 * half))))
    sigmas = ndtri(np.clip(uniform[: 2 * half], 1e-12, 1 - 1e-12))
    sigmas[half:] += aim
    plain = np.maximum([curves(draw) for draw in sigmas[:half]], LOG_ZERO)
    logs = np.concatenate([plain[:, 1, -1], [leakage(draw) for draw in sigmas[half:]]])
    valid = ~np.isnan(logs)
    if valid[:half].mean() < 0.4:
        raise invalid("uncertainties", "are so large that most draws leave a field's bounds. Make them smaller.")

    log_weights = -np.logaddexp(0, sigmas[valid] @ aim - aim @ aim / 2)
    log_weights -= log_sum(log_weights)
    log_mean = float(log_sum(log_weights + logs[valid]))
    error = np.linalg.norm(np.exp(log_weights + logs[valid] - log_mean) - np.exp(log_weights))
    bands = np.nanquantile(plain, QUANTILES, axis=0)
    bands[bands < LOG_ZERO / 1e6] = -np.inf

    effects = [Effect(each.field, float(down[index]), float(up[index])) for index, each in enumerate(variations.single)]
    if scenario.covariance:
        joint = float(np.linalg.norm(slope[len(effects) :]))
        effects.append(Effect(COVARIANCE, central - joint, central + joint))
    effects.sort(key=lambda effect: -np.ptp(np.nan_to_num([effect.log_down, effect.log_up], nan=central)))
    return Systematics(
        float(cuts[-1]),
        central if central > LOG_ZERO else -np.inf,
        log_mean if log_mean > LOG_ZERO / 2 else -np.inf,
        float(error),
        bands[:, 1, -1],
        tuple(effects),
        CredibleBand(totals[:-1], *bands[:, :, thresholds.size : -1].transpose(1, 0, 2)),
        CredibleBand(thresholds, *bands[:, :, : thresholds.size].transpose(1, 0, 2)),
        float(1 - valid[:half].mean()),
    )


def uncertain_fields(scenario: Scenario) -> list[str]:
    """The paths that can carry an uncertainty: whole curves first, then single numbers."""
    nodes = sorted(fields_of(scenario), key=lambda node: node.form == "number")
    paths = dict.fromkeys(node.path for node in nodes if node.path != "exposure" and not node.path.endswith(".rate"))
    return [path for path in paths if Uncertainty(field=path, sd=1).applies_to(scenario)]
