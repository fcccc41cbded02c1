"""k-means, Louvain and Leiden beside other libraries: time, quality, and whether a seed repeats.

Each side starts from the same SciPy or NumPy arrays, and first fits a tiny graph, so that loading
it is not timed. Then it fits with one seed until it has taken a second, and the best time counts.
"""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from common import report_progress
from recording import record

import graphclust
from graphclust import Graph

from .measuring import Options, in_new_process, load_dataset

type Fit = Callable[[Graph, int], np.ndarray]

SEED = 0
REAL_GRAPHS = ["cora", "acm", "amap"]
SIZES = [10**4, 10**5, 10**6]
# A short fit is repeated, since one timing of it is mostly noise.
MIN_SECONDS = 1
# On larger graphs a slow peer takes minutes, so it is not run twice to see whether it repeats.
MAX_NODES_TO_REPEAT = 10**5
N_INIT = 10
# Some peers would search a million nodes for communities for far longer than this.
MAX_SECONDS = 90

# Finding a plugin is loading it, which is timed for neither side.
_get_method = cache(graphclust.get_method)


def k_means(options: Options) -> None:
    """Record `kmeans` beside scikit-learn's, with the same k and number of restarts."""
    rows = []
    for name, source in _graphs(options).items():
        ours = in_new_process(_measure, partial(_ours, "kmeans"), _inertia, source)
        theirs = in_new_process(_measure, _scikit_learn, _inertia, source)
        report_progress({"graph": name, "ours": ours, "theirs": theirs})
        rows.append(
            {
                "Graph": name,
                "Ours (s)": ours["seconds"],
                "scikit-learn (s)": theirs["seconds"],
                "Times faster": theirs["seconds"] / ours["seconds"],
                "Our inertia over theirs": ours["quality"] / theirs["quality"],
            }
        )
    formats = {"Times faster": ".1f", "Our inertia over theirs": ".4f"}
    record("peers-kmeans", rows, formats=formats, keys=["Graph"])


def communities(options: Options) -> None:
    """Record a table each for `louvain` and `leiden`, with a row for each library."""
    for method in options.selected(["louvain", "leiden"]):
        libraries = {
            "graphclust": partial(_ours, method),
            "NetworKit, one thread": partial(_networkit, method, 1),
            "NetworKit, two threads": partial(_networkit, method, 2),
            "igraph": partial(_igraph, method),
            "scikit-network": partial(_scikit_network, method),
        }
        rows = []
        for library, fit in libraries.items():
            row = {"Library": library}
            repeats = []
            for name, source in _graphs(options).items():
                start = time.perf_counter()
                try:
                    cost = in_new_process(_measure, fit, _modularity, source, MAX_SECONDS)
                except BrokenProcessPool:
                    if time.perf_counter() - start < MAX_SECONDS:
                        raise
                    row[name] = f"over {MAX_SECONDS} s"
                    continue
                report_progress({"method": method, "library": library, "graph": name, **cost})
                row[name] = f"{cost['seconds']:.3g} s, {cost['quality']:.3f}"
                repeats.append(cost["repeats"])
            rows.append(row | {"A seed repeats": "yes" if all(repeats) else "no"})
        record(f"peers-{method}", rows, keys=["Library"])


def _graphs(options: Options) -> dict[str, Path | str]:
    generated = {
        f"{kind}, {nodes:,} nodes": options.graph_file(kind, nodes)
        for nodes in options.sizes(SIZES)
        for kind in options.kinds
    }
    return {name: name for name in REAL_GRAPHS} | generated


def _measure(
    fit: Fit, quality: Callable[[Graph, np.ndarray], float], source: Path | str, limit: int = 0
) -> dict:
    """Time a fit. One that passes a `limit` in seconds ends the process, even in native code."""
    dataset = load_dataset(source)
    fit(graphclust.generate(n_nodes=100, n_clusters=2).graph, 2)
    min_fits = 2 if dataset.graph.n_nodes <= MAX_NODES_TO_REPEAT else 1
    times = []
    results = []
    while len(times) < min_fits or sum(times) < MIN_SECONDS:
        signal.alarm(limit)
        start = time.perf_counter()
        results.append(np.asarray(fit(dataset.graph, dataset.n_classes)))
        times.append(time.perf_counter() - start)
        signal.alarm(0)
    partitions = [_first_members(labels) for labels in results]
    return {
        "seconds": min(times),
        "quality": quality(dataset.graph, partitions[0]),
        "repeats": all(np.array_equal(partitions[0], other) for other in partitions),
    }


def _first_members(labels: np.ndarray) -> np.ndarray:
    """Name each cluster after its first node, so that equal partitions have equal labels."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse]


def _inertia(graph: Graph, labels: np.ndarray) -> float:
    total = 0.0
    for label in np.unique(labels):
        members = graph.features[labels == label].astype(np.float64)
        sums = members.sum(axis=0)
        total += (members * members).sum() - sums @ sums / members.shape[0]
    return float(total)


def _modularity(graph: Graph, labels: np.ndarray) -> float:
    edges = graph.adjacency.tocoo()
    volumes = np.bincount(labels[edges.row], edges.data)
    inside = edges.data[labels[edges.row] == labels[edges.col]].sum(dtype=np.float64)
    return float(inside / volumes.sum() - volumes @ volumes / volumes.sum() ** 2)


def _ours(method: str, graph: Graph, k: int) -> np.ndarray:
    settings = {"n_clusters": k, "n_init": N_INIT} if method == "kmeans" else {}
    return _get_method(method)(random_state=SEED, **settings).fit_predict(graph)


def _scikit_learn(graph: Graph, k: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(k, n_init=N_INIT, random_state=SEED).fit_predict(graph.features)


def _networkit(method: str, n_threads: int, graph: Graph, _: int) -> np.ndarray:
    import networkit

    networkit.setNumberOfThreads(n_threads)
    networkit.setSeed(SEED, True)
    edges = sp.triu(graph.adjacency, format="coo")
    ends = edges.row.astype(np.uint64), edges.col.astype(np.uint64)
    network = networkit.GraphFromCoo(
        (edges.data.astype(np.float64), ends), graph.n_nodes, weighted=graph.weighted
    )
    algorithms = {"louvain": networkit.community.PLM, "leiden": networkit.community.ParallelLeiden}
    return algorithms[method](network).run().getPartition().getVector()


def _igraph(method: str, graph: Graph, _: int) -> np.ndarray:
    import igraph

    # igraph draws from Python's generator.
    random.seed(SEED)
    edges = sp.triu(graph.adjacency, format="coo")
    network = igraph.Graph(graph.n_nodes, np.column_stack([edges.row, edges.col]))
    weights = edges.data if graph.weighted else None
    if method == "louvain":
        return network.community_multilevel(weights).membership
    return network.community_leiden("modularity", weights).membership


def _scikit_network(method: str, graph: Graph, _: int) -> np.ndarray:
    from sknetwork.clustering import Leiden, Louvain

    algorithm = {"louvain": Louvain, "leiden": Leiden}[method]
    model = algorithm(return_probs=False, return_aggregate=False, random_state=SEED)
    return model.fit_predict(sp.csr_matrix(graph.adjacency))
