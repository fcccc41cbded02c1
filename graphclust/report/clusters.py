"""The stored description of the clusters, as the tables of a workbook."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from graphclust.report.levels import path_of

SHEET_DECIMALS = 4


def every_cluster(description: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the described clusters of all levels, each followed by its own parts."""
    clusters = [*description["clusters"], *description.get("subclusters", [])]
    return sorted(clusters, key=lambda cluster: path_of(cluster["cluster"]))


def as_sheets(description: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    """Turn the section ``run`` of an account, of any version, into tables by their sheet's name."""
    summary = pd.DataFrame(_summary_row(cluster) for cluster in every_cluster(description))
    if description.get("subclusters"):
        # As numbers, the parts 3.1 and 3.10 would be the same.
        summary["cluster"] = summary["cluster"].astype(str)
        summary.insert(1, "level", [len(path_of(number)) for number in summary["cluster"]])
    sheets = {
        "summary": summary.dropna(axis=1, how="all"),
        "links": _matrix_sheet(description["links"], column_prefix="to "),
    }
    if description["confusion"] is not None:
        sheets["confusion"] = _matrix_sheet(description["confusion"], column_prefix="class ")
    return sheets


def _summary_row(cluster: dict[str, Any]) -> dict[str, Any]:
    confidence = cluster["confidence"]
    attributes = [f"{column}: {detail}" for column, detail in cluster["traits"]]
    linked = [f"{number} ({share:.0%})" for number, share in cluster["linked"]]
    return {
        "cluster": cluster["cluster"],
        "name": cluster["name"],
        "size": cluster["size"],
        "share": round(cluster["share"], SHEET_DECIMALS),
        "mean confidence": None if confidence is None else round(confidence, SHEET_DECIMALS),
        "stability": cluster.get("stability"),
        "share of edges inside": round(cluster["inside"], SHEET_DECIMALS),
        "distinguishing attributes": "; ".join(attributes),
        "most central nodes": "; ".join(cluster["central"]),
        "most linked clusters": "; ".join(linked),
        "typical members": "; ".join(filter(None, cluster.get("typical", []))) or None,
        "bridges": cluster.get("bridges"),
        "outliers": cluster.get("outliers"),
    }


def _matrix_sheet(matrix: dict[str, Any], column_prefix: str) -> pd.DataFrame:
    columns = [f"{column_prefix}{heading}" for heading in matrix["columns"]]
    sheet = pd.DataFrame(matrix["values"], columns=columns).round(SHEET_DECIMALS)
    sheet.insert(0, "cluster", matrix["rows"])
    return sheet
