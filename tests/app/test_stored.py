"""What users stored opens whole in every later release. Never edit the files in tests/stored."""

import hashlib
import json
from pathlib import Path

import pytest

import psdcore
from psdcore_app.address import open_link
from psdcore_app.state import State

from ..helpers import assert_logs, logs_of

STORED = Path(__file__).parents[1] / "stored"
RELEASED_PRESETS = {
    "paper-gaussian": "a8024ebc0502a206",
    "paper-poisson": "62b9081b1dca3378",
    "alpha-beta": "d40b66d80f85a52a",
    "ej301": "97ff77d534c9898a",
    "liquid-argon": "f39873425cca14d2",
}


def test_format_1():
    scenario, state = psdcore.load(STORED / "format-1.toml"), State()
    assert open_link(state, (STORED / "format-1.link").read_text().strip())
    assert (state.scenario, state.pinned) == (scenario, {"A": psdcore.load("paper-poisson")})
    assert (state.tab, state.study, state.roc_scale, state.hold) == ("plan", "compare", "linear", "total")
    assert_logs(logs_of(psdcore.evaluate(scenario)), [-1.110944405, -16.484956908])


@pytest.mark.parametrize("name", RELEASED_PRESETS)
def test_a_released_preset_never_changes_since_links_build_on_it(name):
    content = json.dumps(psdcore.load(name).to_dict(), sort_keys=True)
    assert hashlib.sha256(content.encode()).hexdigest()[:16] == RELEASED_PRESETS[name]
