"""Mean NMI over 20 seeds of GraphTrees, on both paths and at fixed weights, and of its baselines.

GRAPHCLUST_DATA=... python benchmarks/graphtrees_quality.py [DATASET...]
"""

import sys

import numpy as np
from common import show

import graphclust

DATASETS = ["football", "polbooks", "email", "sbm", "hvr", "webkb", "parliament"]
WEIGHTS = [0, 0.1, 0.25, 0.5]


def papers_block_model() -> graphclust.Dataset:
    blocks = np.repeat([0, 1, 2], 300)
    chance = np.array([[0.95, 0.55, 0.02], [0.55, 0.95, 0.55], [0.02, 0.55, 0.95]])
    edges = np.random.default_rng(0).random((900, 900)) < chance[blocks][:, blocks]
    return graphclust.Dataset(graphclust.Graph(np.triu(edges)), blocks)


def measure(name: str) -> dict:
    data = papers_block_model() if name == "sbm" else graphclust.load(name)

    def nmi(method: str, seeds: int = 20, **params) -> float:
        result = graphclust.run(method, data, params=params, seeds=seeds, track=False, quiet=True)
        return result.metrics["nmi"]

    row = {"dataset": name, "default": nmi("graphtrees")}
    row["nearest"] = nmi("graphtrees", pairs="nearest")
    row |= {"louvain": nmi("louvain"), "leiden": nmi("leiden"), "mcl": nmi("mcl", seeds=1)}
    if data.graph.features is not None:
        row["auto weight"] = (
            graphclust.get_method("graphtrees")(2).fit(data.graph).attribute_weight_
        )
        row |= {weight: nmi("graphtrees", attribute_weight=weight) for weight in WEIGHTS}
        row["uet"] = nmi("uet")
    return row


if __name__ == "__main__":
    show([measure(name) for name in sys.argv[1:] or DATASETS], digits=3)
