"""The readers of each file format, and the choice among them by a file's suffix."""

from dataclasses import replace

from graphclust.data.files import File, errors_naming
from graphclust.data.formats.bundles import read_bundle, read_linqs
from graphclust.data.formats.edge_list import from_edge_table
from graphclust.data.formats.in_memory import to_raw_graph
from graphclust.data.formats.libraries import read_anndata
from graphclust.data.formats.matlab import read_matlab
from graphclust.data.formats.matrices import read_array, read_matrix_graph
from graphclust.data.formats.networks import NETWORK_SUFFIXES, read_network
from graphclust.data.formats.npz import read_npz
from graphclust.data.options import Options
from graphclust.data.raw_graph import NodeData, RawGraph
from graphclust.data.tables import read_table
from graphclust.errors import InputError
from graphclust.system.installed import entry_points_of

# A package registers a reader as an entry point in this group, named after its files' suffix.
READERS = "graphclust.readers"
# A message lists at most this many of the files in a folder or zip.
_MEMBERS_SHOWN = 8


def read_graph(file: File, options: Options) -> RawGraph:
    """Read a graph, with any features and labels that its format holds.

    A file whose suffix names no other format is read as an edge list.
    """
    with errors_naming(file):
        if file.is_folder_or_zip:
            return read_bundle(file, options) or read_graph(_only_member(file), options)
        if file.suffix.lstrip(".") in entry_points_of(READERS).names:
            return _read_with_plugin(file, options)
        if file.suffix == ".npz":
            return read_npz(file, options)
        if file.suffix == ".mat":
            return read_matlab(file, options)
        if file.suffix == ".h5ad":
            return read_anndata(file)
        if file.suffix in (".npy", ".mtx"):
            return read_matrix_graph(file, options)
        if file.suffix in (".cites", ".content"):
            return read_linqs([file])
        if file.suffix in NETWORK_SUFFIXES:
            return read_network(file, options)
        return from_edge_table(read_table(file, "edges", options), options)


def read_node_data(file: File, options: Options) -> NodeData:
    """Read a file of features or labels, which is a table or an array."""
    with errors_naming(file):
        if file.is_folder_or_zip:
            content = read_node_data(_only_member(file), options).content
        elif file.suffix in (".npy", ".mtx", ".npz"):
            content = read_array(file)
        else:
            content = read_table(file, "nodes", options)
    return NodeData(str(file), content)


def _read_with_plugin(file: File, options: Options) -> RawGraph:
    """Call the reader that is registered for the file's suffix, and convert what it returns."""
    from graphclust.registry import load_plugin

    reader = load_plugin(file.suffix.lstrip("."), kind="reader", group=READERS)
    with file.unpacked() as path:
        return replace(to_raw_graph(reader(path), options), name=str(file))


def _only_member(bundle: File) -> File:
    """Return the one file in a folder or zip, not counting a README."""
    members = [file for file in bundle.members() if file.uncompressed_name.stem.lower() != "readme"]
    if len(members) != 1 or members[0].suffix == ".zip":
        listing = ", ".join(str(file.uncompressed_name) for file in members[:_MEMBERS_SHOWN])
        raise InputError(
            "A folder or zip must hold NAME_adj.npy, NAME.cites or a single file, and this holds "
            f"{listing or 'nothing'}. Name the file to read, after unpacking it if need be."
        )
    return members[0]
