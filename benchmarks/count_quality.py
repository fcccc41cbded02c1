"""`-k auto`: how often it finds a planted k, what it loses on real graphs, and its false alarms.

GRAPHCLUST_DATA=... python benchmarks/count_quality.py
"""

import time
from itertools import product

import numpy as np
from common import show
from varied import REAL, UNSEEN, nmi, varied

import graphclust
from graphclust.selection import choose_k

Auto = graphclust.get_method("auto")


def on_real(name: str) -> dict:
    data, started = graphclust.load(name), time.perf_counter()
    k = choose_k(data.graph).k
    row = {"graph": name, "classes": data.n_classes, "k": k}
    row["seconds"] = time.perf_counter() - started
    known, chosen = (nmi(data, Auto(n).fit_predict(data.graph)) for n in (data.n_classes, k))
    return row | {"nmi": chosen, "lost": known - chosen, "attributed": data.graph.n_features > 0}


if __name__ == "__main__":
    show(rows := [on_real(name) for name in REAL], digits=3)
    lost = np.mean([row["lost"] for row in rows if row["attributed"]])
    print(f"Mean NMI lost on the attributed graphs: {lost:.3f}")

    planted = [varied(number, 2 + number % 19, clear=True) for number in UNSEEN]
    found = [(data.name, data.n_classes, choose_k(data.graph).k) for data in planted]
    misses = [each for each in found if each[1] != each[2]]
    print(f"Found the planted k in {len(found) - len(misses)} of {len(found)}; missed {misses}")

    kinds = product((50, 200, 1000), (4, 16), ("words", "gaussian", None))
    noise = {"homophily": 0, "signal": 0, "n_features": 50, "seed": 1}
    graphs = [graphclust.generate(n, degree=d, features=f, **noise).graph for n, d, f in kinds]
    alarms = sum(choose_k(graph).beyond_chance for graph in graphs)
    print(f"Saw structure in {alarms} of {len(graphs)} graphs of noise")
