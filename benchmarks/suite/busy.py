"""Each method's time alone, and beside a process that keeps one core busy.

The graph is small, because threads that wait for each other cost most where loops are short.
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import report_progress, seconds_taken
from recording import record

import graphclust
from graphclust.memo import memo

from .measuring import TEST_GRAPH, Options, in_new_process, load_dataset
from .methods import FEW_EPOCHS, load_kernels, method_names

SIZES = [3000]
# A short fit is repeated for this long, and its mean time counts.
MIN_SECONDS = 1


def beside_a_busy_core(options: Options) -> None:
    """Record a few epochs of each method on the test graph, alone and beside other work."""
    rows = []
    for nodes in options.sizes(SIZES):
        for name in method_names(options):
            times = in_new_process(fit_both_ways, name, options.graph_file(TEST_GRAPH, nodes))
            report_progress({"method": name, "nodes": nodes, **times})
            rows.append(
                {
                    "Method": name,
                    "Nodes": nodes,
                    "Alone (s)": times["alone"],
                    "Beside a busy core (s)": times["beside"],
                    "Ratio": times["beside"] / times["alone"],
                }
            )
    record("busy-core", rows, formats={"Ratio": ".1f"}, keys=["Method", "Nodes"])


def fit_both_ways(name: str, source: Path) -> dict:
    """Return the seconds of a method's fit alone, and beside a busy process."""
    method = graphclust.get_method(name)
    dataset = load_dataset(source)
    params = {key: value for key, value in FEW_EPOCHS.items() if key in method.declared}
    estimator = method(n_clusters=dataset.n_classes, **params)
    warnings.simplefilter("ignore")
    load_kernels(method)
    alone = _mean_seconds(estimator, dataset.graph)
    with _busy_process():
        beside = _mean_seconds(estimator, dataset.graph)
    return {"alone": alone, "beside": beside}


def _mean_seconds(estimator: graphclust.Clusterer, graph: graphclust.Graph) -> float:
    times = []
    while sum(times) < MIN_SECONDS:
        # Otherwise a fit would reuse the stages of the one before.
        memo.clear()
        times.append(seconds_taken(estimator.fit, graph))
    return sum(times) / len(times)


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()
