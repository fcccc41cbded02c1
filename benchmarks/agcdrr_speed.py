"""Seconds per epoch of AGC-DRR at the paper's widths, beside PyDGC's dense implementation.

    pip install --no-deps --target peer pydgc==1.0.3
    GRAPHCLUST_DATA=... python benchmarks/agcdrr_speed.py peer [DATASET...]

Each implementation runs in a process of its own, with every core, in alternating rounds. The
figure is the median epoch after a warm-up; neither side's preprocessing or scoring is counted.
"""

import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from common import PAPER_DATASETS, show

import graphclust
from graphclust_plugins.agcdrr import AGCDRR
from graphclust_plugins.agcdrr.inputs import principal_components, with_loops

ROUNDS = 2
# PyDGC imports these for other methods and for its plots.
UNUSED = ["ogb", "ogb.nodeproppred", "seaborn", "torch_sparse", "umap", "yacs", "yacs.config"]


def ours(name: str, precision: str) -> list[float]:
    dataset = graphclust.load(name)
    training = AGCDRR(dataset.n_classes, precision=precision, device="cpu").start(dataset.graph)
    stamps = []
    for _ in range(40):
        training.step()
        stamps.append(time.perf_counter())
    return np.diff(stamps[9:]).tolist()


def peer(name: str, folder: str) -> list[float]:
    sys.path.insert(0, folder)
    import torch_geometric  # noqa: F401  It must see which of its optional packages are real.

    sys.modules.update(dict.fromkeys(UNUSED, MagicMock()))
    from pydgc.models.agcdrr import AGCDRR as Peer

    dataset, stamps = graphclust.load(name), []
    looped = torch.tensor(with_loops(dataset.graph).toarray())
    data = SimpleNamespace(
        x=torch.tensor(principal_components(dataset.graph, 0, 50)),
        adj=looped.div_(looped.sum(1, keepdim=True)),
        edge_index=torch.tensor(np.vstack(dataset.graph.adjacency.nonzero())).long(),
    )
    settings = MagicMock(device="cpu")
    settings.model.dims = [1000, 500, 500]
    settings.dataset.configure_mock(n_clusters=dataset.n_classes, **{"augmentation.pca_dim": 50})
    settings.train.configure_mock(lr=5e-4, view_lr=1e-4, reg_lambda=1, max_epoch=4)
    settings.evaluate.each = False
    # It logs its loss as each epoch ends.
    model = Peer(SimpleNamespace(loss=lambda *_: stamps.append(time.perf_counter())), settings)
    model.evaluate = lambda _: (None, None, None)
    move = torch.Tensor.to

    def off_cuda(tensor, *args, **kwargs):
        return tensor if args == ("cuda",) else move(tensor, *args, **kwargs)

    with patch.object(torch.Tensor, "to", off_cuda):
        model.train_model(data)
    return np.diff(stamps).tolist()


def main(folder: str, names: list[str]) -> None:
    sides = {
        "PyDGC": partial(peer, folder=folder),
        "default": partial(ours, precision="auto"),
        "float32": partial(ours, precision="float32"),
    }
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in names:
            epochs = {side: [] for side in sides}
            for _ in range(ROUNDS):
                for side, measure in sides.items():
                    epochs[side] += pool.submit(measure, name).result()
            median = {side: statistics.median(times) for side, times in epochs.items()}
            ratios = {f"{side} x": median["PyDGC"] / median[side] for side in list(sides)[1:]}
            rows.append({"dataset": name, **median, **ratios})
            print(rows[-1], file=sys.stderr)
    means = {key: statistics.geometric_mean(row[key] for row in rows) for key in ratios}
    show([*rows, {"dataset": "geometric mean", **means}], digits=3)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or PAPER_DATASETS)
