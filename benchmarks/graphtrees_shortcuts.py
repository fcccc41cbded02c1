"""What the shortcuts for large graphs cost GraphTrees and MCL in NMI, and what time they save.

    python benchmarks/graphtrees_shortcuts.py [NODES]

Each method runs with its shortcut and without, on a generated graph in which it finds clusters.
"""

import math
import sys
from importlib import import_module
from unittest.mock import patch

from common import report_progress
from recording import record

import graphclust
from graphclust.memo import memo
from graphclust_plugins import mcl

DEFAULT_NODES = 100_000
# MCL finds only small clusters.
NODES_PER_MCL_CLUSTER = 30
# In its package, the name of this module is taken by the function.
tsne = import_module("graphclust.manifold.tsne")


def compare(
    shortcut: str, method: str, dataset: graphclust.Dataset, module: object, limit: str
) -> dict:
    """Fit with the module's constant `limit` set to always take the shortcut, and then never."""
    row = {"Shortcut": shortcut, "Nodes": dataset.graph.n_nodes}
    for name, value in {"with": 0, "without": math.inf}.items():
        with patch.object(module, limit, value):
            # A small graph loads the kernels, which should not be timed.
            warm_up = {"pairs": "nearest"} if method == "graphtrees" else {}
            graphclust.run(method, "demo", params=warm_up, track=False, quiet=True)
            memo.clear()
            result = graphclust.run(method, dataset, track=False, quiet=True)
        row[f"NMI {name}"] = result.metrics["nmi"]
        row[f"Seconds {name}"] = result.fit_seconds
    report_progress(row)
    return row


def main() -> None:
    nodes = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_NODES
    few_clusters = graphclust.generate(nodes, 10, degree=20, homophily=0.6, signal=0.4)
    many_clusters = graphclust.generate(
        nodes, nodes // NODES_PER_MCL_CLUSTER, degree=14, homophily=0.6, features=None
    )
    rows = [
        compare("t-SNE on a grid", "graphtrees", few_clusters, tsne, "BARNES_HUT_UP_TO"),
        compare("MCL's skipped products", "mcl", many_clusters, mcl, "MAX_EXACT_PRODUCTS"),
    ]
    record("graphtrees-shortcuts", rows, formats={"NMI with": ".3f", "NMI without": ".3f"})


if __name__ == "__main__":
    main()
