"""The docstrings' examples run."""

import doctest
import pkgutil
from importlib import import_module

import pytest

import psdcore

MODULES = [psdcore, *(import_module(each.name) for each in pkgutil.walk_packages(psdcore.__path__, "psdcore."))]
EXAMPLES = [each for module in MODULES for each in doctest.DocTestFinder().find(module, globs={}) if each.examples]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.name)
def test_example(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


def test_the_apps_helpers_are_not_public():
    assert dir(psdcore) == sorted(psdcore.__all__)
    assert all(hasattr(psdcore, name) and name not in psdcore.__all__ for name in psdcore._FOR_THE_APP)
