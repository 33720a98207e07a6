"""Results to three digits, for plots and searches."""

from ..scenario.scenario import Scenario


def rough(scenario: Scenario) -> Scenario:
    """The same scenario, for results that need only three digits.

    Its results may come from a coarser grid or rule, which is right to about 5e-4 in the log. Under photoelectron
    noise, `PopulationScan.share_beyond_tables` may be NaN, and an `efficiency` below 1e-82 may be 0. With pile-up
    nothing changes.

    Parameters
    ----------
    scenario : Scenario
        Make any changes first, since one of the noise brings back full accuracy.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> import psdcore
    >>> argon = psdcore.load("liquid-argon")
    >>> exact, quick = (psdcore.scan(each, [60, 120]).log_background for each in (argon, psdcore.rough(argon)))
    >>> bool(abs(quick - exact).max() < 5e-4)
    True
    """
    noise = scenario.noise.rough()
    return scenario if noise is scenario.noise or scenario.pileup else scenario.model_copy(update={"noise": noise})
