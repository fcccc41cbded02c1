"""Finding the two columns of an edge list that hold the ends of its edges.

Usual names decide first. Otherwise the values do: the two ends draw on the same ids, which an
edge's own id, a time or a relation does not.
"""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphclust.data.files import FileError
from graphclust.data.formats.edge_columns import MAJORITY, is_mostly_numbers
from graphclust.data.formats.node_numbers import number_nodes
from graphclust.data.options import Options
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import (
    ENDPOINT_NAMES,
    ID_NAMES,
    RELATION_NAMES,
    WEIGHT_NAMES,
    are_paired_names,
    is_named_like_edge_id,
    is_named_like_time,
    name_different_things,
    simplify_name,
)
from graphclust.data.tables.values import Cells, count_distinct, is_missing, matches

# A number that is not whole, which is unlikely to be an id.
_FRACTION = r"^[-+]?\d*[.,]\d*[1-9]\d*$"
# How a comment above the table declares that it has two kinds of node.
_BIPARTITE = re.compile(r"\b(bip|bipartite|two-mode)\b", re.IGNORECASE)

# The thresholds of the guesses are judgements, which the user's options overrule.
# Only so many columns are tried as ends, since every pair of them is compared.
_COLUMNS_EXAMINED = 10
# The first two columns are tried on this many rows, which settles most large files quickly.
_SAMPLE_ROWS = 20_000
# In that sample, they must share this many ids, and this part of those in the poorer column.
_MIN_SHARED_IN_SAMPLE = 20
_MIN_SHARE_IN_SAMPLE = 0.005
# Fewer rows than this show too little for their values to overrule the order of the columns.
_MIN_ROWS = 10
# Two other columns are the ends only if this share of their ids is in both.
_MIN_OVERLAP = 0.3
# A column with this many values for each row is as good as unique, like a time to the second.
_NEARLY_UNIQUE = 0.9
# With this share of edges listed in both directions, the two columns hold one kind of thing.
_MIN_RECIPROCITY = 0.5

# A message lists this many columns.
_COLUMNS_SHOWN = 6


class _Overlap(NamedTuple):
    """How many different values each of two columns has, and how many are in both."""

    first: int
    second: int
    shared: int

    @property
    def share(self) -> float:
        return self.shared / (self.first + self.second - self.shared)


def find_end_columns(table: Table, options: Options) -> list[str]:
    """Return the source and target columns: as requested, by their names, or by their values."""
    requested = [
        table.require(name) if name else None
        for name in (options.source_column, options.target_column)
    ]
    usual_pair = _find_usual_pair(table)
    # An unnamed first column holds the row numbers that pandas saves by default.
    has_row_numbers = table.first_column_is_unnamed and len(table.names) > 2
    candidates = usual_pair or table.names[1 if has_row_numbers else 0 :]
    if usual_pair is None and not any(requested):
        candidates = _pair_by_values(table, candidates[:_COLUMNS_EXAMINED])
    guesses = [name for name in candidates if name not in requested]
    source, target = (name or guesses.pop(0) for name in requested)

    if source == target:
        raise FileError(f"{table.name}: the source and the target are both {source!r}.")
    if usual_pair is None and None in requested and _cannot_be_ends(table, source, target):
        raise FileError(
            f"{table.name}: its columns {table.names[:_COLUMNS_SHOWN]} do not look like an edge "
            "list's. Give a node table as --features, or name the --source-column and "
            "--target-column."
        )
    return [source, target]


def check_sides_may_merge(
    table: Table, ends: list[str], ids: pa.Array, endpoints: NDArray[np.int32]
) -> None:
    """Refuse to take customer 7 and product 7 for one node, where that may be what they are."""
    is_declared = any(_BIPARTITE.search(comment) for comment in table.comments)
    if not is_declared and not (table.header and name_different_things(*ends)):
        return
    is_on_side = np.zeros((2, len(ids)), dtype=bool)
    np.put_along_axis(is_on_side, endpoints, True, axis=1)
    is_shared = is_on_side.all(axis=0)
    if not is_shared.any():
        return
    if not is_declared:
        # Numbers coincide by chance. Names seldom do, so many shared ones are the same nodes.
        are_names = not matches(ids, r"^\d+$").all()
        if are_names and is_shared.sum() > MAJORITY * is_on_side.sum(axis=1).min():
            return
        if _reciprocity(endpoints, len(ids)) > _MIN_RECIPROCITY:
            return
    source, target = ends
    example = ids[int(np.argmax(is_shared))].as_py()
    raise FileError(
        f"{table.name}: its columns {source!r} and {target!r} seem to be different kinds of thing, "
        f"and both have the id {example!r}. To keep them apart, give --two-mode source, target or "
        "both, for the side that you want clusters of. If they are the same, give --two-mode no."
    )


