import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import psdcore
from psdcore_app.cli import main

from ..helpers import assert_logs
from ..library.test_fitting import drawn


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_evaluate(run):
    result = strict_json(run("evaluate", "paper-poisson", "--set", "total=300", "--json"))
    assert_logs([result["log_signal"], result["log_background"]], [-0.7055622182862464, -42.87871504137447])
    assert result["threshold"] == pytest.approx(203.3060951955471)
    assert "3.40e-6 (1 in 294,000)" in run("evaluate", "paper-gaussian")
    assert "with ideal counting" in run("evaluate", "liquid-argon")


def test_json_has_null_where_nothing_passes(run):
    changes = "--set", "cut.kind=fraction", "--set", "cut.fraction=1"
    assert strict_json(run("evaluate", "paper-poisson", *changes, "--json"))["log_background"] is None


@pytest.mark.parametrize(
    "command",
    [
        ("roc", "paper-poisson", "--thresholds", "100:140:3"),
        ("scan", "paper-gaussian", "--totals", "10:1000:3:log"),
        ("spectrum", "liquid-argon", "--edges", "100,110,120,130"),
    ],
)
def test_tables_json_and_csv_hold_the_same_rows(run, command):
    rows = list(csv.DictReader(io.StringIO(run(*command, "--csv"))))
    assert [float(row["log_background"]) for row in rows] == strict_json(run(*command, "--json"))["log_background"]
    assert len(rows) == 3 == len(run(*command).splitlines()) - 1


def test_paper(run):
    assert run("paper").count("differs") == 8
    assert sum(entry["agrees"] for entry in strict_json(run("paper", "--json"))) == 16


def test_gates(run):
    found = strict_json(run("gates", "alpha-beta", "--json"))
    assert found["log_background"] < found["log_background_before"]


def test_show_writes_a_file_that_loads(run):
    text = run("show", "paper-gaussian", "--set", 'signal.prior={kind="lines", energy=[200], weight=[1]}')
    assert psdcore.loads(text).signal[0].prior.energy == (200,)


def test_errors_are_one_plain_message(run):
    assert run("evaluate", "paper-gaussian", "--set", "totl=3", status=2) == (
        "psdcore: totl: is not a known key. Did you mean total?\n"
    )


def test_the_library_and_plain_commands_do_not_import_the_page(tmp_path):
    code = "import sys; from psdcore_app.cli import main; main(['evaluate', 'paper-gaussian']); print(*sys.modules)"
    (tmp_path / "app.py").write_text("raise SystemExit('a user\\'s own app.py was imported')")
    modules = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True).stdout.split()
    assert b"psdcore" in modules
    assert not {b"panel", b"bokeh", b"param", b"pandas", b"scipy.stats", b"scipy.optimize"} & set(modules)


def test_planning_commands(run):
    rated = "paper-gaussian", "--set", "background.rate=1e6"
    plan = strict_json(run("budget", *rated, "--optimal", "--json"))
    assert plan["optimal"]["log_signal"] > plan["log_signal"]
    assert run("budget", *rated, "--csv").startswith("energy,efficiency\n")
    assert len(run("sweep", "paper-gaussian", "light_yield=1:2:3", "cut.acceptance=0.5,0.9", "--csv").splitlines()) == 7
    assert strict_json(run("solve", "paper-gaussian", "light_yield", "--leakage", "1e-9", "--json"))["reached"]
    assert "noise.late_variance" in run("compare", "paper-gaussian", "paper-poisson")
    assert "Background: prompt fraction matters most" in run(
        "systematics", "paper-gaussian", "--vary", "light_yield=5%", "--vary", "background.prompt_fraction=0.01"
    )
    assert strict_json(run("simulate", "paper-gaussian", "--events", "1e5", "--json"))["runs_out_at"] == 150


@pytest.mark.parametrize(
    ("file_format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG"), ("csv", b"Light yield")]
)
def test_plots_in_every_format(run, tmp_path, file_format, start):
    run(
        "sweep",
        "alpha-beta",
        "light_yield=0.3:1:6",
        "gates.prompt=10:60:6",
        "--plots",
        tmp_path,
        "--format",
        file_format,
    )
    assert (tmp_path / f"map.{file_format}").read_bytes().startswith(start)


@pytest.mark.slow
def test_a_report_is_self_contained_keeps_labels_as_text_and_regenerates(run, tmp_path):
    label = "=1+1<script>alert(1)</script>$\\x$"
    scenario = (
        "paper-gaussian",
        "--set",
        f"signal.label={label}",
        "--set",
        f"title={label}",
        "--set",
        "background.rate=1e6",
    )
    run("report", *scenario, "--output", tmp_path, "--events", "1e4")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "10.6028/jres.126.032" in page and "3.40×10⁻⁶" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert psdcore.load(tmp_path / "scenario.toml").signal[0].label == label
    numbers = subprocess.run(
        [sys.executable, tmp_path / "regenerate.py"], capture_output=True, check=True, text=True
    ).stdout
    assert "log_background=-12.591256" in numbers
    run("plot", *scenario, "--plots", tmp_path, "--format", "csv")
    assert ",'=1+1" in (tmp_path / "fractions.csv").read_text(encoding="utf-8")
    assert "--force" in run("report", "paper-poisson", "--output", tmp_path, "--events", "10", status=2)


