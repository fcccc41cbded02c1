"""Building blocks for embedding nodes as short vectors, and for clustering those vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from graphclust.centroids.lloyd import lloyd, nearest_centres
from graphclust.centroids.points import Points
from graphclust.centroids.restarts import best_centres
from graphclust.centroids.threads import threads_of_blas
from graphclust.core.graph import Graph, Labels, Matrix, dense
from graphclust.errors import InputError
from graphclust.propagation import FEW_FEATURES

__all__ = [
    "FEWEST_POINTS",
    "POINTS_PER_CLUSTER",
    "RESTARTS",
    "ROW_LENGTHS",
    "SPARE_VECTORS",
    "Vectors",
    "k_means",
    "leading_eigenvectors",
    "principal_components",
    "safe_scale",
    "scale_by_largest",
    "smoothed_components",
    "tf_idf",
    "unit_rows",
]

type Vectors = NDArray[np.floating[Any]]

# Principal components are scaled so that a typical row's length is in this range, which spans the
# datasets of the methods' papers. Encoders without normalisation saturate on longer rows, and some
# losses vanish on shorter ones.
ROW_LENGTHS = (1.0, 12.0)
# The restarts of k-means. It is a judgement, which trades time against the risk of a poor optimum.
RESTARTS = 20
# The most iterations of one restart, which is scikit-learn's limit.
MAX_ITERATIONS = 300
# k-means fits its centres to a sample of this many points for each cluster, but no fewer than
# FEWEST_POINTS in all. Both are judgements: a mean gains little precision from more points.
POINTS_PER_CLUSTER = 1000
FEWEST_POINTS = 20_000
# The eigensolver tracks this many vectors beyond those that are wanted, which then converge
# sooner. It is a judgement, since each of them also costs time and memory.
SPARE_VECTORS = 4
# Below this ratio of its smallest to its largest eigenvalue, a Gram matrix that was computed in
# float32, with about seven digits, has too few of them left to orthonormalise with.
_MIN_EIGENVALUE_RATIO = 1e-5


@threads_of_blas()
def principal_components(graph: Graph, seed: int, n_components: int) -> NDArray[np.float32]:
    """Project the node features onto their leading principal components.

    The result is rescaled, if need be, so that the root mean square length of its rows is between
    1 and 12. The function can be passed to `Clusterer.stage`, so that trials share its result.

    Parameters
    ----------
    graph : Graph
        It must have features.
    seed : int
    n_components : int
        How many to keep. There are at most as many as there are nodes, or features.

    Returns
    -------
    ndarray of shape (n_nodes, min(n_components, n_nodes, n_features))

    Examples
    --------
    >>> graph = Graph(np.zeros((3, 3)), features=[[1, 2], [2, 4], [3, 7]])
    >>> principal_components(graph, seed=0, n_components=1).shape
    (3, 1)
    """
    # scikit-learn is slow to import, and the rest of this module does without it.
    from sklearn.decomposition import PCA

    features = graph.features
    assert features is not None
    if n_components >= min(features.shape):
        n_components = min(features.shape)
        # scikit-learn's solver for sparse input cannot return every component.
        features = dense(features)
    if not sp.issparse(features):
        # scikit-learn centres after squaring, which loses a small spread around a large mean.
        features = features - features.mean(axis=0, dtype=np.float64).astype(np.float32)
    if features.min() == features.max() == 0:
        return np.zeros((graph.n_nodes, n_components), dtype=np.float32)
    components = PCA(n_components, random_state=seed).fit_transform(features)
    return np.asarray(components * safe_scale(components))


def safe_scale(features: Matrix) -> np.float32:
    """Return the factor that brings the root mean square length of the rows to between 1 and 12.

    Examples
    --------
    >>> float(safe_scale(np.array([[0.0, 24.0]])))
    0.5
    """
    values = features if isinstance(features, np.ndarray) else features.data[:, None]
    sum_of_squares = np.einsum("ij,ij", values, values, dtype=np.float64)
    typical_length = np.sqrt(sum_of_squares / features.shape[0]) or 1
    return np.float32(np.clip(typical_length, *ROW_LENGTHS) / typical_length)


def scale_by_largest(features: Matrix) -> Matrix:
    """Return a copy with values from −1 to 1, so that products of it cannot overflow float32.

    Examples
    --------
    >>> scale_by_largest(np.array([[-4.0, 2.0]])).tolist()
    [[-1.0, 0.5]]
    """
    largest = max(features.max(), -features.min())
    # Dividing a sparse matrix turns float32 into float64.
    return (features / (largest or 1)).astype(features.dtype, copy=False)


def tf_idf(counts: Matrix) -> Matrix:
    """Weight each column by its inverse document frequency, and scale rows to unit length.

    The weights are those of scikit-learn's ``TfidfTransformer``, but a dense matrix stays dense.

    Examples
    --------
    >>> tf_idf(np.array([[1.0, 1.0], [1.0, 0.0]])).round(2).tolist()
    [[0.58, 0.81], [1.0, 0.0]]
    """
    n_rows = counts.shape[0]
    document_frequency = (counts != 0).sum(axis=0)
    idf = 1 + np.log((1 + n_rows) / (1 + document_frequency))
    return unit_rows(counts * idf.astype(np.float32), copy=False)


def unit_rows(matrix: Vectors | Matrix, *, copy: bool = True) -> Any:
    """Scale each row of a sparse or dense matrix of floats to unit length. A zero row stays so.

    It does what scikit-learn's ``normalize`` does, without the wait for that library to load.

    Examples
    --------
    >>> unit_rows(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    if isinstance(matrix, np.ndarray):
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        # The direction of so short a row is only rounding error.
        lengths[lengths < 10 * np.finfo(lengths.dtype).eps] = 1
        return np.divide(matrix, lengths[:, None], out=None if copy else matrix)
    rows = sp.csr_array(matrix, copy=copy)
    lengths = np.sqrt(rows.power(2, dtype=np.float64).sum(axis=1))
    rows.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(rows.indptr))
    return rows


