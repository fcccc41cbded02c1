"""The artifacts from which a result is brought back. Their names and layouts are a format."""

from functools import partial

from graphclust.core.graph import Labels
from graphclust.data import Dataset
from graphclust.data.writing import write_table
from graphclust.tracking.runs import Run

# The version of all that follows, which `SUMMARY` holds beside what ``run --json`` prints.
VERSION = 1
SUMMARY = "result.json"
ASSIGNMENTS = "assignments.csv"
CHANGES = "changes.csv"
MODEL = "model"

# The embedding, the probabilities and the trained weights are each kept up to this size, as
# ``NAME.npz``. It is a judgement, which admits 64 columns for a million nodes.
MAX_ARRAY_BYTES = 2**28
TOO_LARGE_TAG = "too_large_to_keep"


def save_clusters(record: Run, dataset: Dataset, labels: Labels) -> None:
    """Store the clusters of one seed or cell, which keeps nothing else."""
    table = dataset.node_frame().assign(cluster=labels[: dataset.n_wanted])
    record.save(ASSIGNMENTS, partial(write_table, table))
