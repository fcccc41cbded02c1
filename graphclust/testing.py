"""The checks that every method should pass, and that the built-in ones do.

Call `check_clusterer` in your package's tests, or run ``graphclust plugin check NAME``. Each check
is a function that takes a `Subject`, and raises an error if the method fails it.
"""

import copy
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import clone

from graphclust.core.clusterer import Clusterer
from graphclust.core.graph import Graph
from graphclust.core.ranges import Choice
from graphclust.core.training import IterativeClusterer, SeededTraining, Training
from graphclust.data import generate
from graphclust.errors import InputError, unknown
from graphclust.memo import memo
from graphclust.metrics import label_scores
from graphclust.registry import get_method

__all__ = [
    "CHECKS",
    "LEAST_NMI",
    "SHORTEST_EPOCHS",
    "SHORT_EPOCHS",
    "Subject",
    "check_clusterer",
    "clones_and_pickles",
    "declares_valid_defaults_and_ranges",
    "finds_plain_clusters",
    "leaves_its_input_alone",
    "resumes_from_a_checkpoint",
    "run_checks",
    "says_whether_it_needs_features",
    "survives_degenerate_graphs",
    "the_seed_alone_decides_the_labels",
]

# Only `finds_plain_clusters` needs a full training. To save time, the other checks train for
# SHORT_EPOCHS, and the many fits of degenerate graphs for SHORTEST_EPOCHS.
SHORT_EPOCHS = 10
SHORTEST_EPOCHS = 2
# This is a judgement: far above what chance gives, but within reach of a weak method.
LEAST_NMI = 0.4
# A fit is saved early and late, so that both phases of a pretrained method are tested.
_CHECKPOINT_FRACTIONS = (0.2, 0.8)
# Two runs' arrays may differ by this share of their norm. Threads add numbers up in varying order,
# and training magnifies the rounding errors. State that is lost changes far more.
_ROUNDING_SHARE = 1e-4


@dataclass(frozen=True)
class Subject:
    """A method under test.

    Attributes
    ----------
    method : subclass of Clusterer
    params : mapping
        The parameters that the caller set, in place of their defaults.
    """

    method: type[Clusterer]
    params: Mapping[str, Any]

    def build(self, k: int = 3, epochs: int | None = SHORT_EPOCHS, **more: Any) -> Clusterer:
        """Make an estimator that runs on the CPU, where results repeat.

        Parameters
        ----------
        k : int, default 3
            The number of clusters.
        epochs : int or None, default 10
            A limit on every parameter whose name ends in ``epochs``. None sets no limit.
        **more
            Further parameters, which override the others.
        """
        settings = {name: spec.default for name, spec in self.method.method_params().items()}
        for name, value in self.params.items():
            settings[name] = self.method.declared[name].parse(value)
        for name, value in settings.items():
            if epochs and name.endswith("epochs") and isinstance(value, int):
                settings[name] = min(value, epochs)
        settings = {"device": "cpu", **settings, **more}
        return self.method(n_clusters=k, **settings)


def check_clusterer(
    method: str | type[Clusterer] | Clusterer, params: Mapping[str, Any] | None = None
) -> None:
    """Run every check on a method.

    Parameters
    ----------
    method : str, subclass of Clusterer, or Clusterer
        A method's name or class, or an instance whose parameters are to be used.
    params : mapping, optional
        Parameters in place of the defaults, such as a small width to save time.

    Raises
    ------
    AssertionError
        If any check fails. The message lists all that did.

    Examples
    --------
    >>> check_clusterer("kmeans", {"n_init": 3})
    """
    failures = {title: error for title, error in run_checks(method, params) if error is not None}
    if not failures:
        return
    lines = [f"{_subject(method, params).method.__name__} failed:"]
    for title, error in failures.items():
        lines.append(f"  {title}: {type(error).__name__}: {error}")
    first_error = next(iter(failures.values()))
    raise AssertionError("\n".join(lines)) from first_error


