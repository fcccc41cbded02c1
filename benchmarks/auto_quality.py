"""`auto` with k given: its NMI and time, the NMI that its pick loses, and what confidence is worth.

GRAPHCLUST_DATA=... python benchmarks/auto_quality.py [real|generated|spoiled ...]

A loss is against the best of the candidates, found with the labels. `top` is the single
highest-scoring candidate, and `top of 42` the same among the unrefined averages of the features.
"""

import re
import sys
import time

import numpy as np
import pandas as pd
from common import show
from varied import REAL, SPOILED, UNSEEN, nmi, spoiled, varied

import graphclust
from graphclust.metrics import label_scores

Auto = graphclust.get_method("auto")


def measure(data: graphclust.Dataset, seed: int) -> dict:
    started = time.perf_counter()
    model = Auto(data.n_classes, random_state=seed).fit(data.graph)
    row = {"nmi": nmi(data, model.labels_), "seconds": time.perf_counter() - started}
    found = {each.name: nmi(data, each.labels) for each in model.candidates_}
    plain = [v for name, v in found.items() if re.match(r"(TF-IDF )?features.*components?$", name)]
    every = list(found.values())
    row |= {"lost": max(every) - row["nmi"], "top lost": max(every) - every[0]}
    row["top of 42 lost"] = max(plain) - plain[0] if plain else np.nan
    # Each half is scored under the matching of clusters to classes that suits it best.
    halves = np.array_split(np.argsort(model.probabilities_.max(axis=1), kind="stable"), 2)
    for name, half in zip(("unsure acc", "sure acc"), halves, strict=True):
        row[name] = label_scores(data.labels[half], model.labels_[half])["acc"]
    return row


def main(group: str) -> None:
    cases = {
        "real": ((name, graphclust.load(name), seed) for name in REAL for seed in range(5)),
        "generated": ((d.name.rpartition(" ")[0], d, 0) for d in map(varied, UNSEEN)),
        "spoiled": ((how, spoiled(name, how), 0) for name, how in SPOILED),
    }
    rows = pd.DataFrame({group: name, **measure(data, seed)} for name, data, seed in cases[group])
    means = rows.groupby(group, sort=False).mean()
    means.loc["mean"] = means.mean()
    show(means.reset_index().to_dict("records"), digits=3)


if __name__ == "__main__":
    for group in sys.argv[1:] or ["real", "generated", "spoiled"]:
        main(group)
