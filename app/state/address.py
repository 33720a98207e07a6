"""The state as the query of the page's address: the scenario, the view and the pinned scenarios."""

from functools import lru_cache
from urllib.parse import parse_qsl, quote_plus

import param

import psdcore
from psdcore import Problem, Scenario, ScenarioError

from . import PIN_LETTERS, State
from .catalogue import Catalogue

_VIEW_KEYS = ("tab", "roc_scale", "density_scale", "total_scale", "lesson", "study", "hold")
# Chat programs and mailers add these to links.
_FOREIGN_KEYS = ("theme", "kept", "fbclid", "gclid", "msclkid", "mc_cid", "mc_eid")
_FOREIGN_PREFIX, _INPUT_PREFIX = "utm_", "in."
_MAX_INPUTS, _MAX_INPUT_LENGTH = 100, 200
_PIN_KEYS = tuple(f"pin_{letter}" for letter in PIN_LETTERS)
LINKED = ("scenario", "preset", "pinned", "inputs", *_VIEW_KEYS)
"""The state's parameters that a link holds."""


def link_of(state: State) -> str:
    """The query, without its question mark, that `open_link` turns back into this state."""
    view = [
        f"{key}={quote_plus(getattr(state, key))}"
        for key in _VIEW_KEYS
        if getattr(state, key) != state.param[key].default
    ]
    pins = [
        f"pin_{letter}={_pin_text(scenario, state.preset, state.catalogue)}"
        for letter, scenario in state.pinned.items()
    ]
    inputs = [f"{_INPUT_PREFIX}{quote_plus(key)}={quote_plus(text)}" for key, text in state.inputs.items()]
    return "&".join([psdcore.to_query(state.scenario, state.preset, state.catalogue.presets), *view, *inputs, *pins])


@lru_cache(maxsize=64)
def _pin_text(scenario: Scenario, preset: str, catalogue: Catalogue) -> str:
    return quote_plus(
        psdcore.to_query(scenario, catalogue.nearest_preset(scenario, preset), catalogue.presets), safe=","
    )


def open_link(state: State, query: str) -> bool:
    """Open a link's query, and say whether it was valid. If not, only the state's `problems` change."""
    with state.refusing():
        own = state.catalogue.presets
        pairs = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
        foreign = [key for key in pairs if key in _FOREIGN_KEYS or key.startswith(_FOREIGN_PREFIX)]
        typed = [key for key in pairs if key.startswith(_INPUT_PREFIX)]
        if len(typed) > _MAX_INPUTS or any(len(key + pairs[key]) > _MAX_INPUT_LENGTH for key in typed):
            raise ScenarioError([Problem("", "The link holds more for the studies than their inputs could.")])
        inputs = {key.removeprefix(_INPUT_PREFIX): pairs[key] for key in typed}
        preset, scenario = psdcore.from_query(query, ignore=(*_VIEW_KEYS, *_PIN_KEYS, *foreign, *typed), own=own)
        pinned = {key[-1]: psdcore.from_query(pairs[key], own=own)[1] for key in _PIN_KEYS if pairs.get(key)}
        view = {key: value for key, value in pairs.items() if key in _VIEW_KEYS and value}
        for key, value in view.items():
            choices = getattr(state.param[key], "objects", [value])
            if value not in choices:
                raise ScenarioError([Problem(key, f"must be {' or '.join(choices)}.")])
        with param.parameterized.batch_call_watchers(state):
            # A link that says nothing of the scenario opens the lesson's, or leaves the first preset.
            if pairs.keys() - {*_VIEW_KEYS, *foreign, *typed}:
                state.open(scenario, preset)
            elif "lesson" in view:
                state.open_lesson(view["lesson"])
            state.param.update(pinned=pinned or state.pinned, problems=(), inputs=inputs, **view)
    return not state.problems
