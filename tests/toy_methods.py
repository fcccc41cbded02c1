"""Small third-party methods with known behaviour, loaded as ``toy_methods.py:Class``."""

import json
import os
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

from graphclust import (
    Choice,
    Clusterer,
    Float,
    Graph,
    Int,
    IterativeClusterer,
    Step,
    Training,
    param,
)


class Smooth(Clusterer):
    """K-means on neighbour-averaged features."""

    hops: int = param(0, ge=0, search=Int(1, 3), doc="Averaging rounds.")

    def cluster(self, graph: Graph):
        print("a plugin's chatter")
        x = graph.features
        for _ in range(self.hops):
            x = x + graph.adjacency @ x
        return KMeans(self.n_clusters, random_state=self.random_state).fit_predict(x)


class Lucky(Clusterer):
    """When bold, it is better than the default on the first two seeds and useless on others."""

    bold: bool = param(False, search=Choice(False, True))

    def cluster(self, graph: Graph):
        good = KMeans(self.n_clusters, random_state=0).fit_predict(graph.features)
        nodes, share = np.arange(len(good)), self.random_state < 2 if self.bold else 0.7
        return np.where(nodes < share * len(nodes), good, nodes % self.n_clusters)


class Climb(IterativeClusterer):
    """Reveals a growing share of a good clustering, and can be told to go wrong."""

    epochs = 40
    ceiling: float = param(0.5, ge=0, le=1, search=Float(0.0, 1.0))
    warm_up: float = param(0.0)
    pause: float = param(0.0)
    fault: str = param("none")
    diary: str = param("", doc="A file that gets a line for each step.")
    unseen: str = param("", doc="A path that must not exist where this runs.")

    def start(self, graph):
        assert not os.path.lexists(self.unseen)
        return Climbing(self, KMeans(self.n_clusters, random_state=0).fit_predict(graph.features))


class Climbing(Training):
    def __init__(self, method, target):
        self.method, self.target, self.epoch = method, target, 0

    def step(self):
        self.epoch += 1
        time.sleep(self.method.pause)
        if self.method.diary:
            with Path(self.method.diary).open("a") as diary:
                print(self.method.ceiling, self.method.random_state, self.epoch, file=diary)
        fault = self.method.fault if self.epoch == 7 else "none"
        if fault == "raise":
            raise ZeroDivisionError("the toy broke")
        if fault == "hang":
            time.sleep(600)
        if fault == "memory":
            np.empty(2**60, dtype=np.uint8)
        if fault == "die":
            os._exit(1)
        loss = float("nan") if fault == "nan" else 1 / self.epoch
        return Step({"fit": loss}, self.epoch / self.method.epochs)

    def predict(self):
        if self.epoch < self.method.warm_up * self.method.epochs:
            return None
        share = self.method.ceiling * min(1, 5 * self.epoch / self.method.epochs)
        nodes = np.arange(len(self.target))
        return np.where(nodes < share * len(nodes), self.target, nodes % self.method.n_clusters)

    def save(self):
        return str(self.epoch).encode()

    def load(self, state):
        self.epoch = int(state)


class Witness(Clusterer):
    """Writes down what its worker was given, once `together` trials are running."""

    uses_gpu = True

    folder: str = param("")
    together: int = param(1)
    unused: int = param(0, search=Choice(0, 1, 2))

    def cluster(self, graph):
        seen = {
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES", ""),
            "threads": max(pool["num_threads"] for pool in threadpool_info()),
        }
        Path(self.folder, f"{os.getpid()}.json").write_text(json.dumps(seen))
        for _ in range(600):
            if len(list(Path(self.folder).glob("*.json"))) >= self.together:
                break
            time.sleep(0.1)
        return np.arange(graph.n_nodes) % self.n_clusters