def _reciprocity(endpoints: NDArray[np.int32], n_nodes: int) -> float:
    """Return the share of the edges between two nodes that are listed the other way round too."""
    sources, targets = endpoints[:, endpoints[0] != endpoints[1]].astype(np.int64)
    is_returned = np.isin(targets * n_nodes + sources, sources * n_nodes + targets)
    return float(is_returned.mean()) if len(is_returned) else 0.0


def _find_usual_pair(table: Table) -> list[str] | None:
    """Return the two columns with names such as "source" and "target", if there are such."""
    for source_name, target_name in ENDPOINT_NAMES:
        sources = table.columns_called([source_name])
        targets = table.columns_called([target_name])
        if sources and targets:
            return [sources[0], targets[0]]
    return None


def _pair_by_values(table: Table, names: list[str]) -> list[str]:
    """Return the two of `names` that draw on the same ids. In doubt, they are the first two."""
    first_two = names[:2]
    if len(names) == 2 or _sample_shares_ids(table, first_two):
        return first_two

    usable = [name for name in names if _could_hold_ids(table, name)]
    distinct = {name: pa.chunked_array([table[name].unique()]) for name in {*usable, *first_two}}
    edge_ids = [name for name in usable if _identifies_rows(table, name, distinct[name])]
    overlaps = {
        pair: _overlap(distinct[pair[0]], distinct[pair[1]])
        for pair in combinations([name for name in usable if name not in edge_ids], 2)
        if not _are_copies(table, *pair)
    }
    best = _best_pair(table, overlaps)
    if best is not None:
        own = _overlap(distinct[first_two[0]], distinct[first_two[1]])
        other = overlaps[best]
        # Two columns of classes or years overlap too, but have far fewer values than any end.
        # A column with a value for nearly every row is no measure of how many nodes there are.
        counts = [len(distinct[name]) for name in first_two if name in usable]
        repeating = [count for count in counts if count < _NEARLY_UNIQUE * len(table)]
        has_enough_ids = other.shared >= MAJORITY * min(repeating, default=0)
        if first_two[0] in edge_ids:
            has_enough_ids |= are_paired_names(*best)
            is_better = are_paired_names(*best) or other.share > own.share
        else:
            is_better = other.shared > 2 * own.shared
        # A node table may have two columns on one scale, so after "id" the names must agree too.
        may_be_node_table = first_two[0] in table.columns_called(ID_NAMES)
        if has_enough_ids and is_better and (are_paired_names(*best) or not may_be_node_table):
            return list(best)

    # The ends of two-mode data share no ids, so all that is plainly something else is passed over.
    remaining = [name for name in names if not _describes_edges(table, name, edge_ids)]
    if len(remaining) < 2:
        return first_two
    # In "order_id, customer, product", the first only numbers the rows.
    first, second, *others = remaining
    is_own_id = table.header and first in edge_ids and name_different_things(first, second)
    if is_own_id and others and {second, others[0]} <= set(usable):
        return [second, others[0]]
    return [first, second]


def _best_pair(
    table: Table, overlaps: Mapping[tuple[str, str], _Overlap]
) -> tuple[str, str] | None:
    """Return the first of the plausible pairs that share the most ids, if there is one."""
    plausible = [
        pair
        for pair, overlap in overlaps.items()
        if (are_paired_names(*pair) and overlap.shared > 0)
        or (overlap.share >= _MIN_OVERLAP and len(table) >= _MIN_ROWS)
    ]
    return max(plausible, key=lambda pair: overlaps[pair].shared, default=None)


