"""Edge lists and matrices as other programs export them. A wrong guess here would be silent."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from graphclust import InputError, load

N_NODES = 14
NAMES = [f"user {letter}" for letter in "abcdefghijklmn"]
PAIRS = [(node, (node + step) % N_NODES) for step in (1, 3, 4) for node in range(N_NODES)]
WEIGHTS = [1.5 + row for row in range(len(PAIRS))]


def expected(ids, weights=None):
    return {
        tuple(sorted((str(ids[a]), str(ids[b])))): weight
        for (a, b), weight in zip(PAIRS, weights or [1] * len(PAIRS), strict=True)
    }


def rows(template, ids):
    return "".join(
        template.format(row=row + 1, a=ids[a], b=ids[b], time=1600000000 + 7 * row) + "\n"
        for row, (a, b) in enumerate(PAIRS)
    )


def matrix(ids):
    values = np.zeros((N_NODES, N_NODES))
    values[*np.transpose(PAIRS)] = WEIGHTS
    return pd.DataFrame(values + values.T, index=ids, columns=ids)


@pytest.mark.parametrize("ids", [NAMES, range(1, N_NODES + 1)], ids=["names", "numbers"])
@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("call_id,who,whom\n", "{row},{a},{b}"),
        ("when,who,whom\n", "{time},{a},{b}"),
        ("who,how,whom\n", "{a},phones,{b}"),
        ("edge_id,date,from_user,to_user\n", "e{row},2024-03-01,{a},{b}"),
        ("call_id,logged,who,whom\n", "{row},{time},{a},{b}"),
        ("", "{row},{time},{a},{b}"),
        ("", "{row},{a},{b}"),
        ("", "{time}\t{a}\t{b}"),
        ("", "{a}\tknows\t{b}"),
    ],
)
def test_the_ends_are_the_columns_that_share_ids(write, edges_of, header, template, ids):
    dataset = load(write("edges.csv", header + rows(template, ids)))
    assert edges_of(dataset) == expected(ids)


def test_run_says_which_columns_it_took_and_left(write, cli):
    write("edges.csv", "when,who,whom\n" + rows("{time},{a},{b}", NAMES))
    write("nodes.csv", "id,site,age\n" + "".join(f"{n},x,{i * i}\n" for i, n in enumerate(NAMES)))
    result = cli("run", "kmeans", "edges.csv", "--features", "nodes.csv", "-k", 2, "--no-track")
    assert "Edges join the columns 'who' and 'whom'. Their direction is ignored." in result.stderr
    assert "Columns left out: 'when', 'site' (constant)." in result.stderr


@pytest.mark.parametrize("template", ["{a},{b}.0", "{a}.0,{b}", "{a}.00,{b}"])
def test_a_whole_number_is_one_node_with_or_without_decimals(write, edges_of, template):
    ids = range(10, 10 + N_NODES)
    assert edges_of(load(write("e.csv", "from,to\n" + rows(template, ids)))) == expected(ids)


@pytest.mark.parametrize(
    "top", ["0 1\n", "14 42\n", "42 14\n", "# source target\n"], ids=lambda top: top.strip()
)
def test_a_header_or_a_line_of_counts_is_no_edge(write, edges_of, top):
    ids = range(100, 100 + N_NODES) if top == "0 1\n" else range(N_NODES)
    assert edges_of(load(write("edges.txt", top + rows("{a} {b}", ids)))) == expected(ids)


def test_a_first_edge_from_0_to_1_is_kept(write, edges_of):
    ids = range(N_NODES)
    assert edges_of(load(write("edges.txt", rows("{a} {b}", ids)))) == expected(ids)


@pytest.mark.parametrize("ids", [NAMES, list(range(N_NODES)), list(range(101, 101 + N_NODES))])
@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(index_label="name"),
        lambda frame: frame.to_csv(index_label=False, sep="\t"),
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.iloc[:, ::-1].to_csv(),
        lambda frame: frame.replace(0, np.nan).to_csv(),
    ],
    ids=["pandas", "named corner", "R", "no row names", "other order", "blanks"],
)
def test_every_layout_of_a_matrix_gives_the_same_graph(write, edges_of, save, ids):
    assert edges_of(load(write("matrix.csv", save(matrix(ids))))) == expected(ids, WEIGHTS)


def test_the_columns_that_r_names_itself_are_in_the_order_of_the_rows(write, edges_of):
    ids = range(1, N_NODES + 1)
    frame = matrix(ids).add_prefix("V")
    assert edges_of(load(write("matrix.csv", frame.to_csv()))) == expected(ids, WEIGHTS)


def test_a_matrix_may_hold_truth_values(write, edges_of):
    assert edges_of(load(write("matrix.csv", (matrix(NAMES) > 0).to_csv()))) == expected(NAMES)


def test_the_totals_of_a_cross_tabulation_are_no_nodes(write, edges_of):
    sources, targets = np.array(NAMES)[np.transpose(PAIRS)]
    counts = pd.crosstab(sources, targets, margins=True)
    assert edges_of(load(write("counts.csv", counts.to_csv()))) == expected(NAMES)


def test_a_bad_cell_of_a_matrix_is_named(write):
    content = matrix(NAMES).to_csv().replace(",1.5,", ",#DIV/0!,", 1)
    with pytest.raises(InputError, match=r"line 2, column 'user b'.*#DIV/0!"):
        load(write("matrix.csv", content))


def test_a_header_alone_is_no_edge(write):
    with pytest.raises(InputError, match="no rows"):
        load(write("edges.csv", "who,whom,weight\n"))


def test_a_labelled_frame_is_matched_by_name(edges_of):
    shuffled = matrix(NAMES).sample(frac=1, axis=1, random_state=0)
    dataset = load(shuffled)
    assert edges_of(dataset) == expected(NAMES, WEIGHTS)
    assert dataset.ids.tolist() == NAMES


def test_first_id_settles_rows_by_order_when_the_first_node_has_no_edge(write):
    edges = write("edges.txt", "1 2\n2 3\n")
    features = np.arange(4.0)[:, None]
    with pytest.raises(InputError, match="--first-id"):
        load(edges, features)
    for first in (0, 1):
        dataset = load(edges, features, first_id=first)
        values = sp.csr_array(dataset.graph.features).toarray().ravel()
        assert dict(zip(map(int, dataset.ids), values, strict=True)) == {
            first + row: row for row in range(4)
        }


def test_matrix_market_may_have_fortrans_exponents(write, edges_of):
    header = "%%MatrixMarket matrix coordinate real general\n% Dated\n3 3 2\n"
    dataset = load(write("graph.mtx", header + "1 2 1.5D+03\n2 3 2.5d-01\n"))
    assert edges_of(dataset) == {("1", "2"): 1500, ("2", "3"): 0.25}


@pytest.mark.parametrize(
    "content",
    ["from,to,weight\na,b,0.5\nb,c,-0.25\n", ",a,b,c\na,1,0.5,0\nb,0.5,1,-0.25\nc,0,-0.25,1\n"],
    ids=["list", "correlation matrix"],
)
def test_the_advice_on_negative_weights_works(write, edges_of, content):
    file = write("correlations.csv", content)
    with pytest.raises(InputError, match=r"--negative-weights drop.*--negative-weights abs"):
        load(file)
    assert edges_of(load(file, negative_weights="drop")) == {("a", "b"): 0.5}
    assert edges_of(load(file, negative_weights="abs")) == {("a", "b"): 0.5, ("b", "c"): 0.25}


@pytest.mark.parametrize("total", ["Total,,434", ",,434"])
def test_a_row_of_totals_is_never_an_edge(write, total):
    with pytest.raises(InputError, match="the id is empty"):
        load(write("edges.csv", "from,to,weight\n" + rows("{a},{b},{row}", NAMES) + total))
