"""Methods that draw from the global generators, as PyG's code does."""

# ruff: noqa: NPY002

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch_geometric.nn import GCN
from torch_geometric.utils import dropout_edge

import graphclust
from graphclust.memo import memo
from graphclust.nn import EmbeddingTraining, NeuralClusterer
from graphclust.testing import check_clusterer

GRAPH = graphclust.generate(60, 3).graph


def draws():
    return random.random(), np.random.rand(), torch.rand(()).item()


def seed_all():
    random.seed(5)
    np.random.seed(5)
    torch.manual_seed(5)


def staged_draws(graph, seed):
    return draws()


class Drawing(graphclust.Clusterer):
    def cluster(self, graph):
        self.draws_ = [*self.stage(staged_draws, graph), *draws()]
        return np.zeros(graph.n_nodes, int)


class Linking(NeuralClusterer):
    """It has dropout and batch statistics, and never switches its model's mode."""

    epochs = 30

    def start(self, graph):
        return LinkingTraining(self, graph)


class LinkingTraining(EmbeddingTraining):
    def __init__(self, method, graph):
        super().__init__(method, graph)
        self.data = graph.to_pyg()
        norm = "batch_norm" if graph.n_nodes > 1 else None
        self.model = GCN(graph.n_features, 16, num_layers=2, dropout=0.2, norm=norm)
        self.optimiser = torch.optim.Adam(self.model.parameters())

    def train_epoch(self):
        source, target = dropout_edge(self.data.edge_index, 0.3)[0]
        codes = self.embed()
        loss = -(codes[source] * codes[target]).sum() + (codes @ codes.T).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"loss": loss}

    def embed(self):
        return torch.nn.functional.normalize(self.model(self.data.x, self.data.edge_index))


class TwoPhases(Linking):
    def start(self, graph):
        return graphclust.Pretrained(self, graph, Linking, lambda _: LinkingTraining(self, graph))


def test_the_seed_decides_every_global_draw_whether_or_not_a_stage_is_reused():
    memo.clear()
    first, again, other = (Drawing(1, random_state=seed).fit(GRAPH) for seed in (0, 0, 1))
    assert again.reused_stages_ and first.draws_ == again.draws_
    assert len({*first.draws_, *other.draws_}) == 12


def test_the_callers_draws_go_on_undisturbed_between_reports_and_after_errors():
    seed_all()
    expected = [draws() for _ in range(5)]
    seed_all()
    found = [draws() for _ in Linking(3, epochs=3).iter_fit(GRAPH, reports=3)]
    with pytest.raises(NotImplementedError):
        graphclust.Clusterer(3).fit(GRAPH)
    found.append(draws())
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Linking(3, epochs=3).fit(GRAPH), range(3)))
    assert [*found, draws()] == expected


@pytest.mark.parametrize("method", [Linking, TwoPhases])
def test_a_method_written_the_usual_pyg_way_passes_every_check(method):
    check_clusterer(method)


def test_rounding_errors_between_runs_fail_no_check():
    class Jittery(Linking):
        def start(self, graph):
            training = super().start(graph)
            results = training.results
            jitter = np.float32(1 + 1e-6 * np.random.default_rng().random())
            training.results = lambda: {"embedding_": results()["embedding_"] * jitter}
            return training

    check_clusterer(Jittery)


def test_a_method_that_imports_torch_as_it_runs_repeats_from_its_first_fit():
    program = """
import graphclust

class Lazy(graphclust.Clusterer):
    def cluster(self, graph):
        import torch
        return torch.randint(3, (graph.n_nodes,))

graph = graphclust.generate(60, 3).graph
assert (Lazy(3).fit_predict(graph) == Lazy(3).fit_predict(graph)).all()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
