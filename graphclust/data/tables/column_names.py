"""The names that people and programs usually give to the columns of edge lists and node tables.

Every name is in the form that `simplify_name` returns. Within a list, earlier names are preferred.
"""

import re

# A row that holds one of these pairs is taken for the header of an edge list.
CLEAR_ENDPOINT_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("src", "target"),
    ("source", "destination"),
    ("sourceid", "targetid"),
    ("sourcenode", "targetnode"),
    ("fromid", "toid"),
    ("fromnode", "tonode"),
    ("fromnodeid", "tonodeid"),
    ("srcid", "dstid"),
    ("startid", "endid"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("id1", "id2"),
    ("vertex1", "vertex2"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("parent", "child"),
    ("head", "tail"),
]
# The pair "u", "v" does not prove that its row is a header, since single letters are common ids.
ENDPOINT_NAMES = [*CLEAR_ENDPOINT_NAMES, ("u", "v")]

WEIGHT_NAMES = [
    "weight",
    "weights",
    "w",
    "wt",
    "strength",
    "similarity",
    "value",
    "count",
    "frequency",
    "score",
]

# A longer name that ends in one of these words is that of the weights too.
WEIGHT_ENDINGS = ["weight", "strength", "score"]

RELATION_NAMES = [
    "relation",
    "relationtype",
    "relationship",
    "relationshiptype",
    "edgetype",
    "etype",
    "layer",
    "predicate",
    "rel",
    "interaction",
    "interactiontype",
    "type",
]

# A row that holds one of these names is taken for the header of a node table.
CLEAR_ID_NAMES = ["id", "nodeid", "node", "vertex"]
ID_NAMES = [*CLEAR_ID_NAMES, "vertexid", "nodename", "key", "index"]

LABEL_NAMES = [
    "label",
    "labels",
    "class",
    "classlabel",
    "truelabel",
    "groundtruth",
    "gt",
    "community",
    "cluster",
]


# The names of an edge's two ends often differ in just one of these pairs of words.
_PAIRED_WORDS = {*ENDPOINT_NAMES, ("start", "end"), ("a", "b"), ("1", "2"), ("0", "1"), ("i", "j")}
# These words say what part a node has in an edge, or that a column holds ids. Neither says what
# kind of thing the node is.
_ROLE_WORDS = {
    *(word for pair in _PAIRED_WORDS for word in pair),
    *["id", "ids", "idx", "index", "key", "no", "num", "number", "code", "name", "node", "vertex"],
    *["col", "column", "left", "right", "first", "second", "other", "next", "prev", "previous"],
    *["friend", "neighbor", "neighbour", "partner", "contact", "colleague", "ego", "alter", "peer"],
    *["manager", "boss", "supervisor", "mentor", "caller", "callee", "winner", "loser", "cites"],
    *["follows", "followed", "following", "reference", "home", "away", "in", "out", "bait", "prey"],
}
_TIME_WORDS = {"time", "timestamp", "datetime", "date", "day", "month", "year"}
_EDGE_WORDS = {"edge", "link", "interaction", "relationship", "rel", "row", "transaction", "event"}


def words_in(name: str) -> list[str]:
    """Split a column's name into lower-case words and numbers.

    Examples
    --------
    >>> words_in("~startNode_ID2")
    ['start', 'node', 'id', '2']
    """
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)]


def are_paired_names(first: str, second: str) -> bool:
    """Tell whether names differ as ``from_user`` and ``to_user`` do, or ``geneA`` and ``geneB``."""
    first_words, second_words = words_in(first), words_in(second)
    if len(first_words) != len(second_words):
        return False
    pairs = [pair for pair in zip(first_words, second_words, strict=True) if pair[0] != pair[1]]
    return len(pairs) == 1 and pairs[0] in _PAIRED_WORDS and not (first + second).isdecimal()


def name_different_things(first: str, second: str) -> bool:
    """Tell whether two names are of different kinds of thing, as ``userId`` and ``movieId`` are."""

    def thing(name: str) -> str:
        words = [re.sub(r"(?<=...)id$", "", word) for word in words_in(name)]
        return "".join(
            w for w in words if w not in _ROLE_WORDS and not re.fullmatch(r"[a-z]|\d+", w)
        )

    # A name that has nothing left, or that is inside the other, as in "coauthor", is no other kind.
    return thing(first) not in thing(second) and thing(second) not in thing(first)


def is_named_like_time(name: str) -> bool:
    """Tell whether a name is such as ``timestamp`` or ``start_date``."""
    return not _TIME_WORDS.isdisjoint(words_in(name))


def is_named_like_edge_id(name: str) -> bool:
    """Tell whether a name is such as ``edge_id``."""
    words = words_in(name)
    return not _EDGE_WORDS.isdisjoint(words) and words[-1] in {"id", "no", "number", *_EDGE_WORDS}


def simplify_name(name: str) -> str:
    """Return a column's name in lower case, without spaces or punctuation.

    Examples
    --------
    >>> simplify_name("# From_Node ID")
    'fromnodeid'
    """
    return re.sub(r"[\W_]+", "", name.casefold())
