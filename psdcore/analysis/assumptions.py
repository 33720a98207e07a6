"""How much the leakage depends on the choice of noise model."""

from ..model.response import Amplification
from ..scenario.scenario import Scenario
from .acceptance import Evaluation, evaluate


def rival_results(scenario: Scenario, result: Evaluation | None = None) -> dict[str, Evaluation]:
    """What simpler noise models of the same detector give for the same cut.

    Ideal counting is taken at the nearest whole total, with the threshold at the same share of it.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.
    result : Evaluation, optional
        The scenario's own result, to save finding it again.

    Returns
    -------
    dict of str to Evaluation
        By the model's name. Empty unless the noise is photoelectron noise without cross-talk, afterpulses or dark
        counts.

    Examples
    --------
    >>> import psdcore
    >>> list(psdcore.rival_results(psdcore.load("liquid-argon")))
    ['ideal counting', 'a Gaussian of the same variances']
    """
    results: dict[str, Evaluation] = {}
    # The simpler models have no gain, so at the same total they would be other detectors.
    if scenario.effective_noise.amplification() != Amplification():
        return results
    for name, noise in scenario.noise.approximations().items():
        result = result or evaluate(scenario)
        total = max(round(scenario.total), 0) if noise.is_discrete else scenario.total
        threshold = result.threshold * (total / scenario.total if scenario.total else 1)
        cut = {"cut.kind": "threshold", "cut.threshold": threshold}
        changes = {"noise": noise, "total": total, "signal_side": result.signal_side, **cut}
        results[name] = evaluate(scenario.with_changes(changes))
    return results
