from pathlib import Path

import pytest
import scipy.sparse as sp


@pytest.fixture(scope="session")
def write():
    def write(name, content):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.fixture(scope="session")
def edges_of():
    """A dataset's edges, as a weight for each sorted pair of ids."""

    def edges_of(dataset):
        edges, ids = sp.triu(dataset.graph.adjacency), list(map(str, dataset.ids))
        listed = zip(edges.row, edges.col, edges.data.tolist(), strict=True)
        return {tuple(sorted((ids[i], ids[j]))): weight for i, j, weight in listed}

    return edges_of
