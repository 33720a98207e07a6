"""What users stored opens whole in every later release. Never edit the files in tests/stored."""

import hashlib
import json
import tomllib
from pathlib import Path

import pytest

import psdcore
from psdcore_app.state import State
from psdcore_app.state.address import link_of, open_link

from ..helpers import assert_logs, logs_of
from ..library import twin

STORED = Path(__file__).parents[1] / "stored"
FORMAT_1_PRESETS = {
    "paper-gaussian": "a8024ebc0502a206",
    "paper-poisson": "62b9081b1dca3378",
    "alpha-beta": "d40b66d80f85a52a",
    "ej301": "97ff77d534c9898a",
    "liquid-argon": "f39873425cca14d2",
}
FORMAT_2_PRESETS = {
    "paper-gaussian": "f8cfe25e19621d05",
    "paper-poisson": "b471d53ec0edc519",
    "alpha-beta": "a506478be4e3a5b9",
    "ej301": "235257267c6b86fe",
    "liquid-argon": "c3178e1897110442",
    "argon-sipm": "877569495a667234",
}


def test_format_1():
    scenario, state = psdcore.load(STORED / "format-1.toml"), State()
    assert open_link(state, (STORED / "format-1.link").read_text().strip())
    assert (state.scenario, state.pinned) == (scenario, {"A": psdcore.load("paper-poisson")})
    assert (state.tab, state.study, state.roc_scale, state.hold) == ("plan", "compare", "linear", "total")
    assert_logs(logs_of(psdcore.evaluate(scenario)), [-1.110944405, -16.484956908])


@pytest.mark.parametrize(
    "stored", json.loads((STORED / "format-1-results.json").read_text()), ids=lambda each: each["link"]
)
def test_a_link_of_format_1_gives_the_numbers_that_its_release_gave(stored):
    state, reloaded = State(), State()
    assert open_link(state, stored["link"])
    assert {key: getattr(state.result, key) for key in stored if key != "link"} == {
        key: pytest.approx(value, abs=1e-6) for key, value in stored.items() if key != "link"
    }
    # The page then writes it anew, which must still fit an address. Only ej301 has since become another detector.
    assert len(link := link_of(state)) < 1500 and f"format={1 if 'ej301' in link else 2}" in link
    assert open_link(reloaded, link) and reloaded.scenario == state.scenario


def test_a_link_with_no_format_means_todays_preset():
    assert psdcore.from_query("preset=liquid-argon")[1] == psdcore.load("liquid-argon")
    assert psdcore.from_query("preset=liquid-argon&format=1")[1].cut.kind == "nominal"


def test_format_2():
    scenario, state = psdcore.load(STORED / "format-2.toml"), State()
    assert open_link(state, (STORED / "format-2.link").read_text().strip()) and state.scenario == scenario
    assert (len(scenario.signal), len(scenario.background), scenario.region.edges()) == (2, 2, (100, 300))
    mapping = scenario.to_dict()
    for member in scenario.members():
        mapping[member.role][member.index]["rate"] = member.population.effective_rate
    assert_logs(logs_of(state.result), twin.log_acceptances(mapping, state.result.threshold, True))


def test_format_2_with_a_sensor_pile_up_and_measured_pulses():
    stored = (STORED / "format-2-readout.toml").read_text(encoding="utf-8")
    assert tomllib.loads(psdcore.dumps(psdcore.loads(stored))) == tomllib.loads(stored)


@pytest.mark.parametrize(
    ("name", "version", "digest"),
    [(name, version, each[name]) for version, each in ((1, FORMAT_1_PRESETS), (2, FORMAT_2_PRESETS)) for name in each],
)
def test_a_released_preset_never_changes_since_links_build_on_it(name, version, digest):
    mapping = psdcore.from_query(f"preset={name}&format={version}")[1].to_dict() | {"format": version}
    assert hashlib.sha256(json.dumps(mapping, sort_keys=True).encode()).hexdigest()[:16] == digest
