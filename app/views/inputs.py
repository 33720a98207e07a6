"""What the visitor has typed into a study, kept in the state so that links and reports have it too."""

import math
from collections.abc import Iterator, MutableMapping

from psdcore import Problem, ScenarioError

from ..state import State


class StudyInputs(MutableMapping[str, str]):
    def __init__(self, state: State, study: str) -> None:
        self._state, self._prefix = state, f"{study}."

    def __getitem__(self, key: str) -> str:
        return str(self._state.inputs[self._prefix + key])

    def __setitem__(self, key: str, text: str) -> None:
        self._state.inputs = self._state.inputs | {self._prefix + key: text}

    def __delitem__(self, key: str) -> None:
        inputs = dict(self._state.inputs)
        del inputs[self._prefix + key]
        self._state.inputs = inputs

    def __iter__(self) -> Iterator[str]:
        return (key.removeprefix(self._prefix) for key in self._state.inputs if key.startswith(self._prefix))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def refusal(key: str, message: str) -> ScenarioError:
    return ScenarioError([Problem(key, message)])


def typed_number(key: str, text: str) -> float:
    try:
        value = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise refusal(key, "must be a number, such as 120, 0.5 or 1e-9.")
    return value


def optional_number(key: str, text: str) -> float | None:
    return typed_number(key, text) if text else None


def typed_count(key: str, text: str, least: int = 0, most: int = 10**15) -> int:
    value = typed_number(key, text)
    if value != round(value) or not least <= value <= most:
        raise refusal(key, f"must be a whole number from {least:,} to {most:,}.")
    return round(value)
