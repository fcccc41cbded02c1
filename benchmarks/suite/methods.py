"""Each method's time and memory, through `graphclust.run` without tracking."""

import warnings
from pathlib import Path

from common import PAPER_DATASETS, report_progress
from recording import FigureTable, record

import graphclust
from graphclust.experiments.setup.job import make_job
from graphclust.experiments.setup.memory_check import BASE_BYTES, bytes_needed
from graphclust.system.limits import GB

from .measuring import SIZES, TEST_GRAPH, Options, in_new_process, load_dataset

# Enough to pass through every stage of a training. A method gets those that it declares.
FEW_EPOCHS = {"epochs": 3, "pretrain_epochs": 2, "separate_epochs": 1}
# On smaller graphs the peak is mostly the libraries', so the tables leave it out.
MIN_NODES_FOR_MEMORY = 10**5


def on_generated_graphs(options: Options) -> None:
    """Record a few epochs of each method at each size, in a table for each kind of graph."""
    for kind in options.kinds:
        rows = []
        formats = {_memory_column(nodes): ".1f" for nodes in SIZES}
        for nodes in options.sizes():
            for name in method_names(options):
                cost = _measure(name, options.graph_file(kind, nodes), FEW_EPOCHS)
                row = {"Method": name, f"{nodes:,} nodes (s)": cost["seconds"]}
                if nodes >= MIN_NODES_FOR_MEMORY:
                    row[_memory_column(nodes)] = cost["GB"]
                rows.append(row)
        record(f"methods-{kind}", rows, formats=formats, keys=["Method"])


def memory_estimates(options: Options) -> None:
    """Record the memory check's estimates, divided by the peaks that `methods` has recorded."""
    rows = []
    formats = {}
    for kind in options.kinds:
        measured = {row["Method"]: row for row in FigureTable.load(f"methods-{kind}").rows}
        for nodes in options.sizes([size for size in SIZES if size >= MIN_NODES_FOR_MEMORY]):
            dataset = load_dataset(options.graph_file(kind, nodes))
            column = f"{kind}, {nodes:,} nodes"
            formats[column] = ".2f"
            for name in method_names(options):
                peak = measured.get(name, {}).get(_memory_column(nodes))
                if peak is not None:
                    rows.append({"Method": name, column: _estimated_gb(name, dataset) / peak})
    record("memory-estimates", rows, formats=formats, keys=["Method"])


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
    """Fit a method, and return its seconds and its NMI.

    The seconds are ``"refused"`` if graphclust declines the fit, as it does for lack of memory.
    """
    method = graphclust.get_method(name)
    dataset = load_dataset(source)
    warnings.simplefilter("ignore")
    load_kernels(method)
    try:
        result = graphclust.run(
            name, dataset, params=_declared(settings, method), track=False, quiet=True
        )
    except graphclust.InputError:
        return {"seconds": "refused", "nmi": None}
    return {"seconds": result.fit_seconds, "nmi": result.metrics["nmi"]}


def _estimated_gb(name: str, dataset: graphclust.Dataset) -> float:
    method = graphclust.get_method(name)
    job = make_job(name, method, dataset, dataset.n_classes)
    return (BASE_BYTES + bytes_needed(job.with_params(_declared(FEW_EPOCHS, method)))) / GB


def _declared(settings: dict, method: type[graphclust.Clusterer]) -> dict:
    return {key: value for key, value in settings.items() if key in method.declared}


def _memory_column(nodes: int) -> str:
    return f"{nodes:,} nodes (GB)"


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
