"""The commands that work with earlier results: `predict`, `runs`, `compare` and `score`."""

from typing import TYPE_CHECKING, Any

import click

import graphclust
from graphclust.cli import options as shared
from graphclust.cli.commands import call_and_print
from graphclust.cli.text import fact
from graphclust.errors import counted

if TYPE_CHECKING:
    from graphclust.experiments.compare import Difference
    from graphclust.experiments.history import History
    from graphclust.experiments.score import Rating
    from graphclust.model import Prediction

# `compare` names this many of the nodes that moved. It is a judgement.
MAX_MOVES_LISTED = 10
_RUN_COLUMNS = ("name", "kind", "started", "state", "method", "data", "k", "score", "run_id")


@click.command()
@click.argument("model")
@shared.unlabelled_data
@click.option("--out", metavar="FILE", help="Clusters, as .csv, .parquet or .xlsx.")
@shared.overwrite
@click.option("--method", metavar="FILE.py:CLASS", help="The model's method, if it asks for it.")
@shared.quiet
@shared.tracking_uri
@shared.as_json
def predict(**options: Any) -> None:
    """Place the new nodes of DATA in MODEL's clusters. Old nodes keep theirs.

    MODEL is a folder from --save-model, a run's name or id, or
    models:/NAME/VERSION.
    """
    call_and_print(graphclust.predict, _prediction_summary, options)


@click.command()
@click.option("--name", help="Only the runs of this name. A * stands for any text.")
@click.option("--method", metavar="NAME", help="Only those of this method.")
@click.option("--data", metavar="NAME", help="Only those on this dataset.")
@click.option("--kind", metavar="KIND", help="run, study or bench; or seed, trial or cell.")
@click.option("--state", metavar="STATE", help="finished, running, failed, stopped or pruned.")
@click.option("--since", metavar="DATE", help="Only those from this day on, such as 2027-01-31.")
@click.option("--limit", type=int, help="The most to list.  [default: all]")
@shared.tracking_uri
@shared.as_json
def runs(**options: Any) -> None:
    """List the tracked runs, studies and benches, newest first."""
    call_and_print(graphclust.runs, _history_table, options)


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--out", metavar="FILE", help="Write the nodes that moved, came and went.")
@shared.overwrite
@shared.tracking_uri
@shared.as_json
def compare(**options: Any) -> None:
    """Show how the run B differs from the run A. Each is a name or an id."""
    call_and_print(graphclust.compare, _difference_summary, options)


@click.command()
@click.argument("clusters")
@shared.data
@click.option("--cluster-column", metavar="NAME", help="The column of CLUSTERS to rate.")
@shared.quiet
@shared.as_json
def score(**options: Any) -> None:
    """Rate the clustering of DATA in the file CLUSTERS, which any tool may have made."""
    call_and_print(graphclust.score, _rating_summary, options)


def _prediction_summary(prediction: "Prediction") -> str:
    summary = prediction.to_dict()
    lines = [
        f"{summary['data']}, by the model of {summary['method']} on {summary['fitted_on']}:",
        fact("known nodes", f"{summary['known']:,}, which keep their clusters"),
        fact("new nodes", f"{summary['new']:,}"),
    ]
    if summary["new"]:
        lines.append(fact("confidence", f"{summary['mean_confidence']:.2f} on average"))
        lines.append(fact("unusual", f"{summary['unusual']:,}"))
    if not prediction.drift:
        return "\n".join([*lines, "There is no sign of drift."])
    return "\n".join([*lines, "The data has drifted, so fit again.", *prediction.drift])


def _history_table(history: "History") -> str:
    if not history.runs:
        return "There are no such runs."
    versions = {run["score_version"] for run in history.runs if run["score"] is not None}
    rows = [list(_RUN_COLUMNS)]
    for run in history.runs:
        shown = run | {"started": run["started"][:16].replace("T", " "), "score": _score_of(run)}
        if len(versions) > 1 and run["score"] is not None:
            shown["score"] += f" (version {run['score_version']})"
        rows.append(["" if shown[name] is None else str(shown[name]) for name in _RUN_COLUMNS])
    return "\n".join(_aligned(rows))


def _score_of(run: dict[str, Any]) -> str:
    if run["score"] is None:
        return ""
    return f"{run['score']:.4f}" + (" (used labels)" if run["used_labels"] else "")


def _difference_summary(difference: "Difference") -> str:
    a, b = difference.a, difference.b
    rows = [["", a["name"], b["name"]]]
    for name, values in difference.settings.items():
        rows.append([name, *("-" if value is None else str(value) for value in values)])
    rows.append(["clusters", str(a["clusters"]), str(b["clusters"])])
    for name in a["metrics"] | b["metrics"]:
        scores = [side["metrics"].get(name) for side in (a, b)]
        rows.append([name, *("-" if value is None else f"{value:.4f}" for value in scores)])
    lines = _aligned(rows)
    if not difference.settings:
        lines.append("The settings are the same.")

    agreement = difference.agreement
    counts = [f"{count:,} {change}" for change, count in difference.change_counts.items()]
    lines.append(f"Agreement: NMI {agreement['nmi']:.4f}, ARI {agreement['ari']:.4f}.")
    lines.append(f"Nodes: {', '.join(counts)}.")
    moved = difference.changes().query("change == 'moved'")
    for move in moved.head(MAX_MOVES_LISTED).itertuples():
        lines.append(fact(move.node, f"from {move.a} to {move.b}"))
    if len(moved) > MAX_MOVES_LISTED:
        lines.append(f"  and {len(moved) - MAX_MOVES_LISTED:,} more, which --out lists")
    return "\n".join(lines + [f"Caution: {caution}" for caution in difference.cautions])


def _rating_summary(rating: "Rating") -> str:
    lines = [f"{counted(rating.clusters, 'cluster')} of {rating.data}"]
    lines += [fact(name, f"{value:.4f}") for name, value in rating.metrics.items()]
    if rating.noise:
        lines.append(fact("noise", counted(rating.noise, "node")))
    return "\n".join(lines + [f"Caution: {caution}" for caution in rating.cautions])


def _aligned(rows: list[list[str]]) -> list[str]:
    """Return a line for each row, in which the columns line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
