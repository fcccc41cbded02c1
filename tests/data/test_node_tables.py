import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphclust import InputError, load

IDS = [f"n{i:02}" for i in range(12)]
NUMBERS = [1250.5, -3.25, 0.5, 7, 12, 2000, -40, 8, 9.75, 1, 64, 3]


@pytest.fixture
def ring(write):
    return write("edges.csv", "".join(f"{a},{b}\n" for a, b in nx.cycle_graph(IDS).edges))


@pytest.fixture
def with_columns(ring):
    def read(columns, sep=",", **options):
        pd.DataFrame({"id": IDS, **columns}).to_csv("nodes.csv", index=False, sep=sep)
        return load(ring, "nodes.csv", **options)

    return read


def dense(dataset):
    return sp.csr_array(dataset.graph.features).toarray()


def roles(dataset):
    return {role.column: role.role for role in dataset.roles if role.file == "nodes.csv"}


def test_rows_are_joined_by_id_whatever_their_order(ring):
    table = pd.DataFrame({"x": NUMBERS, "who": IDS})
    table.sample(frac=1, random_state=0).to_csv("nodes.csv", index=False)
    dataset = load(ring, "nodes.csv")
    assert dataset.ids.tolist() == IDS
    np.testing.assert_allclose(
        dense(dataset)[:, 0], (table.x - table.x.mean()) / table.x.std(ddof=0), 1e-5
    )


def test_nodes_need_be_in_only_one_of_the_files(write):
    edges, nodes = write("e.csv", "a,b\nb,c\nc,d\n"), "id,x\nz,1\nb,2\na,6\nd,3\nb,2\nTotal,12\n"
    found = load(edges, write("n.csv", nodes))
    assert found.ids.tolist() == list("abcdz")
    assert (found.describe()["isolated"], dense(found)[2, 0]) == (1, 0)
    assert len(found.notes) == 4


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: f"{x:e}",
        lambda x: f"{x:,}",
        lambda x: f"{x}".replace(".", ","),
        lambda x: f"{x:_}".replace(".", ",").replace("_", "."),
        lambda x: f"{x:_}".replace(".", ",").replace("_", "\xa0"),
        lambda x: f" {x} kg".replace("-", "−"),
        lambda x: f"(${-x:,})" if x < 0 else f"${x:,}",
        lambda x: f"{x * 1e30}",
    ],
)
def test_numbers_mean_the_same_in_any_notation_or_unit(with_columns, spell):
    expected = dense(with_columns({"x": NUMBERS}))
    found = with_columns({"x": list(map(spell, NUMBERS))}, sep=";")
    np.testing.assert_allclose(dense(found), expected, atol=1e-6)
    assert not found.notes


def test_each_kind_of_column_is_told_apart_and_weighs_about_the_same(with_columns):
    topics = ["the cat sat on a mat", "shares fell as rates rose"]
    dataset = with_columns(
        {
            "name": [f"Ann Lee Mae Smith{i}" for i in range(12)],
            "sku": [f"AB-{i}" for i in range(12)],
            "row": range(1, 13),
            "revenue": np.array(NUMBERS) * 1e6,
            "colour": ["red", "Red", " blue", "", "blue", "red"] * 2,
            "postcode": [10115, 80331] * 6,
            "area": ["01", "02", "30"] * 4,
            "joined": [f"{day + 10}/01/2020" for day in range(12)],
            "about": [f"{topics[i % 2]} {i}" for i in range(12)],
            "country": "NA",
            "blank": "",
        }
    )
    used = {name: role for name, role in roles(dataset).items() if "unused" not in role}
    assert used == {
        "id": "id",
        "revenue": "numeric",
        **dict.fromkeys(["colour", "postcode", "area"], "categorical"),
        "joined": "date",
        "about": "text",
    }
    sources = [column.source for column in dataset.graph.columns]
    assert pd.Series(dense(dataset).var(axis=0)).groupby(sources).sum().between(0.4, 1.01).all()
    assert [c.name for c in dataset.graph.columns if c.source == "colour"] == [
        "colour=blue",
        "colour=red",
    ]


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y-%m-%dT%H:%MZ"]
)
def test_dates_mean_the_same_in_any_layout(with_columns, layout):
    days = pd.date_range("2020-01-01", periods=12, freq="17D")
    expected = dense(with_columns({"day": days}))
    np.testing.assert_allclose(dense(with_columns({"day": days.strftime(layout)})), expected, 1e-5)


def test_odd_cells_among_numbers_count_as_empty_and_are_reported(with_columns):
    odd = with_columns({"x": [*NUMBERS[:9], "about 3", "#DIV/0!", "n/a"]})
    assert np.array_equal(dense(odd), dense(with_columns({"x": [*NUMBERS[:9], "", "", ""]})))
    assert "mixed kinds: 2 cells" in odd.notes[0] and "'about 3' on line 11" in odd.notes[0]


