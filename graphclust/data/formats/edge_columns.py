"""Finding and reading the columns that describe edges: their weights, and their relations."""

import numpy as np
import pyarrow as pa

from graphclust.data.edges import NEGATIVE_WEIGHTS_ADVICE
from graphclust.data.options import Options
from graphclust.data.raw_graph import Relations
from graphclust.data.tables import Table
from graphclust.data.tables.column_names import (
    RELATION_NAMES,
    WEIGHT_ENDINGS,
    WEIGHT_NAMES,
    simplify_name,
    words_in,
)
from graphclust.data.tables.numeric import NumberReader, Numbers
from graphclust.data.tables.values import Cells, commonest_spellings, fold_case, matches
from graphclust.errors import InputError

# A date, or a Unix time in anything from seconds (9 or 10 digits) to nanoseconds (19 digits).
_TIMESTAMP = r"^(\d{9,19}(\.\d*)?$|\d+[-/]\d+[-/]\d)"
# A cell that starts with a digit, perhaps after a sign or a currency.
_STARTS_LIKE_NUMBER = r"^\W*\d"
# Gephi's column "Type" says only this of an edge.
_DIRECTION = r"^(un)?directed$|^mutual$|^mixed$"

# A column is taken to be of some form if more than this share of its first cells have it.
MAJORITY = 0.5
# A column with more values than this is not taken for relations unasked. It is a judgement.
MAX_RELATIONS_GUESSED = 20
# Each relation costs a pass over the nodes, so even a column that the user names has a limit.
MAX_RELATIONS = 200


def read_weights(table: Table, name: str, options: Options) -> Numbers:
    """Read a column of edge weights, refusing any that is not a number or is wrongly negative."""
    weights = NumberReader(table, options.decimal, sample_columns=[name]).read(name)
    is_valid = ~np.isnan(weights) if options.negative_weights else weights >= 0
    if not is_valid.all():
        row = np.argmin(is_valid)
        remedy = "Correct it, or give --weight-column none to leave weights out."
        if weights[row] < 0:
            remedy = NEGATIVE_WEIGHTS_ADVICE
        cell = table.text(name)[row].as_py()
        raise table.cell_error(
            row, name, f"the weight {cell!r} is not a number of at least 0. {remedy}"
        )
    return weights


def find_weight_column(table: Table, ends: list[str], options: Options) -> str | None:
    """Return the column of weights: as requested, by its usual name, or by its position."""
    if options.weight_column == "none":
        return None
    if options.weight_column is not None:
        return table.require(options.weight_column)
    unused = _unused_columns(table, ends, options.relation_column, options)

    if not table.header:
        # The column after the ends holds the weights, unless it holds the times of the edges.
        first_end = min(map(table.names.index, ends))
        later = [name for name in unused if table.names.index(name) > first_end]
        if not later:
            return None
        head = table.head(later[0])
        return later[0] if is_mostly_numbers(head) and not matches(head, _TIMESTAMP).all() else None

    for name in table.columns_called(WEIGHT_NAMES):
        if name not in unused:
            continue
        head = table.head(name)
        # A column called "weight" is used unless it is empty, so that bad cells are reported.
        is_plainly_named = simplify_name(name) == "weight" and matches(head, ".").any()
        if is_plainly_named or is_mostly_numbers(head):
            return name

    # A longer name, such as "Edge Weight", will do if no other column has one like it.
    for ending in WEIGHT_ENDINGS:
        names = [name for name in unused if words_in(name)[-1:] == [ending]]
        if len(names) == 1 and is_mostly_numbers(table.head(names[0])):
            return names[0]
    return None


def find_relations(table: Table, ends: list[str], options: Options) -> Relations | None:
    """Return each edge's relation, from the column that is requested or that seems to hold them.

    `ends` are the columns of the edges' ends, if the table has them.
    """
    if options.relation_column == "none":
        return None
    if options.relation_column is not None:
        relations = _read_relations(table, table.require(options.relation_column))
        if len(relations.names) > MAX_RELATIONS:
            raise InputError(
                f"The column {relations.column!r} has {len(relations.names):,} relations, which is "
                f"past the limit of {MAX_RELATIONS}. Give another --relation-column."
            )
        return relations

    unused = _unused_columns(table, ends, options.weight_column, options)
    if table.header:
        candidates = [name for name in table.columns_called(RELATION_NAMES) if name in unused]
    else:
        # Triples are written as node, relation, node.
        first, last = sorted(map(table.names.index, ends))
        between = [name for name in table.names[first:last] if name in unused]
        candidates = [name for name in between if not is_mostly_numbers(table.head(name))]
    for name in candidates:
        if not matches(fold_case(table.head(name)), _DIRECTION).all():
            relations = _read_relations(table, name)
            if 1 < len(relations.names) <= MAX_RELATIONS_GUESSED:
                return relations
    return None


def is_mostly_numbers(text: Cells) -> bool:
    """Tell whether most of the cells start like a number."""
    return bool(matches(text, _STARTS_LIKE_NUMBER).mean() > MAJORITY)


def _unused_columns(
    table: Table, ends: list[str], taken: str | None, options: Options
) -> list[str]:
    """Return the columns that are not ends, are not ignored, and were not requested as `taken`."""
    used = {*ends, *options.ignore, table.find(taken) if taken else None}
    return [name for name in table.names if name not in used]


def _read_relations(table: Table, name: str) -> Relations:
    """Number the relations in the order of their names, whatever their case."""
    encoded = table.text(name).combine_chunks().dictionary_encode()
    spellings = pa.chunked_array([encoded.dictionary])
    _, code_of_spelling = np.unique(fold_case(spellings).to_pylist(), return_inverse=True)
    names = commonest_spellings(spellings, code_of_spelling)
    return Relations(names.tolist(), code_of_spelling[np.asarray(encoded.indices)], column=name)
