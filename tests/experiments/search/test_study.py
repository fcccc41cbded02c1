"""A study's decisions, fed with made-up results and without Ray.

Each study searches the toy method's ``ceiling`` from 0 to 1. Its default is 0.5.
"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pytest

from graphclust import InputError
from graphclust.experiments.backend.messages import FitUpdate
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.search.database import TrialDatabase
from graphclust.experiments.search.importance import parameter_importance
from graphclust.experiments.search.store import StudyFolder
from graphclust.experiments.search.study import N_VOTERS
from graphclust.experiments.search.warm_start import warm_started

PEAK = 0.8


def peaked(ceiling, seed):
    return -abs(ceiling - PEAK)


def rising(ceiling, seed):
    return ceiling


def report(score, epoch=40):
    return FitReport(
        step=epoch,
        fraction=epoch / 40,
        losses={},
        scores={"score": score},
        fit_seconds=0.0,
        reused_stages=[],
        epoch=epoch,
        labels=np.array([epoch]),
    )


def finished_with(score):
    return FitUpdate([report(score)])


def ceilings(trials):
    return [trial.params["ceiling"] for trial in trials]


def distances_from_peak(study):
    return abs(np.array(ceilings(study.trials)) - PEAK)


@pytest.fixture
def search(make_study):
    """Run a study in which a trial scores ``score(ceiling, seed)``, and fails if that is None."""

    def search(score, **options):
        study = make_study(**options)
        while request := study.ask("key"):
            value = score(request.params["ceiling"], request.seed)
            if value is None:
                study.tell("key", FitUpdate(trace="ValueError: no"))
            else:
                study.tell("key", finished_with(value))
        return study

    return search


@pytest.mark.parametrize("sampler", ["tpe", "CMA-ES"])
def test_the_search_homes_in_on_the_peak(search, sampler):
    study = search(peaked, trials=40, sampler=sampler)
    distances = distances_from_peak(study)
    assert np.median(distances[15:30]) < np.median(distances[:8]) / 2
    assert study.winner().params["ceiling"] == ceilings(study.trials)[distances.argmin()]


def test_the_last_quarter_repeats_the_leaders_on_new_seeds(search):
    trials = search(rising, trials=32).trials
    assert {trial.seed for trial in trials[:8]} == {0}
    best_three = sorted(set(ceilings(trials[:24])))[-3:]
    assert set(ceilings(trials[24:])) == set(best_three)
    assert min(trial.seed for trial in trials[24:]) == 1


def test_a_setting_that_fails_on_some_seeds_cannot_win(search):
    def high_ones_fail_when_repeated(ceiling, seed):
        return None if ceiling > 0.6 and seed > 0 else ceiling

    study = search(high_ones_fail_when_repeated, trials=24)
    failed = ceilings(trial for trial in study.trials if trial.state == "failed")
    assert max(ceilings(study.trials)) in failed
    assert study.winner().params["ceiling"] not in failed


def test_a_resumed_search_keeps_its_history_and_repeats_no_proposal(search):
    with StudyFolder.create("s") as store:
        for trials in (3, 6, 9, 12):
            search(peaked, trials=trials, store=store)
        study = search(peaked, trials=40, store=store)
    assert len(set(ceilings(study.trials[:9]))) == 9
    distances = distances_from_peak(study)
    assert np.median(distances[12:20]) < np.median(distances[:8]) / 2


def test_a_tie_goes_to_the_default_even_if_it_ends_last(make_study):
    study = make_study(trials=2)
    for key in ("default", "other"):
        study.ask(key)
    for key in ("other", "default"):
        study.tell(key, finished_with(0.5))
    assert study.winner().number == 0


@pytest.mark.parametrize(
    ("options", "epoch", "value"),
    [
        ({}, 20, 0.9),
        ({"params": {"epochs": 40}}, None, 0.4),
        ({"space": {"epochs": [10, 40]}}, 10, 0.6),
    ],
    ids=["free", "fixed", "searched"],
)
def test_a_trial_counts_at_its_best_epoch_among_those_allowed(make_study, options, epoch, value):
    study = make_study(trials=1, **options)
    study.ask("key")
    curve = {10: 0.6, 20: 0.9, 30: 0.7, 40: 0.4}
    study.tell("key", FitUpdate([report(score, epoch) for epoch, score in curve.items()]))
    winner = study.winner()
    assert (winner.epoch, winner.value, study.table()["score"][0]) == (epoch, value, value)
    assert winner.labels.tolist() == [epoch or 40]


@pytest.mark.parametrize(
    "pruner",
    ["default", "successive-halving", "hyperband", optuna.pruners.MedianPruner(), "none"],
    ids=["default", "halving", "hyperband", "object", "none"],
)
def test_each_pruner_stops_losers_and_not_the_leader(make_study, pruner):
    study = make_study(trials=20, pruner=pruner, sampler="random")
    while request := study.ask("key"):
        for epoch in range(2, 41, 2):
            if study.tell("key", FitUpdate([report(request.params["ceiling"], epoch)])):
                break
    n_pruned = [trial.state for trial in study.trials].count("pruned")
    assert n_pruned == 0 if pruner == "none" else n_pruned >= 5
    assert study.winner().params["ceiling"] == max(ceilings(study.trials))


def test_only_the_best_trials_keep_their_clusters_also_after_a_resume(search):
    with StudyFolder.create("s") as store:
        search(rising, trials=12, store=store)
        study = search(rising, trials=16, store=store)
    assert ceilings(study.voters) == sorted(ceilings(study.trials), reverse=True)[:N_VOTERS]
    kept = {int(path.stem) for path in store.path.glob("*.npy")}
    assert kept == {trial.number for trial in study.voters}


def test_optuna_opens_a_study_wherever_it_is_and_can_queue_settings(search, monkeypatch):
    monkeypatch.setenv("GRAPHCLUST_STATE", str(Path("50%x {a}? é").resolve()))
    with StudyFolder.create("s") as store:
        first = search(peaked, trials=3, store=store)
        stored = optuna.load_study(**store.optuna)
        assert stored.best_params == first.winner().params
        stored.enqueue_trial({"ceiling": PEAK})
        search(peaked, trials=5, store=store)
        assert (stored.best_trial.number, stored.best_params) == (3, {"ceiling": PEAK})
        assert len(stored.trials) == 5

        stored.optimize(lambda trial: 0.0, n_trials=1)
        with pytest.raises(InputError, match=r"Trial 5 .* another program"):
            search(peaked, trials=7, store=store)


def test_a_crash_while_a_trial_is_saved_leaves_none_of_the_change(make_study, monkeypatch):
    update = TrialDatabase._update

    def update_and_crash(*arguments):
        update(*arguments)
        raise KeyboardInterrupt

    with StudyFolder.create("s") as store:
        study = make_study(trials=1, store=store)
        study.ask("key")
        monkeypatch.setattr(TrialDatabase, "_update", update_and_crash)
        with pytest.raises(KeyboardInterrupt):
            study.tell("key", finished_with(0.5))
        (stored,) = optuna.load_study(**store.optuna).trials
    assert (stored.state.name, stored.intermediate_values) == ("RUNNING", {})
    assert stored.user_attrs["graphclust"]["state"] is None


def test_a_trials_record_has_the_keys_of_format_version_2(search):
    with StudyFolder.create("s") as store:
        search(rising, trials=1, store=store)
        stored = optuna.load_study(**store.optuna).trials[0].user_attrs["graphclust"]
    assert stored.pop("study_seconds") >= 0
    assert stored == {
        "number": 0,
        "job": 0,
        "params": {"ceiling": 0.5},
        "seed": 0,
        "state": "finished",
        "step": 40,
        "fraction": 1.0,
        "fit_seconds": 0.0,
        "scores": {"score": 0.5},
        "epoch": None,
        "counted_scores": {"score": 0.5},
        "curve": [[1.0, 0.5]],
        "sample_curve": [],
        "trace": "",
    }


def test_a_warm_start_tries_the_earlier_leaders_after_the_default(search, make_spec, make_study):
    with StudyFolder.create("s") as store:
        earlier = search(rising, trials=10, store=store)
        objectives = [{"name": "score"}]
        jobs = [{"name": "Climb"}]
        store.save_description({"jobs": jobs, "objectives": objectives, "used_labels": False})
    top, *next_best = sorted(ceilings(earlier.trials), reverse=True)

    # The best of them is now out of range.
    spec = make_spec(space={"ceiling": {"low": 0, "high": (top + next_best[0]) / 2}})
    study = make_study(spec=warm_started(spec, "s"))
    asked = [study.ask(str(key)).params["ceiling"] for key in range(4)]
    assert asked == [0.5, *next_best[:3]]
    with pytest.raises(InputError, match="is of Climb"):
        warm_started(make_spec("ssgc"), "s")
    with pytest.raises(InputError, match="Did you mean 's'"):
        warm_started(spec, "ss")


def test_optuna_is_silent_and_keeps_the_host_programs_log_level(search, caplog, monkeypatch):
    logger = logging.getLogger("optuna")
    monkeypatch.setattr(logger, "propagate", True)
    caplog.set_level(logging.INFO, logger="optuna")
    assert parameter_importance(search(peaked, trials=12)) == {"ceiling": 1.0}
    assert not caplog.records
    assert logger.level == logging.INFO


def on_sample(score, epoch):
    return FitUpdate(
        [replace(report(0, epoch), scores={}, labels=None, sample_scores={"score": score})]
    )


@pytest.mark.parametrize("pruner", ["default", optuna.pruners.MedianPruner(n_startup_trials=2)])
def test_a_trial_on_subgraphs_is_pruned_by_its_sample_and_never_judged_by_it(
    make_spec, make_study, pruner
):
    spec = make_spec(trials=5, pruner=pruner)
    with StudyFolder.create("sampled") as store:
        study = make_study(spec, store)
        # The sample's scores are all far below those of the whole graph.
        for score in (0.10, 0.11, 0.01, 0.12, 0.13):
            assert study.ask("key").is_trial
            if not any(study.tell("key", on_sample(score, epoch)) for epoch in range(2, 40, 2)):
                study.tell("key", finished_with(0.5 + score))
    with StudyFolder("sampled") as store:
        resumed = make_study(spec, store)

    table = resumed.table()
    assert table["state"].tolist() == ["finished", "finished", "pruned", "finished", "finished"]
    assert table["sample_score"].tolist() == [0.10, 0.11, 0.01, 0.12, 0.13]
    assert table["score"].tolist() == pytest.approx([0.6, 0.61, np.nan, 0.62, 0.63], nan_ok=True)
    assert [voter.number for voter in resumed.voters] == [4, 3, 1, 0]
    assert parameter_importance(resumed) == {"ceiling": 1}


def test_a_large_graph_is_refitted_on_one_seed_unless_more_are_asked_for(make_spec, monkeypatch):
    assert make_spec().refit_seeds == 3
    monkeypatch.setattr("graphclust.experiments.search.spec.MIN_NODES_FOR_ONE_REFIT", 100)
    assert make_spec().refit_seeds == 1
    assert make_spec(seeds=2).refit_seeds == 2


def test_a_restarted_trial_is_not_pruned_before_the_step_that_its_run_shows(
    make_study, monkeypatch
):
    def last_epoch(study, score):
        study.ask("key")
        return next(e for e in range(2, 41, 2) if study.tell("key", FitUpdate([report(score, e)])))

    study = make_study(trials=6)
    assert [last_epoch(study, score) for score in (0.5, 0.6, 0.7)] == [40, 40, 40]
    assert last_epoch(study, 0.1) < 30
    monkeypatch.setattr("graphclust.tracking.runs.Run.last_step", 30)
    assert last_epoch(study, 0.1) == 30
