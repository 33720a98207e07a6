"""Numbers and results in words, for the page, the terminal and reports alike. All plain text."""

import math
import re
from collections.abc import Callable
from typing import Any

import psdcore
from psdcore import Evaluation, MainLeak, Scenario

LN10 = math.log(10)
# A limit lies above even a well-counted leakage. This far above it, in the log, the leakage counts as extrapolated.
_LOG_EXTRAPOLATION_GAP = math.log(2)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _split(log_value: float, digits: int = 3) -> tuple[str, int]:
    """The leading digits and the power of ten, even of a value that no float can hold."""
    exponent = math.floor(log_value / LN10)
    mantissa, _, carry = f"{10 ** (log_value / LN10 - exponent):.{digits - 1}e}".partition("e")
    return mantissa, exponent + int(carry)


def from_log(log_value: float, *, ascii_only: bool = False, places: int = 3) -> str:
    """Write a number from its natural log, as in 0.500, 0.0123 or 3.40×10⁻⁶."""
    if not math.isfinite(log_value):
        return "0" if log_value < 0 else "–"
    digits, exponent = _split(log_value, places)
    if -3 < exponent < 6:
        return f"{float(digits) * 10**exponent:,.{max(places - 1 - exponent, 0)}f}"
    return f"{digits}e{exponent}" if ascii_only else f"{digits}×10{str(exponent).translate(_SUPERSCRIPTS)}"


def decade(exponent: float, digits: int = 3) -> str:
    """10^exponent, as short as a tick or a contour needs it."""
    mantissa, power = _split(exponent * LN10, digits)
    if -3 <= power < 6:
        return f"{float(f'{mantissa}e{power}'):,.15g}"
    return f"{float(mantissa):.15g}×10{str(power).translate(_SUPERSCRIPTS)}".removeprefix("1×")


def plain_number(value: float, digits: int) -> str:
    """A number with no trailing zeros, and with a power of ten if it is very large or small."""
    if not math.isfinite(value):
        return "–"
    return "−" * (value < 0) + decade(math.log10(abs(value)), digits) if value else "0"


def share(log_value: float) -> str:
    """A probability from its log: as a percentage from 1% up, and never rounded up to 100%."""
    if log_value < math.log(0.01):
        return from_log(log_value)
    lost = -math.expm1(log_value)
    if lost < 1e-6:
        return "over 99.9999%"
    return f"{100 * math.exp(log_value):.{max(1, math.ceil(-math.log10(lost)) - 2)}f}%"


def part_of_whole(log_value: float) -> str:
    """A share from its log, always as a percentage, so that it can be compared with those beside it."""
    if not math.isfinite(log_value):
        return "–" if math.isnan(log_value) else "0%"
    return f"{from_log(log_value + 2 * LN10)}%"


def one_in(log_value: float) -> str:
    """A probability from its log as odds, such as "1 in 294,000". Empty outside 1e-15 to 0.1."""
    if not -15 * LN10 < log_value < -LN10:
        return ""
    for power, name in ((12, "trillion"), (9, "billion"), (6, "million")):
        if -log_value >= power * LN10 + math.log(0.9995):
            return f"1 in {from_log(-log_value - power * LN10)} {name}"
    return f"1 in {from_log(-log_value)}"


