"""The errors that input can cause."""

from collections.abc import Iterable
from typing import NamedTuple


class PsdError(Exception):
    """Base of every error that input can cause."""


class Problem(NamedTuple):
    """What is wrong with one field. `path` is dotted, and empty for the scenario as a whole."""

    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class ScenarioError(PsdError):
    """A scenario, or a change to one, is invalid. `problems` locates each fault."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class AccuracyError(PsdError):
    """A result could not be computed to the stated accuracy."""


def invalid(path: str, message: str) -> ScenarioError:
    """The error for a single faulty field."""
    return ScenarioError([Problem(path, message)])


class DataError(PsdError):
    """A data file cannot be read as asked."""


class ChoiceError(DataError):
    """A file holds several tables. `finding` says which, and any of `choices` can be given as the table."""

    def __init__(self, finding: str, advice: str, choices: Iterable[str]) -> None:
        self.finding, self.advice, self.choices = finding, advice, tuple(choices)
        super().__init__(finding, advice, self.choices)

    def __str__(self) -> str:
        return f"{self.finding} {self.advice}"


class FitError(PsdError):
    """The events do not show bands that the model can describe."""


class OneBandError(FitError):
    """The run shows one band, which makes no scenario. `fit_background` describes it."""
