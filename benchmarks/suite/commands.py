"""Each command as a whole process. Except on first use, the MLflow store exists already."""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import GRAPHCLUST, report_progress
from recording import ROOT, record

from graphclust import Dataset, Graph

from .measuring import TEST_GRAPH, Options, in_new_process, load_dataset, run_command, run_program
from .readers import write_npz

START_UP_COMMANDS = ["--help", "datasets", "methods", "run kmeans demo", "run auto demo"]
START_UP_REPEATS = 5
BASELINE = "import sklearn.cluster, mlflow"
# graphclust sets these itself. Without them the baseline would send requests to the outside.
OFFLINE_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# The last two are what the README's first screen runs.
FIRST_USES = {
    "list the methods": ["methods"],
    "cluster the demo graph": ["run auto demo"],
    "tune AGC-DRR on it, at the defaults": ["tune agcdrr demo"],
    "the README's demo": ["tune agcdrr demo -p width=96 --trials 8 --seeds 1 --out clusters.csv"],
    "the README's three commands": [
        "inspect edges.csv --features nodes.csv",
        "run auto edges.csv --features nodes.csv --name first --out clusters.xlsx",
        "report first --out report.html",
    ],
}
# With these settings k-means does next to nothing, so that the command's own cost shows.
BRIEF = "-p n_init=1 -p max_iter=10"
# Commands read the runs and the file that earlier ones made, so their order matters.
COMMANDS_ON_A_GRAPH = {
    "inspect": "inspect g.npz",
    "run --no-track": f"run kmeans g.npz {BRIEF} --no-track",
    "run": f"run kmeans g.npz {BRIEF} --out out.csv",
    "run --levels 2": f"run kmeans g.npz {BRIEF} --levels 2 --name levels",
    "run --previous": f"run kmeans g.npz {BRIEF} --seed 1 --previous out.csv --name again",
    "report": "report kmeans-g",
    "runs": "runs",
    "compare": "compare kmeans-g again",
    "score": "score out.csv g.npz",
    "predict": "predict kmeans-g grown.npz --out placed.csv",
    "tune": f"tune kmeans g.npz {BRIEF} --trials 4 --seeds 1",
    "bench": f"bench --methods kmeans --data g.npz {BRIEF} --seeds 4",
}
# How many more nodes `grown.npz` has than `g.npz`, for `predict` to place.
SHARE_OF_NEW_NODES = 0.01
# On smaller graphs the peak is mostly the libraries', so the table leaves it out.
MIN_NODES_FOR_MEMORY = 10**6
ARTIFACTS = ["report.html", "assignments.csv"]


def every_command(options: Options) -> None:
    """Record the time to start, and then the cost of each command at each size."""
    _start_up(options)
    _first_use(options)
    _on_graphs(options)


@contextmanager
def folder_with_test_graph(options: Options, nodes: int) -> Iterator[Path]:
    """Make a temporary folder that holds the test graph as ``g.npz``, and an empty store."""
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(_save_as_npz, options.graph_file(TEST_GRAPH, nodes), Path(folder, "g.npz"))
        _create_store(folder)
        yield Path(folder)


def _start_up(options: Options) -> None:
    """Time the commands and the baseline in turns, so that a slow minute affects them alike."""
    programs = {
        f"`{command}`": [*GRAPHCLUST, *command.split()]
        for command in options.selected(START_UP_COMMANDS)
    }
    if not programs:
        return
    programs[f'For comparison, `python -c "{BASELINE}"`'] = [sys.executable, "-c", BASELINE]
    times: dict[str, list[float]] = {name: [] for name in programs}
    with tempfile.TemporaryDirectory() as folder:
        _create_store(folder)
        for _ in range(START_UP_REPEATS):
            for name, program in programs.items():
                times[name].append(run_program(folder, program, **OFFLINE_MLFLOW).seconds)
    _record_start_up({name: statistics.median(seconds) for name, seconds in times.items()})


def _first_use(options: Options) -> None:
    """Time commands as they run just after the install, with no store and empty caches."""
    seconds = {}
    for name in options.selected(FIRST_USES):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(ROOT / "docs" / "examples", folder, dirs_exist_ok=True)
            caches = {"GRAPHCLUST_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/numba"}
            seconds[f"First use: {name}"] = sum(
                run_program(folder, [*GRAPHCLUST, *command.split()], **caches).seconds
                for command in FIRST_USES[name]
            )
    if seconds:
        _record_start_up(seconds)


def _record_start_up(seconds: dict[str, float]) -> None:
    rows = [{"Command": name, "Seconds": taken} for name, taken in seconds.items()]
    for row in rows:
        report_progress(row)
    record("commands-start-up", rows, formats={"Seconds": ".1f"}, keys=["Command"])


def _on_graphs(options: Options) -> None:
    sizes = options.sizes([10**3, 10**5, 10**6])
    rows = []
    formats = {}
    for nodes in sizes:
        with folder_with_test_graph(options, nodes) as folder:
            source = options.graph_file(TEST_GRAPH, nodes)
            in_new_process(_save_with_new_nodes, source, folder / "grown.npz")
            for name in options.selected(COMMANDS_ON_A_GRAPH):
                cost = run_command(folder, *COMMANDS_ON_A_GRAPH[name].split())
                row = {"Command": f"`{name}`", f"{nodes:,} nodes (s)": cost.seconds}
                if nodes >= MIN_NODES_FOR_MEMORY:
                    memory_column = f"{nodes:,} nodes (GB)"
                    row[memory_column] = cost.gigabytes
                    formats[memory_column] = ".1f"
                report_progress(row)
                rows.append(row)
            if nodes == max(sizes):
                record("artifacts", _artifact_sizes(folder, nodes), keys=["File", "Nodes"])
    record("commands", rows, formats=formats, keys=["Command"])


def _artifact_sizes(folder: Path, nodes: int) -> Iterator[dict]:
    """Yield the size of the largest file of each name that the commands left in the store."""
    for name in ARTIFACTS:
        sizes = [path.stat().st_size for path in (folder / "mlartifacts").rglob(name)]
        if sizes:
            yield {"File": f"`{name}`", "Nodes": nodes, "Size": _with_unit(max(sizes))}


def _with_unit(n_bytes: int) -> str:
    if n_bytes < 2**20:
        return f"{n_bytes / 2**10:.0f} kB"
    return f"{n_bytes / 2**20:.1f} MB"


def _create_store(folder: str) -> None:
    """Run `sync`, which opens the store and, with nothing to deliver, does no more."""
    run_command(folder, "sync")


def _save_as_npz(source: Path, path: Path) -> None:
    write_npz(load_dataset(source), path)


def _save_with_new_nodes(source: Path, path: Path) -> None:
    """Write the graph with some more nodes, each a copy of an old one."""
    dataset = load_dataset(source)
    graph = dataset.graph
    n_new = round(SHARE_OF_NEW_NODES * graph.n_nodes)
    nodes = np.concatenate([np.arange(graph.n_nodes), np.arange(n_new)])
    grown = Graph(graph.adjacency[nodes][:, nodes], graph.features[nodes])
    write_npz(Dataset(grown, dataset.labels[nodes]), path)
