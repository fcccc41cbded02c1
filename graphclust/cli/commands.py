"""Each command parses its arguments, calls the Python function of its name, and prints.

A command's docstring is its ``--help``. Most options default to None, and give the real default
only in their help, so that a config file can supply what the command line leaves out.
"""

import json
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Any

import click

import graphclust
from graphclust.cli import options as shared
from graphclust.cli import text


def call_and_print(
    function: Callable[..., Any], summarise: Callable[[Any], str], options: dict[str, Any]
) -> None:
    """Call `function` with a command's options, and print its result as JSON or as a summary."""
    as_json = options.pop("as_json", False)
    if _first_argument_is_data(options):
        options["data"] = options["method"]
        options["method"] = None
    # Whatever a plugin prints must not end up among the results.
    with redirect_stdout(sys.stderr):
        result = function(**options)
    click.echo(json.dumps(result.to_dict()) if as_json else summarise(result))


def _first_argument_is_data(options: dict[str, Any]) -> bool:
    """Recognise ``run new.csv --config saved.yaml``, where the config names the method."""
    has_lone_argument = options.get("method") and not options.get("data")
    if not has_lone_argument or not options.get("config"):
        return False
    from graphclust.experiments.setup.config import read_config
    from graphclust.registry import is_method

    if is_method(options["method"]):
        return False
    return bool(read_config(options["config"]).method)


@click.command()
@shared.method_on_data
@shared.clustering
@click.option("--seeds", type=int, help="Fit this many seeds, and report the mean.  [default: 1]")
@click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.  [default: auto]")
@click.option("--previous", metavar="FILE", help="An earlier --out, whose clusters to start from.")
@click.option("--changes", metavar="FILE", help="Write who moved, came and went since --previous.")
@click.option("--levels", default=1, help="Find clusters within clusters, this deep.  [default: 1]")
@click.option("--name", help="What the history knows the run by.  [default: METHOD-DATASET]")
@click.option("--stability", is_flag=True, help="Refit on resamples, to rate each cluster and k.")
@click.option("--used-labels", is_flag=True, help="Mark the setting as chosen with the labels.")
def run(**options: Any) -> None:
    """Cluster DATA with one setting of METHOD.

    DATA is a file, a dataset's name, or demo (the default).
    """
    from graphclust.tracking.forwarding import mlflow_in_second_process

    with mlflow_in_second_process() if options["track"] else nullcontext():
        call_and_print(graphclust.run, text.run_summary, options)


@click.command()
@shared.method_on_data
@shared.clustering
@shared.search
@click.option("--sampler", metavar="NAME", help="tpe, random, grid or cma-es.  [default: tpe]")
@click.option("--pruner", metavar="NAME", help="default, successive-halving, hyperband or none.")
@click.option("--warm-start", metavar="NAME", help="Begin with an earlier study's best settings.")
@click.option("--trials", type=int, help="Trials to run.  [default: 20, without a time budget]")
@click.option("--time-budget", metavar="TIME", help="Time to search for, such as 90s, 10m or 2h.")
@click.option(
    "--seeds",
    type=int,
    help="Fresh seeds to refit the winner on.  [default: 3, or 1 if the graph is large]",
)
@click.option("--name", help="What MLflow and `resume` know the study by.")
@click.option("--resume", is_flag=True, help="Carry on the study of that name, if there is one.")
@shared.study
def tune(**options: Any) -> None:
    """Search METHOD's settings on DATA, and refit the best.

    DATA is a file, a dataset's name, or demo (the default). Unless
    --objective says otherwise, the search uses no labels. Several
    methods, joined by commas, are searched together, and all is every
    method that suits the graph. Several datasets share one setting, and
    several objectives give a Pareto front.
    """
    call_and_print(graphclust.tune, text.tune_summary, options)


@click.command()
@click.argument("name")
@click.option("--trials", type=int, help="A new total of trials, counting those already run.")
@click.option("--time-budget", metavar="TIME", help="A new total time, counting that already used.")
@shared.workers
@click.option("--out", metavar="FILE", help="Clusters, in place of the study's own --out.")
@shared.overwrite
@shared.study
@shared.quiet
@shared.tracking_uri
@shared.as_json
def resume(**options: Any) -> None:
    """Carry on the study NAME, or extend it, in the folder where it began."""
    call_and_print(graphclust.resume, text.tune_summary, options)


