"""`compare`: how two results differ, in their settings, their scores and their clusters."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from graphclust.data.writing import TABLES, check_contents, check_output, write_table
from graphclust.errors import InputError
from graphclust.experiments.history import load_result
from graphclust.experiments.setup.previous import Previous, count_changes
from graphclust.metrics import label_scores

# What sets two fits apart, besides the method's own parameters.
_SETTINGS = ("method", "data", "k", "seeds")


@dataclass(frozen=True)
class Difference:
    """How the result B differs from A.

    Attributes
    ----------
    a, b : dict
        Each one's ``name``, ``run_id``, ``clusters``, ``metrics`` and ``score_version``.
    settings : dict
        The two values of each setting that differs. One that a result lacks is None.
    agreement : dict
        The ``nmi`` and ``ari`` between the two on the nodes that they share, and the share of
        those that ``stayed`` in their cluster.
    cautions : list of str
        Why the scores may not compare.
    """

    a: dict[str, Any]
    b: dict[str, Any]
    settings: dict[str, list[Any]]
    agreement: dict[str, float]
    cautions: list[str]
    _nodes: pd.DataFrame = field(repr=False)

    @property
    def change_counts(self) -> dict[str, int]:
        """How many nodes stayed, moved, are new in B and have departed from it."""
        return count_changes(self._nodes)

    def changes(self) -> pd.DataFrame:
        """Return the nodes that did not stay, in the columns ``node``, ``change``, ``a`` and ``b``.

        Clusters have each result's own numbers. They are paired so that the most nodes stay.
        """
        return self._nodes.query("change != 'stayed'").reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust compare --json`` prints."""
        moved = self._nodes.query("change == 'moved'")[["node", "a", "b"]]
        return {
            "a": self.a,
            "b": self.b,
            "settings": self.settings,
            "agreement": self.agreement,
            "changes": self.change_counts,
            "moved": moved.to_dict("records"),
            "cautions": self.cautions,
        }


def compare(
    a: Any,
    b: Any,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    tracking_uri: str | None = None,
) -> Difference:
    """Set two results side by side: their settings, their scores, and which nodes moved.

    Parameters
    ----------
    a, b : str or result
        The name or id of a tracked run or study, or what `run`, `tune` or `load_result` returned.
    out : path, optional
        Where to write the nodes that moved, arrived or departed.
    overwrite, tracking_uri
        As for `run`.

    Returns
    -------
    Difference

    Examples
    --------
    >>> import graphclust
    >>> a = graphclust.run("kmeans", "demo", k=4, track=False, quiet=True)
    >>> b = graphclust.run("kmeans", "demo", k=5, track=False, quiet=True)
    >>> compare(a, b).settings
    {'k': [4, 5]}
    """
    path = None if out is None else check_output(out, TABLES)
    first, second = (_as_result(source, tracking_uri) for source in (a, b))
    summaries = first.to_dict(), second.to_dict()
    nodes = _compare_nodes(first.assignments(), second.assignments())
    shared = nodes.dropna()
    # `label_scores` leaves out a class of -1, where noise is to count as one group.
    scores = label_scores(shared["a"].to_numpy(np.int64) + 1, shared["b"].to_numpy(np.int64))
    difference = Difference(
        a=_side(summaries[0], first.clusters),
        b=_side(summaries[1], second.clusters),
        settings=_different_settings(*summaries),
        agreement={
            "nmi": scores["nmi"],
            "ari": scores["ari"],
            "stayed": float((shared["change"] == "stayed").mean()),
        },
        cautions=_cautions(*summaries, first.fingerprint == second.fingerprint),
        _nodes=nodes,
    )
    if path is not None:
        changes = difference.changes()
        check_contents(path, [], changes["node"], len(changes), overwrite=overwrite)
        write_table(changes, path, id_columns=["node"])
    return difference


def _as_result(source: Any, tracking_uri: str | None) -> Any:
    if isinstance(source, str):
        return load_result(source, tracking_uri=tracking_uri)
    result = getattr(source, "best", source)
    if not hasattr(result, "fingerprint") or not hasattr(result, "assignments"):
        raise InputError(f"Expected a run's name or result, got {type(source).__name__}.")
    return result


def _compare_nodes(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Return what happened to each node of either table of assignments."""
    keys_a, keys_b = _keys(a), _keys(b)
    earlier = Previous(a["cluster"].set_axis(keys_a), keys_a.get_indexer(keys_b))
    if (earlier.rows < 0).all():
        raise InputError(
            f"The two share no node: one has ids such as {keys_a[0]!r}, and the other such as "
            f"{keys_b[0]!r}."
        )
    own_numbers = b["cluster"].to_numpy()
    # A result's numbers may have gaps, and noise must stay -1.
    compact = np.unique(np.append(own_numbers, -1), return_inverse=True)[1][:-1] - 1
    nodes = earlier.compare(keys_b, np.append(earlier.numbers(compact), -1)[compact])
    nodes.loc[: len(b) - 1, "cluster"] = own_numbers
    return nodes.rename(columns={"previous": "a", "cluster": "b"})


def _keys(assignments: pd.DataFrame) -> pd.Index:
    """Return the ids as text. The two sides of two-mode data may have ids in common."""
    ids = assignments["node"].astype(str)
    return pd.Index(assignments["side"] + ":" + ids if "side" in assignments else ids)


def _side(summary: dict[str, Any], clusters: int) -> dict[str, Any]:
    kept = {key: summary[key] for key in ("name", "run_id", "metrics", "score_version")}
    return kept | {"clusters": clusters}


def _different_settings(a: dict[str, Any], b: dict[str, Any]) -> dict[str, list[Any]]:
    pairs = {name: [a.get(name), b.get(name)] for name in _SETTINGS}
    for name in a["params"] | b["params"]:
        key = f"param.{name}" if name in _SETTINGS else name
        pairs[key] = [a["params"].get(name), b["params"].get(name)]
    # A seed or a cell has its parameters only as text.
    return {name: pair for name, pair in pairs.items() if str(pair[0]) != str(pair[1])}


def _cautions(a: dict[str, Any], b: dict[str, Any], has_same_graph: bool) -> list[str]:
    cautions = []
    if not has_same_graph:
        cautions.append("The two graphs differ, so their scores do not compare.")
    if a["score_version"] != b["score_version"]:
        cautions.append("The two have different versions of `score`, whose values do not compare.")
    for summary in (a, b):
        if summary["used_labels"]:
            cautions.append(f"The setting of {summary['name']} was chosen with the true labels.")
    return cautions
