"""The generated graphs, and a fresh process for each measurement."""

import os
import pickle
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from common import GRAPHCLUST, KB_PER_GB, peak_gigabytes

import graphclust

SIZES = [10**3, 10**4, 10**5, 10**6]
N_CLUSTERS = 10
MEAN_DEGREE = 20
TEST_GRAPH = "test"
HEAVY_TAILED_GRAPH = "heavy-tailed"
# Arguments of `graphclust.generate`. The test graph's edges and features are both weak, so that
# neither gives the clusters alone. The heavy-tailed graph has hubs and sparse features.
GRAPH_KINDS = {
    TEST_GRAPH: {
        "degree_spread": 0,
        "homophily": 0.25,
        "features": "gaussian",
        "n_features": 100,
        "signal": 0.2,
    },
    HEAVY_TAILED_GRAPH: {"degree_spread": 1.2, "homophily": 0.5, "n_features": 1000},
}
# A process starts with its parent's peak memory, so a command is measured by this tiny parent.
RUN_AND_PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Options:
    """What the command line of `everything.py` asked for."""

    graph_folder: Path
    peer_folder: str | None
    only: list[str] | None
    nodes: list[int] | None
    kinds: list[str]

    def selected(self, names: Iterable[str]) -> list[str]:
        """Return those of the names that ``--only`` allows."""
        return [name for name in names if not self.only or name in self.only]

    def sizes(self, default: list[int] = SIZES) -> list[int]:
        """Return the numbers of nodes to measure at."""
        return self.nodes or default

    def graph_file(self, kind: str, nodes: int) -> Path:
        """Return a generated graph's file, which is written on first use."""
        path = self.graph_folder / f"{kind}-{nodes}.pickle"
        if not path.exists():
            self.graph_folder.mkdir(parents=True, exist_ok=True)
            in_new_process(_generate, kind, nodes, path)
        return path


class CommandCost(NamedTuple):
    """A whole command's wall time, its peak memory without Ray's workers, and what it printed."""

    seconds: float
    gigabytes: float
    output: str


def load_dataset(source: Path | str) -> graphclust.Dataset:
    """Load a generated graph from its file, or a real one by its name."""
    if isinstance(source, Path):
        return pickle.loads(source.read_bytes())
    return graphclust.load(source)


def in_new_process(function: Callable[..., dict | None], *arguments: object) -> dict:
    """Call a function in a process that has graphclust and torch imported, and nothing else done.

    Return the function's dict, with the process's peak memory added as ``GB``.
    """
    context = get_context("forkserver")
    context.set_forkserver_preload(["graphclust.experiments.run", "graphclust.nn"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_call_and_add_peak, function, *arguments).result()


def run_command(folder: Path | str, *words: object) -> CommandCost:
    """Run a graphclust command in a folder, with that folder's own MLflow store."""
    return run_program(folder, [*GRAPHCLUST, *map(str, words)])


def run_program(folder: Path | str, command: list[str], **variables: str) -> CommandCost:
    """Run any program in a folder, with MLflow's variables unset and these `variables` set."""
    environment = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    if "GRAPHCLUST_DATA" in environment:
        environment["GRAPHCLUST_DATA"] = str(Path(environment["GRAPHCLUST_DATA"]).resolve())
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-S", "-c", RUN_AND_PRINT_PEAK, *command],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise RuntimeError(f"{shlex.join(command)} failed:\n{process.stderr}")
    *output, peak_kb = process.stdout.splitlines()
    return CommandCost(seconds, int(peak_kb) / KB_PER_GB, "\n".join(output))


def _call_and_add_peak(function: Callable[..., dict | None], *arguments: object) -> dict:
    measurement = function(*arguments) or {}
    return measurement | {"GB": peak_gigabytes()}


def _generate(kind: str, nodes: int, path: Path) -> None:
    dataset = graphclust.generate(nodes, N_CLUSTERS, degree=MEAN_DEGREE, **GRAPH_KINDS[kind])
    path.write_bytes(pickle.dumps(dataset, pickle.HIGHEST_PROTOCOL))