def run_checks(
    method: str | type[Clusterer] | Clusterer, params: Mapping[str, Any] | None = None
) -> Iterator[tuple[str, Exception | None]]:
    """Run the checks one by one. The arguments are those of `check_clusterer`.

    Yields
    ------
    title : str
        The name of the check that has just ended, in words.
    error : Exception or None
        Why it failed, or None if it passed.
    """
    subject = _subject(method, params)
    for check in CHECKS:
        memo.clear()
        failure = None
        try:
            with warnings.catch_warnings(action="ignore"):
                check(subject)
        except Exception as error:
            failure = error
        yield check.__name__.replace("_", " "), failure


def declares_valid_defaults_and_ranges(subject: Subject) -> None:
    """Check that each parameter's default, and all that `tune` may try, are legal values."""
    for spec in subject.method.method_params().values():
        spec.parse(spec.default)
        if isinstance(spec.search, Choice):
            for value in spec.search:
                spec.parse(value)
        elif spec.search is not None:
            spec.parse(spec.search.low)
            spec.parse(spec.search.high)


def finds_plain_clusters(subject: Subject) -> None:
    """Check that a full fit finds three clusters that both the edges and the features show."""
    data = generate(120, 3, degree=10, homophily=0.85, n_features=60, signal=0.6)
    labels = subject.build(k=3, epochs=None).fit_predict(data.graph)
    nmi = label_scores(np.asarray(data.labels), labels)["nmi"]
    _require(nmi > LEAST_NMI, f"NMI is {nmi:.2f} on three well separated clusters.")


def leaves_its_input_alone(subject: Subject) -> None:
    """Check that a fit does not modify the graph, whether its features are sparse or dense."""
    for features in ("words", "gaussian"):
        graph = _noisy_graph(features)
        # A graph caches its fingerprint, so each of these is taken from a new object.
        before = copy.deepcopy(graph).fingerprint
        subject.build().fit(graph)
        after = Graph(graph.adjacency, graph.features).fingerprint
        _require(after == before, "It changed the graph, which trials share.")


def the_seed_alone_decides_the_labels(subject: Subject) -> None:
    """Check that two fits with the same ``random_state`` give the same labels."""
    first = subject.build(random_state=3).fit_predict(_noisy_graph())
    memo.clear()
    second = subject.build(random_state=3).fit_predict(_noisy_graph())
    _require(
        np.array_equal(first, second),
        "Two fits on one seed differ. Take every random draw from random_state.",
    )


def clones_and_pickles(subject: Subject) -> None:
    """Check that a clone gives the same labels, and that a fitted estimator can be pickled.

    The first fit predicts along the way, and the clone can reuse its stages. Neither may change
    the result.
    """
    fitted = subject.build()
    list(fitted.iter_fit(_noisy_graph(), reports=20))
    cloned = clone(fitted)
    _require(not hasattr(cloned, "labels_"), "A clone is fitted already.")
    _require(
        np.array_equal(cloned.fit_predict(_noisy_graph()), fitted.labels_),
        "A clone gives other labels. Does predict() or a stage change some state?",
    )
    # Only the attributes are pickled. Ray can send a class that is defined inside a function to its
    # workers, although pickle refuses one.
    pickle.loads(pickle.dumps(vars(fitted)))


def says_whether_it_needs_features(subject: Subject) -> None:
    """Check that a method without ``needs_features`` does not crash on a graph that has none."""
    if subject.method.needs_features:
        return
    try:
        subject.build().fit(_noisy_graph(features=None))
    except InputError:
        # Refusing the graph with a clear message is allowed.
        return
    except Exception as error:
        raise AssertionError(f"Set needs_features = True. Without any: {error!r}") from error


def survives_degenerate_graphs(subject: Subject) -> None:
    """Check that tiny and extreme graphs give a clustering, with no more than k clusters."""
    components = sp.block_diag([np.ones((2, 2)), 1e6 * np.ones((3, 3)), [[0]]])
    path = np.eye(6, k=1)
    graphs = {
        "no edges": Graph(np.zeros((6, 6)), np.eye(6)),
        "a clique": Graph(np.ones((6, 6)), np.arange(6.0)[:, None] - 2),
        "weighted components": Graph(components, np.ones((6, 3))),
        "zero features": Graph(path, np.zeros((6, 80))),
        "huge features": Graph(path, 1e6 * np.arange(12.0).reshape(6, 2)),
        "one node": Graph(np.zeros((1, 1)), np.ones((1, 2))),
    }
    for title, graph in graphs.items():
        for k in sorted({1, min(2, graph.n_nodes), graph.n_nodes}):
            estimator = subject.build(k=k, epochs=SHORTEST_EPOCHS)
            try:
                n_clusters = estimator.fit_predict(graph).max() + 1
            except Exception as error:
                raise AssertionError(f"With {title} and k = {k}: {error!r}") from error
            if not estimator.finds_k:
                _require(n_clusters <= k, f"With {title}: {n_clusters} clusters for k = {k}.")


