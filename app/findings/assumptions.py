"""What a scenario's results take for granted, and where its numbers come from."""

from psdcore import Scenario

from ..text import words
from . import Finding


def assumptions_finding(scenario: Scenario) -> Finding:
    sources = {
        key: [getattr(source, key) for source in scenario.sources] for key in ("field", "status", "source", "range")
    }
    return Finding(
        f"{scenario.noise.name} noise, and the cut rule “{scenario.cut.name}”.",
        (
            f"{scenario.noise.description} {scenario.cut.description}",
            "Each population's energy spectrum is taken as its prior. The integrals are accurate to 1e-6 in the "
            "logarithm, for this model. Whatever the model leaves out, such as stray light, can dominate a real "
            "detector's far tail."
            + (" Pile-up is included, to about 1%." if scenario.pileup else " Pile-up is left out.")
            + " The background's outliers are included." * words.has_outliers(scenario),
        ),
        tables={"Where the numbers come from": sources} if scenario.sources else {},
    )
