"""Results as tables in a notebook."""

import re
from xml.etree import ElementTree

import numpy as np

import psdcore

PAPER = psdcore.load("paper-gaussian")


def rows(result):
    root = ElementTree.fromstring(result._repr_html_())
    return [["".join(cell.itertext()) for cell in row] for row in root.iter("tr")]


def test_a_log_is_shown_with_its_plain_value_at_any_depth():
    shown = {row[0]: row[1] for row in rows(psdcore.evaluate(PAPER))}
    assert re.fullmatch(r"-12\.59\d+ = ln 3\.40\de-6", shown["log_background"])
    deep = psdcore.Efficiency(np.arange(4.0), np.array([-2000 * np.log(10), 0, -np.inf, np.nan]))
    assert [row[1] for row in rows(deep)] == ["log_efficiency", "-4605.17 = ln 1.000e-2000", "0 = ln 1", "-inf", "nan"]


def test_users_text_stays_text():
    label = '<img src=x onerror="alert(1)"> $a$ & $b$'
    result = psdcore.evaluate(PAPER.with_changes({"background.label": label}))
    assert label in [cell for row in rows(result) for cell in row]
    assert "<img" not in result._repr_html_() and "$a$" not in result._repr_html_()


def test_a_long_table_shows_its_ends():
    shown = rows(psdcore.Events(np.arange(1e6), np.arange(1e6) + 1))
    assert len(shown) < 20 and ["0", "1"] in shown and ["… 1,000,000 rows in all"] in shown
    assert shown[-1] == ["999999", "1e+06"]


def test_inner_results_have_tables_of_their_own():
    shown = rows(psdcore.simulate(PAPER, 1000, [50, 100, 200]))
    assert shown.count(["landed", "passed", "log_low", "log_high", "covered"]) == 2