def resumes_from_a_checkpoint(subject: Subject) -> None:
    """Check that a training that is saved and loaded ends as an uninterrupted one does."""
    estimator = subject.build()
    if not isinstance(estimator, IterativeClusterer):
        return
    graph = _noisy_graph()
    start = partial(SeededTraining, partial(estimator.start, graph), estimator.random_state)
    for save_after in _CHECKPOINT_FRACTIONS:
        uninterrupted = start()
        fraction = 0.0
        while fraction < save_after:
            fraction = uninterrupted.step().fraction
        if fraction >= 1:
            # A fit that has ended is never saved.
            continue
        _require(isinstance(uninterrupted.inner.save(), bytes), "save() must return bytes.")
        state = uninterrupted.save()
        expected = _train_to_end(uninterrupted)
        # It is resumed first with its stages in the memo, and then without, as in a new process.
        for _ in range(2):
            resumed = start()
            resumed.load(state)
            is_same = _train_to_end(resumed).agrees_with(expected)
            _require(is_same, "After load(), it ends in another result.")
            memo.clear()


CHECKS: tuple[Callable[[Subject], None], ...] = (
    declares_valid_defaults_and_ranges,
    finds_plain_clusters,
    leaves_its_input_alone,
    the_seed_alone_decides_the_labels,
    clones_and_pickles,
    says_whether_it_needs_features,
    survives_degenerate_graphs,
    resumes_from_a_checkpoint,
)


def _subject(method: Any, params: Mapping[str, Any] | None) -> Subject:
    """Turn the arguments of `check_clusterer` into a `Subject`, and refuse any that are wrong."""
    params = dict(params or {})
    if isinstance(method, Clusterer):
        params = {name: getattr(method, name) for name in method.method_params()} | params
        method = type(method)
    elif isinstance(method, str):
        method = get_method(method)
    if not (isinstance(method, type) and issubclass(method, Clusterer)):
        raise InputError(f"A method is a name or a subclass of Clusterer, got {method!r}.")
    for name in params:
        if name not in method.method_params():
            raise unknown("parameter", name, method.method_params())
    return Subject(method, params)


def _noisy_graph(features: Any = "words") -> Graph:
    """Generate a graph that is noisy enough for an unseeded random draw to change the labels."""
    return generate(200, 3, features=features, n_features=80).graph


class _Ending(NamedTuple):
    """How a training ended: its remaining steps, its labels and its fitted arrays."""

    n_steps: int
    labels: NDArray[Any]
    arrays: list[NDArray[Any]]

    def agrees_with(self, other: "_Ending") -> bool:
        """Return whether the two are the same, but for rounding errors in arrays of floats."""
        if self.n_steps != other.n_steps or not np.array_equal(self.labels, other.labels):
            return False
        return all(_is_close(*pair) for pair in zip(self.arrays, other.arrays, strict=True))


def _is_close(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if first.dtype.kind != "f" or first.shape != second.shape:
        return np.array_equal(first, second)
    return bool(np.linalg.norm(first - second) <= _ROUNDING_SHARE * np.linalg.norm(first))


def _train_to_end(training: Training) -> _Ending:
    n_steps = 1
    while training.step().fraction < 1:
        n_steps += 1
    labels = np.asarray(training.predict())
    arrays = [value for value in training.results().values() if isinstance(value, np.ndarray)]
    return _Ending(n_steps, labels, arrays)


def _require(condition: Any, message: str) -> None:
    """Raise an AssertionError unless `condition` holds, even under ``python -O``."""
    if not condition:
        raise AssertionError(message)
