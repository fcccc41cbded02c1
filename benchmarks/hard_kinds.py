"""Generated graphs and tables that are unlike the usual benchmarks, in varied sizes.

Each function takes a random generator, and returns a graph and its planted clusters.
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

import graphclust
from graphclust import Graph


def edges_between(n_nodes, sources, targets):
    ones = np.ones(len(sources), dtype=bool)
    return sp.csr_array((ones, (sources, targets)), (n_nodes, n_nodes)).astype(np.float32)


def labels_of(sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def random_members(rng, sizes, clusters):
    """Draw one node from each of `clusters`, where the nodes are numbered cluster by cluster."""
    sizes = np.asarray(sizes)
    return (np.cumsum(sizes) - sizes)[clusters] + rng.integers(sizes[clusters])


def planted(rng, sizes, degree, noise, partners=None):
    """Link each node to its cluster's partner, by default itself; a `noise` share go anywhere."""
    labels = labels_of(sizes)
    sources = np.repeat(np.arange(len(labels)), degree // 2)
    wanted = labels[sources] if partners is None else partners(labels[sources])
    targets = random_members(rng, sizes, wanted)
    is_noise = rng.random(len(sources)) < noise
    targets[is_noise] = rng.integers(len(labels), size=is_noise.sum())
    return edges_between(len(labels), sources, targets), labels


def blobs(rng, sizes, spreads=None):
    """Return points in 2 to 12 columns, around centres at least 10 deviations apart."""
    labels = labels_of(sizes)
    width = int(rng.choice([2, 3, 5, 12]))
    spreads = np.ones(len(sizes)) if spreads is None else spreads
    centres = rng.standard_normal((len(sizes), width))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 1e9 * np.eye(len(sizes))
    centres *= rng.uniform(10, 20) * spreads.max() / distances.min()
    return centres[labels] + spreads[labels, None] * rng.standard_normal(
        (len(labels), width)
    ), labels


def as_table(rng, points, labels):
    """Read the points as a user's table is read or, half the time, give them without edges."""
    if rng.random() < 0.5:
        return Graph(sp.csr_array((len(labels), len(labels))), points), labels
    frame = pd.DataFrame(points).add_prefix("x")
    return graphclust.load(features=frame).graph, labels


def unequal_blobs(rng):
    shares = rng.permutation([[14, 4, 2, 0, 0], [20, 5, 3, 1, 0], [10, 6, 3, 2, 1]])[0]
    return as_table(rng, *blobs(rng, shares[shares > 0] * rng.integers(30, 150)))


def rare_blobs(rng):
    return as_table(
        rng, *blobs(rng, [rng.integers(800, 3000), *rng.integers(15, 30, rng.integers(2, 7))])
    )


def blobs_of_unequal_spread(rng):
    k = rng.integers(3, 7)
    return as_table(rng, *blobs(rng, rng.integers(100, 600, k), rng.uniform(0.3, 2, k)))


def unequal_groups(rng):
    k = int(rng.integers(3, 9))
    features = rng.choice(["words", "gaussian", "none"])
    options = {"degree": 16, "homophily": 0.8, "imbalance": rng.uniform(10, 30), "signal": 0.5}
    data = graphclust.generate(
        int(rng.integers(1500, 3000)),
        k,
        features=None if features == "none" else features,
        n_features=200 if features == "words" else 20,
        seed=int(rng.integers(1000)),
        **options,
    )
    return data.graph, data.labels


def rare_groups(rng):
    sizes = [rng.integers(1000, 3000), *rng.integers(20, 40, rng.integers(2, 7))]
    adjacency, labels = planted(rng, sizes, degree=12, noise=0.05)
    return Graph(adjacency), labels


def one_large_component(rng):
    sizes = [rng.integers(1000, 3000), *rng.integers(15, 30, rng.integers(2, 8))]
    adjacency, labels = planted(rng, sizes, degree=2 * rng.integers(3, 7), noise=0)
    return Graph(adjacency), labels


def cliques(rng):
    sizes = rng.integers(4, 12, rng.integers(70, 500))
    return Graph(sp.block_diag([sp.coo_array(np.ones((size, size))) for size in sizes])), labels_of(
        sizes
    )


def small_components(rng):
    """Random trees of 2 to 8 nodes, to which half of the graphs add further edges."""
    sizes = rng.integers(2, 9, rng.integers(300, 2500))
    labels = labels_of(sizes)
    starts = (np.cumsum(sizes) - sizes)[labels]
    nodes = np.arange(len(labels))
    parents = starts + rng.integers(np.maximum(nodes - starts, 1))
    adjacency = edges_between(len(labels), nodes, parents)
    if rng.random() < 0.5:
        adjacency += planted(rng, sizes, degree=2, noise=0)[0]
    return Graph(adjacency != 0), labels


def many_linked_groups(rng, n_groups=None):
    sizes = np.full(n_groups or rng.integers(80, 1500), 10 if n_groups else rng.integers(8, 16))
    inside = sp.triu(
        sp.block_diag([sp.coo_array(rng.random((size, size)) < 0.7) for size in sizes])
    )
    across, labels = planted(rng, sizes, degree=2, noise=1)
    return Graph((inside + across) != 0), labels


def unrelated_weights(rng):
    adjacency, labels = planted(rng, rng.integers(100, 400, rng.integers(3, 8)), 12, noise=0.11)
    adjacency.data = rng.lognormal(0, rng.uniform(1.5, 3), adjacency.nnz)
    return Graph(adjacency), labels


def weights_alone(rng):
    """The edges are random or complete, and only their skewed weights follow the clusters."""
    sizes = rng.integers(40, 120, rng.integers(2, 6))
    labels = labels_of(sizes)
    linked = np.triu(rng.random((len(labels), len(labels))) < rng.choice([0.2, 1]))
    weights = rng.lognormal(2.0 * (labels[:, None] == labels), 1) ** rng.choice([1, 3])
    return Graph(linked * weights), labels


def crossing_links(rng):
    """Each cluster links to the next one, or to all of the others; half the graphs have words."""
    k = int(rng.choice([2, 3, 5, 6]))
    to_next = k > 3 or rng.random() < 0.5

    def partners(own):
        return (own + (1 if to_next else rng.integers(1, k, len(own)))) % k

    adjacency, labels = planted(rng, rng.integers(150, 300, k), 20, 0.1, partners)
    if rng.random() < 0.5:
        return Graph(adjacency), labels
    topic = np.arange(200) % k == labels[:, None]
    return Graph(adjacency, rng.random(topic.shape) < np.where(topic, 0.15, 0.05)), labels


def two_mode(rng):
    """Users rate films, mostly those of their own group."""
    k = rng.integers(2, 7)
    users, films = rng.integers(80, 300, k), rng.integers(30, 100, k)
    sources = np.repeat(np.arange(users.sum()), 10)
    groups = labels_of(users)[sources]
    groups = np.where(rng.random(len(groups)) < 0.2, rng.integers(k, size=len(groups)), groups)
    targets = users.sum() + random_members(rng, films, groups)
    labels = np.concatenate([labels_of(users), labels_of(films)])
    adjacency = edges_between(len(labels), sources, targets)
    if rng.random() < 0.5:
        return Graph(adjacency), labels
    # The features tell only users from films.
    is_film = np.arange(len(labels)) >= users.sum()
    own_columns = (np.arange(60) < 30) == is_film[:, None]
    return Graph(adjacency, own_columns & (rng.random(own_columns.shape) < 0.3)), labels


KINDS = {
    "Unequal blobs": unequal_blobs,
    "Rare blobs": rare_blobs,
    "Blobs of unequal spread": blobs_of_unequal_spread,
    "Unequal groups": unequal_groups,
    "Rare groups": rare_groups,
    "One large component and small ones": one_large_component,
    "Disjoint cliques": cliques,
    "Small components": small_components,
    "Many linked groups": many_linked_groups,
    "Skewed, unrelated weights": unrelated_weights,
    "Weights alone": weights_alone,
    "Links that cross classes": crossing_links,
    "Two-mode": two_mode,
}
