"""Each command parses its arguments, calls the Python function of its name, and prints."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import reduce
from typing import Any

import click

import graphclust
from graphclust.cli import text

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _pairs(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"expected NAME=VALUE, got {pair!r}.")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_store = click.option(
    "--tracking-uri", metavar="URI", help="MLflow store, in place of mlflow.ini's."
)
_METHOD_ON_DATA: list[Decorator] = [
    click.argument("method", required=False),
    click.argument("data", required=False),
    click.option(
        "-p",
        "--param",
        "params",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_pairs,
        help="Fix a parameter; `graphclust methods METHOD` lists them.",
    ),
    click.option("--seed", type=int, help="First seed.  [default: 0]"),
    click.option("--config", metavar="FILE", help="YAML settings, or a shipped config's name."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
]
_CLUSTERING: list[Decorator] = [
    click.option("-k", type=int, help="Number of clusters.  [default: the number of classes]"),
    click.option("--out", metavar="FILE", help="Write each node's cluster to a CSV file."),
    click.option("--track/--no-track", default=True, help="Record in MLflow.  [default: track]"),
    _store,
    _json,
]


def _options(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda done, add: add(done), reversed(decorators), command)


def _perform(action: Callable[..., Any], show: Callable[[Any], str], **options: Any) -> None:
    from graphclust.registry import is_method

    as_json, method = options.pop("as_json", False), options["method"]
    if options["config"] and method and not options["data"] and not is_method(method):
        from graphclust.experiments.config import read_config

        # The config names the method, so a lone argument is the data.
        if read_config(options["config"]).method:
            options |= {"method": None, "data": method}
    # Whatever a plugin prints must not end up among the results.
    with redirect_stdout(sys.stderr):
        result = action(**options)
    click.echo(json.dumps(result.to_dict()) if as_json else show(result))


@click.command()
@_options(*_METHOD_ON_DATA, *_CLUSTERING)
@click.option("--seeds", type=int, help="Fit this many seeds, and report the mean.  [default: 1]")
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.  [default: auto]")
def run(**options: Any) -> None:
    """Cluster DATA with one setting of METHOD.

    DATA is an .npz file, a name in the folder GRAPHCLUST_DATA, or demo (the default).
    """
    _perform(graphclust.run, text.run_summary, **options)


@click.command()
@_options(*_METHOD_ON_DATA, *_CLUSTERING)
@click.option("--gpus", type=int, help="GPUs to share among the trials.  [default: all]")
@click.option("--trials", type=int, help="Trials to run.  [default: 20, without a time budget]")
@click.option("--time-budget", metavar="TIME", help="Time to search for, such as 90s, 10m or 2h.")
@click.option("--objective", metavar="NAME", help="Metric to optimise.  [default: score]")
@click.option("--seeds", type=int, help="Fresh seeds to refit the winner on.  [default: 3]")
@click.option("--name", help="The study's name in MLflow.")
def tune(**options: Any) -> None:
    """Search METHOD's settings on DATA, and refit the best.

    DATA is an .npz file, a name in the folder GRAPHCLUST_DATA, or demo (the default). Unless
    --objective says otherwise, the search uses no labels.
    """
    _perform(graphclust.tune, text.tune_summary, **options)


@click.command()
@_options(*_METHOD_ON_DATA)
@click.option("--out", required=True, metavar="FILE", help="A .csv file, or .npy for all pairs.")
@click.option("--neighbours", type=int, help="Keep only each node's nearest.  [default: all]")
def dissimilarity(**options: Any) -> None:
    """Write how unlike METHOD finds the nodes of DATA, without clustering them."""
    _perform(graphclust.dissimilarity, lambda _: f"Wrote {options['out']}.", **options)


@click.command()
@click.argument("name", required=False)
@_json
def methods(name: str | None, as_json: bool) -> None:
    """List the methods, or the parameters of the method NAME."""
    with redirect_stdout(sys.stderr):
        found = graphclust.methods(name)
    if as_json:
        click.echo(json.dumps({"methods": found}))
    else:
        click.echo(text.method_details(found[0]) if name else text.method_list(found))


@click.command()
@click.option("--port", default=5000, show_default=True, help="Port on 127.0.0.1.")
@_store
def ui(port: int, tracking_uri: str | None) -> None:
    """Serve the MLflow UI for this folder's runs."""
    with suppress(KeyboardInterrupt):
        graphclust.ui(port, tracking_uri=tracking_uri)
