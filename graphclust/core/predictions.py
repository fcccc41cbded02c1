"""Checking what a method returns, and numbering its clusters in the standard way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphclust.core.graph import Labels
from graphclust.errors import TrialError

NOISE = -1


class SamplePrediction(NamedTuple):
    """The clusters that a fit finds in the subgraph among some `nodes`, with a label for each."""

    nodes: Labels
    labels: NDArray[Any]


def as_array(prediction: Any, method_name: str) -> NDArray[Any]:
    """Convert a prediction to an array, or raise an error that names the method."""
    try:
        return np.asarray(prediction)
    except (TypeError, ValueError) as error:
        raise TrialError(f"{method_name} must return an array of labels: {error}") from None


def renumber_by_size(prediction: Any, n_nodes: int, method_name: str) -> tuple[Labels, Labels]:
    """Check a prediction, and number its clusters from 0 by falling size.

    Clusters of equal size keep the order of their first nodes. Negative labels become `NOISE`.

    Returns
    -------
    labels : ndarray of shape (n_nodes,)
    old_numbers : ndarray of shape (n_clusters,)
        The number that each cluster had in `prediction`.
    """
    raw = np.asarray(prediction)
    if raw.shape != (n_nodes,):
        raise TrialError(f"{method_name} must return {n_nodes} labels, got shape {raw.shape}.")
    if not _holds_whole_numbers(raw):
        raise TrialError(f"{method_name} returned labels that are NaN or not integers.")
    in_cluster = raw >= 0
    old_numbers, first_nodes, inverse, sizes = np.unique(
        raw[in_cluster], return_index=True, return_inverse=True, return_counts=True
    )
    largest_first = np.lexsort((first_nodes, -sizes))
    labels = np.full(n_nodes, NOISE, dtype=np.int64)
    labels[in_cluster] = np.argsort(largest_first)[inverse]
    return labels, old_numbers[largest_first].astype(np.int64)


def check_row_per_node(matrix: Any, attribute: str, n_nodes: int, method_name: str) -> None:
    """Raise an error unless the fitted attribute `matrix` has one row for each node."""
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != n_nodes:
        raise TrialError(
            f"{method_name} must set {attribute} to a matrix of {n_nodes} rows, got shape {shape}."
        )


def reorder_probabilities(probabilities: Any, old_numbers: Labels, method_name: str) -> Any:
    """Put the columns in the order of the renumbered clusters, with those of empty ones last."""
    n_columns = probabilities.shape[1]
    if old_numbers.max(initial=0) >= n_columns:
        raise TrialError(
            f"{method_name}'s probabilities_ has no column for cluster {old_numbers.max()}."
        )
    empty_clusters = np.setdiff1d(np.arange(n_columns), old_numbers)
    return probabilities[:, np.concatenate([old_numbers, empty_clusters])]


def _holds_whole_numbers(values: NDArray[Any]) -> bool:
    """Return whether the values are booleans, integers, or finite floats without a fraction."""
    if values.dtype.kind not in "biuf":
        return False
    return bool((np.isfinite(values) & (values == np.round(values))).all())
