"""How much work the search for a partition, and for k, spends on a graph."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from graphclust.core.graph import Graph
from graphclust.selection.threads import one_task_at_a_time, single_threaded_pool

# A graph is large when its nodes plus a tenth of its edges exceed this. It is a judgement of
# how long users will wait for the thorough search; docs/performance.md has the times.
LARGE_GRAPH_SIZE = 250_000
# Past this size, the search of a large graph would need about 8 GB, so it is made to save memory.
HUGE_GRAPH_SIZE = 4_000_000
EDGES_PER_NODE_OF_COST = 10


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Every setting that differs between the search of a small, a large and a huge graph.

    Attributes
    ----------
    feature_components : int
        The fewest columns that wide features are reduced to.
    eigensolver_depth : int
        The block Krylov steps that find the eigenvectors of the edges.
    eigenvectors_per_cluster : int
    averaging_hops, centred_hops : tuple of int
        The distances over which the features, and the centred features, are smoothed.
    tries_several_widths : bool
        Whether each embedding is clustered at several widths, or at the narrowest only.
    tries_costly_starts : bool
        Whether to try M-S2CAG, words without TF-IDF, and Leiden on a graph that has features.
    refines_thoroughly : bool
        Whether many partitions go through every refinement, or a few through the cheapest.
    leaders : int
        The fewest candidates that are refined.
    saves_memory : bool
        Whether the search does one task at a time, and reduces dense features before all else.
    restart_ks : tuple of int
        The values of k at which `choose_k` starts afresh. It reaches the rest by merging clusters.
    widens_every_spectrum : bool
        Whether `choose_k` computes more eigenvectors of a kind that has not yet won at any k.
    bytes_per_node, bytes_per_node_to_count : int
        The memory of the search and of `choose_k`, as measured by benchmarks/everything.py.
    """

    feature_components: int
    eigensolver_depth: int
    eigenvectors_per_cluster: int
    averaging_hops: tuple[int, ...]
    centred_hops: tuple[int, ...]
    tries_several_widths: bool
    tries_costly_starts: bool
    refines_thoroughly: bool
    leaders: int
    saves_memory: bool
    restart_ks: tuple[int, ...]
    widens_every_spectrum: bool
    bytes_per_node: int
    bytes_per_node_to_count: int


THOROUGH = Effort(
    feature_components=128,
    eigensolver_depth=7,
    eigenvectors_per_cluster=2,
    averaging_hops=(0, 1, 2, 4, 8, 16, 32),
    centred_hops=(2, 4, 8, 16),
    tries_several_widths=True,
    tries_costly_starts=True,
    refines_thoroughly=True,
    leaders=3,
    saves_memory=False,
    restart_ks=(2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 64),
    widens_every_spectrum=True,
    bytes_per_node=6000,
    bytes_per_node_to_count=6000,
)
QUICK = Effort(
    feature_components=32,
    eigensolver_depth=5,
    eigenvectors_per_cluster=1,
    averaging_hops=(0, 1, 2, 4),
    centred_hops=(2, 4, 8),
    tries_several_widths=False,
    tries_costly_starts=False,
    refines_thoroughly=False,
    leaders=3,
    saves_memory=False,
    restart_ks=(2, 4, 6, 10, 16, 25, 40, 64),
    widens_every_spectrum=False,
    bytes_per_node=1400,
    bytes_per_node_to_count=3000,
)
LEAN = replace(
    QUICK,
    feature_components=24,
    leaders=2,
    saves_memory=True,
    bytes_per_node=250,
    bytes_per_node_to_count=1500,
)


def effort_for(graph: Graph) -> Effort:
    """Return the effort that suits the size of `graph`."""
    size = graph.n_nodes + graph.n_edges / EDGES_PER_NODE_OF_COST
    if size > HUGE_GRAPH_SIZE:
        return LEAN
    return QUICK if size > LARGE_GRAPH_SIZE else THOROUGH


def pool_for(graph: Graph) -> AbstractContextManager[ThreadPoolExecutor]:
    """Return the pool of threads in which to search `graph`."""
    return one_task_at_a_time() if effort_for(graph).saves_memory else single_threaded_pool()
