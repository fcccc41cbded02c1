"""AGC-DRR's scores at the last epoch with the paper's settings, and its peak memory.

GRAPHCLUST_DATA=... python benchmarks/agcdrr_quality.py [DATASET...]
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from common import PAPER_DATASETS, show

import graphclust

# ACC and NMI in Table 3 of the paper.
PUBLISHED = {"acm": "92.6/72.9", "dblp": "80.4/49.8", "cite": "68.3/43.3", "amap": "78.1/72.2"}


def measure(name: str) -> dict:
    config = "agcdrr-paper-cite" if name == "cite" else "agcdrr-paper"
    result = graphclust.run(data=name, config=config, seeds=5, track=False)
    mean, spread = result.metrics, result.metrics_std
    return {
        "dataset": name,
        **{m: f"{100 * mean[m]:.1f} ± {100 * spread[m]:.1f}" for m in ("acc", "nmi", "ari", "f1")},
        "paper acc/nmi": PUBLISHED.get(name, ""),
        "fit s": result.fit_seconds,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    # A process for each dataset, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        show(list(pool.map(measure, sys.argv[1:] or PAPER_DATASETS)))
