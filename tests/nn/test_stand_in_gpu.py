"""Every method that can use a GPU, on the stand-in for one that ``conftest.py`` describes."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import graphclust
from graphclust.core.checkpoints import Checkpoint, Checkpointer
from graphclust.memo import memo
from graphclust.nn import attend

# Torch takes the stand-in for a device that holds no values.
pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")

ALL_METHODS = {one["name"]: graphclust.get_method(one["name"]) for one in graphclust.methods()}
GPU_METHODS = {name: method for name, method in ALL_METHODS.items() if method.uses_gpu}

# Each method takes those of these parameters that it has.
TINY = {
    "epochs": 2,
    "pretrain_epochs": 2,
    "separate_epochs": 1,
    "encoder_steps": 1,
    "width": 8,
    "hidden": 8,
    "negatives": 10,
    "tolerance": 0,
    "precision": "float32",
}
N_NODES = 60


class Fit(NamedTuple):
    embedding: np.ndarray
    n_steps: int
    checkpoint: Checkpoint | None


class AtStep(Checkpointer):
    """Saves a fit once, after a given step."""

    def __init__(self, step, start):
        super().__init__(start)
        self.step = step

    def save_if_due(self, step, save):
        return Checkpoint(step, save()) if step == self.step else None


@pytest.fixture(scope="module")
def graphs():
    """A small graph, with dense features and with sparse ones."""
    adjacency = graphclust.generate(N_NODES, 3).graph.adjacency
    features = np.random.default_rng(0).random((N_NODES, 40))
    return {
        "dense": graphclust.Graph(adjacency, features),
        "sparse": graphclust.Graph(adjacency, sp.csr_array(features * (features > 0.95))),
    }


def fit(name, graph, start=None, **params):
    """Fit a tiny network, and save it after the first epoch that follows any pretraining."""
    method = GPU_METHODS[name]
    wanted = {key: value for key, value in (TINY | params).items() if key in method.declared}
    estimator = method(3, **wanted)
    checkpointer = AtStep(wanted.get("pretrain_epochs", 0) + 1, start)
    memo.clear()
    reports = list(estimator.iter_fit(graph, checkpoints=checkpointer))
    assert estimator.labels_.shape == (N_NODES,)
    assert np.isfinite(estimator.embedding_).all()
    n_steps = sum(len(report.losses) for report in reports)
    return Fit(estimator.embedding_, n_steps, reports[0].checkpoint)


@pytest.mark.parametrize("name", GPU_METHODS)
def test_a_method_trains_on_a_gpu_and_its_checkpoint_goes_on_on_the_cpu(name, graphs, stand_in):
    with stand_in():
        on_gpu = fit(name, graphs["dense"])
    assert fit(name, graphs["dense"], on_gpu.checkpoint, device="cpu").n_steps == 1


@pytest.mark.parametrize("name", GPU_METHODS)
def test_a_method_trains_on_a_gpu_in_bfloat16_on_sparse_subgraphs(name, graphs, stand_in):
    shortest = {"epochs": 1, "pretrain_epochs": 1}
    with stand_in():
        on_gpu = fit(name, graphs["sparse"], precision="bfloat16", sample_nodes=30, **shortest)
    assert on_gpu.embedding.dtype == np.float32


@pytest.mark.gpu
@pytest.mark.parametrize("name", GPU_METHODS)
def test_on_cuda_a_fit_repeats_and_its_checkpoint_goes_on_anywhere(name, graphs):
    graph = graphs["dense"]
    whole = fit(name, graph, device="cuda")
    for start in (None, whole.checkpoint):
        assert np.array_equal(fit(name, graph, start, device="cuda").embedding, whole.embedding)
    assert fit(name, graph, whole.checkpoint, device="cpu").n_steps == 1


def test_a_gpu_continues_its_own_checkpoint_exactly_and_one_from_the_cpu_too(graphs, stand_in):
    graph = graphs["dense"]
    on_cpu = fit("vgae", graph, device="cpu")
    with stand_in():
        whole = fit("vgae", graph)
        assert np.array_equal(fit("vgae", graph, whole.checkpoint).embedding, whole.embedding)
        assert fit("vgae", graph, on_cpu.checkpoint).n_steps == 1


def test_a_fit_that_has_moved_to_the_cpu_keeps_its_weights_and_repeats(graphs, stand_in):
    graph = graphs["dense"]
    method = GPU_METHODS["vgae"]
    with stand_in():
        on_gpu = method(3, precision="float32").start(graph)
        on_gpu.step()
        state = on_gpu.save()
        saved_embedding = on_gpu.results()["embedding_"]
    embeddings = []
    for _ in range(2):
        on_cpu = method(3, precision="float32", device="cpu").start(graph)
        on_cpu.load(state)
        assert np.allclose(on_cpu.results()["embedding_"], saved_embedding, atol=1e-5)
        on_cpu.step()
        embeddings.append(on_cpu.results()["embedding_"])
    assert np.array_equal(*embeddings)


@pytest.mark.parametrize("name", ["s3gc", "dec"])
def test_a_fit_starts_again_if_its_new_device_needs_subgraphs(name, graphs):
    graph = graphs["dense"]
    whole = fit(name, graph, device="cpu")
    afresh = fit(name, graph, device="cpu", sample_nodes=30)
    moved = fit(name, graph, whole.checkpoint, device="cpu", sample_nodes=30)
    assert moved.n_steps == afresh.n_steps
    assert np.array_equal(moved.embedding, afresh.embedding)


@pytest.mark.parametrize("block", [7, 1000])
def test_attention_on_a_gpu_and_its_gradients_match_the_formula(block, stand_in, monkeypatch):
    monkeypatch.setattr("graphclust.nn.contrast.GPU_BLOCK", block)
    draws = torch.randn(25, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def with_gradients(function, device):
        queries, keys, grad = (part.to(device).clone() for part in draws.split([11, 3, 11]))
        result = function(queries.requires_grad_(), keys.requires_grad_())
        return [one.cpu() for one in (result, *torch.autograd.grad(result, (queries, keys), grad))]

    expected = with_gradients(lambda queries, keys: (queries @ keys.T).softmax(1) @ keys, "cpu")
    with stand_in() as device:
        on_gpu = with_gradients(attend, device)
    torch.testing.assert_close(on_gpu, expected)
    torch.testing.assert_close(with_gradients(attend, "cpu"), expected)


def test_the_stand_in_refuses_what_cuda_would_refuse_or_not_repeat(stand_in):
    with stand_in() as device:
        ones = torch.ones(3, device=device)
        assert (ones + ones).cpu().tolist() == [2, 2, 2]
        with pytest.raises(RuntimeError, match="two devices"):
            ones + torch.ones(3)
        with pytest.raises((RuntimeError, TypeError), match="numpy"):
            ones.numpy()
        with pytest.raises(RuntimeError, match="generator of another device"):
            ones.normal_(generator=torch.Generator())
        with pytest.raises(RuntimeError, match="wrong size"):
            torch.Generator(device).set_state(torch.Generator().get_state())
        repeated = torch.tensor([0, 0], device=device)
        with pytest.raises(RuntimeError, match="no fixed order"):
            ones.requires_grad_().index_select(0, repeated).sum().backward()