def test_fit(run, tmp_path):
    events = drawn(psdcore.load("alpha-beta"))
    np.savetxt(
        tmp_path / "run.txt", np.column_stack([events.total, 1 - events.prompt / events.total]), header="long psd"
    )
    assert "PSD" in run("fit", tmp_path / "run.txt", status=2)
    outputs = "--output", tmp_path / "fitted.toml", "--events", tmp_path / "events.csv"
    assert "figure of merit" in run("fit", tmp_path / "run.txt", "--tail-fraction", "psd", "--unit", "pe", *outputs)
    assert psdcore.load(tmp_path / "fitted.toml").units.total == "pe"
    table = np.genfromtxt(tmp_path / "events.csv", delimiter=",", skip_header=1)
    assert table[:10_000, 2].mean() > 0.9 > 0.2 > table[10_000:, 2].mean()


def test_a_map_that_is_flat_is_still_drawn(run, tmp_path):
    run(
        "sweep", "paper-gaussian", "total=100:200:3", "light_yield=1:2:3", "--set=cut.kind=leakage", "--plots", tmp_path
    )
    assert (tmp_path / "map.svg").stat().st_size


@pytest.mark.slow
def test_the_commands_give_each_population_and_a_saved_budget_is_met(capsys, tmp_path):
    changes = ["background.rate=1e6", "background.1=signal.0", "background.1.rate=0.05", "background.1.label==neutrons"]
    mixed = ["paper-gaussian", *(part for change in changes for part in ("--set", change))]

    def printed(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    for command in ("roc", "scan", "spectrum"):
        columns = printed(command, *mixed)
        parts = np.logaddexp(columns["log_from_background 1"], columns["log_from_=neutrons"])
        np.testing.assert_allclose(parts, columns["log_background"], atol=1e-9)
    plan = printed("budget", *mixed, "--points", 12, "--output", tmp_path / "planned.toml")["optimal"]
    counted = printed("expected", tmp_path / "planned.toml")
    assert len(plan["total"]) == 12 and (counted["low"], counted["high"]) == (plan["low"], plan["high"])
    assert np.log(0.09) < counted["log_background_events"] <= np.log(0.1)
    assert counted["tables"]["Expected events"]["population"] == ["signal", "background 1", "=neutrons"]
    assert main(["report", str(tmp_path / "planned.toml"), "--events", "1000", "--output", str(tmp_path / "out")]) == 0
    assert "=neutrons" in (tmp_path / "out" / "report.html").read_text().partition("<h2>Expected events")[2][:3000]


def test_sensitivity_spillover_and_noise(run, tmp_path):
    rated, saved = ("--set", "background.rate=1e5"), tmp_path / "best.toml"
    best = strict_json(
        run("sensitivity", "alpha-beta", *rated, "--best", "--limit", "currie", "--output", saved, "--json")
    )
    assert_logs(best["log_rate"], psdcore.sensitivity(psdcore.load(saved), "currie").log_rate, 1e-5)
    spillover = strict_json(run("spillover", "alpha-beta", *rated, "--json"))
    assert best["log_rate"] < spillover["best"]["log_rate_limit"] < spillover["crossover"]["log_rate_limit"]
    assert "background.rate" in run("sensitivity", "alpha-beta", status=2)
    assert strict_json(run("noise", "argon-sipm", "--json"))["gross_light_yield"] == pytest.approx(12 * 1.04 / 0.8)


def test_other_detectors_are_drawn_beside_a_mass_curve(run, tmp_path):
    argon = psdcore.load("liquid-argon").with_changes({"noise.kind": "gaussian", "region.low": 120, "title": ""})
    (tmp_path / "a.toml").write_text(psdcore.dumps(argon))
    (tmp_path / "b.toml").write_text(psdcore.dumps(argon.with_changes({"exposure": 10})))
    others = "--beside", tmp_path / "b.toml", "--beside", "alpha-beta"
    text = run(
        "sensitivity", tmp_path / "a.toml", *others, "--masses", "50,500", "--plots", tmp_path, "--format", "csv"
    )
    assert "no likelihood fit" in text and "B: alpha-beta is not drawn" in text
    heading, *rows = csv.reader(io.StringIO((tmp_path / "mass.csv").read_text(encoding="utf-8-sig")))
    assert "A: b.toml" in heading[2] and len(rows) == 2 and float(rows[0][2]) < float(rows[0][1])
