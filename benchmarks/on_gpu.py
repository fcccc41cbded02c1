"""An epoch of AGC-DRR on a GPU, beside PyDGC's.

    GRAPHCLUST_DATA=... python benchmarks/on_gpu.py epochs --peers FOLDER

`method_speed.py` says how to install PyDGC. Neither Ray nor MLflow is needed.
"""

import argparse
import statistics

import peers
import torch
from common import PAPER_DATASETS
from method_speed import median_epoch, peer_input
from recording import record

import graphclust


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
    parser.add_argument("section", choices=["epochs"])
    parser.add_argument("--peers", required=True, help="The folder that holds PyDGC.")
    record_epochs(parser.parse_args().peers)


if __name__ == "__main__":
    main()