def number(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return "–"
    if abs(value) >= 10**digits and abs(value) < 1e9:
        return f"{value:,.0f}"
    return ("−" if value < 0 else "") + f"{abs(value):.{digits}g}"


def with_unit(value: float, unit: str, digits: int = 4) -> str:
    return f"{number(value, digits)} {unit}".strip()


def axis_label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def shown_fraction[Value: (float, psdcore.Floats)](scenario: Scenario, fraction: Value) -> Value:
    return 1 - fraction if scenario.display == "tail" else fraction


def fraction_name(scenario: Scenario) -> str:
    return f"{scenario.display} fraction"


def cut_in_words(scenario: Scenario, result: Evaluation) -> str:
    """Which events pass, such as "prompt integral above 133 (prompt fraction above 0.665)"."""
    text = f"prompt integral {result.signal_side} {with_unit(result.threshold, scenario.units.total)}"
    if scenario.total <= 0:
        return text
    side = "above" if (result.signal_side == "above") == (scenario.display == "prompt") else "below"
    limits = f"{side} {shown_fraction(scenario, result.threshold / scenario.total):.3f}"
    if result.far_edge is not None:
        limits += f", as far as {shown_fraction(scenario, result.far_edge / scenario.total):.3f}"
    return f"{text} ({fraction_name(scenario)} {limits})"


def file_name(title: str, extension: str) -> str:
    return (re.sub(r"\W+", "-", title.lower()).strip("-")[:60] or "scenario") + f".{extension}"


def events_name(scenario: Scenario, role: str) -> str:
    """The name for a class's events: its label, such as "neutrons", or else "signal events"."""
    return f"{role} events" if scenario.label(role) == role else scenario.label(role)


def exposure_in_words(scenario: Scenario) -> str:
    exposure = with_unit(scenario.exposure, scenario.units.exposure, 6)
    return exposure if scenario.units.exposure else f"an exposure of {exposure}"


def region_in_words(scenario: Scenario, low: float, high: float) -> str:
    (first, last), unit = edges_in_words(low, high), f" {scenario.units.total}".rstrip()
    if math.isinf(high):
        return "all totals" if math.isinf(low) else f"totals from {first}{unit} up"
    return f"totals {'below' if math.isinf(low) else f'from {first} to'} {last}{unit}"


def edges_in_words(low: float, high: float) -> tuple[str, str]:
    """A region's edges as text. The lower is rounded up, so that a printed energy threshold meets its budget too."""
    digits = edge_digits(low, high)
    if 0 < low < math.inf:
        step = 10.0 ** min(math.floor(math.log10(low)) + 1 - digits, 0)
        low = math.ceil(low / step - 1e-9) * step
    return number(low, digits), number(high, digits)


def edge_digits(low: float, high: float) -> int:
    """The digits that tell a region's edges apart, and at least 4."""
    return 4 if math.isinf(high - low) else max(4, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))


def energy_in_words(scenario: Scenario, energy: float) -> str:
    return f"a scaled energy of {with_unit(energy, scenario.units.names()['scaled_energy'], 3)}"


def events_in_words(scenario: Scenario, result: Evaluation) -> str:
    """The expected events that pass, for the classes that have a rate."""
    counts = [
        f"{from_log(log_events)} {events_name(scenario, role)}"
        for role in psdcore.ROLES
        if (log_events := getattr(result, f"log_{role}_events")) is not None
    ]
    if not (counts and result.in_region):
        return ""
    return f"In {exposure_in_words(scenario)}, {' and '.join(counts)} pass per unit of total."


def leakage_shares(result: Evaluation) -> list[tuple[int, str]]:
    """Where the background has several populations: each one's index, and its share of the leakage. Largest first."""
    background = [each for each in result.populations if each.role == "background"]
    if len(background) == 1 or result.log_background == -math.inf:
        return []
    background.sort(key=lambda each: -each.log_contribution)
    return [
        (each.index, f"{each.name} {part_of_whole(each.log_contribution - result.log_background)}")
        for each in background
    ]


def is_extrapolated(log_value: Any, log_limit: Any) -> Any:
    """Whether a leakage lies too far under the run's limit for the run to test it. Takes numbers or arrays."""
    return log_value < log_limit - _LOG_EXTRAPOLATION_GAP


def limit_mark(log_value: float, log_limit: float | None, write: Callable[[float], str] = from_log) -> str:
    """The run's limit in brackets, with a leading space, to follow a leakage or a count. Empty with no limit."""
    if log_limit is None:
        return ""
    return (
        f" ({'extrapolated; ' * bool(is_extrapolated(log_value, log_limit))}the run's 90% limit is {write(log_limit)})"
    )


