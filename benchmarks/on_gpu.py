"""Whole fits of the neural methods on a GPU, and an epoch of AGC-DRR there beside PyDGC's.

    GRAPHCLUST_DATA=... python benchmarks/on_gpu.py fits
    GRAPHCLUST_DATA=... python benchmarks/on_gpu.py epochs --peers FOLDER

`method_speed.py` says how to install PyDGC. Neither Ray nor MLflow is needed.
"""

import argparse
import statistics
import warnings

import peers
import torch
from common import PAPER_DATASETS, report_progress
from method_speed import median_epoch, peer_input
from recording import record
from suite.measuring import TEST_GRAPH, generated
from suite.methods import load_kernels

import graphclust
from graphclust.memo import memo
from graphclust.system.limits import GB

LARGE_NODES = 10**5


def whole_fit(name: str, dataset: graphclust.Dataset) -> dict:
    """Fit a method at its defaults, and return its time, its NMI and its tensors' peak memory."""
    load_kernels(graphclust.get_method(name))
    memo.clear()
    torch.cuda.reset_peak_memory_stats()
    result = graphclust.run(name, dataset, device="cuda", track=False, quiet=True)
    measured = {
        "Seconds": result.fit_seconds,
        "NMI": result.metrics["nmi"],
        "GB": torch.cuda.max_memory_allocated() / GB,
    }
    report_progress({"method": name, "nodes": dataset.graph.n_nodes, **measured})
    return measured


def record_fits(names: list[str], datasets: dict[str, graphclust.Dataset]) -> None:
    """Record each method on each of the datasets, whose keys head the columns."""
    rows = []
    formats = {}
    for heading, dataset in datasets.items():
        formats |= {f"{heading} (NMI)": ".2f", f"{heading} (GB)": ".1f"}
        for name in names:
            measured = whole_fit(name, dataset)
            rows.append(
                {
                    "Method": name,
                    f"{heading} (s)": measured["Seconds"],
                    f"{heading} (NMI)": measured["NMI"],
                    f"{heading} (GB)": measured["GB"],
                }
            )
    record("gpu-fits", rows, formats=formats, keys=["Method"], gpu=torch.cuda.get_device_name())


def epochs_on(name: str) -> dict:
    """Return the seconds of an epoch of AGC-DRR on each side, for one real graph."""
    dataset = graphclust.load(name)
    data = peer_input("agcdrr", dataset.graph)
    theirs = median_epoch(peers.pydgc_agcdrr(data, dataset.n_classes, device="cuda"))
    method = graphclust.get_method("agcdrr")(dataset.n_classes, device="cuda")
    training = method.start(dataset.graph)

    def finished_epoch() -> None:
        training.step()
        torch.cuda.synchronize()

    ours = median_epoch(peers.EpochLoop(finished_epoch))
    return {"Dataset": name, "PyDGC (s)": theirs, "Ours (s)": ours, "Times faster": theirs / ours}


def record_epochs(peer_folder: str) -> None:
    """Record an epoch of AGC-DRR on the paper's graphs, beside PyDGC's on the same GPU."""
    peers.install(peer_folder)
    rows = [epochs_on(name) for name in PAPER_DATASETS]
    mean = statistics.geometric_mean(row["Times faster"] for row in rows)
    rows.append({"Dataset": "Geometric mean", "Times faster": mean})
    record("gpu-epochs", rows, formats={"Times faster": ".0f"}, gpu=torch.cuda.get_device_name())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("section", choices=["fits", "epochs"])
    parser.add_argument("--peers", help="The folder that holds PyDGC.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [method["name"] for method in graphclust.methods()]
    neural = [name for name in names if graphclust.get_method(name).uses_gpu]
    if arguments.section == "fits":
        large = generated(TEST_GRAPH, LARGE_NODES)
        record_fits(neural, {"acm": graphclust.load("acm"), f"{LARGE_NODES:,} nodes": large})
    else:
        record_epochs(arguments.peers)


if __name__ == "__main__":
    main()
