"""The base class of methods: its parameters, its checks, and the training loop."""

import sys
from typing import Literal

import numpy as np
import pytest
from sklearn.base import clone

from graphclust import Clusterer, Graph, InputError, TrialError, get_method, param
from graphclust.core.params import Param

WEIGHTED_PATH = Graph(3 * np.eye(6, k=1))


class Echo(Clusterer):
    """Has a parameter of each type, returns its `answer`, and keeps the graph that it got."""

    needs_k = False

    count: int = param(2, ge=0, lt=10)
    rate: "float | None" = param(0.5, gt=0)
    mode: Literal["fast", "exact"] = param("fast")
    flag: bool = param(False)
    answer = (0,) * 6

    def cluster(self, graph):
        self.graph_ = graph
        return self.answer


def fit_returning(labels, **attributes):
    """Fit an `Echo` that returns `labels`, and that has the given attributes."""
    estimator = Echo()
    vars(estimator).update(answer=labels, **attributes)
    return estimator.fit(WEIGHTED_PATH)


def test_is_a_scikit_learn_estimator():
    estimator = clone(Echo(3, count=4).set_params(flag=True))
    assert repr(estimator) == "Echo(count=4, flag=True, n_clusters=3)"
    assert set(estimator.get_params()) == {
        *Echo.method_params(),
        "n_clusters",
        "random_state",
        "device",
    }
    assert estimator.fit_predict(WEIGHTED_PATH).tolist() == [0] * 6


def test_a_subclass_may_change_a_default_and_keeps_its_range():
    class HigherCount(Echo):
        count = 7

    assert (HigherCount().count, Echo().count) == (7, 2)
    with pytest.raises(InputError, match="below 10"):
        HigherCount(count=10).fit(WEIGHTED_PATH)


@pytest.mark.parametrize(
    ("name", "given", "parsed"),
    [
        ("count", "3", 3),
        ("count", np.int32(3), 3),
        ("rate", "1e-4", 1e-4),
        ("rate", 2, 2.0),
        ("rate", "None", None),
        ("mode", "Exact", "exact"),
        ("flag", "false", False),
    ],
)
def test_values_take_their_declared_type(name, given, parsed):
    value = Echo.declared[name].parse(given)
    assert (value, type(value)) == (parsed, type(parsed))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"count": -1}, "count must be a whole number, at least 0 and below 10, got -1"),
        ({"count": 2.5}, "whole number"),
        ({"count": True}, "whole number"),
        ({"rate": "nan"}, "above 0 or none"),
        ({"mode": "exakt"}, "Did you mean 'exact'"),
        ({"cuont": 1}, "Did you mean 'count'"),
        ({"n_clusters": 7}, "only 6 nodes"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        Echo(**params).fit(WEIGHTED_PATH)


def test_a_param_checks_a_value_outside_a_method():
    seeds = Param(name="seeds", annotation=int, bounds={"ge": 1})
    assert seeds.parse("2") == 2
    with pytest.raises(InputError, match="seeds must be a whole number, at least 1, got 0"):
        seeds.parse(0)


def test_only_a_method_that_chooses_k_may_take_k_and_go_without_it():
    class NeedsK(Echo):
        needs_k = True

    class ChoosesK(NeedsK):
        chooses_k = True

    with pytest.raises(InputError, match="needs the number of clusters"):
        NeedsK().fit(WEIGHTED_PATH)
    assert ChoosesK().fit(WEIGHTED_PATH).n_clusters is None
    assert not ChoosesK().finds_k
    with pytest.raises(InputError, match="only 6 nodes"):
        ChoosesK(7).fit(WEIGHTED_PATH)


def test_clusters_are_numbered_by_falling_size_with_their_probabilities():
    raw = np.array([3, 0, 0, 0, 2, 2])
    fitted = fit_returning(raw, probabilities_=np.eye(4)[raw])
    assert fitted.labels_.tolist() == [2, 0, 0, 0, 1, 1]
    assert np.array_equal(fitted.probabilities_, np.eye(4)[fitted.labels_])
    assert fit_returning([-5, 9, 4, 4, -1, -1]).labels_.tolist() == [-1, 1, 0, 0, -1, -1]


@pytest.mark.parametrize("labels", [[0, 1], None, [np.nan] * 6, [0.5] * 6, ["a"] * 6])
def test_a_wrong_result_names_the_method(labels):
    with pytest.raises(TrialError, match="Echo"):
        fit_returning(labels)


def test_only_methods_that_declare_weights_get_them():
    assert not fit_returning([0] * 6).graph_.weighted
    assert fit_returning([0] * 6, uses_weights=True).graph_.weighted


def test_training_reports_every_loss_and_predicts_when_it_can(toy, easy):
    estimator = get_method(toy("Climb"))(3, warm_up=0.5)
    reports = list(estimator.iter_fit(easy.graph, reports=20))
    assert [report.step for report in reports] == list(range(2, 41, 2))
    losses = {step: named["fit"] for report in reports for step, named in report.losses.items()}
    assert losses == {step: 1 / step for step in range(1, 41)}
    assert [report.labels is None for report in reports] == [True] * 9 + [False] * 11
    assert np.array_equal(reports[-1].labels, estimator.labels_)


def test_a_nan_loss_fails_the_fit(toy, easy):
    with pytest.raises(TrialError, match="fit loss is NaN at step 7"):
        get_method(toy("Climb"))(3, fault="nan").fit(easy.graph)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_parameters_take_type_aliases_beside_names_that_only_a_type_checker_knows():
    type Shape = Literal["round", "square"]

    class Modern(Clusterer):
        shape: Shape | None = param("round")
        network_: ImportedForTypeChecks  # noqa: F821

    shape = Modern.declared["shape"]
    assert (shape.parse("Square"), shape.parse("none")) == ("square", None)
    assert shape.allowed == "round or square or none"
