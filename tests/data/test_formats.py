import gzip
import io
import shutil
import tracemalloc
import zipfile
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

AWKWARD = [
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
    """Nodes with a binary attribute and a class, and weighted edges."""
    ids = draw(
        st.lists(
            st.sampled_from(AWKWARD) | st.from_regex(r"[a-z0-9]{1,4}", fullmatch=True),
            min_size=4,
            max_size=12,
            unique=True,
        )
    )
    network = nx.Graph()
    for at, node in enumerate(ids):
        network.add_node(node, flag=at % 2, team=f"t{draw(st.integers(0, 2))}")
    pairs = st.lists(st.sampled_from(ids), min_size=2, max_size=2, unique=True)
    for u, v in draw(st.lists(pairs, min_size=1, max_size=25)):
        network.add_edge(u, v, weight=draw(st.integers(1, 9999)) / 16)
    return network


def as_tables(suffix, method, **options):
    def save(network, folder):
        nodes = pd.DataFrame({"id": node, **row} for node, row in network.nodes(data=True))
        for name, frame in (("edges", nx.to_pandas_edgelist(network)), ("nodes", nodes)):
            getattr(frame, method)(folder / f"{name}.{suffix}", index=False, **options)
        return load(folder / f"edges.{suffix}", folder / f"nodes.{suffix}", label_column="team")

    return save


def as_network(suffix):
    def save(network, folder):
        getattr(nx, f"write_{suffix.partition('.')[0]}")(network, folder / f"g.{suffix}")
        return load(folder / f"g.{suffix}", label_column="team")

    return save


def as_arrays(layout):
    def save(network, folder):
        adjacency = nx.to_scipy_sparse_array(network)
        flags, teams = (
            np.array([v for _, v in network.nodes(data=key)]) for key in ("flag", "team")
        )
        for name, array in (
            ("adj", adjacency.toarray()),
            ("feat", flags[:, None]),
            ("label", teams),
        ):
            np.save(folder / f"g_{name}.npy", array)
        if layout == "zip":
            dataset = load(shutil.make_archive(folder / "g", "zip", folder, "."))
        elif layout == "folder":
            dataset = load(folder)
        else:
            (scipy.io.mmwrite if layout == "mtx" else sp.save_npz)(
                folder / f"g.{layout}", adjacency
            )
            dataset = load(folder / f"g.{layout}", folder / "g_feat.npy", folder / "g_label.npy")
        assert dataset.ids.tolist() == [at + (layout == "mtx") for at in range(len(network))]
        dataset.ids = np.array(list(network))
        return dataset

    return save


def as_linqs(network, folder):
    def quoted(node):
        return '"' + node.replace('"', '""') + '"'

    rows = (f"{quoted(n)}\t{row['flag']}\t{row['team']}\n" for n, row in network.nodes(data=True))
    (folder / "g.content").write_text("".join(rows), "utf-8")
    cites = (f"{quoted(u)}\t{quoted(v)}\n" for u, v in network.edges)
    (folder / "g.cites").write_text("".join(cites), "utf-8")
    nx.set_edge_attributes(network, 1, "weight")
    return load(folder / "g.cites")


FORMATS = {
    "csv": as_tables("csv", "to_csv"),
    "csv with decimal commas": as_tables(
        "csv", "to_csv", sep=";", decimal=",", float_format="%.4f"
    ),
    "tsv.gz": as_tables("tsv.gz", "to_csv", sep="\t"),
    "whitespace": as_tables("txt", "to_csv", sep=" "),
    "parquet": as_tables("parquet", "to_parquet"),
    **{suffix: as_network(suffix) for suffix in ("gml", "graphml", "graphml.gz", "gexf")},
    **{layout: as_arrays(layout) for layout in ("mtx", "npz", "folder", "zip")},
    "linqs": as_linqs,
    "xlsx": as_tables("xlsx", "to_excel"),
    "networkx": lambda network, _: load(network, label_column="team"),
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=20)
@given(network=networks())
def test_any_graph_reads_back_the_same(edges_of, name, network):
    if name == "xlsx":
        # pandas would write this id as a formula.
        network = nx.relabel_nodes(network, {"=x": "x="})
    with TemporaryDirectory() as folder:
        dataset = FORMATS[name](network, Path(folder))
    assert sorted(dataset.ids) == sorted(network)
    assert edges_of(dataset) == {tuple(sorted(e[:2])): e[2] for e in network.edges(data="weight")}
    rows = pd.DataFrame([network.nodes[node] for node in dataset.ids])
    assert sp.csr_array(dataset.graph.features).toarray()[:, 0].tolist() == rows["flag"].tolist()
    assert dataset.labels.tolist() == pd.factorize(rows["team"], sort=True)[0].tolist()


def test_gml_as_other_programs_write_it(write, edges_of):
    nodes = "".join(f'node [ id {i} label "{n}" value {i % 2} ]\n' for i, n in enumerate("aéüd"))
    edges = "edge [ source 0 target 1 value 2 ] edge [ source 0 target 1 value 3 ]"
    edges += " edge [ source 2 target 1 ]"
    dataset = load(write("g.gml", f'Creator "x"\ngraph\n[ directed 1\n{nodes}{edges}\n]'))
    assert edges_of(dataset) == {("a", "é"): 3, ("é", "ü"): 1}
    assert (dataset.labels.tolist(), dataset.graph.features) == ([0, 1, 0, 1], None)
    assert load("g.gml", id_column="id").ids.tolist() == list("0123")


def test_a_matrix_takes_its_ids_from_a_table(write):
    scipy.io.mmwrite("g.mtx", sp.eye_array(3, k=1))
    assert load("g.mtx", write("n.csv", "name,x\nc,1\na,2\nb,4\n")).ids.tolist() == list("cab")
    by_number = load("g.mtx", write("n.csv", "id,x\n2,1\n0,0\n1,0\n"))
    assert (by_number.ids.tolist(), by_number.graph.features[:, 0].tolist()) == (
        [0, 1, 2],
        [0, 0, 1],
    )


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "g.mtx",
            f"{BANNER}{10**12} {10**12} 1\n1 2 1\n",
            "1,000,000,000,000 nodes is past the limit",
        ),
        ("g.mtx", f"{BANNER}9 9 900000000\n1 2 1\n", "more than the file holds"),
        ("g.mtx", f"{BANNER}3 3 2\n1 2 1\n2 3 -4\n", "from 2 to 3 has the weight -4"),
        ("g.mtx", f"{BANNER}3 3 2\n1 2 1\n2 7 1\n", "Line 4"),
        ("g.mtx", f"{BANNER}3 4 1\n1 2 1\n", "square.*--features"),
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
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_nothing_is_unpickled():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    np.save("g_adj.npy", np.eye(2))
    np.save("g_label.npy", np.array([Trap(), Trap()]))
    with pytest.raises(InputError, match=r"g_label\.npy.*pickled"):
        load("g_adj.npy")
    assert not Path("sprung").exists()


def test_text_that_unpacks_too_far_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**23)
    rows = b"a,b\n" * 2**22
    with zipfile.ZipFile("g.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("g.csv", rows)
    for name in ("g.zip", write("g.csv.gz", gzip.compress(rows))):
        with pytest.raises(InputError, match="bytes unpacked is past the limit"):
            load(name)