@click.command()
@click.option("--methods", metavar="A,B", help="Methods, all, or some of the config's rows.")
@click.option("--data", metavar="X,Y", help="Files or dataset names.  [default: demo]")
@shared.fit_settings
@shared.k
@click.option("--seeds", type=int, help="Seeds for each method and dataset.  [default: 3]")
@click.option(
    "--trials", type=int, help="First search each method's settings for this many trials."
)
@shared.search
@click.option("--metrics", metavar="A,B", help="The table's scores.")
@click.option("--reference", metavar="ROW", help="Test the other rows against this one.")
@click.option(
    "--layout", metavar="NAME", help="paper (datasets as columns; the default in .tex) or long."
)
@click.option("--math/--no-math", default=None, help="Set $...$ in the rows' names as math.")
@click.option("--name", help="Run again under this name, it computes only the missing cells.")
@click.option("--force", is_flag=True, help="Compute every cell again.")
@click.option(
    "--out",
    multiple=True,
    metavar="FILE",
    help="A .csv, .md or .tex table, or a .pdf, .png or .svg diagram of the ranks. Repeatable.",
)
@shared.overwrite
@shared.recording
def bench(**options: Any) -> None:
    """Compare methods on datasets, over several seeds."""
    call_and_print(graphclust.bench, text.bench_summary, options)


@click.command()
@shared.method_on_data
@click.option("--out", required=True, metavar="FILE", help="A .npy or .csv matrix, or a table.")
@shared.overwrite
@click.option("--neighbours", type=int, help="Keep only each node's nearest.  [default: all]")
def dissimilarity(**options: Any) -> None:
    """Write how unlike METHOD finds the nodes of DATA, without clustering them."""
    call_and_print(graphclust.dissimilarity, lambda _: f"Wrote {options['out']}.", options)


@click.command()
@click.argument("source", metavar="NAME|RUN_ID")
@click.option("--out", default="report.html", metavar="FILE", show_default=True, help="The page.")
@click.option("--names", metavar="FILE", help="Your own names: columns of numbers and names.")
@shared.overwrite
@shared.tracking_uri
def report(**options: Any) -> None:
    """Write one HTML page about a tracked run, study or bench."""
    click.echo(f"Wrote {graphclust.write_report(**options)}.")


@click.command()
@shared.data
@shared.as_json
def inspect(as_json: bool, **options: Any) -> None:
    """Show how DATA is understood: its counts, its columns' roles, and what was dropped."""
    if options["data"] is None and options["features"] is None:
        click.echo("No data given, so using the generated demo graph.", err=True)
    description = graphclust.load(**options).describe()
    click.echo(json.dumps(description) if as_json else text.dataset_details(description))


@click.command()
@shared.as_json
def datasets(as_json: bool) -> None:
    """List the named datasets, which download on first use."""
    catalogue = graphclust.datasets()
    click.echo(json.dumps({"datasets": catalogue}) if as_json else text.dataset_list(catalogue))


@click.command()
@click.argument("name", required=False)
@shared.as_json
def methods(name: str | None, as_json: bool) -> None:
    """List the methods, or the parameters of the method NAME."""
    from graphclust.cli.method_list import list_methods

    # A plugin may print as it is imported.
    with redirect_stdout(sys.stderr):
        descriptions = list_methods() if name is None else graphclust.methods(name)
    if as_json:
        click.echo(json.dumps({"methods": descriptions}))
    elif name:
        click.echo(text.method_details(descriptions[0]))
    else:
        click.echo(text.method_list(descriptions))


@click.command()
@shared.tracking_uri
def sync(tracking_uri: str | None) -> None:
    """Deliver results that waited on disk while MLflow was away."""
    graphclust.sync(tracking_uri=tracking_uri)
    click.echo("Nothing is waiting.")


@click.command()
@click.option("--port", default=5000, show_default=True, help="Port on 127.0.0.1.")
@shared.tracking_uri
def ui(port: int, tracking_uri: str | None) -> None:
    """Serve the MLflow UI for this folder's runs."""
    with suppress(KeyboardInterrupt):
        graphclust.ui(port, tracking_uri=tracking_uri)
