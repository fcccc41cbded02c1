"""What AGC-DRR's encoders are fed."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from graphclust import Graph

# The encoder has no bias or normalisation, so tanh saturates on large inputs and Eq. 8 fades on
# small ones. A typical row's length is moved into this band, which spans the paper's data.
ROW_LENGTHS = (1.0, 12.0)


def principal_components(graph: Graph, seed: int, n_components: int) -> NDArray[np.float32]:
    """The features' leading principal components, shape (n_nodes, at most `n_components`)."""
    features = graph.features
    assert features is not None
    if n_components >= min(features.shape):
        n_components, features = min(features.shape), sp.csr_array(features).toarray()
    if not sp.issparse(features):
        # scikit-learn centres after squaring, which loses a small spread around a large mean.
        features = features - features.mean(axis=0, dtype=np.float64).astype(np.float32)
    if abs(features).max() == 0:
        return np.zeros((graph.n_nodes, n_components), dtype=np.float32)
    components: NDArray[np.float32] = PCA(n_components, random_state=seed).fit_transform(features)
    length = np.sqrt(np.square(components, dtype=np.float64).sum(axis=1).mean())
    return components * np.float32(np.clip(length, *ROW_LENGTHS) / length)


def with_loops(graph: Graph) -> sp.csr_array:
    """A + I, with weights scaled to a mean of 1 so that a loop counts as one typical edge."""
    adjacency = graph.adjacency
    if graph.weighted:
        adjacency = adjacency / adjacency.data.mean()
    return (adjacency + sp.eye_array(graph.n_nodes, dtype=np.float32)).tocsr().sorted_indices()
