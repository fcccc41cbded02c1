"""Reading benchmark graphs that come as several files.

Two layouts are known. Deep graph clustering repositories ship ``NAME_adj.npy`` with
``NAME_feat.npy`` and ``NAME_label.npy``. The LINQS group's Cora, CiteSeer and WebKB come as
``NAME.cites`` with ``NAME.content``.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphclust.data.files import File, errors_naming
from graphclust.data.formats.edge_list import from_edge_table
from graphclust.data.formats.matrices import is_adjacency_file, read_matrix_graph
from graphclust.data.ids import find_ids, find_repeats
from graphclust.data.options import Options
from graphclust.data.raw_graph import RawGraph
from graphclust.data.tables import Table, read_table
from graphclust.data.tables.numeric import NumberReader
from graphclust.errors import InputError

_LINQS_OPTIONS = Options(header=False, delimiter=" ")


def read_bundle(bundle: File, options: Options) -> RawGraph | None:
    """Read a folder or zip, or return None if it has neither of the known layouts."""
    members = bundle.members()
    adjacency_files = [file for file in members if is_adjacency_file(file)]
    if len(adjacency_files) > 1:
        listing = ", ".join(map(str, adjacency_files))
        raise InputError(f"It holds several graphs: {listing}. Name one.")
    if adjacency_files:
        return read_matrix_graph(adjacency_files[0], options)
    cites_files = [file for file in members if file.suffix == ".cites"]
    if cites_files:
        return read_linqs(cites_files)
    return None


def read_linqs(files: list[File]) -> RawGraph:
    """Read one or more LINQS pairs of files as one graph. `files` has either file of each pair.

    ``NAME.cites`` is an edge list. Each row of ``NAME.content`` has a node's id, then its features,
    and last its class. A node that is only in the edge list gets zeros for features, and no class.
    """
    content = _read_and_stack(files, ".content")
    cites = _read_and_stack(files, ".cites")
    graph = from_edge_table(cites, _LINQS_OPTIONS)
    id_column, *feature_columns, class_column = content.names
    content_ids = content.text(id_column).combine_chunks()
    repeats = find_repeats(content_ids)
    if len(repeats) > 0:
        problem = f"the id {content_ids[repeats[0]].as_py()!r} is repeated. Keep one row."
        raise content.cell_error(repeats[0], id_column, problem)
    features = _read_features(content, feature_columns)

    assert graph.ids is not None
    ids_without_row = graph.ids.filter(find_ids(graph.ids, among=content_ids) < 0)
    n_without_row = len(ids_without_row)
    if n_without_row == len(graph.ids):
        raise InputError(
            f"No id in {cites.name}, such as {ids_without_row[0]}, is in {content.name}."
        )
    if n_without_row > 0:
        graph.notes.append(f"{n_without_row} linked nodes have no row in {content.name}")
    ids = pa.concat_arrays([content_ids, ids_without_row])
    new_index = find_ids(graph.ids, among=ids)
    return replace(
        graph,
        n_nodes=len(ids),
        sources=new_index[graph.sources],
        targets=new_index[graph.targets],
        ids=ids,
        has_node_order=True,
        features=np.pad(features, ((0, n_without_row), (0, 0))),
        labels=content.text(class_column).to_pylist() + [""] * n_without_row,
    )


def _read_features(content: Table, names: list[str]) -> NDArray[np.float32]:
    """Read these columns of a ``.content`` file, in which every cell must be a number."""
    number_reader = NumberReader(content, decimal=".")
    features = np.zeros((len(content), len(names)), np.float32, order="F")
    for index, name in enumerate(names):
        features[:, index] = number_reader.read(name)
    bad_cells = np.argwhere(np.isnan(features))
    if len(bad_cells) > 0:
        row, index = bad_cells[0]
        cell = content.text(names[index])[row].as_py()
        raise content.cell_error(row, names[index], f"{cell!r} must be a number.")
    return features


def _read_and_stack(files: list[File], suffix: str) -> Table:
    """Read the file with this suffix from each pair, and join the tables end to end."""
    tables: list[Table] = []
    for file in files:
        partner = _sibling_with_suffix(file, suffix)
        with errors_naming(partner):
            table = read_table(partner, "nodes", _LINQS_OPTIONS)
        if tables and len(table.columns) != len(tables[0].columns):
            raise InputError(f"{partner} and {tables[0].name} differ in width. Name one of them.")
        tables.append(table)
    if len(tables) == 1:
        return tables[0]
    columns = [
        pa.chunked_array([chunk for table in tables for chunk in table.columns[index].chunks])
        for index in range(len(tables[0].columns))
    ]
    return Table(", ".join(table.name for table in tables), columns, header=None)


def _sibling_with_suffix(file: File, suffix: str) -> File:
    """Return the file beside `file` that has the same name and this suffix."""
    name = file.uncompressed_name.with_suffix(suffix)
    for sibling in file.siblings():
        if sibling.uncompressed_name == name:
            return sibling
    raise InputError(f"It needs {name} beside it.")
