"""The NMI of the leading methods at their defaults, beside the published figures.

    GRAPHCLUST_DATA=... python benchmarks/leading_quality.py [METHOD,... [DATASET,...]]

A cell is the mean of five seeds at the last epoch, in percent, with k from the labels. A published
figure follows it in brackets.
"""

import argparse
import statistics

from common import report_progress
from recording import record

import graphclust
from graphclust.metrics import label_scores

METHODS = ["ns4gc", "magi", "s3gc", "sagsc", "dgac"]
DATASETS = ["acm", "dblp", "cite", "amap", "cora", "computers", "physics", "wisconsin"]
SEEDS = range(5)
# DGAC's figure is from its paper. The others are from PyAGC's benchmark, arXiv 2602.08519.
PUBLISHED = {
    "ns4gc": {"cora": 59.4, "amap": 72.6, "physics": 75.4},
    "magi": {"cora": 58.9, "amap": 68.7, "physics": 66.1},
    "s3gc": {"cora": 55.5, "amap": 68.3, "physics": 70.9},
    "sagsc": {"cora": 44.4, "amap": 58.4, "physics": 56.0},
    "dgac": {"wisconsin": 57.6},
}


def measure(method: str, name: str) -> str:
    """Fit a method on every seed, and return its cell."""
    dataset = graphclust.load(name)
    nmis = []
    for seed in SEEDS:
        estimator = graphclust.get_method(method)(dataset.n_classes, random_state=seed)
        nmis.append(100 * label_scores(dataset.labels, estimator.fit_predict(dataset.graph))["nmi"])
    report_progress({"method": method, "dataset": name, "nmi": nmis})
    published = PUBLISHED.get(method, {}).get(name)
    return f"{statistics.fmean(nmis):.1f}" + (f" ({published})" if published else "")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="?", default=",".join(METHODS))
    parser.add_argument("datasets", nargs="?", default=",".join(DATASETS))
    arguments = parser.parse_args()
    for name in arguments.datasets.split(","):
        for method in arguments.methods.split(","):
            row = {"Method": method, name: measure(method, name)}
            record("leading-quality", [row], keys=["Method"])


if __name__ == "__main__":
    main()
