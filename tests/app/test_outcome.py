"""On a server, argon plots are drawn from a rough result, and the headline and the read-outs then become exact."""

import numpy as np
import pytest

import psdcore
from psdcore_app.state import State
from psdcore_app.state.outcome import Outcome
from psdcore_app.views.dashboard import Dashboard
from psdcore_app.widgets.figure import Figure
from psdcore_app.widgets.markup import Markup


@pytest.mark.parametrize(
    ("tab", "title", "light_yield"), [("explore", "A tighter", 8.11), ("bands", "Acceptance", 8.12)]
)
def test_the_read_out_ends_with_the_headlines_digits(tab, title, light_yield, monkeypatch):
    state, offered = State(psdcore.load("liquid-argon"), tab=tab), []
    page = Dashboard(state).__panel__()
    monkeypatch.setattr("psdcore_app.views.tab.is_served", lambda _: True)
    state.param.watch(lambda event: offered.append(event.new), "outcome", precedence=0)
    state.light_yield = light_yield

    rough, exact = sorted(offered, key=lambda each: each.is_exact)
    assert (rough.is_exact, state.outcome) == (False, exact) and exact.result == psdcore.evaluate(state.scenario)
    assert 1e-10 < abs(rough.result.log_background - exact.result.log_background) < 5e-4
    [figure] = page.select(lambda part: isinstance(part, Figure) and part.chart.title.startswith(title))
    assert np.abs(figure.chart.columns[2].values * np.log(10) - exact.result.log_background).min() < 1e-12


def test_a_late_outcome_does_not_replace_the_present_one():
    state = State()
    page, earlier = Dashboard(state).__panel__(), state.outcome
    state.total = 300
    present = state.outcome
    for late in (earlier, Outcome(state.scenario, earlier.result, is_exact=False)):
        state.offer(late)
        assert state.outcome is present
    assert page.select(lambda part: isinstance(part, Markup) and "2.62×10⁻¹⁰" in part.html)
