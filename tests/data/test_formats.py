"""Every file format, and the refusal of files that are malformed or too large."""

import gzip
import io
import shutil
import tracemalloc
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from graphclust import InputError, load
from graphclust.data import limits

# Ids that a parser might convert, split or take for a comment.
AWKWARD_IDS = [
    "007",
    "7",
    "NA",
    "null",
    "1e3",
    "a b",
    "a,b",
    'say "hi"',
    "=x",
    "@y",
    "#z",
    "東京",
    "é",
    "<&>",
]


@st.composite
def networks(draw):
    """Draw a graph with weighted edges, whose nodes have a binary `flag` and a class, `team`."""
    any_id = st.sampled_from(AWKWARD_IDS) | st.from_regex(r"[a-z0-9]{1,4}", fullmatch=True)
    ids = draw(st.lists(any_id, min_size=4, max_size=12, unique=True))
    network = nx.Graph()
    for index, node in enumerate(ids):
        network.add_node(node, flag=index % 2, team=f"t{draw(st.integers(0, 2))}")
    pairs = st.lists(st.sampled_from(ids), min_size=2, max_size=2, unique=True)
    for source, target in draw(st.lists(pairs, min_size=1, max_size=25)):
        # Sixteenths are exact both in a float32 and in four decimal places.
        network.add_edge(source, target, weight=draw(st.integers(1, 9999)) / 16)
    return network


# Each `through_` function saves a network in `folder`, and returns what `load` reads from there.


def through_tables(network, folder, suffix, save_frame, **options):
    edges_path = folder / f"edges.{suffix}"
    nodes_path = folder / f"nodes.{suffix}"
    nodes = pd.DataFrame({"id": node, **row} for node, row in network.nodes(data=True))
    save_frame(nx.to_pandas_edgelist(network), edges_path, index=False, **options)
    save_frame(nodes, nodes_path, index=False, **options)
    return load(edges_path, nodes_path, label_column="team")


def through_network_file(network, folder, suffix, save_network):
    save_network(network, folder / f"g.{suffix}")
    return load(folder / f"g.{suffix}", label_column="team")


def through_arrays(network, folder, layout):
    adjacency = nx.to_scipy_sparse_array(network)
    features_path = folder / "g_feat.npy"
    labels_path = folder / "g_label.npy"
    np.save(folder / "g_adj.npy", adjacency.toarray())
    np.save(features_path, [[flag] for _, flag in network.nodes(data="flag")])
    np.save(labels_path, [team for _, team in network.nodes(data="team")])
    if layout == "zip":
        dataset = load(shutil.make_archive(folder / "g", "zip", folder, "."))
    elif layout == "folder":
        dataset = load(folder)
    elif layout == "mtx":
        scipy.io.mmwrite(folder / "g.mtx", adjacency)
        dataset = load(folder / "g.mtx", features_path, labels_path)
    else:
        sp.save_npz(folder / "g.npz", adjacency)
        dataset = load(folder / "g.npz", features_path, labels_path)

    # Arrays hold no ids, so the nodes come back numbered, and are given their ids again here.
    first_id = 1 if layout == "mtx" else 0
    assert dataset.ids.tolist() == list(range(first_id, first_id + len(network)))
    dataset.ids = np.array(list(network))
    return dataset


def through_linqs(network, folder):
    def quoted(node):
        return '"' + node.replace('"', '""') + '"'

    content = [
        f"{quoted(node)}\t{row['flag']}\t{row['team']}\n" for node, row in network.nodes(data=True)
    ]
    cites = [f"{quoted(source)}\t{quoted(target)}\n" for source, target in network.edges]
    (folder / "g.content").write_text("".join(content), "utf-8")
    (folder / "g.cites").write_text("".join(cites), "utf-8")
    # The format has no weights, so the network that is expected back has none either.
    nx.set_edge_attributes(network, 1, "weight")
    return load(folder / "g.cites")


def through_memory(network, folder):
    return load(network, label_column="team")


through_text = partial(through_tables, save_frame=pd.DataFrame.to_csv)
ROUND_TRIPS = {
    "csv": partial(through_text, suffix="csv"),
    "csv with decimal commas": partial(
        through_text, suffix="csv", sep=";", decimal=",", float_format="%.4f"
    ),
    "tsv.gz": partial(through_text, suffix="tsv.gz", sep="\t"),
    "whitespace": partial(through_text, suffix="txt", sep=" "),
    "parquet": partial(through_tables, suffix="parquet", save_frame=pd.DataFrame.to_parquet),
    "xlsx": partial(through_tables, suffix="xlsx", save_frame=pd.DataFrame.to_excel),
    "gml": partial(through_network_file, suffix="gml", save_network=nx.write_gml),
    "graphml": partial(through_network_file, suffix="graphml", save_network=nx.write_graphml),
    "graphml.gz": partial(through_network_file, suffix="graphml.gz", save_network=nx.write_graphml),
    "gexf": partial(through_network_file, suffix="gexf", save_network=nx.write_gexf),
    "mtx": partial(through_arrays, layout="mtx"),
    "npz": partial(through_arrays, layout="npz"),
    "folder": partial(through_arrays, layout="folder"),
    "zip": partial(through_arrays, layout="zip"),
    "linqs": through_linqs,
    "networkx": through_memory,
}


