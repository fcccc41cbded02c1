from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score

from graphclust.metrics import label_scores

partitions = arrays(np.int64, 12, elements=st.integers(0, 3), fill=st.nothing())


@given(partitions, partitions)
def test_acc_and_f1_are_those_of_the_best_matching(classes, labels):
    renamings = [np.array(order)[labels] for order in permutations(range(4))]
    accuracy = max(np.mean(renamed == classes) for renamed in renamings)
    f1 = max(
        f1_score(classes, renamed, labels=np.unique(classes), average="macro")
        for renamed in renamings
        if np.mean(renamed == classes) == accuracy
    )
    scores = label_scores(classes, labels)
    assert (scores["acc"], scores["f1"]) == pytest.approx((accuracy, f1))


def test_unlabelled_nodes_are_left_out_and_noise_is_wrong():
    assert label_scores([0, 0, 1, -1], [5, 5, 2, 5]) == dict.fromkeys(
        ["acc", "nmi", "ari", "f1"], 1
    )
    assert label_scores([0, 0, 1, 1], [0, 0, -1, -1])["acc"] == 0.5
    assert label_scores([0, 1], [-1, -1])["f1"] == 0


@given(partitions, partitions, st.integers(1, 12))
def test_nmi_and_ari_are_scikit_learns(classes, labels, size):
    classes, labels = classes[:size], labels[:size] - 1
    scores = label_scores(classes, labels)
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(classes, labels), abs=1e-12)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(classes, labels), abs=1e-12)
