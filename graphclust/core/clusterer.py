"""`Clusterer`, the base class of every method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from graphclust.core.checkpoints import Checkpoint, Checkpointer
from graphclust.core.constructor import declare_params
from graphclust.core.global_generators import (
    seeded,
    start_cuda_for,
    torch_has_drawn,
    torch_is_imported,
)
from graphclust.core.graph import Graph, Labels, as_graph
from graphclust.core.params import MAX_NODES, Param, param
from graphclust.core.predictions import (
    SamplePrediction,
    as_array,
    check_row_per_node,
    renumber_by_size,
    reorder_probabilities,
)
from graphclust.core.tables import as_table, is_table, table_graph
from graphclust.core.wrapped_interrupts import unwrapping_interrupts
from graphclust.errors import InputError
from graphclust.memo import memo, stream_seed
from graphclust.system.spinning import sharing_cores

if TYPE_CHECKING:
    from graphclust.placement import Placer
    from graphclust.selection import Count


# These describe the job rather than the method, so they are neither searched nor saved as `params`.
JOB_PARAMS = ("n_clusters", "random_state", "device")

# The default estimate of a fit's memory is a judgement. It allows for four copies of the adjacency
# matrix (16 bytes an edge each), two of the features, and 25 arrays of a float64 for each node.
BYTES_PER_EDGE = 64
FEATURE_COPIES = 2
BYTES_PER_NODE = 200


@dataclass(frozen=True)
class Progress:
    """What a fit has done since its last report.

    Attributes
    ----------
    step : int
        The number of steps taken so far.
    fraction : float
        The share of the fit that is done, from 0 to 1.
    losses : dict
        The losses of each step since the last report, by step number and then by name.
    labels : ndarray of shape (n_nodes,) or None
        The current prediction, if there is one.
    checkpoint : Checkpoint or None
        The current state, if checkpoints were requested and one was due.
    epoch : int or None
        The value of ``epochs`` with which a fit would end here, if there is one.
    sample : tuple or None
        Some ``nodes`` and their ``labels``, from a trial that has no prediction for all nodes yet.
    """

    step: int
    fraction: float
    losses: dict[int, dict[str, float]]
    labels: Labels | None
    checkpoint: Checkpoint | None = None
    epoch: int | None = None
    sample: SamplePrediction | None = None


@dataclass_transform(kw_only_default=True, eq_default=False)
class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The base class of graph clustering methods, and a scikit-learn estimator.

    To write a method, subclass it, declare the parameters with `param`, override the class
    attributes below where the method differs, and implement `cluster`. Do not write an
    ``__init__``: it is generated from the declared parameters.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, k.
    random_state : int, default 0
        The seed of every random choice. During a fit it also seeds the global generators of Python,
        NumPy and torch, which are afterwards as they were before.
    device : str, default "auto"
        ``auto``, ``cpu``, ``cuda`` or ``cuda:N``, for methods that can use a GPU.

    Attributes
    ----------
    needs_features : bool, default False
        Whether the method needs node features.
    needs_k : bool, default True
        Whether the method takes the number of clusters. If not, it finds that number itself.
    chooses_k : bool, default False
        Whether the method takes ``n_clusters``, and chooses one itself when that is None.
    uses_weights : bool, default False
        Whether the method gets edge weights. If not, its adjacency matrix is binary.
    uses_gpu : bool, default False
        Whether the method honours ``device``.
    provides : tuple of str
        Which of ``embedding``, ``probabilities`` and ``edge_weights`` can be exported. A fit sets
        each as an attribute, with a trailing underscore.
    relative_cost : float, default 5
        The rough time of a default fit, where that of k-means on the features is 1. ``tune all``
        tries the cheaper methods first. For a method that trains in steps the default is 100.
    is_ensemble : bool, default False
        Whether the method is itself a vote among many kinds of partition. ``tune all`` runs such a
        method first, and builds its consensus on that.
    declared : dict
        The declaration of every parameter, by name. It is filled in automatically.
    labels_ : ndarray of shape (n_nodes,)
        Each node's cluster. Clusters are numbered from 0 by falling size, and -1 is noise.
    reused_stages_ : list of str
        The stages that the last fit did not have to compute. See `stage`.
    reused_seconds_ : float
        The time that those stages took when they were computed.

    Examples
    --------
    >>> from scipy.sparse.csgraph import connected_components
    >>> class Components(Clusterer):
    ...     needs_k = False
    ...     def cluster(self, graph):
    ...         return connected_components(graph.adjacency)[1]
    >>> Components().fit_predict(Graph([[0, 0, 0], [0, 0, 1], [0, 1, 0]]))
    array([1, 0, 0])
    """

    needs_features: ClassVar[bool] = False
    needs_k: ClassVar[bool] = True
    chooses_k: ClassVar[bool] = False
    uses_weights: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = False
    provides: ClassVar[tuple[str, ...]] = ()
    relative_cost: ClassVar[float] = 5
    is_ensemble: ClassVar[bool] = False
    declared: ClassVar[dict[str, Param]] = {}

    n_clusters: int | None = param(None, ge=1, le=MAX_NODES, doc="Number of clusters, k.")
    random_state: int = param(0, ge=0, lt=2**32, doc="Seed of every random choice.")
    device: str = param("auto", doc="auto, cpu, cuda or cuda:N, for methods that can use a GPU.")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__init__" in vars(cls):
            raise TypeError(f"{cls.__name__} defines __init__; declare parameters with param().")
        declare_params(cls)

    def cluster(self, graph: Graph) -> ArrayLike:
        """Cluster the graph. A subclass implements this, and users call `fit`.

        It may also set ``embedding_``, ``dissimilarity_`` or ``probabilities_``, whose column j
        belongs to the cluster that is returned as j. Sentences for the user go in the lists
        ``explanation_`` and ``cautions_``, and other groupings in ``alternatives_``. A slow method
        should call `graphclust.report_progress` as it goes.

        Parameters
        ----------
        graph : Graph
            The graph, which must not be modified because trials share it.

        Returns
        -------
        array-like of shape (n_nodes,)
            An integer for each node. A negative one marks noise.
        """
        raise NotImplementedError(f"{type(self).__name__} does not implement cluster().")

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes that a fit of the whole graph adds to its process.

        Override this if the method needs much more than a few copies of the graph.
        """
        return (
            BYTES_PER_EDGE * graph.n_edges
            + FEATURE_COPIES * graph.feature_bytes
            + BYTES_PER_NODE * graph.n_nodes
        )

    def peak_memory(self, graph: Graph) -> int:
        """Estimate the bytes that a fit really adds to its process.

        This is `memory_needed`, unless the method works on only a part of the graph at a time.
        """
        return self.memory_needed(graph)

    def fit(self, graph: Any, y: None = None) -> Self:
        """Cluster a graph, and store the result in ``labels_``.

        Parameters
        ----------
        graph : Graph, torch_geometric.data.Data, networkx.Graph, adjacency matrix or table
            A data frame, or a matrix that is not square, is a table of features. Each of its rows
            is a node, which is linked to the ten nearest.
        y : None
            Ignored. It is there because scikit-learn expects it.

        Returns
        -------
        Clusterer
            This estimator.
        """
        for _ in self.iter_fit(graph):
            pass
        return self

    def iter_fit(
        self,
        graph: Any,
        reports: int = 1,
        checkpoints: Checkpointer | None = None,
        *,
        is_trial: bool = False,
    ) -> Iterator[Progress]:
        """Cluster a graph as `fit` does, and report progress along the way.

        Parameters
        ----------
        graph
            As for `fit`.
        reports : int, default 1
            About how many reports to make. A method that does not train in steps makes one.
        checkpoints : Checkpointer, optional
            Decides when the fit is saved. Each checkpoint is yielded in a report too.
        is_trial : bool, default False
            Whether the fit is only to be judged. A method that trains then computes no output but
            ``labels_``, and while it trains on subgraphs it reports on a sample of the nodes.

        Yields
        ------
        Progress
            When the last one is yielded, ``labels_`` has been set.
        """
        graph = self._graph_to_fit(graph)
        self.__dict__.update(self.check(graph))
        self.reused_stages_: list[str] = []
        self.reused_seconds_ = 0.0
        graph = self._input_graph(graph)
        with unwrapping_interrupts(), sharing_cores():
            for progress in self._seeded_progress(graph, reports, checkpoints, is_trial):
                finished = progress.fraction >= 1
                if progress.labels is None and not finished:
                    yield progress
                    continue
                labels, old_numbers = renumber_by_size(
                    progress.labels, graph.n_nodes, type(self).__name__
                )
                if finished:
                    self._store_result(labels, old_numbers, () if is_trial else self.provides)
                    self._fitted_graph: Graph | None = graph
                    self._placer: Placer | None = None
                yield replace(progress, labels=labels)

    def predict(self, graph: Any, known: ArrayLike | None = None) -> Labels:
        """Place new nodes in the fitted clusters. The fitted nodes keep theirs.

        Parameters
        ----------
        graph : Graph, torch_geometric.data.Data, networkx.Graph, adjacency matrix or table
            It has old and new nodes. If a table was fitted, it is a table of new rows.
        known : array-like of shape (n_nodes,), optional
            Each node's position in the fitted graph, or -1 if it is new. By default the fitted
            nodes come first, in their order.

        Returns
        -------
        ndarray of shape (n_nodes,)

        Examples
        --------
        >>> from graphclust import get_method
        >>> table = np.array([[0.0], [0.2], [5.0], [5.1], [5.3]])
        >>> get_method("kmeans")(n_clusters=2).fit(table).predict([[4.0], [1.0]])
        array([0, 1])
        """
        placer = self.placer()
        if hasattr(self, "n_features_in_") and not isinstance(graph, Graph):
            columns = getattr(self, "feature_names_in_", None)
            graph = table_graph(as_table(graph, columns), with_edges=False)
            rows = np.full(graph.n_nodes, -1)
        else:
            graph = as_graph(graph)
            rows = placer.known_rows(graph, known)
        return placer.place(graph, rows).labels

    def placer(self) -> "Placer":
        """Return what places new nodes in the fitted clusters. It is fitted on first use."""
        # A fit alone should not wait for these imports.
        from graphclust.placement import Placer

        check_is_fitted(self, "labels_")
        if self._placer is None:
            graph = self._fitted_graph
            assert graph is not None
            placer = Placer.fit(graph, self.labels_, self.uses_weights)
            state = self.placement_state(graph)
            if state is not None:
                placer = placer.with_own_rule(type(self), state)
            self._placer, self._fitted_graph = placer, None
        return self._placer

    def placement_state(self, graph: Graph) -> Mapping[str, ArrayLike] | None:
        """Return the arrays of numbers that `place_nodes` needs, after a fit of `graph`.

        Override both to give the method its own rule for new nodes. With None, it gets the general
        rule, which learns to imitate the method from the nodes' features and neighbours.
        """
        return None

    @classmethod
    def place_nodes(
        cls, state: Mapping[str, NDArray[Any]], graph: Graph, labels: Labels, nodes: Labels
    ) -> ArrayLike:
        """Return each new node's probability of each cluster, by the method's own rule.

        Parameters
        ----------
        state : mapping
            What `placement_state` returned.
        graph : Graph
            The new nodes, and at least the old ones that they are linked to.
        labels : ndarray of shape (n_nodes,)
            Each node's cluster, numbered as in ``labels_``. It is -1 for new nodes and for noise.
        nodes : ndarray of shape (n_new,)
            The new nodes.

        Returns
        -------
        array-like of shape (n_new, n_clusters)
        """
        raise NotImplementedError(f"{cls.__name__} does not implement place_nodes().")

    def __getstate__(self) -> dict[str, Any]:
        # A pickle holds the rule that `predict` needs, and not the whole graph that it came from.
        if hasattr(self, "_placer"):
            self.placer()
        return dict(super().__getstate__())

    def check(self, graph: Graph) -> dict[str, Any]:
        """Check that the method can cluster this graph with these parameters.

        Returns
        -------
        dict
            Every parameter by name, converted to its declared type.

        Raises
        ------
        InputError
            If a parameter is illegal, or if features or a number of clusters are missing.
        """
        values = self._check_inputs(graph)
        k = values["n_clusters"]
        if k is None and not (self.finds_k or self.chooses_k):
            raise InputError(f"{type(self).__name__} needs the number of clusters: set n_clusters.")
        if k is not None and k > graph.n_nodes:
            raise InputError(f"k is {k}, but the graph has only {graph.n_nodes} nodes.")
        return values

    @property
    def finds_k(self) -> bool:
        """Whether the method, with these parameters, ignores ``n_clusters`` and finds k itself.

        It is the opposite of ``needs_k``. Override it if the answer depends on a parameter.
        """
        return not self.needs_k

    def choose_k(self, graph: Graph) -> "Count | None":
        """Choose the number of clusters for ``-k auto``, or return None to use the usual choice.

        The usual choice is `graphclust.selection.choose_k` on the whole graph. Override this if the
        method's clusters come from only a part of the data.
        """
        return None

    def unused_params(self, graph: Graph) -> set[str]:
        """Return the parameters that have no effect on this graph, so that `tune` skips them."""
        return set()

    def stage[T](self, compute: Callable[..., T], graph: Graph, **settings: Any) -> T:
        """Compute one stage of a fit, or reuse the result of an earlier fit in this process.

        Parameters
        ----------
        compute : callable
            Called as ``compute(graph, seed, **settings)``. It must depend on nothing but its
            arguments. Its seed is derived from ``random_state`` and the function's name, so
            skipping the call changes no other random draw.
        graph : Graph
        **settings
            Hashable arguments for `compute`.

        Returns
        -------
        object
            What `compute` returns.
        """
        result, seconds_saved = memo.get(compute, graph, self.random_state, **settings)
        if seconds_saved is not None:
            self.note_reuse(compute.__name__, seconds_saved)
        return result

    def note_reuse(self, stage: str, seconds: float) -> None:
        """Record that this fit reused `stage`, which had taken `seconds`, for reports of time."""
        self.reused_stages_ = [*getattr(self, "reused_stages_", []), stage]
        self.reused_seconds_ = getattr(self, "reused_seconds_", 0.0) + seconds

    @classmethod
    def method_params(cls) -> dict[str, Param]:
        """Return the method's own parameters, by name.

        These are all but ``n_clusters``, ``random_state`` and ``device``, which every method has.
        """
        return {name: spec for name, spec in cls.declared.items() if name not in JOB_PARAMS}

    def _check_inputs(self, graph: Graph) -> dict[str, Any]:
        """Do the part of `check` that also applies when no clusters are wanted."""
        if self.needs_features and graph.features is None:
            raise InputError(f"{type(self).__name__} needs node features, and this graph has none.")
        return {name: spec.parse(getattr(self, name)) for name, spec in self.declared.items()}

    def _graph_to_fit(self, source: Any) -> Graph:
        """Convert what `fit` was given. Of a table, note the columns, as scikit-learn does."""
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if not is_table(source):
            return as_graph(source)
        graph = table_graph(as_table(source), with_edges=True)
        self.n_features_in_ = graph.n_features
        if hasattr(source, "columns"):
            self.feature_names_in_ = np.array(list(source.columns), dtype=object)
        return graph

    def _input_graph(self, graph: Graph) -> Graph:
        """Return the graph as the method gets it: with weights only if it uses them."""
        return graph if self.uses_weights else graph.unweighted()

    def _seeded_progress(
        self, graph: Graph, reports: int, checkpoints: Checkpointer | None, is_trial: bool
    ) -> Iterator[Progress]:
        """Run `_iter_progress`, and begin again if it drew from a generator that had no seed."""
        if self.uses_gpu:
            start_cuda_for(self.device)
        had_torch = torch_is_imported()
        all_progress = self._iter_progress(graph, reports, checkpoints, is_trial)
        first = next(all_progress)
        if not had_torch and torch_has_drawn():
            # The method imported torch only as it ran, which was too late for the seeding.
            memo.clear()
            yield from self._seeded_progress(graph, reports, checkpoints, is_trial)
            return
        yield first
        yield from all_progress

    def _iter_progress(
        self, graph: Graph, reports: int, checkpoints: Checkpointer | None, is_trial: bool
    ) -> Iterator[Progress]:
        """Run the method, and yield its labels unchecked. `IterativeClusterer` overrides this."""
        with seeded(stream_seed(self.random_state, "global generators")):
            labels = as_array(self.cluster(graph), type(self).__name__)
        yield Progress(step=0, fraction=1.0, losses={}, labels=labels)

    def _store_result(self, labels: Labels, old_numbers: Labels, required: tuple[str, ...]) -> None:
        """Set ``labels_``, check the other fitted attributes, and match their cluster numbers."""
        method_name = type(self).__name__
        self.labels_ = labels
        for output in ("embedding", "probabilities"):
            matrix = getattr(self, f"{output}_", None)
            if matrix is not None or output in required:
                check_row_per_node(matrix, f"{output}_", len(labels), method_name)
        probabilities = getattr(self, "probabilities_", None)
        if probabilities is not None:
            self.probabilities_ = reorder_probabilities(probabilities, old_numbers, method_name)


# __init_subclass__ does this for every subclass, but is not called for the base class itself.
declare_params(Clusterer)