@threads_of_blas()
def leading_eigenvectors(
    multiply: Callable[[Vectors], Vectors], size: int, count: int, seed: int, depth: int = 10
) -> Vectors:
    """Find the eigenvectors of the largest eigenvalues of a symmetric matrix that is never formed.

    This is a block Krylov method. It multiplies the matrix by a block of vectors `depth` times,
    which is faster than the many products with single vectors that ARPACK would need.

    Parameters
    ----------
    multiply : callable
        Takes an array of shape (size, width), and returns the matrix times that array.
    size : int
        The number of rows, and of columns, of the matrix.
    count : int
        The number of eigenvectors.
    seed : int
    depth : int, default 10
        The number of calls to `multiply`. More are needed if the eigenvalues are close together.

    Returns
    -------
    ndarray of shape (size, min(count, size))
        The eigenvectors as columns, by falling eigenvalue.

    Examples
    --------
    >>> top = leading_eigenvectors(lambda block: np.diag([1, 3, 2]) @ block, 3, 2, seed=0)
    >>> abs(top).argmax(axis=0)
    array([1, 2])
    """
    width = count + SPARE_VECTORS
    if size <= width * depth:
        # The Krylov subspace would be the whole space, so the exact answer costs no more.
        basis: Vectors = np.eye(size, dtype=np.float32)
        projected = multiply(basis)
    else:
        basis, projected = _krylov_basis(multiply, size, width, depth, seed)
    # The Rayleigh-Ritz method: solve the small eigenproblem of the matrix within the subspace.
    _, ascending = np.linalg.eigh(projected.astype(np.float64), UPLO="U")
    leading = ascending[:, ::-1][:, :count]
    return basis @ leading.astype(np.float32)


@threads_of_blas()
def smoothed_components(
    features: Matrix,
    smooth: Callable[[Vectors], Vectors],
    count: int,
    seed: int,
    *,
    transposed: Callable[[Vectors], Vectors] | None = None,
    depth: int = 6,
) -> Vectors:
    """Project F = smooth(features) onto its leading right singular vectors.

    With many features F would be large and dense, so it is then only applied to blocks of vectors.

    Parameters
    ----------
    features : sparse or dense array of shape (n_nodes, n_features)
    smooth : callable
        A linear operator, which takes and returns an array of shape (n_nodes, width).
    count : int
        The number of singular vectors.
    seed : int
    transposed : callable, optional
        The transpose of `smooth`, if that is not symmetric.
    depth : int, default 6
        As for `leading_eigenvectors`. The default is lower, because smoothing spreads the singular
        values apart.

    Returns
    -------
    ndarray of shape (n_nodes, min(count, n_features))
        The left singular vectors of F, each times its singular value.

    Examples
    --------
    >>> abs(smoothed_components(np.diag([1.0, 3.0]), lambda block: 2 * block, 1, 0)).tolist()
    [[0.0], [6.0]]
    """
    if features.shape[1] <= FEW_FEATURES:
        smoothed = smooth(dense(features))
        _, ascending = np.linalg.eigh((smoothed.T @ smoothed).astype(np.float64))
        return np.asarray(smoothed @ ascending[:, ::-1][:, :count].astype(np.float32))

    smooth_back = transposed or smooth

    def multiply_by_gram(block: Vectors) -> Vectors:
        return np.asarray(features.T @ smooth_back(smooth(features @ block)))

    leading = leading_eigenvectors(multiply_by_gram, features.shape[1], count, seed, depth)
    return smooth(features @ leading)


