"""Whether a label-free study ends at least as well as the default setting, on the same fresh seeds.

GRAPHCLUST_DATA=... python benchmarks/tuning_quality.py [BUDGET [DATASET...]]
"""

import sys

from common import command_json, show


def measure(name: str, budget: str) -> dict:
    study = command_json("tune", "agcdrr", name, "--time-budget", budget, "--no-track")
    tuned, seeds = study["best"], study["best"]["seeds"]
    default = command_json(
        "run", "agcdrr", name, "--seed", seeds[0], "--seeds", len(seeds), "--no-track"
    )
    print(study["command"], file=sys.stderr)
    row = {"dataset": name, "trials": study["trials"], "pruned": study["pruned"]}
    for side, result in (("default", default), ("tuned", tuned)):
        mean, spread = result["metrics"], result["metrics_std"]
        row[f"{side} score"] = f"{mean['score']:.4f}"
        row[f"{side} nmi"] = f"{100 * mean['nmi']:.1f} ± {100 * spread['nmi']:.1f}"
    return row


if __name__ == "__main__":
    budget, *names = sys.argv[1:] or ["10m"]
    show([measure(name, budget) for name in names or ["dblp", "acm", "cora"]])
