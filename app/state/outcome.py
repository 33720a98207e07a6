"""A scenario's evaluation, which the views share."""

import threading
from typing import NamedTuple

import psdcore
from psdcore import Evaluation, Scenario


class Outcome(NamedTuple):
    scenario: Scenario
    result: Evaluation
    is_exact: bool = True


class Evaluator:
    """Evaluates one scenario on first use. It has its own lock, so that no thread waits for an earlier scenario."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._lock = scenario, threading.Lock()
        self._exact: Outcome | None = None

    def exact(self) -> Outcome:
        with self._lock:
            self._exact = self._exact or Outcome(self.scenario, psdcore.evaluate(self.scenario))
            return self._exact

    def quick(self) -> Outcome:
        """To three digits, if that is much quicker."""
        if self._exact or not self.scenario.noise.costly or (rough := psdcore.rough(self.scenario)) is self.scenario:
            return self.exact()
        return Outcome(self.scenario, psdcore.evaluate(rough), is_exact=False)
