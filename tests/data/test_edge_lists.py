"""Edge lists as people and programs save them."""

import bz2
import gzip
import lzma
import zipfile

import openpyxl
import pytest

from graphclust import InputError, load

# Most files here hold the path a-b-c-d, whose edges should be read as one of these.
UNWEIGHTED = {("a", "b"): 1, ("b", "c"): 1, ("c", "d"): 1}
WEIGHTED = {("a", "b"): 0.5, ("b", "c"): 2, ("c", "d"): 1250}

CLEAN_CSV = "source,target\na,b\nb,c\nc,d\n"
WAYS_OF_SAVING = {
    "plain": CLEAN_CSV,
    "no header or final newline": "a,b\nb,c\nc,d",
    "spaces": "a b\nb c\nc d\n",
    "uneven spaces and tabs": "  a   b \n b\tc\n\nc  d\n",
    "SNAP comments": "# A graph, undirected\n# FromNodeId\tToNodeId\na\tb\nb\tc\n# more\nc\td\n",
    "KONECT comments": "% sym unweighted\n% 3 4 4\na b\nb c\nc d\n",
    "header after a hash": "#source,target\na,b\nb,c\nc,d\n",
    "Excel export": "\ufeffExport of March\r\n\r\nsource;target\r\na;b\r\nb;c\r\nc;d\r\n;\r\n",
    "titles padded with delimiters": "Export;\nMade:;today\n;\nFrom;To\na;b\nb;c\nc;d\n",
    "Excel's delimiter hint": "sep=|\nsource|target\na|b\nb|c\nc|d\n",
    "carriage returns": "source,target\ra,b\rb,c\r \rc,d\r",
    "spaces before quotes": '"source", "target"\n"a", "b"\n"b", "c"\n"c", "d"\n',
    "trailing delimiters": "source,target,\na,b,\nb,c,\nc,d,\n",
    "trailing delimiters except in the header": "source,target\na,b,\nb,c,\nc,d,\n",
    "ends among other columns": "Id,Type,Target,Source\n0,x,b,a\n1,x,c,b\n2,x,d,c\n",
    "pandas index": ",user_a,user_b\n0,a,b\n1,b,c\n2,c,d\n",
    "R row names": '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "d"\n',
    "unusual names": "employee,manager\na,b\nb,c\nc,d\n",
    "repeated header": "source,target\na,b\nsource,target\nb,c\nc,d\n",
    "first edge has empty cells": "a,b,,,\nb,c,x,1,z\nc,d,x,2,z\n",
    "networkx attributes": "a b {}\nb c {}\nc d {}\n",
    "timestamps": "a b 1600000000\nb c 1600000050\nc d 1600000099\n",
    "repeats and a loop": "source,target\na,b\nb,a\na,b\nb,c\nc,c\nc,d\n",
    "adjacency matrix": ",a,b,c,d\na,0,1,0,0\nb,1,0,1,0\nc,0,1,0,1\nd,0,0,1,0\n",
    "UTF-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
def test_every_way_of_saving_a_list_gives_the_same_graph(write, edges_of, way):
    dataset = load(write("edges.txt", WAYS_OF_SAVING[way]))
    assert dataset.ids.tolist() == list("abcd")
    assert edges_of(dataset) == UNWEIGHTED


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a b 0.5\nb c 2\nc d 1.25e3\n", {}),
        ("from;to;weight\na;b;0,5\nb;c;2\nc;d;1.250\n", {}),
        ('from,to,weight\na,b,$0.50\nb,c,$2\nc,d,"$1,250"\n', {}),
        ("a b {'weight': 0.5}\nb c {'x': 1, 'weight': 2}\nc d {'weight': 1250}\n", {}),
        ("from,to,weight\na,b,0.5\nb,a,0.25\nb,c,2\nc,d,1250\na,d,0\n", {}),
        ("from,to,weight\na,b,0.25\nb,a,0.25\nb,c,2\nc,d,1250\n", {"repeats": "sum"}),
        (
            "kg,x,note,y\n0.5,a,,b\n2,b,,c\n1250,c,,d\n",
            {"source_column": "X", "target_column": "4", "weight_column": "kg"},
        ),
    ],
)
def test_every_way_of_writing_weights_gives_the_same_graph(write, edges_of, content, options):
    assert edges_of(load(write("edges.csv", content), **options)) == WEIGHTED


