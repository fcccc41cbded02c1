"""Reading each format, and scoring a partition."""

import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn import metrics as sklearn_metrics

import graphclust
from graphclust.metrics import Scorer, label_scores
from graphclust.selection import choose_k

from .measuring import TEST_GRAPH, alone, dataset, timed


def _edges(data) -> pd.DataFrame:
    source, target = sp.triu(data.graph.adjacency).coords
    return pd.DataFrame({"source": source, "target": target})


def _nodes(data) -> pd.DataFrame:
    return pd.DataFrame(data.graph.features).add_prefix("x").round(4).rename_axis("id")


def _network(write):
    return lambda data, path: write(nx.from_pandas_edgelist(_edges(data)), path)


def _csv_by_scikit_network(path: Path) -> None:
    from sknetwork.data import from_csv

    from_csv(str(path), delimiter=",")


def write_npz(data, path: Path) -> None:
    parts = ("data", "indices", "indptr", "shape")
    edges = {f"adj_{part}": getattr(data.graph.adjacency, part) for part in parts}
    np.savez(path, attr_matrix=data.graph.features, labels=data.labels, **edges)


# How to write each, the most nodes that it is tried at, and a library's bare reader of it.
FORMATS = {
    "csv": (lambda d, p: _edges(d).to_csv(p, index=False), 10**6, pd.read_csv),
    "csv.gz": (lambda d, p: _edges(d).to_csv(p, index=False), 10**5, pd.read_csv),
    "txt": (
        lambda d, p: _edges(d).to_csv(p, index=False, header=False),
        10**5,
        _csv_by_scikit_network,
    ),
    "parquet": (lambda d, p: _edges(d).to_parquet(p), 10**6, pd.read_parquet),
    "npz": (write_npz, 10**6, lambda path: dict(np.load(path))),
    "npy": (lambda d, p: np.save(p, d.graph.adjacency.astype(bool).toarray()), 10**4, np.load),
    "mtx": (lambda d, p: scipy.io.mmwrite(p, d.graph.adjacency), 10**6, scipy.io.mmread),
    "xlsx": (lambda d, p: _edges(d).to_excel(p, index=False), 10**4, pd.read_excel),
    "graphml": (_network(nx.write_graphml), 10**4, nx.read_graphml),
    "gexf": (_network(nx.write_gexf), 10**4, nx.read_gexf),
    "gml": (_network(nx.write_gml), 10**4, nx.read_gml),
    "cites": (lambda d, p: _write_linqs(d, p), 10**5, None),
    "nodes.csv": (lambda d, p: _nodes(d).to_csv(p), 10**5, pd.read_csv),
}


def formats(bench):
    for name in bench.chosen(FORMATS):
        _, most, peer = FORMATS[name]
        for nodes in (size for size in bench.sizes() if most // 10 <= size <= most):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"graph.{name}")
                alone(_write, name, bench.graph(TEST_GRAPH, nodes), path)
                row = {"format": name, "nodes": nodes, "MB": path.stat().st_size / 2**20}
                row |= alone(_read, path)
                yield row | (alone(_read_bare, name, path) if peer else {}) | {"GB": row["GB"]}


def metrics(bench):
    for nodes in bench.sizes():
        yield {"nodes": nodes, **alone(_score, bench.graph(TEST_GRAPH, nodes))}


def _write_linqs(data, path: Path) -> None:
    _edges(data).to_csv(path, sep="\t", index=False, header=False)
    words = (_nodes(data) > 1).astype(int).assign(label=data.labels)
    words.to_csv(path.with_suffix(".content"), sep="\t", header=False)


def _write(name: str, source: Path, path: Path) -> None:
    FORMATS[name][0](dataset(source), path)
    if name == "nodes.csv":
        path.with_name("edges.csv").write_text("source,target\n0,1\n1,2\n")


def _read(path: Path) -> dict:
    edges = path.with_name("edges.csv")
    return {"seconds": timed(graphclust.load, *[edges] * edges.exists(), path)}


def _read_bare(name: str, path: Path) -> dict:
    return {"bare reader": timed(FORMATS[name][2], path)}


def _score(source: Path) -> dict:
    from sknetwork.clustering import get_modularity

    data, scorers = dataset(source), []
    labels = np.where(data.ids % 3 == 0, data.ids % 10, data.labels)
    theirs = sklearn_metrics.normalized_mutual_info_score, sklearn_metrics.adjusted_rand_score
    row = {
        "acc, nmi, ari, f1": timed(label_scores, data.labels, labels),
        "scikit-learn's nmi, ari": sum(timed(each, data.labels, labels) for each in theirs),
        "Scorer()": timed(lambda: scorers.append(Scorer(data.graph))),
        "score, modularity, conductance": timed(scorers[0], labels),
        "scikit-network's modularity": timed(
            partial(get_modularity, sp.csr_matrix(data.graph.adjacency)), labels
        ),
    }
    counts = []
    return row | {"choose_k": timed(lambda: counts.append(choose_k(data.graph))), "k": counts[0].k}
