"""Finding a quick partition for each number of clusters."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphclust.core.graph import Graph, Labels
from graphclust.core.progress import report_progress
from graphclust.embedding import Vectors
from graphclust.metrics.description_length import renumbered
from graphclust.metrics.label_free import Scorer
from graphclust.selection.communities import (
    communities_by_resolution,
    components,
    suggests_small_groups,
)
from graphclust.selection.effort import effort_for
from graphclust.selection.merging import PointHierarchy, merge_by_links, merge_closest_pair
from graphclust.selection.operators import smoothing
from graphclust.selection.ranking import Candidate, best_first
from graphclust.selection.reduction import principal_coordinates
from graphclust.selection.refinement import refine_by_em
from graphclust.selection.views import GraphEmbeddings

# These trade quality for time, and were chosen with the graphs of docs/results.md in view.
FEATURE_COMPONENTS = 64
FEATURE_HOPS = (0, 2, 8)
MIN_EIGENVECTORS = 16
EM_STEPS_FROM_SCRATCH = 6
EM_STEPS_AFTER_MERGE = 3
LEADERS_TO_REFINE = 4
MIN_NODES_PER_CLUSTER = 4
# Fine partitions are merged down through every k from this one, to find groups of unequal sizes.
MAX_MERGED_K = 16
# The restarts climb to this multiple of the best k plus this margin, or else, while no partition
# saves anything, to the last value.
OVERSHOOT_FACTOR = 1.5
OVERSHOOT_MARGIN = 10
MAX_K_WITHOUT_SAVING = 25


class Sweep:
    """Searches the numbers of clusters, keeping the best partition that it finds for each.

    `parallel_map` is the built-in ``map``, or a thread pool's.

    Attributes
    ----------
    best : dict
        From each number of clusters to its best `Candidate`.
    shortest : Candidate or None
        The partition with the highest net saving, whatever its score.
    is_like_lattice : bool
        After `run`, whether many small communities score best but change with the seed.
    components : Candidate or None
        After `run`, the connected components, unless the graph is a table or has too many.
    """

    def __init__(
        self,
        graph: Graph,
        seed: int,
        inward_only: bool = False,
        max_k: int | None = None,
        parallel_map: Callable[..., Iterator[Any]] = map,
    ) -> None:
        self.best: dict[int, Candidate] = {}
        self.shortest: Candidate | None = None
        self.is_like_lattice = False
        self.components: Candidate | None = None
        self._map = parallel_map
        self._k_limit = max_k or graph.n_nodes
        # K-means and merging are asked for no more clusters than this.
        self._max_k = min(self._k_limit, max(2, graph.n_nodes // MIN_NODES_PER_CLUSTER))
        scorers = parallel_map(partial(Scorer, inward_only=inward_only), [graph])
        self._effort = effort_for(graph)
        most_clusters = 0 if self._effort.saves_memory else FEATURE_COMPONENTS // 2
        self._embeddings = GraphEmbeddings(graph, seed, most_clusters)
        self._scorer: Scorer = next(scorers)

        self._hops = FEATURE_HOPS if graph.n_edges else (0,)
        self._spectrum_kinds: list[dict[str, Any]] = []
        if graph.n_edges:
            self._spectrum_kinds = [
                {"squared": squared, "adjacency": adjacency}
                for adjacency in self._embeddings.edge_versions.values()
                for squared in (False, True)
            ]
        # The eigenvectors of each kind, by its position in that list.
        self._spectra: dict[int, Vectors] = {}
        self._n_eigenvectors = 0
        # The positions, in the list of spectra and then feature points, that have won at some k.
        self._winning_embeddings: set[int] = set()

    @property
    def leader(self) -> Candidate:
        """The partition with the highest score so far."""
        return best_first(self.best.values())[0]

    def run(self) -> None:
        """Search every number of clusters that may be the best."""
        self._climb()
        report_progress("choosing k: communities and rare groups", 0.6)
        self._merge_fine_partitions()
        self._descend()
        if not self._effort.refines_thoroughly:
            report_progress("choosing k: refining the leaders", 0.9)
        leaders = best_first(self.best.values())[:LEADERS_TO_REFINE]
        refinable = [c.labels for c in leaders if c.clusters <= self._effort.restart_ks[-1]]
        self._keep_best(self._map(partial(self._refined, steps=EM_STEPS_AFTER_MERGE), refinable))

    def from_features_alone(self, k: int) -> Candidate | None:
        """Return what k-means finds in the features, if there are any. It costs little."""
        features = self._embeddings.features
        if features is None:
            return None
        points = principal_coordinates(features, min(k, FEATURE_COMPONENTS), whiten=True)
        return self._scored(self._embeddings.partition(points, k))

    def start_afresh(self, k: int) -> None:
        """Run k-means on each embedding, and refine the best of the results."""
        feature_points = self._feature_points
        if self._n_eigenvectors < k:
            self._widen_spectra(max(MIN_EIGENVECTORS, 2 * k))

        def partition(points: Vectors) -> Candidate:
            return self._scored(self._embeddings.partition(points[:, :k], k))

        candidates = list(self._map(partition, [*self._spectra.values(), *feature_points]))
        if not candidates:
            return
        winner = int(np.argmax([candidate.merit for candidate in candidates]))
        self._winning_embeddings.add(winner)
        self._keep_best([candidates[winner]])
        refine = partial(self._refined, steps=EM_STEPS_FROM_SCRATCH)
        self._keep_best(self._map(refine, [candidates[winner].labels]))

    @cached_property
    def _feature_points(self) -> list[Vectors]:
        """The features' principal components, after smoothing over each number of hops."""
        features = self._embeddings.features
        if features is None:
            return []
        return [
            principal_coordinates(points, FEATURE_COMPONENTS, whiten=True)
            for _, points in smoothing(self._embeddings.walk, features, self._hops)
        ]

    def _climb(self) -> None:
        """Start afresh at ever larger k, until well past the best."""
        restart_ks = [k for k in self._effort.restart_ks if k <= self._max_k]
        for done, k in enumerate(restart_ks):
            report_progress(f"choosing k: trying {k} clusters", 0.6 * done / len(restart_ks))
            self.start_afresh(k)
            if k >= self._stopping_k():
                break

    def _stopping_k(self) -> float:
        if self.best and self.leader.assessment.savings.net > 0:
            return OVERSHOOT_FACTOR * self.leader.clusters + OVERSHOOT_MARGIN
        return MAX_K_WITHOUT_SAVING

    def _descend(self) -> None:
        """Reach each k between the restarts by merging two clusters of the k above it."""
        refine = partial(self._refined, steps=EM_STEPS_AFTER_MERGE)
        assess = refine if self._effort.refines_thoroughly else self._scored
        highest = min(self._effort.restart_ks[-1], int(self._stopping_k()) + OVERSHOOT_MARGIN)
        for k in range(highest, 2, -1):
            if k in self.best:
                report_progress(f"choosing k: trying {k - 1} clusters", 0.9 - 0.2 * k / highest)
                merged = merge_closest_pair(self._scorer.description.sample, self.best[k].labels)
                self._keep_best(self._map(assess, [merged]))

    def _merge_fine_partitions(self) -> None:
        """Add the components, the communities, and what merging them or pieces of points gives."""
        sources = [self._from_communities, self._from_numbers]
        for candidates in list(self._map(lambda source: list(source()), sources)):
            self._keep_best(candidates)

    def _from_communities(self) -> Iterator[Candidate]:
        embeddings = self._embeddings
        partitions = [components(embeddings.adjacency)]
        if self._communities_may_pay():
            by_resolution = communities_by_resolution(embeddings, self._scorer)
            partitions += [found for found in by_resolution if not found.is_shattered]
        scored = [self._scored(communities.natural()) for communities in partitions]
        if not embeddings.is_table and 1 < scored[0].clusters <= self._k_limit:
            self.components = scored[0]
        best_repeated = best_unrepeated = 0.0
        for communities, candidate in zip(partitions, scored, strict=True):
            is_few = candidate.clusters <= self._effort.restart_ks[-1]
            could_win = candidate.merit >= max((c.merit for c in self.best.values()), default=0)
            if is_few or not could_win:
                yield candidate
            elif communities.repeat_with(embeddings.seed + 1):
                best_repeated = max(best_repeated, candidate.merit)
                yield candidate
            else:
                best_unrepeated = max(best_unrepeated, candidate.merit)
        # Coarse unions of true groups change with the seed too, but the groups score better.
        self.is_like_lattice = best_unrepeated > best_repeated
        # The coarsest communities and the best ones are each merged down, one k after another.
        best = int(np.argmax([candidate.merit for candidate in scored]))
        for index in sorted({min(1, len(partitions) - 1), best}):
            labels = scored[index].labels
            for k in range(min(scored[index].clusters - 1, MAX_MERGED_K, self._max_k), 1, -1):
                labels = merge_by_links(partitions[index].adjacency, labels, k)
                yield self._scored(labels)

    def _communities_may_pay(self) -> bool:
        """On a large graph Leiden costs as much as all the rest, so it needs a reason."""
        embeddings = self._embeddings
        if self._effort.tries_costly_starts or self._scorer.description.sides is not None:
            return True
        return suggests_small_groups(embeddings.adjacency, np.random.default_rng(embeddings.seed))

    def _from_numbers(self) -> Iterator[Candidate]:
        if not (self._effort.tries_costly_starts or self._embeddings.is_table):
            return
        numbers = self._embeddings.numbers()
        if numbers is None:
            return
        max_k = min(MAX_MERGED_K, self._max_k)
        hierarchy = PointHierarchy(numbers, max_k, self._embeddings.seed)
        for k in range(2, max_k + 1):
            yield self._scored(hierarchy.cut(k))

    def _widen_spectra(self, n_eigenvectors: int) -> None:
        self._n_eigenvectors = n_eigenvectors
        wanted = list(range(len(self._spectrum_kinds)))
        if self._winning_embeddings and not self._effort.widens_every_spectrum:
            wanted = [index for index in wanted if index in self._winning_embeddings]

        def spectrum(index: int) -> Vectors:
            return self._embeddings.spectral(n_eigenvectors, **self._spectrum_kinds[index])

        self._spectra.update(zip(wanted, self._map(spectrum, wanted), strict=True))

    def _refined(self, labels: Labels, steps: int) -> Candidate:
        memberships = refine_by_em(self._embeddings, labels, int(labels.max()) + 1, steps=steps)
        return self._scored(memberships.argmax(axis=1))

    def _scored(self, labels: Labels) -> Candidate:
        return Candidate.scored("", renumbered(labels), self._scorer, None)

    def _keep_best(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            k = candidate.clusters
            savings = candidate.assessment.savings
            if k > self._k_limit or savings.labels == 0:
                continue
            if k not in self.best or candidate.merit > self.best[k].merit:
                self.best[k] = candidate
            if self.shortest is None or savings.net > self.shortest.assessment.savings.net:
                self.shortest = candidate