@pytest.mark.parametrize(("suffix", "compression"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_a_compressed_list_is_read_unless_it_is_truncated(write, edges_of, suffix, compression):
    packed = compression.compress(CLEAN_CSV.encode())
    assert edges_of(load(write(f"e [1].csv.{suffix}", packed))) == UNWEIGHTED
    with pytest.raises(InputError, match=rf"cut\.csv\.{suffix} is damaged"):
        load(write(f"cut.csv.{suffix}", packed[:-9]))


def test_a_zip_of_one_list_is_read_despite_hidden_files(edges_of):
    with zipfile.ZipFile("edges.zip", "w") as archive:
        archive.writestr("export/edges.csv", CLEAN_CSV)
        archive.writestr("__MACOSX/export/._edges.csv", "junk")
    assert edges_of(load("edges.zip")) == UNWEIGHTED


def test_a_workbook_with_titles_and_a_sheet_of_nodes(edges_of):
    book = openpyxl.Workbook()
    sheets = {
        "Read me": [["Made by", "hand"], ["In", "March"]],
        "Edges": [["Links"], [], ["from", "to"], [1, 2], [2.0, "007"]],
        "Nodes": [["id", "height"], ["007", 1.5], [1, 1.25], [2, None]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            # The tables start in the second column.
            sheet.append([None, *row])
    book.save("book.xlsx")
    for dataset in (load("book.xlsx"), load("book.xlsx#Edges", "book.xlsx#Nodes")):
        assert edges_of(dataset) == {("1", "2"): 1, ("007", "2"): 1}
        assert dataset.graph.n_features == 1
    with pytest.raises(InputError, match="Did you mean 'Edges'"):
        load("book.xlsx#Edgs")


def test_ids_stay_as_they_were_typed(write):
    ids = ["007", "7", "7.0", "NA", "null", "1e3", "#tag", "東京", "a,b", "Zürich"]
    # This is the last id again, with its accent stored as a character of its own.
    decomposed = "Zu\u0308rich"
    rows = "".join(f'"{node}",hub\n' for node in [*ids, decomposed])
    assert sorted(load(write("e.csv", f"source,target\n{rows}")).ids) == sorted([*ids, "hub"])


def test_the_order_of_the_rows_changes_nothing(write):
    first = load(write("1.txt", "10 2\n2 3\n"))
    second = load(write("2.txt", "3 2\n2 10\n"))
    assert first.ids.tolist() == second.ids.tolist() == ["2", "3", "10"]
    assert first.graph.fingerprint == second.graph.fingerprint


@pytest.mark.parametrize("prefix", ["", "n", "item", "#"])
def test_an_isolated_pair_on_the_first_line_is_not_taken_for_a_header(write, prefix):
    rows = [f"{prefix}{i},{prefix}{i + 1}\n" for i in (8, 0, 1, 2)]
    assert load(write("e.csv", "".join(rows))).graph.n_edges == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n\n", "empty"),
        ("source,target\n", "empty"),
        ("Title\n\nfrom,to,weight\na,b,1\n\nb,c,-3\n", r"line 6, column 'weight'.*'-3'.*drop"),
        ("from,to,weight\na,b,1\nb,c,2\nc,d,high\n", r"line 4.*'high'"),
        ("from,to,weight\na,b,1\nb,c,\n", r"line 3.*''"),
        ("from,to,weight\na,b,inf\nb,c,1\n", r"line 2.*'inf'"),
        ("from,to,weight\na,b,1e60\nb,c,1\n", r"from a to b.*1e\+60"),
        ("from;to;weight\na;b;1,250\nb;c;3\n", r"line 2.*'1,250'.*--decimal"),
        ("from,to\na,b\nb,\nc,d\n", r"line 3, column 'to'.*empty"),
        ("from,to\na,b\nb,c\nc,d,e\nd,e\n", r"line 4 has 3 cells.*'c,d,e'"),
        ("1 2\n2 3 0.5\n3 1 2\n", r"line 1 has 2 cells"),
        ("from,to\na,b\nb,c\nd", r"line 4 has 1 cells"),
        ('from,to\na,b\nb,"c\nc,d\nd,e\n', r"line 3.*never closed"),
        ("from,to\na,b\nb,Zürich\n".encode("cp1252"), r"line 3.*rich.*--encoding"),
        ("id,x,y\na,0.5,1\nb,0.25,2\n", "--features"),
        ("a\nb\nc\n", "one column"),
        ("ann,bo\ncy,di\ned,flo\n", r"line 1.*--header or --no-header"),
    ],
)
def test_a_bad_list_gives_its_name_the_place_the_value_and_the_remedy(write, content, message):
    with pytest.raises(InputError, match=rf"^bad\.csv.*{message}"):
        load(write("bad.csv", content))


def test_options_resolve_what_is_ambiguous(write, edges_of):
    path = write("e.csv", "Zürich;b;1,250\nc;d;3\n".encode("cp1252"))
    dataset = load(path, encoding="windows-1252", decimal=",", header=False, delimiter=";")
    assert edges_of(dataset) == {("Zürich", "b"): 1.25, ("c", "d"): 3}
    assert not load(write("w.csv", "a,b,-1\nb,c,2\n"), weight_column="none").graph.weighted


@pytest.mark.parametrize(
    "ids",
    [
        ["0", "1", "10"],
        ["7", "007", "00"],
        ["5", "123456789012345678", "123456789012345679"],
        ["5", "9999999999999999998", "9999999999999999999"],
    ],
)
def test_ids_of_digits_alone_keep_their_spelling(write, edges_of, ids):
    first, second, third = ids
    dataset = load(write("digits.csv", f"source,target\n{first},{second}\n{second},{third}\n"))
    assert {frozenset(edge) for edge in edges_of(dataset)} == {
        frozenset([first, second]),
        frozenset([second, third]),
    }
