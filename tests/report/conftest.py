"""Results with chosen clusters, so that a test of a report fits nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphclust
from graphclust import Clusterer
from graphclust.experiments.results.consensus import Consensus
from graphclust.experiments.results.gain import Comparison
from graphclust.experiments.results.study import Outcome, TuneResult
from graphclust.objectives import get_objective


@pytest.fixture(scope="session")
def result_with():
    """Gives a dataset's nodes these labels. On the map, each cluster is a blob of its own."""

    def build(dataset, labels, deeper_levels=(), **options):
        labels = np.asarray(labels)

        class Given(Clusterer):
            """Returns the labels that the test chose."""

            provides = ("embedding",)

            def cluster(self, graph):
                noise = np.random.default_rng(0).normal(scale=0.1, size=(len(labels), 2))
                self.embedding_ = np.column_stack([labels, labels % 2]) + noise
                return labels

        k = int(labels.max()) + 1
        result = graphclust.run(Given, dataset, k=k, track=False, quiet=True, **options)
        return replace(result, deeper_levels=tuple(map(np.asarray, deeper_levels)))

    return build


@pytest.fixture(scope="session")
def cliques():
    """Loads a node table with edges that join the rows of each group to their next three."""

    def load(nodes, groups, more_edges=(), **options):
        ids = nodes["id"].to_numpy()
        edges = list(more_edges)
        for group in np.unique(groups):
            members = ids[np.asarray(groups) == group]
            for step in (1, 2, 3):
                edges += zip(members, np.roll(members, step), strict=True)
        return graphclust.load(pd.DataFrame(edges, columns=["source", "target"]), nodes, **options)

    return load


@pytest.fixture(scope="session")
def overruled_study(easy, result_with):
    """A study with every kind of trial and many parameters, whose search lost to the default."""
    objective = get_objective("score")
    table = pd.DataFrame(
        {
            "trial": range(5),
            "method": "smooth",
            "state": ["finished", "pruned", "failed", "finished", "stopped"],
            "seed": 0,
            **{f"params.long_parameter_name_{n}": np.arange(5) / 7 for n in range(12)},
            "score": [0.5, 0.1, None, 0.6, None],
            "used_labels": False,
            "error": ["", "", "ValueError: <b>no</b> " + "x" * 400, "", ""],
        }
    )
    best = result_with(easy, easy.labels)
    consensus = Consensus(easy, best.labels, np.ones(len(best.labels)), best.metrics, voters=3)
    return TuneResult(
        name="overruled",
        objectives=(objective,),
        used_labels=False,
        outcomes=[Outcome(best, best, consensus, "graphclust run smooth edges.csv --seed 9")],
        comparison=Comparison.of(objective, tuned=[0.4, 0.4], default=[0.5, 0.5]),
        best_trial=0,
        table=table,
        run_id=None,
        optuna=None,
        importance={},
        search_winner=3,
    )
