"""From a file of waveforms to the count rate, on the command line."""

import json

import numpy as np
import pytest

import psdcore
from psdcore_app.cli import main


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("waveforms") / "run.npy"
    np.save(path, psdcore.simulate_waveforms(10_000).samples)
    return str(path)


def test_best_gates_then_the_count_rate(run, tmp_path, capsys):
    saved = str(tmp_path / "fitted.toml")
    assert main(["fit", run, "--gates", "best", "--sample-time", "2", "--output", saved, "--json"]) == 0
    record, gates = json.loads(capsys.readouterr().out), psdcore.load(saved).gates
    assert (gates.prompt, gates.total) == (record["best_gates"]["prompt"], record["best_gates"]["total"])

    assert main(["rate", saved, "--low", "9000", "--rates", "1e3,1e5", "--leakage", "0.01", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    slow, fast = record["tables"]["Against count rate"]["log_background"]
    assert slow < np.log(0.01) < fast
    assert 1e3 < record["highest_rate"] < 1e5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--gates 24,200"),
        (["--gates", "24,200"], "--sample-time is needed"),
        (["--sample-time", "2"], "--sample-time needs --gates"),
        (["--gates", "24,200", "--sample-time", "2", "--total", "0"], "--total names a column"),
        (["--gates", "24,2000", "--sample-time", "2"], "most records end"),
        (["--gates", "200,24", "--sample-time", "2"], "must be shorter than the total gate"),
    ],
)
def test_what_is_wrong_is_named(run, options, message, capsys):
    assert main(["fit", run, *options]) == 2
    assert message in capsys.readouterr().err