def result_mark(scenario: Scenario, result: Evaluation, write: Callable[[float], str] = share) -> str:
    if scenario.run and result.log_background_limit is None:
        return " (extrapolated to another detector)"
    return limit_mark(result.log_background, result.log_background_limit, lambda log: write(log) if log else "100%")


def floor_in_words(leak: MainLeak) -> str:
    """A sentence that names the background which keeps a study from its target."""
    return f"The floor is set by {leak}" + f", with {leak.share:.0%} of the leakage" * (not leak.is_alone) + "."


def result_in_words(
    scenario: Scenario, result: Evaluation, stress: Callable[[str, str], str], quote: Callable[[str], str]
) -> str:
    """The headline sentence. `stress` highlights a number by its role, and `quote` escapes the user's own words."""

    def part(role: str) -> str:
        log_share = getattr(result, f"log_{role}")
        return f"{stress(role, share(log_share) if log_share > -math.inf else 'none')} of {quote(scenario.label(role))}"

    total, odds = quote(with_unit(result.total, scenario.units.total, 6)), one_in(result.log_background)
    outcome = f"keeps {part('signal')} and passes {part('background')}{odds and ', ' + odds}"
    mark = result_mark(scenario, result)
    start = "At" if result.in_region else f"{stress('outside', 'Outside the region:')} at"
    return f"{start} a total of {stress('total', total)} this cut {outcome}{mark}."


def facts_in_words(scenario: Scenario, result: Evaluation) -> str:
    facts = f"Events pass with a {cut_in_words(scenario, result)}. Figure of merit {result.figure_of_merit:.2f}."
    if not math.isclose(energy := psdcore.scaled_energy(scenario), scenario.total, rel_tol=1e-3) and energy:
        facts += f" Scaled energy {with_unit(energy, scenario.units.names()['scaled_energy'], 3)}."
    if scenario.effective_noise.amplification().gain > 1:
        facts += f" {yields_in_words(scenario)}"
    return f"{facts} {events_in_words(scenario, result)}".strip()


def yields_in_words(scenario: Scenario) -> str:
    """A sentence on the light yields and the excess noise factor. It needs photoelectron noise."""
    yields = psdcore.sensor_yields(scenario)
    assert yields is not None
    unit = scenario.units.names()["scaled_energy"]
    return (
        f"Light yield {number(yields.gross, 3)} gross and {number(yields.primary, 3)} primary"
        f"{unit and f' per {unit}'}, with an excess noise factor of {yields.excess_noise_factor:.2f}."
    )


def has_outliers(scenario: Scenario) -> bool:
    return any(population.outliers for population in scenario.background)


def caveats_in_words(scenario: Scenario, result: Evaluation) -> str:
    """The assumptions behind the leakage, and what other noise models would give."""
    rivals = psdcore.rival_results(scenario, result)
    caveats = []
    if has_outliers(scenario):
        caveats.append(f"This includes outliers; the band alone gives {from_log(result.log_background_band)}.")
    if rivals:
        parts = (f"{name} would give {from_log(rival.log_background)}" for name, rival in rivals.items())
        caveats.append(f"The tail depends on the noise model: {' and '.join(parts)}.")
    if not caveats:
        shaped = any(member.population.shape for member in scenario.members())
        noise = "the given band shapes" if shaped else f"{scenario.noise.kind.capitalize()} noise"
        caveats.append(f"This assumes {noise} all the way into the tail, and exactly known prompt fractions.")
    if result.log_background_pileup is not None:
        caveats.insert(0, f"Pile-up accounts for {share(result.log_background_pileup)}.")
    if count := sum(source.status == "illustrative" for source in scenario.sources):
        caveats.append(f"{count} {'input is' if count == 1 else 'inputs are'} illustrative.")
    return " ".join(caveats)
