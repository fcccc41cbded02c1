"""Weighing the kinds of evidence, by a conditional logit (McFadden, 1974)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from graphclust.core.graph import Labels
from graphclust.placement.features import Floats

# The standard deviation of a normal prior on each weight, once its evidence is at unit scale. It
# keeps the weights finite where the clusters can be told apart without error, and is a judgement.
PRIOR_DEVIATION = 20
# Evidence that hardly varies, such as the sizes of equal clusters, must not be magnified.
MIN_SCALE = 0.5
MAX_ITERATIONS = 100


def fit_weights(evidence: Floats, labels: Labels) -> Floats:
    """Return the weights under which the softmax of the summed evidence best predicts `labels`.

    No weight is negative, so evidence for a cluster never counts against it.

    Parameters
    ----------
    evidence : ndarray of shape (n_kinds, n_nodes, k)
    labels : ndarray of shape (n_nodes,)
    """
    n_kinds, n_nodes, k = evidence.shape
    centred = evidence - evidence.mean(axis=2, keepdims=True)
    scales = np.maximum(centred.std(axis=(1, 2)), MIN_SCALE)
    # NumPy reduces a few long rows far faster than many short ones.
    scaled = (centred / scales[:, None, None]).transpose(0, 2, 1).reshape(n_kinds, k * n_nodes)
    own = labels * n_nodes + np.arange(n_nodes)
    observed = scaled[:, own].sum(axis=1)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        log_probabilities = log_softmax((weights @ scaled).reshape(k, n_nodes), axis=0).ravel()
        prior = weights / PRIOR_DEVIATION**2
        loss = weights @ prior / 2 - log_probabilities[own].sum()
        gradient = prior + scaled @ np.exp(log_probabilities) - observed
        return loss / n_nodes, gradient / n_nodes

    best = minimize(
        loss_and_gradient,
        np.zeros(n_kinds),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * n_kinds,
        options={"maxiter": MAX_ITERATIONS},
    )
    return np.asarray(best.x / scales)
