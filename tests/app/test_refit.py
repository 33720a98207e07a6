from psdcore_app.state import State
from psdcore_app.views.data.study import FitStudy


def test_a_chosen_cut_outlasts_a_refit_that_starts_before_the_checks_have_followed():
    # With no tab around it, the study hears nothing of the state's changes, as if its checks were still on their way.
    state = State()
    study, answers = FitStudy(state), []
    present = study.present
    study.present = lambda answer, question=None: (answers.append(answer), present(answer, question))
    study.on_edit("example", None)
    answers[-1].actions["Use this scenario"]()
    assert state.change({"cut.kind": "fraction", "cut.fraction": 0.7})
    chosen = state.scenario
    study.on_edit("low", "600")
    study.run()
    answers[-1].actions["Use this scenario"]()
    assert state.scenario.cut == chosen.cut and state.scenario.run != chosen.run
