"""Scores of a clustering, with labels and without."""

from graphclust.metrics.agreement import Agreement
from graphclust.metrics.description_length import Savings, blank_nodes, blank_rows
from graphclust.metrics.direction import higher_is_better
from graphclust.metrics.label_free import LABEL_FREE_METRICS, SCORE_VERSION, Assessment, Scorer
from graphclust.metrics.supervised import LABEL_METRICS, class_gap, label_scores

__all__ = [
    "LABEL_FREE_METRICS",
    "LABEL_METRICS",
    "SCORE_VERSION",
    "Agreement",
    "Assessment",
    "Savings",
    "Scorer",
    "blank_nodes",
    "blank_rows",
    "class_gap",
    "higher_is_better",
    "label_scores",
]
