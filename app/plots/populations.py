"""How populations are drawn: alone in their class's colour, and among several each in a shade of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from psdcore import ROLES, Floats, Member, Scenario

from ..text.words import capitalised
from .chart import DASHES, SHADES, Column, Series, decades, floats, guide

_THIN = 1.5


@dataclass(frozen=True)
class Style:
    role: str
    label: str
    colour: str
    is_alone: bool
    """Whether it is the only population of its class."""

    def line(self, x: Floats, y: Floats, *, size: float = 2.25) -> Series:
        return Series("line", floats(x), floats(y), self.colour, self.label, DASHES[self.role], size)


def style_of(scenario: Scenario, member: Member) -> Style:
    alone = len(scenario.members(member.role)) == 1
    colour = member.role if alone else f"{member.role}{member.index % SHADES + 1}"
    return Style(member.role, capitalised(member.name), colour, alone)


def styles(scenario: Scenario, role: str | None = None) -> list[Style]:
    return [style_of(scenario, member) for member in scenario.members(role)]


def class_label(scenario: Scenario, role: str) -> str:
    return f"All {role}" if len(scenario.members(role)) > 1 else capitalised(scenario.label(role))


def thin_lines(scenario: Scenario, curves: Iterable[tuple[Floats, Floats]], role: str | None = None) -> list[Series]:
    """A thin line for each population in a class of several. `curves` has one for every population."""
    return [
        Series("line", *curve, style.colour, style.label, size=_THIN)
        for style, curve in zip(styles(scenario, role), curves, strict=True)
        if not style.is_alone
    ]


def log_columns(scenario: Scenario, values: Iterable[Floats], role: str | None = None) -> list[Column]:
    """The read-out that goes with `thin_lines`."""
    pairs = zip(styles(scenario, role), values, strict=True)
    return [Column(f"From {style.label}", each, True) for style, each in pairs if not style.is_alone]


def pileup_lines(curves: Iterable[tuple[Floats, Floats] | None]) -> list[Series]:
    """A dotted line for each class's piled-up events. A curve is None where there is no pile-up."""
    pairs = zip(ROLES, curves, strict=True)
    return [Series("line", *curve, f"{role}2", f"Piled-up {role}", "dotted", 1.75) for role, curve in pairs if curve]


def pileup_columns(values: Iterable[Floats | None]) -> list[Column]:
    """The read-out that goes with `pileup_lines`, from natural logs."""
    pairs = zip(ROLES, values, strict=True)
    return [Column(f"From piled-up {role}", decades(logs), True) for role, logs in pairs if logs is not None]


def run_limit(x: Floats, log_limits: Floats | None) -> tuple[list[Series], list[Column]]:
    """A fitted scenario's limit on the leakage, as a line and its read-out. Nothing for any other scenario."""
    if log_limits is None:
        return [], []
    limits = decades(log_limits)
    return [guide("pin2", x, limits, "Run's limit; less is extrapolated")], [Column("Run's 90% limit", limits, True)]
