"""Each method's time and memory, through `graphclust.run` without tracking."""

import warnings
from pathlib import Path

from common import PAPER_DATASETS, report_progress
from recording import record

import graphclust
from graphclust.experiments.setup.job import make_job
from graphclust.experiments.setup.memory_check import BASE_BYTES, bytes_needed

from .measuring import TEST_GRAPH, Options, in_new_process, load_dataset

# Enough to pass through every stage of a training. A method gets those that it declares.
FEW_EPOCHS = {"epochs": 3, "pretrain_epochs": 2, "separate_epochs": 1}
# On smaller graphs the peak is mostly the libraries', so the tables leave it out.
MIN_NODES_FOR_MEMORY = 10**5


def on_generated_graphs(options: Options) -> None:
    """Record a few epochs of each method at each size, in a table for each kind of graph.

    Another table sets the estimate of the memory check beside each measured peak.
    """
    estimates = []
    for kind in options.kinds:
        rows = []
        formats = {}
        for nodes in options.sizes():
            for name in method_names(options):
                cost = _measure(name, options.graph_file(kind, nodes), FEW_EPOCHS)
                row = {"Method": name, f"{nodes:,} nodes (s)": cost["seconds"]}
                if nodes >= MIN_NODES_FOR_MEMORY:
                    memory_column = f"{nodes:,} nodes (GB)"
                    row[memory_column] = cost["GB"]
                    formats[memory_column] = ".1f"
                    estimates.append(_estimate_row(name, kind, nodes, cost))
                rows.append(row)
        record(f"methods-{kind}", rows, formats=formats, keys=["Method"])
    record(
        "memory-estimates",
        estimates,
        formats={"Estimated GB": ".1f", "Measured GB": ".1f", "Ratio": ".2f"},
        keys=["Method", "Graph", "Nodes"],
    )


def on_real_graphs(options: Options) -> None:
    """Record a few epochs of each method on the paper's graphs, with memory for the largest."""
    largest = PAPER_DATASETS[-1]
    memory_column = f"{largest} (GB)"
    rows = []
    for name in method_names(options):
        costs = {dataset: _measure(name, dataset, FEW_EPOCHS) for dataset in PAPER_DATASETS}
        seconds = {f"{dataset} (s)": cost["seconds"] for dataset, cost in costs.items()}
        rows.append({"Method": name, **seconds, memory_column: costs[largest]["GB"]})
    record("methods-real", rows, formats={memory_column: ".1f"}, keys=["Method"])


def at_defaults(options: Options) -> None:
    """Record a whole fit of each method at its default settings, on the test graph."""
    rows = []
    for nodes in options.sizes([10**5]):
        for name in method_names(options):
            cost = _measure(name, options.graph_file(TEST_GRAPH, nodes), {})
            rows.append(
                {
                    "Method": name,
                    "Nodes": nodes,
                    "Seconds": cost["seconds"],
                    "GB": cost["GB"],
                    "NMI": cost["nmi"],
                }
            )
    record("methods-defaults", rows, formats={"GB": ".1f", "NMI": ".2f"}, keys=["Method", "Nodes"])


def fit(name: str, source: Path | str, settings: dict) -> dict:
    """Fit a method, and return its seconds, its NMI and graphclust's estimate of its memory.

    The seconds are ``"refused"`` if graphclust declines the fit, as it does for lack of memory.
    """
    method = graphclust.get_method(name)
    dataset = load_dataset(source)
    params = {key: value for key, value in settings.items() if key in method.declared}
    job = make_job(name, method, dataset, dataset.n_classes).with_params(params)
    estimate = {"estimated GB": (BASE_BYTES + bytes_needed(job)) / 2**30}
    warnings.simplefilter("ignore")
    load_kernels(method)
    try:
        result = graphclust.run(name, dataset, params=params, track=False, quiet=True)
    except graphclust.InputError:
        return {"seconds": "refused", "nmi": None, **estimate}
    return {"seconds": result.fit_seconds, "nmi": result.metrics["nmi"], **estimate}


def _estimate_row(name: str, kind: str, nodes: int, cost: dict) -> dict:
    estimated, measured = cost["estimated GB"], cost["GB"]
    return {
        "Method": name,
        "Graph": kind,
        "Nodes": nodes,
        "Estimated GB": estimated,
        "Measured GB": measured,
        "Ratio": None if measured is None else estimated / measured,
    }


def load_kernels(method: type[graphclust.Clusterer]) -> None:
    """Fit a tiny graph, since compiled kernels load on first use and that should not be timed."""
    one_epoch = {key: 1 for key in FEW_EPOCHS if key in method.declared}
    method(n_clusters=2, **one_epoch).fit(graphclust.generate(n_nodes=100, n_clusters=2).graph)


def _measure(name: str, source: Path | str, settings: dict) -> dict:
    cost = in_new_process(fit, name, source, settings)
    report_progress({"method": name, "graph": Path(source).stem, **cost})
    if cost["seconds"] == "refused":
        cost["GB"] = None
    return cost


def method_names(options: Options) -> list[str]:
    """Return the registered methods that ``--only`` allows."""
    return options.selected(method["name"] for method in graphclust.methods())
