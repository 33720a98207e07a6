"""The scenario's typed classes and its JSON Schema."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from jsonschema import Draft202012Validator

import psdcore
from psdcore import Scenario, ScenarioError, parts
from psdcore.model.fields import specs
from psdcore_app.cli import main

from .generate import NOISES, detailed_scenario, seeds
from .test_scenario import PAPER, PRIORS

ROOT = Path(__file__).parents[2]
VALIDATOR = Draft202012Validator(psdcore.json_schema())
FILES = sorted([*(ROOT / "psdcore/presets").rglob("*.toml"), *(ROOT / "tests/stored").glob("*.toml")])
FLAT = {"kind": "uniform", "low": 10, "high": 1000}
FIELDS = {key: getattr(PAPER, key) for key in specs(Scenario)}


def test_the_command_prints_a_valid_schema(capsys):
    assert main(["schema"]) == 0
    Draft202012Validator.check_schema(printed := json.loads(capsys.readouterr().out))
    assert printed == psdcore.json_schema()


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_presets_and_stored_files_pass(path):
    VALIDATOR.validate(tomllib.loads(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("noise", NOISES)
@given(seeds)
def test_what_the_library_writes_passes(noise, seed):
    scenario = Scenario.from_dict(detailed_scenario(seed, noise))
    VALIDATOR.validate(scenario.with_changes({"signal.prior.kind": PRIORS[seed % len(PRIORS)]}).to_dict())


@pytest.mark.parametrize(
    "changes",
    [
        {"totl": 3},
        {"total": True},
        {"format": 3},
        {"light_yield": 0},
        {"signal_side": "up"},
        {"title": "x" * 601},
        {"noise": {"kind": "poison"}},
        {"noise": {}},
        {"noise": {"kind": "poisson", "late_variance": 1}},
        {"noise": {"kind": "gaussian", "late_variance": 1}},
        {"cut": {"kind": "acceptance", "acceptance": 50}},
        {"cut": {"kind": "acceptance", "acceptance": 0.5, "far_edge": 3}},
        {"region": {"high": -1}},
        {"uncertainties": [{"field": "light_yield", "sd": 0}]},
        {"signal": []},
        {"signal": [{"prompt_fraction": 0.5, "prior": FLAT, "rate": 1}] * 51},
        {"signal": {"prompt_fraction": 0.5}},
        {"signal": {"prompt_fraction": 1.2, "prior": FLAT}},
        {"signal": [{"prompt_fraction": {"kind": "table", "x": [1, 2], "y": [0.5, 1.5]}, "prior": FLAT}]},
        {"signal": {"prompt_fraction": {"kind": "saturating", "start": 2, "change": -1.5, "scale": 1}, "prior": FLAT}},
        {"signal": {"prompt_fraction": 0.5, "prior": {"kind": "lines", "energy": [5, -1], "weight": [1, 1]}}},
    ],
    ids=lambda changes: str(changes)[:70],
)
def test_a_bad_file_fails_both_the_schema_and_the_library(changes):
    mapping = PAPER.to_dict() | changes
    assert not VALIDATOR.is_valid(mapping)
    with pytest.raises(ScenarioError):
        Scenario.from_dict(mapping)


def test_typed_classes_build_the_papers_scenario():
    def population(start, change):
        fraction = parts.Saturating(start=start, change=change, scale=200)
        return parts.Population(prompt_fraction=fraction, prior=parts.Uniform(low=10, high=1000))

    noise = parts.Gaussian(variance_per_count=2, prompt_variance=1, late_variance=1)
    built = Scenario(
        title=PAPER.title, total=200, noise=noise, cut=parts.NominalCut(acceptance=0.5),
        signal=population(0.6, 0.1), background=[population(0.5, -0.1)],
    )  # fmt: skip
    assert built.to_dict() == {key: value for key, value in PAPER.to_dict().items() if key != "sources"}
    assert PAPER.with_changes({"noise": parts.Poisson()}) == psdcore.load("paper-poisson")


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: parts.Uniform(low=5, high=1), "low: must be below high"),
        (lambda: parts.Uniform(low=1, hihg=5), "Did you mean high"),
        (lambda: parts.Population(prompt_fraction=1.2, prior=FLAT), "prompt_fraction: must be between 0 and 1"),
        (lambda: Scenario(**FIELDS | {"total": 0.5, "noise": parts.Poisson()}), "total: must be a whole number"),
        (lambda: Scenario(**FIELDS | {"noise": PAPER.cut}), "noise.kind: .* is not a known kind"),
    ],
)
def test_typed_classes_refuse_in_the_librarys_words(build, words):
    with pytest.raises(ScenarioError, match=words):
        build()


def test_every_part_is_public_and_its_help_lists_its_fields():
    assert set(psdcore.json_schema()["$defs"]) == set(parts.__all__)
    for model in (getattr(parts, name) for name in parts.__all__):
        assert all(f"\n{key} : " in model.__doc__ for key in specs(model))