def test_options_overrule_the_guesses(with_columns):
    columns = {
        "floor": [1, 2, 3] * 4,
        "x": NUMBERS,
        "day": [f"0{i % 9 + 1}/02/2020" for i in range(12)],
    }
    with pytest.raises(InputError, match=r"line 2, column 'day'.*'01/02/2020'.*--kind"):
        with_columns(columns)
    kinds = {"Floor": "categorical", "day": "date:%d/%m/%Y"}
    found = roles(with_columns(columns, kinds=kinds, ignore=["x"]))
    assert found == {"id": "id", "floor": "categorical", "x": "unused: ignored", "day": "date"}
    with pytest.raises(InputError, match="Did you mean 'floor'"):
        with_columns(columns, ignore=["flor"])


def test_a_label_column_never_reaches_the_features(with_columns, ring, write):
    plain, teams = with_columns({"x": NUMBERS}).graph.fingerprint, ["a", "b", "", "B"] * 3
    found = [
        with_columns({"x": NUMBERS, "Class": teams}),
        with_columns({"x": NUMBERS, "team": teams}, label_column="team"),
        load(ring, "nodes.csv", "nodes.csv", label_column="team"),
    ]
    pd.DataFrame({"node": IDS, "team": teams})[::-1].to_csv("labels.csv", index=False)
    found.append(load(ring, "nodes.csv", "labels.csv"))
    for dataset in found:
        assert dataset.graph.fingerprint == plain
        assert dataset.labels.tolist() == [0, 1, -1, 1] * 3
    partial = load(ring, labels=write("some.txt", "n03 x\nn01 y\nstranger x\n"))
    assert (partial.ids.tolist(), partial.labels[:4].tolist()) == (IDS, [-1, 1, -1, 0])


def test_gephis_label_is_a_name(with_columns):
    dataset = with_columns({"Label": [f"Node {i}" for i in IDS], "x": NUMBERS})
    assert (dataset.labels, dataset.graph.n_features) == (None, 1)


def test_a_table_alone_gets_a_nearest_neighbour_graph(write, edges_of):
    table = write("nodes.csv", "name,x\nd,10\na,1\nc,11.5\nb,2\n")
    assert edges_of(load(features=table, knn=1)) == {("a", "b"): 1, ("c", "d"): 1}


@pytest.mark.parametrize("first", [0, 1])
def test_rows_without_ids_follow_the_nodes_numbers(write, first):
    edges = write("e.txt", "".join(f"{a + first} {b + first}\n" for a, b in [(3, 0), (0, 1)]))
    np.save("x.npy", np.arange(4.0)[:, None] + 5)
    dataset = load(edges, "x.npy", write("y.txt", "0\n0\n1\n1\n"))
    assert dataset.ids.tolist() == [str(first + i) for i in range(4)]
    assert (dense(dataset)[:, 0].tolist(), dataset.labels.tolist()) == ([5, 6, 7, 8], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,x\n1,5\n2,6\n", r"no id.*'1'.*'n00'"),
        ("id,x\nn00,1\nn01,2\nn00,3\n", r"line 4.*'n00' has '3' here and '1' on line 2"),
        ("id,x\nn00,1\n,2\nn01,3\n", r"line 3.*id is empty"),
        ("id,x\nn00,1\nN01,2\n", r"line 3.*'N01'.*'n01'"),
        ("x,y\n" + "1.5,2\n" * 12, "no ids"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(ring, write, table, message):
    with pytest.raises(InputError, match=rf"^nodes\.csv.*{message}"):
        load(ring, write("nodes.csv", table))


def test_python_objects_keep_their_ids(edges_of):
    edges = pd.DataFrame({"u": [30, 10], "v": [10, 20], "weight": [2.0, 3.0]})
    nodes = pd.DataFrame({"x": [1.0, 2.0, 4.0]}, index=[20, 30, 10])
    network = nx.from_pandas_edgelist(edges, "u", "v", "weight")
    for graph in (edges, network, nx.to_pandas_adjacency(network)):
        dataset = load(graph, nodes, {10: "a", 30: "b"})
        assert edges_of(dataset) == {("10", "30"): 2, ("10", "20"): 3}
        assert dataset.ids[np.argsort(dense(dataset)[:, 0])].tolist() == [20, 30, 10]
        assert dict(zip(dataset.ids, dataset.labels, strict=True)) == {10: 0, 20: -1, 30: 1}
    with pytest.raises(InputError, match="not in order"):
        load(nx.Graph([(2, 0), (0, 1)]), np.eye(3))


@pytest.mark.parametrize(
    "table",
    [
        ",colour\nz,red\na,red\nb,blue\nc,blue\n",
        "z,red\na,red\nb,blue\nc,blue\n",
        '"colour" "kind"\n"z" "red" "k"\n"a" "red" "k"\n"b" "blue" "k"\n"c" "blue" "k"\n',
    ],
    ids=["pandas", "no header", "R"],
)
def test_the_id_column_needs_no_name(write, table):
    dataset = load(write("e.csv", "a,b\nb,c\n"), write("n.csv", table))
    assert (dataset.ids.tolist(), dense(dataset)[:, 1].tolist()) == (list("abcz"), [1, 0, 0, 1])


def test_a_column_of_vectors_keeps_its_shape():
    vectors = np.random.default_rng(0).normal(size=(12, 3)) * [1, 10, 100]
    found = dense(load(features=pd.DataFrame({"id": IDS, "embedding": list(vectors)})))
    np.testing.assert_allclose(
        found * np.sqrt(vectors.var(0).sum()), vectors - vectors.mean(0), 1e-5
    )
