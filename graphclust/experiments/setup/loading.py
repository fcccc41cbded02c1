"""Loading the methods and the data that a config names, as jobs."""

from dataclasses import replace
from os import PathLike

from graphclust.core.graph import Graph
from graphclust.data import Dataset, load
from graphclust.errors import InputError
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.all_methods import ALL, usable_methods
from graphclust.experiments.setup.config import Config, as_list
from graphclust.experiments.setup.job import Job, make_job
from graphclust.experiments.setup.methods import resolve_method, split_by_method
from graphclust.experiments.setup.printing import print_demo_notice


def load_jobs(config: Config, console: Console) -> list[Job]:
    """Return a job for each of the config's methods, with its parameters checked.

    The jobs that come from the name ``all`` may not suit the data: see `suitable_jobs`.
    """
    # `resolve_method` answers None with the message that a method is missing.
    requested = as_list(config.method) or [None]
    named = [method for method in requested if method != ALL]
    from_all = []
    if ALL in requested:
        from_all = [name for name in usable_methods(console) if name not in named]
    methods = [resolve_method(method) for method in [*named, *from_all]]
    if len({name for name, _ in methods}) < len(methods):
        raise InputError(f"A method is named twice in {config.method}.")
    params_by_method = split_by_method(config.params, methods)

    if config.data is None and config.features is None:
        print_demo_notice(console)
    with console.showing_progress():
        dataset = load(config.data, config.features, config.labels, **config.read)

    jobs = []
    for (name, method), params in zip(methods, params_by_method, strict=True):
        job = make_job(name, method, dataset, config.k)
        job = replace(job, used_labels=bool(config.used_labels), is_from_all=name in from_all)
        if not job.is_from_all:
            job.check_features()
        jobs.append(job.with_params(params))
    return jobs


def load_job(config: Config, console: Console) -> Job:
    """Return the job of a config that names exactly one method."""
    requested = as_list(config.method)
    if len(requested) > 1 or ALL in requested:
        raise InputError("Give one method here. `graphclust bench` and `tune` take several.")
    return load_jobs(config, console)[0]


def split_by_dataset(config: Config) -> list[Config]:
    """Return a config for each dataset, if the config's data is a list of several."""
    sources = as_list(config.data)
    # A list of anything else, such as pairs of nodes, is a single graph.
    if not sources or not all(isinstance(one, str | PathLike | Dataset | Graph) for one in sources):
        return [config]
    if len(sources) > 1 and (config.features is not None or config.labels is not None):
        raise InputError(
            "--features and --labels belong to one graph. To tune on several, give files that "
            "hold their own, or in Python a list of what `load` returns."
        )
    return [replace(config, data=source) for source in sources]
