"""K-means on the node features."""

from typing import Any, Literal

from graphclust import Choice, Clusterer, Graph, Int, Labels, param
from graphclust.embedding import FEWEST_POINTS, POINTS_PER_CLUSTER, k_means, tf_idf, unit_rows

# Rough allowances for memory: a few numbers for each node, about ten float64 for each value of a
# centre, and the copies of the features that scaling them takes.
BYTES_PER_NODE = 60
BYTES_PER_CENTRE_VALUE = 80
SCALING_COPIES = 2


class KMeans(Clusterer):
    """K-means on the node features alone: the baseline that ignores the edges.

    The features may first be scaled. With many nodes the restarts run on a sample, and the best of
    them is then continued on all the nodes.

    Examples
    --------
    >>> graph = Graph([[0] * 3] * 3, features=[[9.0], [0.0], [1.0]])
    >>> KMeans(n_clusters=2).fit_predict(graph)
    array([1, 0, 0])
    """

    relative_cost = 1
    needs_features = True

    scaling: Literal["none", "unit", "standard", "tfidf"] = param(
        "none",
        search=Choice("none", "unit", "standard", "tfidf"),
        doc="Rows at unit length, columns at unit variance, or TF-IDF with unit rows.",
    )
    n_init: int = param(10, ge=1, search=Int(1, 20), doc="Restarts; the lowest inertia wins.")
    max_iter: int = param(300, ge=1, doc="Most iterations in one restart.")

    def cluster(self, graph: Graph) -> Labels:
        """Scale the features, and run k-means on them."""
        features: Any = graph.features
        if self.scaling == "unit":
            features = unit_rows(features)
        elif self.scaling == "standard":
            # scikit-learn is slow to import, and the other scalings do without it.
            from sklearn.preprocessing import StandardScaler

            # Centring would make sparse features dense, and does not change their distances.
            features = StandardScaler(with_mean=False).fit_transform(features)
        elif self.scaling == "tfidf":
            features = tf_idf(features)
        return k_means(
            features,
            self.n_clusters,
            self.random_state,
            restarts=self.n_init,
            finish=True,
            max_iter=self.max_iter,
        )

    def memory_needed(self, graph: Graph) -> int:
        """Count the centres and the sample, and any scaled features. The edges take nothing."""
        k = self.n_clusters or 1
        copies = min(1, max(FEWEST_POINTS, POINTS_PER_CLUSTER * k) / graph.n_nodes)
        if self.scaling != "none":
            copies += SCALING_COPIES
        return (
            BYTES_PER_NODE * graph.n_nodes
            + BYTES_PER_CENTRE_VALUE * k * graph.n_features
            + int(copies * graph.feature_bytes)
        )
