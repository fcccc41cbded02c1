"""Parsing network files into networkx graphs: GML, GraphML, GEXF, node-link JSON, Pajek and SIF.

networkx parses the first four. It keeps to narrow forms of them, so each file is first rewritten in
such a form. It has no reader for SIF, and its reader for Pajek loses the sections of a file that
has several.
"""

import io
import json
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import networkx as nx

from graphclust.data.files import File
from graphclust.data.limits import MAX_UNLISTED_VERTICES, check_limit
from graphclust.data.options import Options
from graphclust.errors import InputError

_GEXF_NAMESPACE = "http://www.gexf.net/1.2draft"
# A GML string, which is left as it is; a key with unusual characters; or a number such as 9e-05,
# which networkx would read as 9.
_GML_TOKEN = re.compile(
    r'"[^"]*"|(?<!\S)(?P<key>[A-Za-z_][^\s\[\]"]*)|(?<![\w.])(?P<digits>\d+)(?=[eE][-+]?\d)'
)
_PAJEK_WORD = re.compile(r'"([^"]*)"|(\S+)')


class Network(NamedTuple):
    """A parsed file, and any attribute of its nodes that holds the ids which people know."""

    graph: Any
    id_attribute: str | None = None


def parse_network(file: File, options: Options) -> Network:
    """Parse a file, in the format that its suffix names."""
    # networkx warns about parts of these formats that are not used here, such as ports.
    with warnings.catch_warnings(action="ignore"):
        return _PARSERS[file.suffix](file, options)


def _parse_gml(file: File, options: Options) -> Network:
    """Parse GML. Its nodes' labels are the ids if all have one and no two are the same."""

    def plain_token(token: re.Match[str]) -> str:
        if token["key"]:
            return re.sub(r"\W+", "_", token["key"]).strip("_") or "key"
        return f"{token['digits']}.0" if token["digits"] else token[0]

    # networkx takes ASCII only, and refuses a repeated edge unless the graph is a multigraph.
    text = _text(file, options).encode("ascii", "xmlcharrefreplace").decode()
    text = re.sub(
        r"\bgraph\s*\[", r"\g<0> multigraph 1 ", _GML_TOKEN.sub(plain_token, text), count=1
    )
    graph = nx.parse_gml(text, label=None)
    for node, attributes in graph.nodes(data=True):
        attributes["id"] = node
        # Mark Newman's collection of networks keeps the known groups in the attribute "value".
        if options.label_column is None and attributes.keys() <= {"id", "label", "value"}:
            attributes["class"] = attributes.pop("value", None)
    return Network(graph, _unique_attribute(graph, ["label", "name"]) or "id")


def _parse_graphml(file: File, options: Options) -> Network:
    """Parse GraphML. Ids that a program made up, n0, n1 and so on, give way to declared names."""
    root = _xml(file)
    namespace = root.tag.removesuffix("graphml")
    declared = {key.get("id") for key in root.iter(f"{namespace}key")}
    undeclared = {data.get("key", "") for data in root.iter(f"{namespace}data")} - declared
    for key in sorted(undeclared):
        root.insert(0, ElementTree.Element(f"{namespace}key", {"id": key, "attr.name": key}))
    for top_graph in root.findall(f"{namespace}graph"):
        _flatten(top_graph, namespace)
    if len(root.findall(f"{namespace}graph")) > 1:
        raise InputError("It holds several graphs. Save each in a file of its own.")

    graph = nx.read_graphml(io.BytesIO(ElementTree.tostring(root)), force_multigraph=True)
    if not all(re.fullmatch(r"n\d+(::n\d+)*", node) for node in graph):
        return Network(graph)
    names = [name for name in ("name", "label") if name not in undeclared]
    id_attribute = _unique_attribute(graph, names)
    if id_attribute is not None:
        # This lets `--id-column id` ask for the file's own ids.
        for node, attributes in graph.nodes(data=True):
            attributes.setdefault("id", node)
    return Network(graph, id_attribute)


