"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import psdcore
from psdcore_app.cli import main
from psdcore_app.learn.lesson import read_lessons

from ..library.test_fitting import drawn

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/planning.md", "docs/data.md", "docs/sharing.md", "docs/waveforms.md"]
)
def test_code_and_commands(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = drawn(psdcore.load("alpha-beta"))
    np.savetxt("run.csv", np.column_stack([events.total, events.prompt]), delimiter=",", header="total,prompt")
    np.save("long.npy", events.total)
    np.save("psd.npy", events.prompt / events.total)
    exec("\n".join(blocks(page, "python")), {})
    commands = [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("psdcore ")]
    assert commands or page == "README.md"
    assert [main(shlex.split(command)[1:]) for command in commands] == [0] * len(commands)


def test_every_declared_name_loads():
    declared = re.findall(r'"(\w+)"', (ROOT / "psdcore/__init__.pyi").read_text())
    assert len(declared) > 50 and [name for name in declared if not hasattr(psdcore, name)] == []


def test_the_scenario_and_the_lesson(tmp_path):
    whole, several, additions = blocks("docs/scenarios.md", "toml")
    assert psdcore.loads(whole) == psdcore.load("paper-gaussian")
    assert [member.name for member in psdcore.loads(several).members()] == ["signal", "gammas", "neutrons"]
    assert psdcore.loads(whole + additions).covariance
    (tmp_path / "ours.md").write_text(blocks("docs/teaching.md", "markdown")[0])
    assert read_lessons(tmp_path)[0].heading == "More light buys decades"
