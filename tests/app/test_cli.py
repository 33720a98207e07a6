import csv
import io
import json
import subprocess
import sys

import pytest

import psdcore
from psdcore_app.cli import main

from ..helpers import assert_logs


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
    assert psdcore.loads(text).signal.prior.energy == (200,)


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