def _krylov_basis(
    multiply: Callable[[Vectors], Vectors], size: int, width: int, depth: int, seed: int
) -> tuple[Vectors, Vectors]:
    """Return an orthonormal basis Q of a block Krylov subspace, and the upper triangle of QᵀMQ."""
    # Each column is contiguous in memory.
    basis = np.empty((width * depth, size), np.float32).T
    projected = np.zeros((width * depth, width * depth), np.float32)
    block: Vectors = np.random.default_rng(seed).standard_normal((size, width), np.float32)
    for start in range(0, width * depth, width):
        end = start + width
        earlier = basis[:, :start]
        # In float32, one pass is not enough if the block lies almost in the span of the basis.
        for _ in range(2):
            block = block - earlier @ (earlier.T @ block)
            block = _orthonormalise(block)
        basis[:, start:end] = block
        block = multiply(np.ascontiguousarray(block))
        projected[:end, start:end] = basis[:, :end].T @ block
    return basis, projected


def _orthonormalise(block: Vectors) -> Vectors:
    """Return an orthonormal basis of the columns: by their Gram matrix, or else the slower QR."""
    eigenvalues, eigenvectors = np.linalg.eigh((block.T @ block).astype(np.float64))
    if eigenvalues[0] > _MIN_EIGENVALUE_RATIO * eigenvalues[-1]:
        return np.asarray(block @ (eigenvectors / np.sqrt(eigenvalues)).astype(np.float32))
    return np.linalg.qr(block)[0]


def k_means(
    points: Vectors | Matrix,
    k: int | None,
    seed: int,
    restarts: int = RESTARTS,
    weights: Vectors | None = None,
    sample: int | None = None,
    *,
    finish: bool = False,
    max_iter: int = MAX_ITERATIONS,
) -> Labels:
    """Cluster points by k-means, fitting the centres to a sample of them if there are many.

    A seed gives the same clusters with any number of threads. The points are not copied whole.

    Parameters
    ----------
    points : sparse or dense array of shape (n_points, n_dimensions)
    k : int
        The number of clusters. Some are left empty if there are fewer distinct points.
    seed : int
    restarts : int, default 20
        The number of initialisations. The one that ends with the lowest inertia is kept.
    weights : ndarray of shape (n_points,), optional
        How much each point counts in placing the centres.
    sample : int, optional
        The number of points that the centres are fitted to. By default it is 1,000 for each
        cluster, and at least 20,000.
    finish : bool, default False
        Whether the best restart then goes on, with all the points, until it converges.
    max_iter : int, default 300
        The most iterations of a restart on the sample, and again on all the points.

    Returns
    -------
    ndarray of shape (n_points,)
        The number of each point's nearest centre.

    Examples
    --------
    >>> labels = k_means(np.array([[0.0], [0.1], [5.0]]), k=2, seed=0)
    >>> bool(labels[0] == labels[1] != labels[2])
    True
    """
    matrix = points if sp.issparse(points) else np.asarray(points)
    n_points = matrix.shape[0]
    if k is None or not 1 <= k <= n_points:
        raise InputError(f"k must be from 1 to the number of points, {n_points:,}, but is {k}.")
    if restarts < 1 or max_iter < 1:
        raise InputError("restarts and max_iter must each be at least 1.")
    if not sample:
        sample = max(FEWEST_POINTS, POINTS_PER_CLUSTER * k)
    rng = np.random.default_rng(seed)
    with threads_of_blas() as mapper:
        everything = Points.of(matrix, weights, mapper)
        chosen = everything
        if finish:
            chosen = everything.coreset(sample, rng)
        elif sample < n_points:
            chosen = everything.subset(np.sort(rng.choice(n_points, sample, replace=False)))
        centres = best_centres(chosen, k, restarts, max_iter, rng)
        if finish and chosen is not everything:
            centres, _ = lloyd(everything, centres[None], max_iter)
        return nearest_centres(everything, centres)[0]