@pytest.mark.parametrize("name", ROUND_TRIPS)
@settings(max_examples=20)
@given(network=networks())
def test_any_graph_reads_back_the_same(edges_of, name, network):
    if name == "xlsx":
        # pandas would write this id as a formula.
        network = nx.relabel_nodes(network, {"=x": "x="})
    with TemporaryDirectory() as folder:
        dataset = ROUND_TRIPS[name](network, Path(folder))
    assert sorted(dataset.ids) == sorted(network)
    assert edges_of(dataset) == {
        tuple(sorted((source, target))): weight
        for source, target, weight in network.edges(data="weight")
    }
    rows = pd.DataFrame([network.nodes[node] for node in dataset.ids])
    assert sp.csr_array(dataset.graph.features).toarray()[:, 0].tolist() == rows["flag"].tolist()
    if rows["team"].nunique() == 1:
        assert dataset.labels is None
    else:
        assert dataset.labels.tolist() == pd.factorize(rows["team"], sort=True)[0].tolist()


def test_gml_as_other_programs_write_it(write, edges_of):
    nodes = "".join(
        f'node [ id {index} label "{name}" value {index % 2} ]\n'
        for index, name in enumerate("aéüd")
    )
    # The first edge is repeated, and the last has no weight.
    edges = (
        "edge [ source 0 target 1 value 2 ] "
        "edge [ source 0 target 1 value 3 ] "
        "edge [ source 2 target 1 ]"
    )
    dataset = load(write("g.gml", f'Creator "x"\ngraph\n[ directed 1\n{nodes}{edges}\n]'))
    assert edges_of(dataset) == {("a", "é"): 3, ("é", "ü"): 1}
    assert dataset.labels.tolist() == [0, 1, 0, 1]
    assert dataset.graph.features is None
    assert load("g.gml", id_column="id").ids.tolist() == list("0123")


def test_a_matrix_takes_its_ids_from_a_table(write):
    scipy.io.mmwrite("g.mtx", sp.eye_array(3, k=1))
    assert load("g.mtx", write("n.csv", "name,x\nc,1\na,2\nb,4\n")).ids.tolist() == list("cab")
    by_number = load("g.mtx", write("n.csv", "id,x\n2,1\n0,0\n1,0\n"))
    assert by_number.ids.tolist() == [0, 1, 2]
    assert by_number.graph.features[:, 0].tolist() == [0, 0, 1]


def npy_header(shape):
    """Return a .npy file that claims this shape and holds no data."""
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


MTX_HEADER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "g.mtx",
            f"{MTX_HEADER}{10**12} {10**12} 1\n1 2 1\n",
            "1,000,000,000,000 nodes is past the limit",
        ),
        ("g.mtx", f"{MTX_HEADER}9 9 900000000\n1 2 1\n", "more than the file holds"),
        ("g.mtx", f"{MTX_HEADER}3 3 2\n1 2 1\n2 3 -4\n", "from 2 to 3 has the weight -4"),
        ("g.mtx", f"{MTX_HEADER}3 3 2\n1 2 1\n2 7 1\n", "Line 4"),
        ("g.mtx", f"{MTX_HEADER}3 4 1\n1 2 1\n", "square.*--features"),
        ("g.npy", npy_header((10**6, 10**6)), "past the limit"),
        ("g.pkl", "anything", "pickle"),
        ("g.graphml", "<graphml><graph>\n<node></graph>", "line 2"),
        ("g.gml", "graph [ node [ id 0 ] edge [ source 0 target 5 ] ]", "undefined target 5"),
        ("g.parquet", "not parquet at all", "cannot be read"),
        ("g.xlsx", "not a workbook", "damaged"),
        ("g.cites", "a b\n", r"needs g\.content"),
        ("g.csv", "a,b," * 30_000 + "c\n", "columns is past the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_without_allocating_what_it_claims(write, name, content, message):
    write(name, content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=rf"^{name}.*{message}"):
            load(name)
        _, peak_bytes = tracemalloc.get_traced_memory()
        assert peak_bytes < 100e6
    finally:
        tracemalloc.stop()


def test_nothing_is_unpickled():
    class Trap:
        """Creates a file if it is unpickled."""

        def __reduce__(self):
            return Path.touch, (Path("unpickled"),)

    np.save("g_adj.npy", np.eye(2))
    np.save("g_label.npy", np.array([Trap(), Trap()]))
    with pytest.raises(InputError, match=r"g_label\.npy.*pickled"):
        load("g_adj.npy")
    assert not Path("unpickled").exists()


def test_text_that_unpacks_too_far_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "BYTES_ALWAYS_UNPACKED", 2**23)
    rows = b"a,b\n" * 2**22
    with zipfile.ZipFile("g.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("g.csv", rows)
    for name in ("g.zip", write("g.csv.gz", gzip.compress(rows))):
        with pytest.raises(InputError, match="bytes unpacked is past the limit"):
            load(name)
