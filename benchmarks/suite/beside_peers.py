"""Our methods beside PyAGC's.

`method_speed` and `peers` are imported inside functions, since they load PyG, which would add to
the memory of every other section's processes.
"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import PAPER_DATASETS, report_progress
from recording import record

import graphclust
from graphclust.metrics import label_scores

from .measuring import TEST_GRAPH, Options, in_new_process, load_dataset

# Few, since one of PyAGC's fits can take minutes.
SEEDS = range(2)
# PyAGC's ns4gc and magi form all pairs of nodes, so these methods are compared on small graphs.
LEADING_METHODS = ["ns4gc", "magi", "s3gc", "sagsc"]
SMALL_DATASETS = ["cora", "acm"]


def epochs(options: Options) -> None:
    """Record how many times faster our epoch is on a whole graph, which is how the peers train.

    PyDGC is left out, since its dense matrices do not fit in memory at these sizes.
    """
    import method_speed

    rows = []
    formats = {}
    for nodes in options.sizes([10**4, 10**5]):
        column = f"{nodes:,} nodes"
        formats[column] = ".1f"
        for name in _methods_in_pyagc(options):
            if name in LEADING_METHODS:
                continue
            graph = options.graph_file(TEST_GRAPH, nodes)
            theirs = in_new_process(
                method_speed.measure_peer, options.peer_folder, name, graph, "PyAGC"
            )
            ours = in_new_process(method_speed.measure_ours, name, graph)
            ratio = _times_faster(name, graph, ours, theirs)
            rows.append({"Method": name, "Peer": "PyAGC", column: ratio})
    record("peers-epochs", rows, formats=formats, keys=["Method", "Peer"])


def whole_fits(options: Options) -> None:
    """Record whole fits of the paper's graphs, so that speed is set beside quality."""
    names = [name for name in _methods_in_pyagc(options) if name not in LEADING_METHODS]
    _record_whole_fits("peers-fits", names, PAPER_DATASETS, options)


def leading_fits(options: Options) -> None:
    """Record the same for the leading methods, on two graphs."""
    names = [name for name in _methods_in_pyagc(options) if name in LEADING_METHODS]
    _record_whole_fits("peers-leading", names, SMALL_DATASETS, options)


def _record_whole_fits(table: str, names: list[str], datasets: list[str], options: Options) -> None:
    rows = []
    for name in names:
        ratios = {}
        our_nmis = []
        their_nmis = []
        for dataset in datasets:
            ours = in_new_process(_fit_ours, name, dataset)
            theirs = in_new_process(_fit_pyagc, name, dataset, options.peer_folder)
            ratios[dataset] = _times_faster(name, dataset, ours, theirs)
            our_nmis.append(ours["nmi"])
            their_nmis.append(theirs["nmi"])
        rows.append(
            {
                "Method": name,
                "Times faster": statistics.geometric_mean(ratios.values()),
                "Lowest": min(ratios.values()),
                "Lowest on": min(ratios, key=ratios.get),
                "Our NMI": statistics.fmean(our_nmis),
                "Their NMI": statistics.fmean(their_nmis),
            }
        )
    formats = {"Times faster": ".1f", "Lowest": ".1f", "Our NMI": ".2f", "Their NMI": ".2f"}
    record(table, rows, formats=formats, keys=["Method"])


def _methods_in_pyagc(options: Options) -> list[str]:
    if not options.peer_folder:
        return []
    from method_speed import PEERS

    return [name for name in options.selected(PEERS) if "PyAGC" in PEERS[name]]


def _times_faster(name: str, source: Path | str, ours: dict, theirs: dict) -> float:
    report_progress({"method": name, "graph": Path(source).stem, "ours": ours, "theirs": theirs})
    return theirs["seconds"] / ours["seconds"]


def _fit_ours(name: str, source: str) -> dict:
    dataset = load_dataset(source)
    return _over_seeds(name, dataset, lambda estimator: estimator.fit_predict(dataset.graph))


def _fit_pyagc(name: str, source: str, peer_folder: str) -> dict:
    import method_speed
    import peers
    import torch

    dataset = load_dataset(source)
    peers.install(peer_folder)
    data = method_speed.peer_input(name, dataset.graph)

    def fit_like(estimator: graphclust.Clusterer) -> np.ndarray:
        torch.manual_seed(estimator.random_state)
        training = method_speed.PEERS[name]["PyAGC"](data, dataset.n_classes)
        return peers.pyagc_fit(training, data, estimator)

    return _over_seeds(name, dataset, fit_like)


def _over_seeds(
    name: str, dataset: graphclust.Dataset, cluster: Callable[[graphclust.Clusterer], np.ndarray]
) -> dict:
    """Return the shortest time and the mean NMI of `cluster`, given our estimator for each seed."""
    times = []
    nmis = []
    for seed in SEEDS:
        estimator = graphclust.get_method(name)(dataset.n_classes, random_state=seed)
        start = time.perf_counter()
        clusters = cluster(estimator)
        times.append(time.perf_counter() - start)
        nmis.append(label_scores(dataset.labels, clusters)["nmi"])
    return {"seconds": min(times), "nmi": statistics.fmean(nmis)}
