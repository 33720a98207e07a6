"""The docstrings' examples run, and say what their readers need."""

import doctest
import inspect
import pkgutil
import re
from dataclasses import fields, is_dataclass
from importlib import import_module

import pytest

import psdcore
from psdcore.results import Result

MODULES = [psdcore, *(import_module(each.name) for each in pkgutil.walk_packages(psdcore.__path__, "psdcore."))]
EXAMPLES = [each for module in MODULES for each in doctest.DocTestFinder().find(module, globs={}) if each.examples]
PUBLIC = [getattr(psdcore, name) for name in psdcore.__all__]


def described(thing):
    """The names that head an entry of a numpydoc section."""
    heads = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?\n +\S", inspect.getdoc(thing), re.MULTILINE)
    return {name for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.name)
def test_example(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.DocTestRunner(verbose=False).run(example).failed


@pytest.mark.parametrize("function", list(filter(inspect.isfunction, PUBLIC)), ids=lambda each: each.__name__)
def test_a_public_function_describes_its_parameters_and_has_an_example(function):
    assert set(inspect.signature(function).parameters) <= described(function)
    assert "Returns\n" in function.__doc__ and ">>>" in function.__doc__


@pytest.mark.parametrize("result", list(filter(is_dataclass, PUBLIC)), ids=lambda each: each.__name__)
def test_a_result_describes_its_fields_and_shows_as_a_table(result):
    assert {each.name for each in fields(result) if each.repr and each.name[0] != "_"} <= described(result)
    assert issubclass(result, Result)


def test_the_apps_helpers_are_not_public():
    assert dir(psdcore) == sorted(psdcore.__all__)
    assert all(hasattr(psdcore, name) and name not in psdcore.__all__ for name in psdcore._FOR_THE_APP)
