import panel as pn
import param
import pytest

import psdcore
from psdcore_app.state import State


def parameter_at(state, path):
    """The group and the name that a dotted path leads to."""
    group, *keys = state.fields, *path.split(".")
    for position, key in enumerate(keys):
        group = group[0] if isinstance(group, list) and not key.isdecimal() else group
        found = group[int(key)] if key.isdecimal() else getattr(group, key)
        if position == len(keys) - 1:
            return (found, "value") if isinstance(found, param.Parameterized) else (group, key)
        group = found
    raise AssertionError


@pytest.mark.parametrize("preset", psdcore.presets())
def test_every_field_is_a_parameter_with_the_librarys_bounds_label_and_help(preset):
    state = State(psdcore.load(preset))
    nodes = [node for node in psdcore.fields_of(state.scenario) if node.form not in ("group", "list")]
    for node in nodes:
        group, name = parameter_at(state, node.path)
        parameter = group.param[name]
        assert getattr(group, name) == (list(node.value) if node.form == "column" else node.value)
        assert parameter.label.startswith(node.label) and parameter.doc == node.help
        if node.form == "number":
            assert (parameter.bounds, parameter.softbounds) == ((node.domain.low, node.domain.high), node.slider)
    assert len(nodes) > 30


def test_watchers_bound_functions_and_widgets_follow_both_ways():
    state, seen = State(), []
    prior = state.fields.background[0].prior
    prior.param.watch(lambda event: seen.append(event.new), "high")
    slider, doubled = (
        pn.widgets.FloatSlider.from_param(prior.param.high),
        pn.bind(lambda high: 2 * high, prior.param.high),
    )
    slider.value = 800
    assert state.scenario.background[0].prior.high == 800
    state.change({"background.prior.high": 600})
    state.undo()
    assert (seen, slider.value, doubled()) == ([800, 600, 1000], 1000, 2000)


def test_the_root_and_its_watchers_outlast_a_change_of_preset():
    state, seen = State(), []
    state.fields.param.watch(lambda event: seen.append(event.new), "total")
    state.open_preset("liquid-argon")
    assert seen == [state.total] and state.fields.gates.prompt == state.scenario.gates.prompt
    assert state.fields.param.total.label == "Total (photoelectrons)"


def test_a_refused_value_changes_nothing():
    state = State()
    prior = state.fields.signal[0].prior
    prior.low = 2000
    assert (prior.low, state.scenario) == (10, psdcore.load("paper-gaussian")) and "below" in str(state.problems[0])
    with pytest.raises(ValueError, match="at least"):
        state.fields.light_yield = -1


def test_kinds_optional_groups_tables_and_populations():
    state, kinds = State(), []
    state.fields.param.watch(lambda event: kinds.append(event.new.kind), "noise")
    state.fields.noise.kind = "photoelectron"
    state.fields.noise.charge_spread = 0.3
    state.fields.cut.far_edge.present = True
    state.fields.cut.far_edge.value = 0.8
    state.fields.region.low = 50
    state.fields.signal[0].prompt_fraction.kind = "table"
    state.fields.signal[0].prompt_fraction.y = [0.7] * 6
    state.fields.background[0].rate = 1
    assert state.change({"background.1": "background.0"})
    state.fields.background[1].rate = 5
    state.fields.region.low = None
    scenario = state.scenario
    assert (kinds, scenario.noise.charge_spread, scenario.cut.far_edge.value) == (["photoelectron"], 0.3, 0.8)
    assert (scenario.signal[0].prompt_fraction.y[3], scenario.background[1].rate, scenario.region.low) == (0.7, 5, None)
