"""Seconds for GraphTrees, beside scikit-learn's t-SNE step alone, and on a large graph.

    GRAPHCLUST_DATA=... python benchmarks/graphtrees_speed.py

The kernels are compiled first, and the memo is emptied before each fit.
"""

import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from common import command_json, show
from sklearn.manifold import TSNE
from sklearn.preprocessing import QuantileTransformer

import graphclust
from graphclust.memo import memo
from graphclust_plugins.trees import GraphTrees

# The authors' C++ on two threads, on a machine where the t-SNE step took 7.0 s on cora.
AUTHORS, THEIR_TSNE = {"cora": 0.83, "amap": 10.1}, 7.0


def seconds(work, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        memo.clear()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def real(name: str) -> dict:
    data = graphclust.load(name)
    method, edges = GraphTrees(data.n_classes), graphclust.Graph(data.graph.adjacency)
    matrix = QuantileTransformer(n_quantiles=10).fit_transform(
        method.fit(data.graph).dissimilarity_
    )
    return {
        "dataset": name,
        "structure": seconds(lambda: GraphTrees().dissimilarity(edges)),
        "whole method": seconds(lambda: method.fit(data.graph)),
        "in a new process": command_json("run", "graphtrees", name, "--no-track")["fit_seconds"],
        "t-SNE": seconds(lambda: TSNE(metric="precomputed", init="random").fit(matrix), 1),
    }


def large(method: str) -> dict:
    data = graphclust.generate(100_000, 10, degree=20.02, homophily=0.7, signal=0.5)
    result = graphclust.run(method, data, track=False, quiet=True)
    return {
        "method": method,
        "edges": data.graph.n_edges,
        "seconds": result.fit_seconds,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "clusters": result.clusters,
        "nmi": result.metrics["nmi"],
    }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(real, AUTHORS))
        scale = rows[0]["t-SNE"] / THEIR_TSNE
        show([row | {"C++, scaled": scale * AUTHORS[row["dataset"]]} for row in rows], digits=2)
        show(list(pool.map(large, ["graphtrees", "uet", "louvain", "leiden", "mcl"])), digits=3)
