"""Telling the features that act like words from those that are measurements."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.core.graph import Matrix


def word_columns(features: Matrix) -> NDArray[np.bool_]:
    """Find the columns that act like words: never negative, and either binary or mostly zero."""
    lowest = sp.coo_array(features.min(axis=0)).toarray()
    highest = sp.coo_array(features.max(axis=0)).toarray()
    nonzeros = (features != 0).sum(axis=0)
    binary = np.isclose(features.sum(axis=0, dtype=float), nonzeros * highest, rtol=1e-5, atol=0)
    mostly_zero = 2 * nonzeros <= features.shape[0]
    return np.asarray((lowest >= 0) & (binary | mostly_zero))
