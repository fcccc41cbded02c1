"""The consensus of every method after five minutes, beside `auto` and the best published NMI.

    GRAPHCLUST_DATA=... python benchmarks/all_quality.py DATASET... [--folder FOLDER]

Each study is the whole tracked command `graphclust tune all DATASET --time-budget 5m`. Labels give
it k, and nothing else. NMI is in percent, and that of `auto` is the mean of five seeds.
"""

import argparse
import tempfile
import time

from common import command_json
from recording import record

# The highest that we have found. docs/results.md gives their sources.
PUBLISHED = {"cora": 62.3, "amap": 74.4, "dblp": 55.1, "cite": 46.4, "acm": 73.6, "physics": 75.4}
FORMATS = dict.fromkeys(["Auto", "Best", "Consensus", "Published"], ".1f")


def measure(dataset: str, folder: str) -> dict:
    """Run one study, and return its row."""
    auto = command_json("run", "auto", dataset, "--seeds", 5, "--no-track")
    start = time.perf_counter()
    study = command_json("tune", "all", dataset, "--time-budget", "5m", folder=folder)
    return {
        "Dataset": dataset,
        "Auto": 100 * auto["metrics"]["nmi"],
        "Consensus": 100 * study["consensus"]["metrics"]["nmi"],
        "Published": PUBLISHED.get(dataset),
        "Best": 100 * study["best"]["metrics"]["nmi"],
        "Best method": study["best"]["method"],
        "Trials": study["trials"],
        "Seconds": time.perf_counter() - start,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--folder", help="A folder to keep the studies in.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for dataset in arguments.datasets:
            row = measure(dataset, arguments.folder or scratch)
            record("all-quality", [row], formats=FORMATS, keys=["Dataset"])


if __name__ == "__main__":
    main()
