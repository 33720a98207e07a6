"""The study in Coakley (2021): its figures as scenarios, and its tables beside the computed values."""

import math
from dataclasses import dataclass
from itertools import product

from ..model.paths import ROLES
from ..results import Result
from ..scenario.scenario import Scenario
from ..storage.files import preset
from .acceptance import evaluate

CITATION = (
    "K. J. Coakley, “Ratio-Based Pulse Shape Discrimination: Analytic Results for Gaussian and Poisson "
    "Noise Models”, J. Res. NIST 126, 126032 (2021), doi:10.6028/jres.126.032."
)
RECOVERY = (
    "The study's parameters (Eqs. 17–22) were recovered by matching its tables, not read from the paper. "
    "Nothing is tuned towards the entries that differ."
)
ACCEPTANCE_NOTE = (
    "Table 1, signal acceptance: the cause is unknown. Simulated events give 0.500 ± 0.001 for the uniform "
    "prior, in agreement with the computed values."
)
LEAKAGE_NOTE = (
    "Table 2, leakage at a total of 300: 40-digit arithmetic agrees with the computed values, and no energy "
    "in the prior leaks less than 1.4e-22. Taking 1 − CDF in double precision gives about 1e-32, with nearly "
    "the printed ratio between the priors, so round-off is the likely cause."
)

_PRIORS = ("exponential", "uniform")
# Leakage for each prior, then signal acceptance for each.
_PRINTED = {
    ("gaussian", 100): (6.11e-3, 6.17e-3, 0.508, 0.512),
    ("gaussian", 200): (3.31e-6, 3.40e-6, 0.504, 0.511),
    ("gaussian", 300): (2.47e-10, 2.62e-10, 0.500, 0.509),
    ("poisson", 100): (2.34e-4, 2.33e-4, 0.541, 0.542),
    ("poisson", 200): (7.45e-11, 7.35e-11, 0.512, 0.513),
    ("poisson", 300): (1.27e-34, 9.78e-35, 0.493, 0.494),
}


@dataclass(frozen=True)
class PaperEntry(Result):
    """One printed number of the paper's Tables 1 and 2, beside the computed one.

    Attributes
    ----------
    table : int
        1 or 2.
    noise, total, prior : str, int, str
        The arguments of `paper_scenario` for it.
    role : str
        "signal" for an acceptance, and "background" for a leakage.
    printed : float
        The paper's probability.
    log_computed : float
        psdcore's.
    """

    table: int
    noise: str
    total: int
    prior: str
    role: str
    printed: float
    log_computed: float

    @property
    def agrees(self) -> bool:
        """To all three printed digits."""
        return f"{math.exp(self.log_computed):.2e}" == f"{self.printed:.2e}"

    @property
    def note(self) -> str:
        """What is known of the difference, if there is one."""
        return "" if self.agrees else ACCEPTANCE_NOTE if self.role == "signal" else LEAKAGE_NOTE


def paper_scenario(noise: str, total: float = 200, prior: str = "uniform") -> Scenario:
    """The scenario of the paper's study (Eqs. 17–22).

    Parameters
    ----------
    noise : {"gaussian", "poisson"}
        The noise model.
    total : float
        The observed total.
    prior : {"uniform", "exponential"}
        The spectrum of both classes.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> import psdcore
    >>> print(f"{psdcore.evaluate(psdcore.paper_scenario('poisson', 200, 'exponential')).leakage:.2e}")
    7.45e-11
    """
    shape = {"kind": prior, "low": 10, "high": 1000} | ({"scale": 500} if prior == "exponential" else {})
    return preset(f"paper-{noise}").with_changes({"total": total} | {f"{role}.prior": shape for role in ROLES})


def paper_tables() -> tuple[PaperEntry, ...]:
    """The paper's Tables 1 and 2 beside the computed values.

    Returns
    -------
    tuple of PaperEntry
        All 24 entries, in the printed order.

    Examples
    --------
    >>> import psdcore
    >>> sum(entry.agrees for entry in psdcore.paper_tables())
    16
    """
    entries = []
    for (noise, total), printed in _PRINTED.items():
        results = {prior: evaluate(paper_scenario(noise, total, prior)) for prior in _PRIORS}
        for (role, prior), value in zip(product(reversed(ROLES), _PRIORS), printed, strict=True):
            computed = getattr(results[prior], f"log_{role}")
            entries.append(PaperEntry(1 if noise == "gaussian" else 2, noise, total, prior, role, value, computed))
    return tuple(entries)