def _flatten(graph: ElementTree.Element, namespace: str) -> None:
    """Move the nodes and edges of nested graphs into `graph`, and give its edges one direction."""
    nodes = list(graph.iter(f"{namespace}node"))
    edges = list(graph.iter(f"{namespace}edge"))
    is_directed = any(inner.get("edgedefault") == "directed" for inner in graph.iter(graph.tag))
    for edge in edges:
        is_directed |= edge.attrib.pop("directed", "") == "true"
        # Two edges of one pair with the same id would be taken for one.
        edge.attrib.pop("id", None)
    linked = {edge.get(end) for edge in edges for end in ("source", "target")}
    kept = []
    for node in nodes:
        inner_graphs = node.findall(graph.tag)
        node[:] = [child for child in node if child not in inner_graphs]
        node.attrib.pop("yfiles.foldertype", None)
        # A box that is only drawn around other nodes is not one itself.
        if not inner_graphs or node.get("id") in linked:
            kept.append(node)
    others = [child for child in graph if child.tag not in (f"{namespace}node", f"{namespace}edge")]
    graph[:] = [*others, *kept, *edges]
    graph.set("edgedefault", "directed" if is_directed else "undirected")


def _parse_gexf(file: File, options: Options) -> Network:
    """Parse GEXF, under any of the namespaces that its versions and writers have used."""
    root = _xml(file)
    for element in root.iter():
        is_drawing = "/viz}" in element.tag
        name = element.tag.rpartition("}")[2]
        element.tag = f"{{{_GEXF_NAMESPACE}{'/viz' if is_drawing else ''}}}{name}"
    for graph in root.iter(f"{{{_GEXF_NAMESPACE}}}graph"):
        edges = graph.iter(f"{{{_GEXF_NAMESPACE}}}edge")
        if "directed" in [edge.attrib.pop("type", None) for edge in edges]:
            graph.set("defaultedgetype", "directed")
    return Network(nx.read_gexf(io.BytesIO(ElementTree.tostring(root))))


def _parse_json(file: File, options: Options) -> Network:
    """Parse node-link JSON, as networkx and D3 write it."""
    document = json.loads(_text(file, options))
    keys = document.keys() if isinstance(document, dict) else set()
    edges_key = "links" if "links" in keys else "edges"
    if not keys >= {"nodes", edges_key}:
        raise InputError('It is not node-link JSON, which has "nodes", and "links" or "edges".')
    ids = [node.get("id", position) for position, node in enumerate(document["nodes"])]
    known = set(map(str, ids))
    edges = document[edges_key]
    ends = [edge[end] for edge in edges for end in ("source", "target")]
    # D3 refers to a node by its position in the list, unless it is told to use ids.
    by_position = all(isinstance(end, int) and str(end) not in known for end in ends)
    for edge in edges:
        edge.pop("key", None)
        for end in ("source", "target"):
            edge[end] = str(ids[edge[end]] if by_position else edge[end])
    has_ids = any("id" in node for node in document["nodes"])
    nodes = [node | {"id": str(id_)} for node, id_ in zip(document["nodes"], ids, strict=True)]
    plain = {"directed": document.get("directed", False), "nodes": nodes, "edges": edges}
    graph = nx.node_link_graph(plain, multigraph=True, edges="edges")
    return Network(graph, None if has_ids else _unique_attribute(graph, ["name", "label"]))


