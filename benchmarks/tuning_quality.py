"""What a default, label-free study gains over the default setting, and what it costs.

    GRAPHCLUST_DATA=... python benchmarks/tuning_quality.py METHOD DATASET...

Each study is the whole tracked command `graphclust tune METHOD DATASET`. NMI is in percent. Its
cost is its time over that of one fit of the default setting, as its own final measures that.
"""

import argparse
import json
import subprocess
import tempfile
import time

from common import GRAPHCLUST
from recording import record

KEY_COLUMNS = ["Method", "Dataset"]
RESULTS = ["default", "best", "consensus"]
FORMATS = dict.fromkeys(["Default", "Best", "Consensus", "Default fits"], ".1f")


def measure(method: str, dataset: str) -> dict:
    """Run one study, and return its row."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [*GRAPHCLUST, "tune", method, dataset, "--json"]
        study = json.loads(subprocess.check_output(command, cwd=folder))
        seconds = time.perf_counter() - start
    return {
        "Method": method,
        "Dataset": dataset,
        **{result.title(): 100 * study[result]["metrics"]["nmi"] for result in RESULTS},
        "Winner": study["comparison"]["winner"],
        "Seconds": seconds,
        "Default fits": seconds / study["default"]["fit_seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("datasets", nargs="+")
    arguments = parser.parse_args()
    for dataset in arguments.datasets:
        row = measure(arguments.method, dataset)
        record("tuning-quality", [row], formats=FORMATS, keys=KEY_COLUMNS)


if __name__ == "__main__":
    main()