def _sample_shares_ids(table: Table, pair: list[str]) -> bool:
    """Tell whether rows from all over the table show two columns of repeated, shared ids."""
    if len(table) <= _SAMPLE_ROWS or (table.header and is_named_like_edge_id(pair[0])):
        return False
    rows = np.linspace(0, len(table) - 1, _SAMPLE_ROWS).astype(np.int64)
    overlap = _overlap(*(table[name].take(rows) for name in pair))
    enough = max(_MIN_SHARED_IN_SAMPLE, _MIN_SHARE_IN_SAMPLE * min(overlap.first, overlap.second))
    return overlap.shared >= enough and not _counts_upward(table.head(pair[0]))


def _overlap(first: Cells, second: Cells) -> _Overlap:
    _, nodes = number_nodes(*_padded_to_one_length(first, second))
    in_first, in_second = np.unique(nodes[0]), np.unique(nodes[1])
    shared = np.intersect1d(in_first, in_second, assume_unique=True)
    return _Overlap(len(in_first), len(in_second), len(shared))


def _padded_to_one_length(*columns: Cells) -> list[Cells]:
    """Repeat the last cell of each column, until it is as long as the longest."""
    rows = np.arange(max(map(len, columns)))
    return [cells.take(np.minimum(rows, len(cells) - 1)) for cells in columns]


def _could_hold_ids(table: Table, name: str) -> bool:
    """Tell whether a column is mostly filled, and is neither a measurement nor a time."""
    if pa.types.is_nested(table[name].type):
        return False
    if table.header and (simplify_name(name) in WEIGHT_NAMES or is_named_like_time(name)):
        return False
    head = table.head(name)
    return bool((is_missing(head) | matches(head, _FRACTION)).mean() <= MAJORITY)


def _identifies_rows(table: Table, name: str, distinct: Cells) -> bool:
    """Tell whether a column has a value of its own in each row, and seems meant as the row's id."""
    if len(distinct) < len(table):
        return False
    is_named_so = is_named_like_edge_id(name) or simplify_name(name) in ("id", "index")
    return is_named_so or (name == table.names[0] and _counts_upward(table.head(name)))


def _counts_upward(head: Cells) -> bool:
    """Tell whether the cells are whole numbers that rise by one from row to row."""
    if not matches(head, r"^\d{1,18}$").all():
        return False
    return bool((np.diff(np.asarray(head.cast(pa.int64()))) == 1).all())


def _are_copies(table: Table, first: str, second: str) -> bool:
    """Tell whether two columns are mostly equal row by row, which as ends would be all loops."""
    return bool(np.asarray(pc.equal(table.head(first), table.head(second))).mean() > MAJORITY)


def _describes_edges(table: Table, name: str, edge_ids: list[str]) -> bool:
    """Tell whether a column is plainly an edge's id, time or relation."""
    if table.header:
        is_edge_id = name in edge_ids and is_named_like_edge_id(name)
        return is_edge_id or is_named_like_time(name) or simplify_name(name) in RELATION_NAMES
    # Without names, that is one word throughout, between two columns of others.
    if len(table) < _MIN_ROWS or name != table.names[1] or count_distinct(table[name]) > 1:
        return False
    return not any(is_mostly_numbers(table.head(other)) for other in table.names[1:3])


def _cannot_be_ends(table: Table, source: str, target: str) -> bool:
    """Tell whether the supposed ends are rather measurements, or an id and what it describes."""
    if any(matches(table.head(name), _FRACTION).mean() > MAJORITY for name in (source, target)):
        return True
    # The columns "node" and "neighbour" are an edge list after all.
    if source in table.columns_called([*ID_NAMES, "name"]):
        return not table.columns_called(["neighbour", "neighbor"])
    if not table.header or len(table.columns) <= 3 or len(table) < _MIN_ROWS:
        return False
    # Among many columns, two that give only a star or separate pairs are the wrong two.
    if not all(count_distinct(table.head(n)) in (1, len(table.head(n))) for n in (source, target)):
        return False
    overlap = _overlap(table[source], table[target])
    return overlap.shared == 0 and {overlap.first, overlap.second} <= {1, len(table)}
