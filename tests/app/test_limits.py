"""A fitted scenario's far tail is never shown without its run's limit."""

import json

import numpy as np
import pytest

import psdcore
from psdcore_app.cli import main
from psdcore_app.exports.report import Options, report_files

from ..library.known_runs import TRUTHS


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("runs"), TRUTHS["Normal bands"]
    for name, run in (("mixed", truth.mixed(0, 30_000)), ("pure", truth.pure(0, 30_000))):
        np.savetxt(
            folder / f"{name}.csv", np.column_stack([run.total, run.prompt]), delimiter=",", header="total,prompt"
        )
    options = "--name", "background=gammas", "--acceptance", "0.99", "--output", str(folder / "fitted.toml")
    assert main(["fit", str(folder / "mixed.csv"), "--background", str(folder / "pure.csv"), *options]) == 0
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "evaluate",
        "roc",
        "scan",
        "spectrum",
        "expected --set cut.fraction=0.65",
        "budget --events 0.01",
        "compare ej301",
        "sweep total=500,3000",
        "solve total --leakage 1e-9",
        "systematics --draws 16",
        "simulate --events 1000",
        "evaluate --set light_yield=2",
        "budget --events 0.01 --set light_yield=2",
    ],
)
def test_every_command_marks_it(files, capsys, command):
    name, *options = command.split()
    assert main([name, str(files / "fitted.toml"), *options, "--set", "total=3000"]) == 0
    printed = capsys.readouterr().out
    assert "extrapolated" in printed and "limit" in printed


def test_a_leakage_that_the_run_shows_is_not_marked(files, capsys):
    main(["evaluate", str(files / "fitted.toml"), "--set", "cut.fraction=0.8", "--set", "total=600", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert result["extrapolated"] is False and 0 < result["log_background_limit"] - result["log_background"] < 0.4


@pytest.mark.slow
def test_the_report_has_the_limit_and_the_fits_goodness_and_cautions(files):
    scenario = psdcore.load(files / "fitted.toml").with_changes({"total": 3000, "covariance": None})
    page = report_files(scenario, Options(events=1000), lambda _: None)["report.html"].decode().partition("<pre>")[0]
    assert page.count("extrapolated; the run") >= 3 and f"χ² = {scenario.run.chi_square:,.0f}" in page
    assert scenario.run.cautions[0] in page


def test_a_pure_run_alone_is_counted_and_makes_no_scenario(files, capsys, tmp_path):
    assert main(["fit", str(files / "pure.csv"), "--cut", "0.78", "--threshold", "500", "--json"]) == 0
    counted = json.loads(capsys.readouterr().out)["tables"]["Counted above each threshold"]
    run = TRUTHS["Normal bands"].pure(0, 30_000)
    assert counted["passed"][0] == ((run.total >= 500) & (run.prompt < 0.78 * run.total)).sum()
    assert main(["fit", str(files / "pure.csv"), "--output", str(tmp_path / "x.toml"), "--plots", str(tmp_path)]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["density.svg"]