def _parse_pajek(file: File, options: Options) -> Network:
    """Parse Pajek's vertices, and any sections of edges, arcs, their lists, or a matrix."""
    graph = nx.MultiDiGraph()
    section = ""
    edge_attributes: dict[str, Any] = {}
    has_arcs = False
    row = 0
    for number, line in enumerate(_text(file, options).splitlines(), start=1):
        words = [quoted or bare for quoted, bare in _PAJEK_WORD.findall(line)]
        if not words or words[0].startswith("%"):
            continue
        if words[0].startswith("*"):
            section, row = words[0].lower(), 0
            if section == "*vertices":
                _add_pajek_vertices(graph, words, size_of_file=file.path.stat().st_size)
            # A section may name its relation, as in: *Arcs :2 "likes".
            edge_attributes = {"relation": words[-1]} if len(words) > 1 else {}
            continue
        if section == "*vertices":
            graph.nodes[int(words[0])]["label"] = words[1] if len(words) > 1 else words[0]
            continue
        row += 1
        if section in ("*edges", "*arcs"):
            source, weights = int(words[0]), {int(words[1]): words[2] if len(words) > 2 else "1"}
        elif section in ("*edgeslist", "*arcslist"):
            source, weights = int(words[0]), dict.fromkeys(map(int, words[1:]), "1")
        elif section == "*matrix":
            # The columns of a two-mode matrix are the last of the vertices.
            first = len(graph) - len(words) + 1
            source, weights = row, {j: w for j, w in enumerate(words, first) if float(w) != 0}
        else:
            raise InputError(f"line {number} is in no section of vertices, edges or arcs.")
        if not all(node in graph for node in (source, *weights)):
            raise InputError(f"line {number} has a vertex that *Vertices does not count.")
        has_arcs |= section.startswith("*arcs")
        for target, weight in weights.items():
            # A word such as "c" in place of the weight starts the settings for drawing the edge.
            weight = "1" if weight.isalpha() else weight
            graph.add_edge(source, target, weight=weight, **edge_attributes)
    id_attribute = _unique_attribute(graph, ["label"])
    return Network(graph if has_arcs else _undirected(graph), id_attribute)


def _add_pajek_vertices(graph: Any, words: list[str], size_of_file: int) -> None:
    """Add the vertices that a line such as ``*Vertices 9 4`` counts. The 4 are one of two sides."""
    n_nodes = int(words[1])
    # Each vertex costs memory although it need have no line, so a tiny file cannot claim millions.
    check_limit("nodes", n_nodes, limit=MAX_UNLISTED_VERTICES + size_of_file)
    graph.add_nodes_from(range(1, n_nodes + 1))
    if len(words) > 2:
        sides = {node: int(node > int(words[2])) for node in graph}
        nx.set_node_attributes(graph, sides, "bipartite")


def _parse_sif(file: File, options: Options) -> Network:
    """Parse lines that each have a node, and perhaps a relation and one or more other nodes."""
    text = _text(file, options)
    # Names may have spaces only in a file that has tabs.
    delimiter = "\t" if "\t" in text else None
    edges = []
    nodes: set[str] = set()
    for number, line in enumerate(text.splitlines(), start=1):
        cells = [cell.strip() for cell in line.split(delimiter) if cell.strip()]
        if len(cells) == 2:
            raise InputError(
                f"line {number} has two cells, where SIF has a relation between nodes."
            )
        nodes.update(cells[:1], cells[2:])
        edges += [(cells[0], target, {"relation": cells[1]}) for target in cells[2:]]
    graph = nx.MultiGraph()
    graph.add_nodes_from(sorted(nodes))
    graph.add_edges_from(edges)
    return Network(graph)


def _undirected(directed: Any) -> Any:
    """Drop the direction, and keep every edge, which ``to_undirected`` would not."""
    graph = nx.MultiGraph()
    graph.add_nodes_from(directed.nodes(data=True))
    graph.add_edges_from(directed.edges(data=True))
    return graph


def _unique_attribute(graph: Any, names: list[str]) -> str | None:
    """Return the first of these attributes that every node has a value of its own for."""
    for name in names:
        values = [value for _, value in graph.nodes(data=name)]
        if None not in values and "" not in values and len(set(map(str, values))) == len(values):
            return name
    return None


def _text(file: File, options: Options) -> str:
    return "".join(file.text(options.encoding))


def _xml(file: File) -> ElementTree.Element:
    return ElementTree.fromstring(b"".join(file.chunks()))


_PARSERS: dict[str, Callable[[File, Options], Network]] = {
    ".gml": _parse_gml,
    ".graphml": _parse_graphml,
    ".gexf": _parse_gexf,
    ".json": _parse_json,
    ".net": _parse_pajek,
    ".sif": _parse_sif,
}
