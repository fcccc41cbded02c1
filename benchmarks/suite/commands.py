"""Each command as a whole process, with a store that exists already."""

import json
import tempfile
from pathlib import Path

from .measuring import TEST_GRAPH, alone, command, dataset
from .readers import write_npz

QUICK = ["kmeans", "g.npz", "-p", "n_init=1", "-p", "max_iter=10"]
# The method does next to nothing, so that the rest shows.
ON_A_GRAPH = {
    "inspect": ["inspect", "g.npz"],
    "run --no-track": ["run", *QUICK, "--no-track"],
    "run": ["run", *QUICK, "--out", "out.csv"],
    "report": ["report", "kmeans-g"],
    "tune": ["tune", *QUICK, "--trials", 4, "--seeds", 1],
    "bench": ["bench", "--methods", "kmeans", "--data", *QUICK[1:], "--seeds", 4],
}
START_UP = ["--help", "methods", "datasets", "run kmeans demo", "run auto demo"]


def whole_processes(bench):
    with tempfile.TemporaryDirectory() as folder:
        command(folder, "sync")
        for line in bench.chosen(START_UP):
            tries = sorted((command(folder, *line.split())[0] for _ in range(3)), key=_seconds)
            yield {"command": line, **tries[1]}
    for nodes in bench.sizes([10**3, 10**5, 10**6]):
        with tempfile.TemporaryDirectory() as folder:
            as_file(bench, nodes, folder)
            for name in bench.chosen(ON_A_GRAPH):
                yield {"command": name, "nodes": nodes, **command(folder, *ON_A_GRAPH[name])[0]}
            found = sorted(
                (f.stat().st_size, f.name) for f in Path(folder).glob("mlartifacts/*/*/*")
            )
            sizes = {name: size // 1024 for size, name in found}
            yield {"command": "kB of artifacts", "nodes": nodes, "note": json.dumps(sizes)}


def as_file(bench, nodes: int, folder: str) -> None:
    """Put the test graph in `folder` as ``g.npz``, beside an empty store."""
    alone(_save, bench.graph(TEST_GRAPH, nodes), Path(folder, "g.npz"))
    command(folder, "sync")


def _save(source: Path, path: Path) -> None:
    write_npz(dataset(source), path)


def _seconds(row: dict) -> float:
    return row["seconds"]
