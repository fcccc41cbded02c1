"""Building, ranking and combining partitions, and choosing k, without labels."""

from graphclust.core.neighbour_graph import edges_come_from_features
from graphclust.metrics.description_length import renumbered
from graphclust.metrics.evidence import NodeClusterMatrix
from graphclust.metrics.feature_savings import indicator
from graphclust.selection.anchored_vote import anchored_vote
from graphclust.selection.blending import Refiners
from graphclust.selection.chance import clear_partition, has_structure
from graphclust.selection.communities import (
    MAX_DENSE_CLUSTERS,
    Communities,
    cluster_for_isolated,
    communities_by_resolution,
    components,
    leiden_communities,
)
from graphclust.selection.consensus import voters, votes
from graphclust.selection.effort import Effort, effort_for, pool_for
from graphclust.selection.merging import PointHierarchy, merge_by_links
from graphclust.selection.number_of_clusters import Count, Evidence, choose_k, no_structure_caution
from graphclust.selection.operators import Operator, smoothed, smoothing
from graphclust.selection.ranking import Candidate, best_first, matched_numbers, rank
from graphclust.selection.reduction import (
    Projection,
    principal_coordinates,
    sampled_rows,
)
from graphclust.selection.refined_vote import refined_vote
from graphclust.selection.refinement import Discriminant, refine_by_em
from graphclust.selection.scale import plain_groups
from graphclust.selection.tables import with_neighbour_edges
from graphclust.selection.threads import single_threaded_pool
from graphclust.selection.views import GraphEmbeddings
from graphclust.system.bands import by_bands

__all__ = [
    "MAX_DENSE_CLUSTERS",
    "Candidate",
    "Communities",
    "Count",
    "Discriminant",
    "Effort",
    "Evidence",
    "GraphEmbeddings",
    "NodeClusterMatrix",
    "Operator",
    "PointHierarchy",
    "Projection",
    "Refiners",
    "anchored_vote",
    "best_first",
    "by_bands",
    "choose_k",
    "clear_partition",
    "cluster_for_isolated",
    "communities_by_resolution",
    "components",
    "edges_come_from_features",
    "effort_for",
    "has_structure",
    "indicator",
    "leiden_communities",
    "matched_numbers",
    "merge_by_links",
    "no_structure_caution",
    "plain_groups",
    "pool_for",
    "principal_coordinates",
    "rank",
    "refine_by_em",
    "refined_vote",
    "renumbered",
    "sampled_rows",
    "single_threaded_pool",
    "smoothed",
    "smoothing",
    "voters",
    "votes",
    "with_neighbour_edges",
]
