"""Whether the driver's memory and its time for each trial stay level over a long, tracked study.

    python benchmarks/long_study.py [TRIALS]

The trials do no work, so their time is all overhead. Each figure is for the 100 trials that end
at the one named; the first row leaves out the 20 during which the workers start.
"""

import sys
import tempfile
import time
from contextlib import chdir
from subprocess import DEVNULL, PIPE

import numpy as np
import psutil
from common import GRAPHCLUST, show

from graphclust import Clusterer, Float, Int, param


class Idle(Clusterer):
    x: float = param(0.5, search=Float(0.0, 1.0))
    y: float = param(0.01, search=Float(1e-4, 1.0, log=True))
    z: int = param(5, search=Int(1, 100))

    def cluster(self, graph):
        return (np.arange(graph.n_nodes) // (1 + int(self.x * self.z))) % self.n_clusters


def main(trials: int = 1000) -> None:
    command = [*GRAPHCLUST, "tune", f"{__file__}:Idle", "demo", "--trials", str(trials)]
    ends, sizes = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        psutil.Popen(command, stdout=DEVNULL, stderr=PIPE, text=True) as driver,
    ):
        for line in driver.stderr:
            if line.startswith("trial "):
                ends.append(time.perf_counter())
                sizes.append(driver.memory_info().rss / 2**20)
    assert (driver.returncode, len(ends)) == (0, trials)
    rows = [
        {
            "trial": last,
            "ms a trial": 1000 * np.diff(ends[max(20, last - 100) : last]).mean(),
            "driver MB": sizes[last - 1],
        }
        for last in range(100, trials + 1, 100)
    ]
    show(rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
