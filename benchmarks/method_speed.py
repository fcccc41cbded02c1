"""Seconds per epoch of each method, beside PyAGC's and PyDGC's at the same sizes.

    pip install --no-deps --target peer pyagc==1.1.2 pydgc==1.0.3
    GRAPHCLUST_DATA=... python benchmarks/method_speed.py peer [METHOD,... [DATASET,...]]

The peers run in one process and ours in another, taking turns, each with every core. The figure
is the median epoch of a method's last stage, after a warm-up. For the methods that do not
train, it is the time to an embedding. Neither side's scoring or k-means is counted.

The docs' tables are for the paper's four graphs, so a run on other datasets is only printed. A CPU
without bfloat16 has a table of its own for `agcdrr`. The baselines' table compares two precisions,
so on such a CPU they are only printed too.
"""

import argparse
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import peers
import torch
from common import PAPER_DATASETS, report_progress, show
from recording import record
from suite.measuring import load_dataset
from torch_geometric.data import Data

import graphclust
from graphclust.core.graph import dense
from graphclust.embedding import principal_components
from graphclust.nn import compute_dtype

PEERS = {
    "agcdrr": {"PyDGC": peers.pydgc_agcdrr},
    "ae": {"PyDGC": peers.pydgc_ae},
    "sdcn": {"PyDGC": peers.pydgc_sdcn},
    "dfcn": {"PyDGC": peers.pydgc_dfcn},
    "gae": {"PyAGC": peers.pyagc_gae, "PyDGC": peers.pydgc_gae},
    "vgae": {"PyAGC": partial(peers.pyagc_gae, variational=True)},
    "arga": {"PyAGC": peers.pyagc_arga},
    "arvga": {"PyAGC": partial(peers.pyagc_arga, variational=True)},
    "daegc": {"PyAGC": peers.pyagc_daegc, "PyDGC": peers.pydgc_daegc},
    "dmon": {"PyAGC": peers.pyagc_dmon},
    "ssgc": {"PyAGC": peers.pyagc_ssgc},
    "ms2cag": {"PyAGC": peers.pyagc_ms2cag},
    "ns4gc": {"PyAGC": peers.pyagc_ns4gc},
    "magi": {"PyAGC": peers.pyagc_magi},
    "s3gc": {"PyAGC": peers.pyagc_s3gc},
    "sagsc": {"PyAGC": peers.pyagc_sagsc},
}
# Values of the parameter `precision`, by their names in the tables.
PRECISIONS = {"default": "auto", "float32": "float32"}
HAS_BFLOAT16 = compute_dtype("auto", torch.device("cpu")) == torch.bfloat16
# Timing stops once both are reached: slow epochs then cost little, and fast ones have a steady
# median. The values are a judgement.
MIN_EPOCHS = 3
MIN_SECONDS = 0.7


def median_epoch(training: peers.Training) -> float:
    """Run a training for a short while, and return its median epoch, leaving out the first."""
    end_times = []

    def on_epoch() -> None:
        end_times.append(time.perf_counter())
        if len(end_times) > MIN_EPOCHS and end_times[-1] - end_times[0] > MIN_SECONDS:
            raise peers.StopTraining

    with suppress(peers.StopTraining):
        training(on_epoch)
    return float(np.median(np.diff(end_times)))


def our_epoch(method: str, source: Path | str, precision: str) -> float:
    """Return the seconds that our method takes for an epoch on the whole graph."""
    dataset = load_dataset(source)
    method_class = graphclust.get_method(method)
    settings = {"precision": precision, "device": "cpu", "pretrain_epochs": 1, "sample_nodes": None}
    params = {name: value for name, value in settings.items() if name in method_class.declared}
    estimator = method_class(dataset.n_classes, **params)
    if not isinstance(estimator, graphclust.IterativeClusterer):
        return median_epoch(peers.EpochLoop(lambda: estimator.embed(dataset.graph)))
    training = estimator.start(dataset.graph)
    # One step gets past any pretraining.
    training.step()
    return median_epoch(peers.EpochLoop(training.step))


