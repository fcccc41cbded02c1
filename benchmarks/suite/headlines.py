"""The headline figures, each a whole tracked command at its defaults."""

import json

from common import report_progress
from recording import record

from .commands import folder_with_test_graph
from .measuring import Options, run_command

# Small enough that `agcdrr` trains on the whole graph, and not on subgraphs.
FULL_BATCH_NODES = 20_000


def a_million_nodes(options: Options) -> None:
    """Record whole runs on the test graph of a million nodes."""
    for nodes in options.sizes([10**6]):
        _record_runs(options, nodes, ["auto", "auto -k auto", "agcdrr", "graphtrees"])


def ten_million_nodes(options: Options) -> None:
    """Record a whole run of `auto` on the test graph of ten million nodes. It needs 16 GB."""
    for nodes in options.sizes([10**7]):
        _record_runs(options, nodes, ["auto"])


def full_batch(options: Options) -> None:
    """Record whole runs on a smaller test graph, to show what training on subgraphs costs."""
    for nodes in options.sizes([FULL_BATCH_NODES]):
        _record_runs(options, nodes, ["kmeans", "leiden", "auto", "agcdrr"])


def _record_runs(options: Options, nodes: int, methods: list[str]) -> None:
    rows = []
    with folder_with_test_graph(options, nodes) as folder:
        for method in options.selected(methods):
            cost = run_command(folder, *f"run {method} g.npz --out out.csv --json".split())
            result = json.loads(cost.output)
            row = {
                "Method": method,
                "Nodes": nodes,
                "Seconds": cost.seconds,
                "GB": cost.gigabytes,
                "NMI": result["metrics"]["nmi"],
                "k": result["k"] or result["clusters"],
            }
            report_progress(row | {"fit seconds": result["fit_seconds"]})
            rows.append(row)
    record("whole-runs", rows, formats={"GB": ".1f", "NMI": ".2f"}, keys=["Method", "Nodes"])
