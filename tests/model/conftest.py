from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphclust

TOPICS = ["river boat fish water lake", "stone hill climb rope peak", "oven bread flour salt bake"]


@pytest.fixture(scope="session")
def firm():
    """Frames of 300 nodes in three classes with every kind of column. The last 60 are new."""
    rng = np.random.default_rng(0)
    data = graphclust.generate(300, 3, degree=8, homophily=0.9)
    classes = data.labels
    ids = np.array(["=1+1", "007", "7", *(f"user {n}" for n in range(3, 300))])
    nodes = pd.DataFrame(
        {
            "id": ids,
            "income": (30_000 + 9_000 * classes + rng.normal(0, 3_000, 300)).round(),
            "town": np.array(["Oslo", "Lima", "Pune"])[classes],
            "joined": [f"{rng.integers(1, 29):02}/0{2 + 3 * one}/2020" for one in classes],
            "about": [" ".join(rng.choice(TOPICS[one].split(), 6)) for one in classes],
            "vector": [str((np.eye(3)[one] + rng.normal(0, 0.3, 3)).tolist()) for one in classes],
        }
    )
    pairs = sp.triu(data.graph.adjacency).tocoo()
    edges = pd.DataFrame({"source": ids[pairs.row], "target": ids[pairs.col]})
    is_old = np.maximum(pairs.row, pairs.col) < 240
    return SimpleNamespace(
        nodes=nodes,
        edges=edges,
        old_nodes=nodes[:240],
        old_edges=edges[is_old],
        new_nodes=nodes[240:],
        new_edges=edges[~is_old],
        classes=classes,
    )


@pytest.fixture(scope="session")
def fitted(firm, tmp_path_factory):
    """A run on the old nodes, and the folder that its model was saved in."""
    folder = tmp_path_factory.mktemp("fitted") / "model"
    result = graphclust.run(
        "auto",
        firm.old_edges,
        features=firm.old_nodes,
        k=3,
        save_model=folder,
        track=False,
        quiet=True,
    )
    return SimpleNamespace(result=result, folder=folder)
