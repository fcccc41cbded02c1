"""How well new nodes are placed, how few old ones `--previous` moves, and what models cost.

    GRAPHCLUST_DATA=... python benchmarks/new_nodes.py [placing] [previous] [cost]

Without a section it runs them all. The first two need the folders and files that `real_graphs.py`
names.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from unittest import mock

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import report_progress, seconds_taken
from real_graphs import data_folder
from recording import record
from suite.measuring import GRAPH_KINDS, MEAN_DEGREE, N_CLUSTERS, TEST_GRAPH

import graphclust
from graphclust import Dataset
from graphclust.core.subgraphs import subgraph
from graphclust.experiments.results import saving
from graphclust.metrics import label_scores

GRAPHS = ["cora_text", "acm", "computers"]
SPLITS = 5
QUIET = {"track": False, "quiet": True}
LARGE = 1_000_000
NEW_IN_LARGE = 10_000


class Source:
    """A labelled graph, any part of which can be given as a user would give it."""

    def __init__(self, name: str) -> None:
        folder = data_folder() / name
        self.table = None
        if folder.is_dir():
            self.table = pd.read_csv(folder / "nodes.csv")
            self.whole = graphclust.load(
                pd.read_csv(folder / "edges.csv"), self.table, folder / "labels.csv"
            )
        else:
            self.whole = graphclust.load(data_folder() / f"{name}.npz")
        self.n_nodes = self.whole.graph.n_nodes

    def part(self, nodes: np.ndarray) -> dict:
        """Return the data arguments for these nodes. A text's words are then fitted anew."""
        graph = subgraph(self.whole.graph, nodes)
        ids = self.whole.ids[nodes]
        if self.table is None:
            return {"data": Dataset(graph, ids=ids)}
        pairs = sp.triu(graph.adjacency).tocoo()
        edges = pd.DataFrame({"source": ids[pairs.row], "target": ids[pairs.col]})
        return {"data": edges, "features": self.table.iloc[nodes]}

    def fit(self, nodes: np.ndarray, **options: object):
        k = self.whole.n_classes
        return graphclust.run("auto", **self.part(nodes), k=k, **QUIET, **options)

    def split(self, n_new: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng(seed).permutation(self.n_nodes)
        return np.sort(order[n_new:]), np.sort(order[:n_new])


def placing() -> None:
    rows = []
    for name in GRAPHS:
        source = Source(name)
        everyone = np.arange(source.n_nodes)
        whole = source.fit(everyone).labels
        scores = []
        for seed in range(SPLITS):
            old, new = source.split(source.n_nodes // 5, seed)
            result = source.fit(old)
            prediction = graphclust.predict(result, **source.part(everyone), quiet=True)
            classes = source.whole.labels
            scores.append(
                {
                    "placed": label_scores(classes[new], prediction.labels[new])["nmi"],
                    "whole": label_scores(classes[new], whole[new])["nmi"],
                    "old gap": label_scores(classes[old], result.labels)["nmi"]
                    - label_scores(classes[old], whole[old])["nmi"],
                    "moved": np.count_nonzero(prediction.labels[old] != result.labels),
                    "unusual": prediction.to_dict()["unusual"] / len(new),
                    "drift": bool(prediction.drift),
                }
            )
            report_progress({"graph": name} | {k: float(v) for k, v in scores[-1].items()})
        splits = pd.DataFrame(scores)
        gaps = splits["placed"] - splits["whole"]
        rows.append(
            {
                "Graph": name,
                "Placed": 100 * splits["placed"].mean(),
                "Whole fit": 100 * splits["whole"].mean(),
                "Gap": 100 * gaps.mean(),
                "Worst gap": 100 * gaps.min(),
                "Gap of the old nodes there": 100 * splits["old gap"][gaps.idxmin()],
                "Unusual (%)": 100 * splits["unusual"].mean(),
                "Old nodes moved": int(splits["moved"].sum()),
                "Drift reported": int(splits["drift"].sum()),
            }
        )
    decimals = {column: ".1f" for column, value in rows[0].items() if isinstance(value, float)}
    record("new-nodes", rows, formats=decimals)


def previous() -> None:
    rows = []
    for name in GRAPHS:
        source = Source(name)
        old, _ = source.split(source.n_nodes // 21, seed=0)
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/earlier.csv"
            first = source.fit(old, out=path)
            same = source.fit(old, previous=path)
            reseeded = source.fit(old, previous=path, seed=1)
            grown = source.fit(np.arange(source.n_nodes), previous=path)
        fresh = grown.carried.numbers[grown.estimator.labels_]
        rows.append(
            {
                "Graph": name,
                "Old nodes": len(old),
                "Same data": same.change_counts["moved"],
                "Another seed": reseeded.change_counts["moved"],
                "5% more nodes": grown.change_counts["moved"],
                "A fresh fit of those": int(np.count_nonzero(fresh[old] != first.labels)),
            }
        )
        report_progress(rows[-1])
    record("previous", rows)


def cost() -> None:
    whole = graphclust.generate(
        LARGE + NEW_IN_LARGE, N_CLUSTERS, degree=MEAN_DEGREE, **GRAPH_KINDS[TEST_GRAPH]
    )
    old = Dataset(subgraph(whole.graph, np.arange(LARGE)))
    rows = []
    for method in ("auto", "kmeans"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            whole_run, keeping = _tracked_run(method, old)
            start = time.perf_counter()
            model = graphclust.load_model(f"{method}-{old.name}")
            opening = time.perf_counter() - start
        times = [seconds_taken(model.predict, whole) for _ in range(3)]
        rows.append(
            {
                "Method": method,
                "Tracked run (s)": whole_run,
                "Of which, the model and arrays (s)": keeping,
                "Added (%)": 100 * keeping / (whole_run - keeping),
                "Opening the model (s)": opening,
                "Placing 10,000 nodes (s)": statistics.median(times),
            }
        )
    record("model-cost", rows)


def _tracked_run(method: str, dataset: Dataset) -> tuple[float, float]:
    """Return the seconds of a tracked run, and those spent on fitting and storing what it keeps."""
    spent = []
    save = saving._save_for_later
    with mock.patch.object(
        saving, "_save_for_later", lambda *given: spent.append(seconds_taken(save, *given))
    ):
        total = seconds_taken(lambda: graphclust.run(method, dataset, k=N_CLUSTERS, quiet=True))
    return total, sum(spent)


if __name__ == "__main__":
    sections = {"placing": placing, "previous": previous, "cost": cost}
    for section in sys.argv[1:] or sections:
        sections[section]()
