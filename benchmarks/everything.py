"""Time and peak memory of everything that users call.

    GRAPHCLUST_DATA=... python benchmarks/everything.py [SECTION...] [--peers FOLDER]

Without a section it runs them all. Each section records its tables as it ends, and a partial run
replaces only the cells that it measured. `method_speed.py` says how to install the peers; without
them their rows are skipped. Each measurement has a process of its own, whose peak resident memory
includes the libraries and the graph.
"""

import argparse
import tempfile
from pathlib import Path

from suite import (
    beside_peers,
    busy,
    classics,
    commands,
    headlines,
    methods,
    readers,
    scoring,
    scripts,
    studies,
)
from suite.measuring import GRAPH_KINDS, Options

SECTIONS = {
    "methods": methods.on_generated_graphs,
    "estimates": methods.memory_estimates,
    "defaults": methods.at_defaults,
    "real": methods.on_real_graphs,
    "busy": busy.beside_a_busy_core,
    "peers": beside_peers.epochs,
    "quality": beside_peers.whole_fits,
    "leading": beside_peers.leading_fits,
    "kmeans": classics.k_means,
    "communities": classics.communities,
    "readers": readers.every_format,
    "metrics": scoring.every_score,
    "commands": commands.every_command,
    "million": headlines.a_million_nodes,
    "ten-million": headlines.ten_million_nodes,
    "study": studies.default_study,
    "full-batch": headlines.full_batch,
    "epochs": scripts.epochs_beside_peers,
    "graphtrees": scripts.section("graphtrees_speed.py"),
    "loading": scripts.section("loading.py"),
    "models": scripts.section("new_nodes.py", "cost"),
    "overhead": scripts.section("overhead.py"),
    "long-study": scripts.section("long_study.py"),
    "t-sne": scripts.section("library_tsne.py"),
    "optimisers": scripts.section("library_optimisers.py"),
    "validation": scripts.section("library_config_validation.py"),
}


def parse_arguments() -> argparse.Namespace:
    """Read the command line, and refuse an unknown section before anything is measured."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--peers", help="The folder that holds PyAGC and PyDGC.")
    parser.add_argument(
        "--only", type=_names, help="Methods, formats or commands, joined by commas."
    )
    parser.add_argument(
        "--nodes", type=_numbers, help="Sizes in place of each section's own, joined by commas."
    )
    parser.add_argument(
        "--kind", choices=GRAPH_KINDS, help="One kind of generated graph, for `methods`."
    )
    parser.add_argument("--graphs", type=Path, help="A folder to keep the generated graphs in.")
    arguments = parser.parse_args()
    unknown = [section for section in arguments.sections if section not in SECTIONS]
    if unknown:
        parser.error(f"unknown section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    return arguments


def _names(text: str) -> list[str]:
    return text.split(",")


def _numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        options = Options(
            graph_folder=(arguments.graphs or Path(scratch)).resolve(),
            peer_folder=arguments.peers,
            only=arguments.only,
            nodes=arguments.nodes,
            kinds=[arguments.kind] if arguments.kind else list(GRAPH_KINDS),
        )
        for section in arguments.sections or SECTIONS:
            SECTIONS[section](options)


if __name__ == "__main__":
    main()
