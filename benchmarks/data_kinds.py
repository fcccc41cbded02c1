"""What `auto` gains from reading two-mode data, relations and text for what they are.

    GRAPHCLUST_DATA=... python benchmarks/data_kinds.py

The folder needs a subfolder for each dataset below, with the files edges.*, labels.csv and any
nodes.*. NMI is in percent, and is the mean of five seeds, with k from the labels.
"""

import os
from pathlib import Path

from recording import record

import graphclust

N_SEEDS = 5
TEXT_MODEL = {"text_model": "sentence-transformers/all-MiniLM-L6-v2"}
# For each dataset: its kind, the options that read it naively, and those that read it well.
READINGS = {
    "classic3": ("Two-mode", {"two_mode": "no"}, {"two_mode": "source"}),
    "acm_relations": ("Relations", {"relation_column": "none"}, {}),
    "m10_text": ("Titles", {}, TEXT_MODEL),
    "cora_text": ("Abstracts", {}, TEXT_MODEL),
}


def measure(name: str, options: dict) -> float:
    """Return the NMI under these reading options."""
    folder = Path(os.environ["GRAPHCLUST_DATA"], name)
    files = [next(folder.glob(f"{stem}.*"), None) for stem in ("edges", "nodes", "labels")]
    dataset = graphclust.load(*files, **options)
    result = graphclust.run("auto", dataset, seeds=N_SEEDS, track=False)
    return 100 * result.metrics["nmi"]


def main() -> None:
    rows = []
    for name, (kind, naive_options, options) in READINGS.items():
        scores = {"Without": measure(name, naive_options), "With": measure(name, options)}
        rows.append({"Dataset": name, "Kind": kind, **scores})
    record("data-kinds", rows, formats=dict.fromkeys(["Without", "With"], ".1f"))


if __name__ == "__main__":
    main()
