"""Small third-party methods with known behaviour, loaded as ``toy_methods.py:Class``."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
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

FAULTY_EPOCH = 7


def partly_right(good_labels, share, k):
    """Keep the good labels of a share of the nodes, and deal the others into k clusters in turn."""
    nodes = np.arange(len(good_labels))
    return np.where(nodes < share * len(nodes), good_labels, nodes % k)


class Smooth(Clusterer):
    """K-means on neighbour-averaged features."""

    hops: int = param(0, ge=0, search=Int(1, 3), doc="Averaging rounds.")

    def cluster(self, graph: Graph):
        # What a method prints must not end up in a command's JSON.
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
        if not self.bold:
            share = 0.9
        elif self.random_state < 2:
            share = 1.0
        else:
            share = 0.0
        return partly_right(good, share, self.n_clusters)


class Reckless(Lucky):
    """The same, but bold by default."""

    bold = True


class Climb(IterativeClusterer):
    """Reveals a growing share of a good clustering, and can be told to go wrong."""

    epochs = 40
    ceiling: float = param(0.5, ge=0, le=1, search=Float(0.0, 1.0), doc="The final share.")
    warm_up: float = param(0.0, doc="The share of the epochs that have no prediction.")
    pause: float = param(0.0, doc="Seconds to sleep in each epoch.")
    fault: str = param("none", doc="What goes wrong: none, raise, hang, memory, die or nan.")
    step_log: str = param("", doc="A file that gets a line for each step.")
    absent_path: str = param("", doc="A path that must not exist where this runs.")

    def start(self, graph):
        assert not os.path.lexists(self.absent_path)
        return Climbing(self, KMeans(self.n_clusters, random_state=0).fit_predict(graph.features))


class Climbing(Training):
    """The training of `Climb`, whose only state is its epoch."""

    def __init__(self, method, target):
        self.method = method
        self.target = target
        self.epoch = 0

    def step(self):
        self.epoch += 1
        time.sleep(self.method.pause)
        if self.method.step_log:
            with Path(self.method.step_log).open("a") as step_log:
                print(self.method.ceiling, self.method.random_state, self.epoch, file=step_log)
        fault = self.method.fault if self.epoch == FAULTY_EPOCH else "none"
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
        # The ceiling is reached after a fifth of the epochs.
        share = self.method.ceiling * min(1, 5 * self.epoch / self.method.epochs)
        return partly_right(self.target, share, self.method.n_clusters)

    def save(self):
        return str(self.epoch).encode()

    def load(self, state):
        self.epoch = int(state)


class Overfit(Climb):
    """Is at its best after 12 of its epochs, however many it is given."""

    def start(self, graph):
        return Overfitting(self, super().start(graph).target)


class Overfitting(Climbing):
    def predict(self):
        share = 1 - abs(self.epoch - 12) / 40
        return partly_right(self.target, share, self.method.n_clusters)


class Deal(Clusterer):
    """Deals the nodes into some clusters in turn."""

    needs_k = False
    hands: int = param(5, search=Int(2, 5))

    def cluster(self, graph):
        return np.arange(graph.n_nodes) % self.hands


class Endless(Clusterer):
    """Receives Ctrl-C while a thread of its own, which never ends, is at work."""

    def cluster(self, graph):
        ThreadPoolExecutor().submit(threading.Event().wait)
        # A background job would otherwise ignore the signal.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.raise_signal(signal.SIGINT)


class Mishandling(Clusterer):
    """Receives Ctrl-C, and treats it as compiled code may."""

    fate: str = param("wrapped", doc="What becomes of the interrupt: wrapped or discarded.")

    def cluster(self, graph):
        if self.fate == "wrapped":
            raise SystemError("A Numba kernel raises this.") from KeyboardInterrupt()
        InterruptedWhenDeleted()
        # It gives up after a minute.
        for _ in range(6000):
            time.sleep(0.01)
        return np.zeros(graph.n_nodes, dtype=int)


class InterruptedWhenDeleted:
    """Receives Ctrl-C in its destructor, whose exceptions Python discards."""

    def __del__(self):
        signal.raise_signal(signal.SIGINT)


class ResourceProbe(Clusterer):
    """Records its worker's GPUs and threads, and waits until `together` workers have done so."""

    uses_gpu = True

    folder: str = param("")
    together: int = param(1)
    unused: int = param(0, search=Choice(0, 1, 2))

    def cluster(self, graph):
        resources = {
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES", ""),
            "threads": max(pool["num_threads"] for pool in threadpool_info()),
        }
        Path(self.folder, f"{os.getpid()}.json").write_text(json.dumps(resources))
        # It gives up after a minute.
        for _ in range(600):
            if len(list(Path(self.folder).glob("*.json"))) >= self.together:
                break
            time.sleep(0.1)
        return np.arange(graph.n_nodes) % self.n_clusters


class OnSharedGraph(Clusterer):
    """Finds one cluster if the graph's arrays are read-only, and two if not."""

    refuses: bool = param(False, search=Choice(False, True), doc="Whether it needs to write.")

    def cluster(self, graph):
        arrays = (graph.features, graph.adjacency.data, graph.adjacency.indices)
        is_shared = not any(array.flags.writeable for array in arrays)
        if self.refuses:
            graph.features[0] += 0
        return np.arange(graph.n_nodes) % (1 if is_shared else 2)
