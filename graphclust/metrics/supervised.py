"""Scores against the true classes."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

LABEL_METRICS = ("acc", "nmi", "ari", "f1")


def label_scores(classes: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """ACC, arithmetic NMI, ARI and macro F1, for any numbers of classes and clusters.

    ACC and F1 pair clusters with classes one to one, so that the most nodes match; a class left
    without a cluster has an F1 of 0. Nodes of class -1 are left out. Noise (cluster -1) matches
    no class, and counts as one group in NMI and ARI.

    Examples
    --------
    >>> label_scores([0, 0, 1, 1], [1, 1, 0, 2])["acc"]
    0.75
    """
    known = np.asarray(classes) >= 0
    truth, predicted = np.asarray(classes)[known], np.asarray(labels)[known]
    (rows, _), (cols, names) = (pd.factorize(each, sort=True) for each in (truth, predicted))
    whole = sp.coo_array((np.ones(len(rows), dtype=np.int64), (rows, cols))).toarray()
    class_sizes, table = whole.sum(axis=1), whole[:, names >= 0]
    f1 = 2 * table / (class_sizes[:, None] + table.sum(axis=0))
    # F1 breaks ties between matchings, so the result does not depend on how clusters are numbered.
    matching = linear_sum_assignment(table + f1 / (len(table) + 1), maximize=True)
    return {
        "acc": float(table[matching].sum() / len(truth)),
        "nmi": _nmi(whole),
        "ari": _ari(whole),
        "f1": float(f1[matching].sum() / len(table)),
    }


def _nmi(table: NDArray[np.int64]) -> float:
    """scikit-learn's functions would each count the table again, which is most of the time."""
    of_classes, of_clusters, of_both = (
        entr(counts / table.sum()).sum() for counts in (table.sum(1), table.sum(0), table)
    )
    apart = of_classes + of_clusters
    return float(np.clip(2 - 2 * of_both / apart, 0, 1)) if apart else 1.0


def _ari(table: NDArray[np.int64]) -> float:
    first, second, both, pairs = (
        int(np.sum(counts * (counts - 1)))
        for counts in (table.sum(1), table.sum(0), table, table.sum())
    )
    room = pairs * (first + second) - 2 * first * second
    return 2 * (pairs * both - first * second) / room if room else 1.0


def class_gap(dissimilarity: NDArray[Any], classes: ArrayLike) -> float:
    """Δ: the gap between the mean dissimilarity inside classes and the mean between them.

    Dalleau et al., IDA 2020. A node is not paired with itself, and unlabelled ones are left out.

    Examples
    --------
    >>> class_gap(np.array([[0, 1, 4], [1, 0, 2], [4, 2, 0]]), [0, 0, 1])
    2.0
    """
    known = np.asarray(classes)
    members = (known[:, None] == np.unique(known[known >= 0])).astype(dissimilarity.dtype)
    sums = members.T @ (dissimilarity @ members).astype(np.float64)
    sizes = members.sum(axis=0, dtype=np.float64)
    own = dissimilarity.diagonal()[known >= 0].sum()
    inside = (sums.trace() - own) / max(1, sizes @ (sizes - 1))
    between = (sums.sum() - sums.trace()) / max(1, sizes.sum() ** 2 - sizes @ sizes)
    return float(abs(inside - between))
