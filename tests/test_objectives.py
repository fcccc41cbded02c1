"""Finding objectives, and comparing two settings by one."""

import numpy as np
import pytest
from scipy.stats import ttest_rel

from graphclust import InputError, TrialError, objective
from graphclust.experiments.results.gain import Comparison
from graphclust.objectives import get_objective

PACKAGE = """
import graphclust

@graphclust.objective(direction="minimize")
def largest(graph, labels):
    return (labels == 0).mean()
"""


def test_an_installed_objective_is_found_by_name_with_its_direction(tmp_path, monkeypatch, easy):
    info = tmp_path / "aims-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: aims\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[graphclust.objectives]\nbalance = aims:largest\n")
    (tmp_path / "aims.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)

    found = get_objective("balance")
    assert (found.name, found.direction, found.uses_labels) == ("balance", "minimize", False)
    assert found.evaluate(easy.graph, np.array([0, 0, 0, 1])) == 0.75
    with pytest.raises(InputError, match="Did you mean 'balance'"):
        get_objective("balanse")


def test_a_function_cannot_pass_for_a_built_in_metric_or_change_the_clusters(easy):
    def nmi(graph, labels):
        labels[:] = 0
        return "high"

    found = get_objective(nmi)
    assert (found.name, found.direction, found.uses_labels) == ("own_nmi", "maximize", False)
    clusters = np.arange(3)
    with pytest.raises(TrialError, match="not a number"):
        found.evaluate(easy.graph, clusters)
    assert clusters.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="maximize, minimize"):
        get_objective(objective(direction="up")(nmi))


def test_a_gain_exceeds_the_noise_when_a_paired_test_says_so():
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(50):
        tuned, default = rng.normal([[0], [1.5]], size=(2, 3))
        comparison = Comparison.of(get_objective("conductance"), tuned, default)
        assert comparison.tuned_wins == (tuned.mean() < default.mean())
        p_value = ttest_rel(tuned, default, alternative="less").pvalue
        assert comparison.exceeds_noise == (p_value < 0.05)
        verdicts.add(comparison.exceeds_noise)
    assert verdicts == {True, False}


def test_one_seed_gives_no_verdict_on_noise_and_a_tie_goes_to_the_default():
    score = get_objective("score")
    assert Comparison.of(score, [0.6], [0.5]).exceeds_noise is None
    assert Comparison.of(score, [0.5, 0.7], [0.7, 0.5]).to_dict()["winner"] == "default"


@pytest.mark.parametrize(
    ("agreement", "winner"),
    [([0.5, 0.6, 0.55], "default"), ([0.5, 0.8, 0.55], "default"), ([0.62, 0.8, 0.9], "tuned")],
    ids=["further", "nearer by one lucky seed", "nearer"],
)
def test_the_consensus_confirms_a_gain_only_by_a_standard_error(agreement, winner):
    comparison = Comparison.of(get_objective("score"), [0.7] * 3, [0.5] * 3)
    assert comparison.with_agreement(agreement, [0.6] * 3).to_dict()["winner"] == winner
