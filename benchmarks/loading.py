"""Seconds and peak memory to load a CSV edge list with text ids, beside pandas and scipy.

    python benchmarks/loading.py

The peer is the few lines that a user would otherwise write.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from common import show
from pyarrow import csv

from graphclust import load

# Rows, and the ids that they are drawn from.
SIZES = [(10**6, 10**5), (10**6, 10**6), (10**7, 10**6)]


def write(path: Path, rows: int, nodes: int) -> None:
    rng = np.random.default_rng(0)
    ids = pa.array([f"user_{number:010x}" for number in rng.integers(2**40, size=nodes)])
    ends = {end: ids.take(rng.integers(len(ids), size=rows)) for end in ("source", "target")}
    csv.write_csv(pa.table(ends), path, csv.WriteOptions(quoting_style="none"))


def by_hand(path: Path) -> None:
    frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    nodes, ids = pd.factorize(pd.concat([frame["source"], frame["target"]]))
    edges = sp.csr_array((np.ones(len(frame)), np.split(nodes, 2)), shape=(len(ids), len(ids)))
    edges.maximum(edges.T)


def measure(reader, path: Path) -> dict:
    start = time.perf_counter()
    reader(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"reader": reader.__name__, "seconds": time.perf_counter() - start, "peak MB": peak}


if __name__ == "__main__":
    found = []
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for rows, nodes in SIZES:
            path = Path(folder, "edges.csv")
            pool.submit(write, path, rows, nodes).result()
            for reader in (load, by_hand):
                measured = pool.submit(measure, reader, path).result()
                found.append({"rows": rows, "ids": nodes, **measured})
    show(found, digits=2)
