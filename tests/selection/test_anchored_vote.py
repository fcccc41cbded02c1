import numpy as np

import graphclust
from graphclust.metrics import label_scores
from graphclust.selection import anchored_vote

DATA = graphclust.generate(400, 4, degree=10, homophily=0.8, signal=0.5)


def spoilt(share, seed):
    """Return the true clusters, with a share of the nodes moved at random and other numbers."""
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(400) < share, rng.integers(4, size=400), DATA.labels)
    return rng.permutation(4)[labels]


def accuracy(shares):
    return label_scores(DATA.labels, shares.argmax(axis=1))["acc"]


def test_other_methods_correct_a_mistake_that_every_anchor_makes():
    anchor = spoilt(0.2, seed=0)
    shares = anchored_vote(DATA.graph, [anchor] * 3, [spoilt(0.2, seed) for seed in range(1, 6)])
    assert accuracy(shares) > 0.98 > 0.9 > label_scores(DATA.labels, anchor)["acc"]
    assert np.allclose(shares.sum(axis=1), 1, atol=1e-4)


def test_a_majority_that_scores_worse_changes_nothing():
    merged = np.minimum(DATA.labels, 2)
    with_noise = np.where(DATA.labels == 0, -1, DATA.labels)
    others = [merged] * 10 + [spoilt(1, seed=0), with_noise, np.arange(400)]
    assert accuracy(anchored_vote(DATA.graph, [DATA.labels], others)) == 1