def peer_epoch(method: str, source: Path | str, package: str) -> float:
    """Return the seconds that a peer takes for an epoch. `peers.install` must have been called."""
    dataset = load_dataset(source)
    data = peer_input(method, dataset.graph)
    return median_epoch(PEERS[method][package](data, dataset.n_classes))


def peer_input(method: str, graph: graphclust.Graph) -> Data:
    """Return the graph for a peer, with the features reduced by PCA wherever ours are."""
    defaults = graphclust.get_method(method)().get_params()
    if "pca_dim" in defaults:
        features = principal_components(graph, 0, defaults["pca_dim"])
    else:
        features = dense(graph.features)
    edges = torch.tensor(np.vstack(graph.adjacency.nonzero())).long()
    # PyDGC reads labels while it trains, so it is given placeholders.
    return Data(torch.tensor(features), edges, y=torch.zeros(graph.n_nodes))


def measure_ours(method: str, source: Path | str) -> dict:
    """Time our epoch at the default precision, for `in_new_process`."""
    return {"seconds": our_epoch(method, source, PRECISIONS["default"])}


def measure_peer(peer_folder: str, method: str, source: Path | str, package: str) -> dict:
    """Install the peers and time an epoch, for `in_new_process`."""
    peers.install(peer_folder)
    return {"seconds": peer_epoch(method, source, package)}


def measure(
    method: str, dataset: str, our_side: ProcessPoolExecutor, their_side: ProcessPoolExecutor
) -> dict:
    """Return each side's seconds, and how many times faster we are than the faster peer."""
    their_seconds = {
        f"{package} (s)": their_side.submit(peer_epoch, method, dataset, package).result()
        for package in PEERS[method]
    }
    has_precision = "precision" in graphclust.get_method(method).declared
    our_seconds = {}
    ratios = {}
    for name in PRECISIONS if has_precision and HAS_BFLOAT16 else ["default"]:
        seconds = our_side.submit(our_epoch, method, dataset, PRECISIONS[name]).result()
        our_seconds[f"Ours, {name} (s)"] = seconds
        ratios[f"Times faster, {name}"] = min(their_seconds.values()) / seconds
    return {"Dataset": dataset, **their_seconds, **our_seconds, **ratios}


def record_method(method: str, rows: list[dict]) -> None:
    """Record `agcdrr` in full, and any other method as one row of geometric means."""
    ratio_columns = [column for column in rows[0] if column.startswith("Times faster")]
    means = {
        column: statistics.geometric_mean(row[column] for row in rows) for column in ratio_columns
    }
    if method == "agcdrr":
        rows = [*rows, {"Dataset": "Geometric mean", **means}]
        table = "agcdrr-epochs" if HAS_BFLOAT16 else "agcdrr-epochs-without-bfloat16"
        record(table, rows, formats=dict.fromkeys(ratio_columns, ".0f"))
    else:
        record("baseline-epochs", [{"Method": method, **means}], keys=["Method"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peers", help="The folder that holds PyAGC and PyDGC.")
    parser.add_argument("methods", nargs="?", default=",".join(PEERS))
    parser.add_argument("datasets", nargs="?", default=",".join(PAPER_DATASETS))
    arguments = parser.parse_args()
    datasets = arguments.datasets.split(",")
    one_process = partial(ProcessPoolExecutor, max_workers=1, mp_context=get_context("spawn"))
    with (
        one_process() as our_side,
        one_process(initializer=peers.install, initargs=(arguments.peers,)) as their_side,
    ):
        for method in arguments.methods.split(","):
            rows = []
            for dataset in datasets:
                rows.append(measure(method, dataset, our_side, their_side))
                report_progress({"method": method, **rows[-1]})
            if datasets == PAPER_DATASETS and (HAS_BFLOAT16 or method == "agcdrr"):
                record_method(method, rows)
            else:
                show([{"Method": method, **row} for row in rows], digits=4)


if __name__ == "__main__":
    main()
