"""Which settings a study tries, for each kind of range and sampler. No fit is run."""

import itertools
import math

import optuna
import pytest

import graphclust
from graphclust import Choice, Float, InputError, Int
from graphclust.experiments.backend.messages import FitUpdate
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.search.importance import parameter_importance
from graphclust.experiments.search.store import StudyFolder

NAMED_SAMPLERS = ["tpe", "random", "grid", "cma-es"]


def settings_tried(study):
    """Run a study in which larger numbers score higher."""
    while request := study.ask("key"):
        score = sum(value for value in request.params.values() if not isinstance(value, str))
        study.tell("key", FitUpdate([FitReport(0, 1.0, {}, {"score": score}, 0.0, [])]))
    return [trial.params for trial in study.trials]


@pytest.mark.parametrize("sampler", NAMED_SAMPLERS)
def test_a_small_space_is_exhausted_before_any_setting_repeats(make_study, sampler):
    space = {"ceiling": Float(0.1, 0.55, step=0.1), "epochs": Int(20, 60, step=20)}
    with StudyFolder.create("s") as store:
        settings_tried(make_study(space=space, sampler=sampler, trials=6, store=store))
        study = make_study(space=space, sampler=sampler, trials=18, store=store)
        tried = settings_tried(study)
        assert [trial.params for trial in optuna.load_study(**store.optuna).trials] == tried
    everything = set(itertools.product([0.1, 0.2, 0.3, 0.4, 0.5], [20, 40, 60]))
    assert {(setting["ceiling"], setting["epochs"]) for setting in tried[:15]} == everything
    assert [trial.seed for trial in study.trials] == [0] * 15 + [1] * 3


@pytest.mark.parametrize("sampler", NAMED_SAMPLERS)
def test_a_conditional_range_is_searched_only_when_it_applies(make_study, sampler):
    space = {
        "ceiling": {"low": 0, "high": 1, "step": 0.25, "when": {"fault": "raise"}},
        "pause": Choice(1, 2, when={"fault": ["raise", "hang"]}),
        "fault": ["none", "raise", "hang"],
        "warm_up": Choice(1, 2, when={"epochs": 7}),
    }
    study = make_study(space=space, sampler=sampler)
    tried = settings_tried(study)
    assert len(tried) == len({tuple(setting.items()) for setting in tried}) == 1 + 2 + 2 * 5
    assert {(setting["fault"], *sorted(setting)) for setting in tried} == {
        ("none", "fault"),
        ("hang", "fault", "pause"),
        ("raise", "ceiling", "fault", "pause"),
    }
    assert "fault" in parameter_importance(study)


def test_a_grid_covers_several_methods_and_cuts_up_continuous_ranges(make_study, toy):
    study = make_study(method=[toy("Climb"), toy("Smooth")], sampler="grid")
    values = sorted(tuple(setting.items()) for setting in settings_tried(study))
    # The default of hops is outside its range, and gets a trial as well.
    expected = [("ceiling", step / 4) for step in range(5)] + [("hops", n) for n in range(4)]
    assert values == [(pair,) for pair in expected]


def test_optunas_own_sampler_is_obeyed_and_may_end_the_study(make_study):
    sampler = optuna.samplers.GridSampler({"ceiling": [0.123456, 0.9]})
    tried = settings_tried(make_study(sampler=sampler))
    assert sorted(setting["ceiling"] for setting in tried) == [0.123456, 0.5, 0.9]


def test_a_default_outside_the_ranges_does_not_blind_the_sampler(make_study):
    space = {"ceiling": Float(0.6, 1), "pause": Float(1, 2)}
    sampler = optuna.samplers.CmaEsSampler(seed=0)
    with StudyFolder.create("s") as store:
        settings_tried(make_study(space=space, sampler=sampler, trials=4, store=store))
        first, *_, last = optuna.load_study(**store.optuna).trials
    assert (first.state.name, first.value) == ("COMPLETE", 0.5)
    assert "cma:generation" in last.system_attrs


def test_a_stepped_range_holds_its_steps_alone():
    tenths = Float(0.1, 0.35, step=0.1)
    assert [tenths.value_at(index) for index in range(tenths.n_values)] == [0.1, 0.2, 0.3]
    assert (0.3 in tenths, 0.35 in tenths, 1.5 in Int(1, 2)) == (True, False, False)
    assert Float(0, 1).n_values == math.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "tep"}, "Choose from: cma-es, grid, random, tpe"),
        ({"pruner": "median"}, "Choose from: default, hyperband, none, successive-halving"),
        ({"objective": "scor"}, "Did you mean 'score'.*modularity.*time"),
        ({"objective": "absent.py:f"}, "no file 'absent.py' to load the objective from"),
        ({"objective": "score,score"}, "different names"),
        ({"objective": "score,time", "pruner": "hyperband"}, "not pruned"),
        ({"objective": "score,time", "sampler": "cmaes"}, "takes one objective"),
        ({"warm_start": "absent"}, "Unknown study 'absent'"),
        ({"space": {"ceiling": {"low": 0, "high": 1, "step": 0}}}, "step above 0"),
        ({"space": {"epochs": {"low": 1, "high": 9, "step": 0.5}}}, "whole number"),
        ({"space": {"epochs": {"low": 1, "high": 9, "step": 2, "log": True}}}, "both a step"),
        ({"space": {"pause": Choice(1, when={"ceiling": 1})}}, "which is continuous"),
        ({"space": {"pause": Choice(1, when={"pause": 1})}}, "circle"),
        ({"space": {"pause": Choice(1, when={"falt": "none"})}}, "Did you mean 'fault'"),
        ({"space": {"epochs": Int(1, 999)}, "sampler": "grid"}, "4,995 settings"),
    ],
)
def test_a_mistake_is_refused_before_ray_starts(toy, easy, monkeypatch, options, message):
    monkeypatch.setattr("graphclust.experiments.tune.open_pool", None)
    with pytest.raises(InputError, match=message):
        graphclust.tune(toy("Climb"), easy, quiet=True, **options)
