"""K-means on the node features."""

from typing import Any, Literal

from sklearn import cluster
from sklearn.preprocessing import StandardScaler, normalize

from graphclust import Choice, Clusterer, Graph, Int, param
from graphclust.embedding import tf_idf


class KMeans(Clusterer):
    """K-means on the node features alone: the baseline that ignores the edges.

    It is scikit-learn's ``KMeans``, after an optional scaling of the features.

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

    def cluster(self, graph: Graph) -> Any:
        """Scale the features, and run k-means on them."""
        features: Any = graph.features
        if self.scaling == "unit":
            features = normalize(features)
        elif self.scaling == "standard":
            # Centring would make sparse features dense, and does not change their distances.
            features = StandardScaler(with_mean=False).fit_transform(features)
        elif self.scaling == "tfidf":
            features = tf_idf(features)
        model = cluster.KMeans(
            self.n_clusters,
            n_init=self.n_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        return model.fit_predict(features)
