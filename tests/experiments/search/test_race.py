"""How a study of all methods shares its budget, fed with made-up results and without Ray."""

from collections import Counter

import numpy as np
import pytest

import graphclust
from graphclust.experiments.backend.messages import FitUpdate
from graphclust.experiments.fit.console import Console
from graphclust.experiments.fit.runner import FitReport
from graphclust.experiments.search.race import ANCHOR_SEEDS
from graphclust.experiments.search.spec import make_study_spec
from graphclust.experiments.search.store import StudyFolder
from graphclust.experiments.setup.config import Config

METHODS = {method["name"] for method in graphclust.methods()}
SCORES = {"auto": 0.9, "sagsc": 0.8, "dmon": 0.7}


def run(study, seconds_per_cost=0.0):
    """Finish every trial, and return their methods. The clock moves only by the fits' time."""
    study._seconds_used = lambda: sum(trial.fit_seconds for trial in study.trials)
    while request := study.ask("key"):
        job = study.jobs[request.job]
        seconds = seconds_per_cost * job.method.relative_cost
        scores = {"score": SCORES.get(job.name, 0.1) + np.sin(len(study.trials)) / 100}
        report = FitReport(0, 1.0, {}, scores, seconds, [], labels=np.zeros(1, int))
        study.tell("key", FitUpdate([report]))
    return [study.jobs[trial.job].name for trial in study.trials]


def test_the_ensemble_goes_first_then_the_cheapest_and_then_the_best(make_study):
    study = make_study(method="all", trials=150)
    names = run(study)
    defaults, later = names[: len(METHODS)], names[len(METHODS) :]
    assert defaults[0] == "auto" and set(defaults) == METHODS
    costs = [graphclust.get_method(name).relative_cost for name in defaults[1:]]
    assert costs == sorted(costs)
    assert {name for name, _ in Counter(later).most_common(2)} == {"sagsc", "dmon"}
    assert len(set(later)) <= len(METHODS) / 2 + 1

    voters = Counter(study.jobs[trial.job].name for trial in study.voters)
    assert voters.pop("auto") >= ANCHOR_SEEDS
    assert set(voters) == METHODS - {"auto"} and max(voters.values()) == 2


def test_a_short_budget_passes_over_slow_methods_and_a_longer_one_returns_to_them(make_study):
    with StudyFolder.create("s") as store:
        first = run(make_study(method="all", time_budget=300, store=store), seconds_per_cost=1)
        assert "sdcn" not in first and first.count("sagsc") > 1
        resumed = make_study(method="all", trials=len(first) + len(METHODS), store=store)
        assert set(run(resumed)) == METHODS
    for job in range(len(METHODS)):
        assert resumed.leaderboard.default_of(job).params == resumed.spec.default_params(job)


def test_fewer_trials_than_methods_go_to_the_first(make_study):
    assert run(make_study(method="all", trials=2)) == ["auto", "kmeans"]


def test_all_leaves_out_what_does_not_suit_but_refuses_it_by_name(toy, capsys):
    def spec(method, **options):
        graph = graphclust.generate(60, 3, features=None)
        return make_study_spec(
            Config().updated(method=method, data=graph, **options), Console(False)
        )

    found = spec(["all", toy("Deal")], params={"ssgc.hops": 2, "resolution": 2})
    names = {job.short_name for job in found.jobs}
    assert {"auto", "leiden", "Deal"} <= names and "ssgc" not in names
    assert "needs node features" in capsys.readouterr().err
    assert found.budget.seconds == 300
    assert found.summary_job().name == "all"
    with pytest.raises(graphclust.InputError, match="ssgc needs node features"):
        spec("all,ssgc")


def test_all_leaves_out_a_method_that_would_not_fit_in_memory(easy, monkeypatch):
    class Started(Exception):
        pass

    def start(driver):
        raise Started({job.name for job in driver.spec.jobs})

    monkeypatch.setattr("graphclust.experiments.search.driver.StudyDriver.run", start)
    with pytest.raises(Started) as started:
        graphclust.tune("all", easy, params={"agcdrr.width": 10**6}, track=False, quiet=True)
    assert started.value.args[0] == METHODS - {"agcdrr"}
