"""The options that several commands share, each as a decorator for a command."""

from collections.abc import Callable
from typing import Any

import click

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]


def _together(*decorators: Decorator) -> Decorator:
    """Combine decorators into one, as if they were written one above the other."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _mapping_option(*declarations: str, metavar: str, help: str) -> Decorator:
    """Make a repeatable ``NAME=VALUE`` option, whose value is a dict, or None if it is not used."""

    def parse(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> Any:
        mapping = {}
        for pair in pairs:
            name, equals_sign, value = pair.partition("=")
            if not equals_sign:
                raise click.BadParameter(f"expected {metavar}, got {pair!r}.")
            mapping[name.strip()] = value
        return mapping or None

    return click.option(*declarations, multiple=True, metavar=metavar, callback=parse, help=help)


def _column_option(role: str, help: str) -> Decorator:
    return click.option(f"--{role}-column", metavar="NAME", help=help)


def _list_or_none(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> list[str] | None:
    """Turn an unused repeatable option into None, so that it does not override a config."""
    return list(values) or None


def _joined_or_none(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> str | None:
    """Make a repeated option mean the same as one whose values are joined by commas."""
    return ",".join(values) or None


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
tracking_uri = click.option(
    "--tracking-uri", metavar="URI", help="MLflow store, in place of mlflow.ini's."
)

overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace a file that graphclust did not write."
)

# The input files, and how to read them.
unlabelled_data = _together(
    click.argument("data", required=False),
    click.option("--features", metavar="FILE", help="A node table, or a matrix."),
    _column_option("id", "The node table's ids."),
    _column_option("source", "The edge list's first end."),
    _column_option("target", "The edge list's second end."),
    _column_option("weight", "The edges' weights, or none."),
    _column_option("relation", "The edges' relations, or none."),
    click.option(
        "--two-mode",
        metavar="source|target|both|no",
        help="The ends are different kinds of thing: which to return.",
    ),
    click.option("--negative-weights", metavar="drop|abs", help="What to do with such edges."),
    click.option("--first-id", type=int, help="The id of the first row, where rows have none."),
    click.option("--text-model", metavar="NAME|FOLDER", help="A sentence-transformers model."),
    click.option(
        "--ignore",
        multiple=True,
        metavar="NAME",
        callback=_list_or_none,
        help="Leave a column out. Repeatable.",
    ),
    _mapping_option(
        "--kind", "kinds", metavar="NAME=KIND", help="numeric, categorical, text or date."
    ),
    click.option("--repeats", metavar="max|sum", help="Weight of a repeated edge.  [default: max]"),
    click.option("--knn", type=int, help="Neighbours, when there is no graph.  [default: 10]"),
    click.option("--header/--no-header", default=None, help="Whether tables have a header."),
    click.option("--delimiter", metavar="CHAR", help="A character, tab or space."),
    click.option("--decimal", metavar=".|,", help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of text files.  [default: utf-8]"),
)
data = _together(
    unlabelled_data,
    click.option("--labels", metavar="FILE", help="Known classes, to score against."),
    _column_option("label", "The known classes, or none."),
    _column_option("name", "What reports call each node, or none."),
)
params = _mapping_option(
    "-p",
    "--param",
    "params",
    metavar="NAME=VALUE",
    help="Fix a parameter; `graphclust methods METHOD` lists them.",
)
# What every command that fits a method takes.
fit_settings = _together(
    params,
    click.option("--seed", type=int, help="First seed.  [default: 0]"),
    click.option("--config", metavar="FILE", help="YAML settings, or a shipped config's name."),
    quiet,
)
method_on_data = _together(click.argument("method", required=False), fit_settings, data)
k = click.option(
    "-k", metavar="N|auto", help="Number of clusters.  [default: the number of classes, or auto]"
)
# Where trials run, and for how long each may.
workers = _together(
    click.option("--gpus", type=int, help="GPUs to share among the trials.  [default: all]"),
    click.option("--address", metavar="RAY", help="A Ray cluster: its head's HOST:PORT, or auto."),
    click.option("--trial-timeout", metavar="TIME", help="Fail a trial that takes longer."),
)
search = _together(
    workers,
    click.option(
        "--objective",
        multiple=True,
        metavar="NAME",
        callback=_joined_or_none,
        help="A metric, time, or file.py:function.  [default: score]",
    ),
)
# What `tune` and `resume` both take.
study = _together(
    click.option("--consensus", metavar="FILE", help="Write the vote of the best trials."),
    click.option(
        "--allow-changed-code", is_flag=True, help="Resume although the method has been edited."
    ),
)
# Where the scores go.
recording = _together(
    click.option("--track/--no-track", default=True, help="Record in MLflow.  [default: track]"),
    tracking_uri,
    as_json,
)
# What `run` and `tune` take because they end in one clustering.
clustering = _together(
    k,
    click.option("--out", metavar="FILE", help="Clusters, as .csv, .parquet, .xlsx or .graphml."),
    click.option("--embedding", metavar="FILE", help="Write each node's embedding."),
    click.option("--probabilities", metavar="FILE", help="Write each node's memberships."),
    click.option("--edge-weights", metavar="FILE", help="Write the learned edge weights."),
    click.option("--save-model", metavar="FOLDER", help="Save the model, for `predict`."),
    overwrite,
    recording,
)
