"""Network files and MATLAB's, in the forms that their many writers produce."""

import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from graphclust import InputError, load

PATH = {("a", "b"): 1, ("b", "c"): 1}
WEIGHTED_PATH = {("a", "b"): 2, ("b", "c"): 0.5}
ADJACENCY = np.array([[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]])


def graphml(body, keys=""):
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{keys}'
        f'<graph edgedefault="undirected">{body}</graph></graphml>'
    )


def gexf(namespace, edge_type=""):
    nodes = "".join(f'<node id="{node}"/>' for node in "abc")
    return (
        f'<gexf xmlns="{namespace}"><graph defaultedgetype="undirected"><nodes>{nodes}</nodes>'
        f'<edges><edge source="a" target="b" {edge_type}/><edge source="b" target="c"/></edges>'
        "</graph></gexf>"
    )


NODES = '<node id="a"/><node id="b"/><node id="c"/>'
EDGES = '<edge source="a" target="b"/><edge source="b" target="c"/>'
PATH_FILES = {
    "nested.graphml": graphml(f'<node id="box"><graph>{NODES}</graph></node>{EDGES}'),
    "mixed.graphml": graphml(NODES + EDGES.replace("/>", ' directed="true"/>', 1)),
    "version-1.3.gexf": gexf("http://gexf.net/1.3"),
    "no-www.gexf": gexf("http://gexf.net/1.2draft"),
    "mixed.gexf": gexf("http://www.gexf.net/1.2draft", 'type="directed"'),
    "lists.net": '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Edgeslist\n2 1 3\n',
    "sections.net": "% Made up\n*Vertices 3\n1 a 0.1 0.2\n2 b\n3 c\n*Arcs\n1 2\n*Edges\n2 3 c Red",
    "proteins.sif": "b binds a c\n",
    "by-position.json": json.dumps(
        {
            "nodes": [{"name": name} for name in "abc"],
            "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}],
        }
    ),
}
WEIGHTED_FILES = {
    "undeclared.graphml": graphml(
        NODES + '<edge source="a" target="b"><data key="weight">2</data></edge>'
        '<edge source="b" target="c"><data key="weight">0.5</data></edge>'
    ),
    "exponents.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 label "b" ] '
    'node [ id 3 label "c" ] edge [ source 1 target 2 weight 2E+0 ] '
    "edge [ source 2 target 3 weight 5e-01 ] ]",
    "matrix.net": "*Vertices 3\n1 a\n2 b\n3 c\n*Matrix\n0 2 0\n2 0 0.5\n0 0.5 0\n",
    "by-id.json": json.dumps(
        {
            "nodes": [{"id": name} for name in "abc"],
            "edges": [
                {"source": "a", "target": "b", "weight": 2},
                {"source": "b", "target": "c", "weight": 0.5},
            ],
        }
    ),
}


@pytest.mark.parametrize("name", PATH_FILES | WEIGHTED_FILES)
def test_every_network_file_gives_the_path(write, edges_of, name):
    dataset = load(write(name, (PATH_FILES | WEIGHTED_FILES)[name]))
    assert dataset.ids.tolist() == list("abc")
    assert edges_of(dataset) == (PATH if name in PATH_FILES else WEIGHTED_PATH)
    assert dataset.graph.n_features == 0


def test_json_with_numbered_ids_is_matched_by_id(write, edges_of):
    nodes = [{"id": 2}, {"id": 0}, {"id": 1}]
    document = {"nodes": nodes, "links": [{"source": 0, "target": 1}]}
    assert edges_of(load(write("graph.json", json.dumps(document)))) == {("0", "1"): 1}


def test_graphml_gives_its_names_and_no_drawing_positions(write, edges_of):
    keys = "".join(
        f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>'
        for name, kind in [("name", "string"), ("x", "double"), ("y", "double"), ("age", "int")]
    )
    nodes = "".join(
        f'<node id="n{row}"><data key="name">{name}</data><data key="x">{row}.5</data>'
        f'<data key="y">{-row}.25</data><data key="age">{20 + row**2}</data></node>'
        for row, name in enumerate("abc")
    )
    edges = '<edge source="n0" target="n1"/><edge source="n1" target="n2"/>'
    file = write("drawn.graphml", graphml(nodes + edges, keys))

    dataset = load(file)
    assert edges_of(dataset) == PATH
    assert [column.name for column in dataset.graph.columns] == ["age"]
    assert load(file, id_column="id").ids.tolist() == ["n0", "n1", "n2"]
    assert load(file, kinds={"x": "numeric"}).graph.n_features == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.json", "[1, 2]", "not node-link JSON"),
        ("stray.net", "*Vertices 2\n*Edges\n1 3\n", "line 3 has a vertex"),
        ("huge.net", "*Vertices 150000000\n", "limit"),
        ("pairs.sif", "a b\n", "line 1 has two cells"),
    ],
)
def test_a_bad_network_file_is_refused_with_its_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        load(write(name, content))


@pytest.mark.parametrize("as_matrix", [np.asarray, sp.csc_array])
def test_matlab_gives_the_graph_features_and_labels(edges_of, as_matrix):
    variables = {"W": as_matrix(ADJACENCY), "fea": np.eye(3), "gnd": [[1], [1], [2]]}
    scipy.io.savemat("graph.mat", variables)
    dataset = load("graph.mat")
    assert edges_of(dataset) == {("1", "2"): 2, ("2", "3"): 0.5}
    assert (dataset.graph.n_features, dataset.labels.tolist()) == (3, [0, 0, 1])


def test_matlabs_several_square_matrices_are_relations():
    scipy.io.savemat("graph.mat", {"cites": ADJACENCY, "shares": 1 - np.eye(3)})
    assert [relation[:2] for relation in load("graph.mat").relations] == [
        ("cites", 2),
        ("shares", 3),
    ]


def test_a_plugin_reads_its_suffix_even_when_compressed(tmp_path, monkeypatch, write, edges_of):
    info = tmp_path / "walks-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: walks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[graphclust.readers]\nwalk = walks:read\n")
    source = "import networkx as nx\ndef read(path): return nx.path_graph(path.read_text().split())"
    write("walks.py", source)
    monkeypatch.syspath_prepend(tmp_path)

    assert edges_of(load(write("one.walk", "a b c"))) == PATH
    assert edges_of(load(write("two.walk.gz", gzip.compress(b"a b c")))) == PATH
