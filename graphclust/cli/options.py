"""The options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, add: add(done), reversed(decorators), command)


def _pairs(flag: str, *names: str, metavar: str, help: str) -> Any:
    def parse(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Any:
        for pair in pairs:
            if "=" not in pair:
                raise click.BadParameter(f"expected {metavar}, got {pair!r}.")
        split = (pair.partition("=") for pair in pairs)
        return {name.strip(): value for name, _, value in split} or None

    return click.option(flag, *names, multiple=True, metavar=metavar, callback=parse, help=help)


def _column(role: str, help: str) -> Any:
    return click.option(f"--{role}-column", metavar="NAME", help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
store = click.option(
    "--tracking-uri", metavar="URI", help="MLflow store, in place of mlflow.ini's."
)

data = _together(
    click.argument("data", required=False),
    click.option("--features", metavar="FILE", help="A node table, or a matrix."),
    click.option("--labels", metavar="FILE", help="Known classes, to score against."),
    _column("id", "The node table's ids."),
    _column("source", "The edge list's first end."),
    _column("target", "The edge list's second end."),
    _column("weight", "The edges' weights, or none."),
    _column("label", "The known classes, or none."),
    click.option(
        "--ignore",
        multiple=True,
        metavar="NAME",
        callback=lambda _, __, names: list(names) or None,
        help="Leave a column out. Repeatable.",
    ),
    _pairs("--kind", "kinds", metavar="NAME=KIND", help="numeric, categorical, text or date."),
    click.option("--repeats", metavar="max|sum", help="Weight of a repeated edge.  [default: max]"),
    click.option("--knn", type=int, help="Neighbours, when there is no graph.  [default: 10]"),
    click.option("--header/--no-header", default=None, help="Whether tables have a header."),
    click.option("--delimiter", metavar="CHAR", help="A character, tab or space."),
    click.option("--decimal", metavar=".|,", help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of text files.  [default: utf-8]"),
)
params: Decorator = _pairs(
    "-p",
    "--param",
    "params",
    metavar="NAME=VALUE",
    help="Fix a parameter; `graphclust methods METHOD` lists them.",
)
settings = _together(
    params,
    click.option("--seed", type=int, help="First seed.  [default: 0]"),
    click.option("--config", metavar="FILE", help="YAML settings, or a shipped config's name."),
    quiet,
)
method_on_data = _together(click.argument("method", required=False), settings, data)
k = click.option(
    "-k", metavar="N|auto", help="Number of clusters.  [default: the number of classes, or auto]"
)
workers = _together(
    click.option("--gpus", type=int, help="GPUs to share among the trials.  [default: all]"),
    click.option("--address", metavar="RAY", help="A Ray cluster: its head's HOST:PORT, or auto."),
    click.option("--trial-timeout", metavar="TIME", help="Fail a trial that takes longer."),
)
search = _together(
    workers,
    click.option("--objective", metavar="NAME", help="Metric to optimise.  [default: score]"),
)
recording = _together(
    click.option("--track/--no-track", default=True, help="Record in MLflow.  [default: track]"),
    store,
    as_json,
)
clustering = _together(
    k,
    click.option("--out", metavar="FILE", help="Clusters, as .csv, .parquet, .xlsx or .graphml."),
    click.option("--embedding", metavar="FILE", help="Write each node's embedding."),
    click.option("--probabilities", metavar="FILE", help="Write each node's memberships."),
    click.option("--edge-weights", metavar="FILE", help="Write the learned edge weights."),
    recording,
)
