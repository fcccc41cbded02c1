"""PyAGC's and PyDGC's versions of our methods, at our default layer sizes.

Each function named after a package and a method takes a PyG ``Data`` and k, and returns a
`Training`. The lists of numbers in them are the widths of our own method's layers.
"""

import sys
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GCN, MLP, GCNConv, Sequential
from torch_geometric.utils import add_self_loops, to_dense_adj, to_scipy_sparse_matrix

import graphclust
from graphclust.embedding import k_means
from graphclust.propagation import walks_from

# Runs epochs of a method's last stage, and calls its argument as each one ends, until that raises
# `StopTraining`.
Training = Callable[[Callable[[], None]], None]

# The peers import these for other methods, their datasets and their plots. They are replaced by
# stand-ins, so that the peers can be installed without their dependencies.
UNUSED_MODULES = [
    "ogb",
    "ogb.nodeproppred",
    "pyagc.data",
    "pyagc.encoders",
    "seaborn",
    "torch_sparse",
    "umap",
    "yacs",
    "yacs.config",
]
# Adam's default in torch. PyAGC's models were not tuned.
PYAGC_LEARNING_RATE = 1e-3
# The default of our `arga`'s `encoder_steps`.
ARGA_ENCODER_STEPS = 5


def install(folder: str) -> None:
    """Make the peers in a folder importable in this process."""
    sys.path.insert(0, folder)
    sys.modules.update(dict.fromkeys(UNUSED_MODULES, MagicMock()))


class StopTraining(Exception):
    """Raised at the end of an epoch, by a caller that has timed enough of them."""


class EpochLoop:
    """A `Training` made from a function that runs one epoch, and the model that it trains."""

    def __init__(self, epoch, model=None):
        self.epoch = epoch
        self.model = model

    def __call__(self, on_epoch):
        with suppress(StopTraining):
            while True:
                self.epoch()
                on_epoch()


@contextmanager
def kept_on_the_cpu():
    """Ignore moves to CUDA, which PyDGC asks for in places, whatever its settings say."""
    original_to = torch.Tensor.to

    def to_unless_cuda(tensor, *args, **kwargs):
        if args and str(args[0]) == "cuda":
            return tensor
        return original_to(tensor, *args, **kwargs)

    with (
        patch.object(torch.Tensor, "to", to_unless_cuda),
        patch.object(torch.nn.Module, "to", lambda module, *_: module),
    ):
        yield


def pydgc(model_class, data, settings, prepare=lambda model: None) -> Training:
    """Adapt a PyDGC model, which owns its loop and logs a loss as each epoch ends."""

    def training(on_epoch):
        logger = MagicMock(loss=lambda *_: on_epoch())
        with (
            kept_on_the_cpu() if settings.device == "cpu" else nullcontext(),
            # Pretraining is not timed, so its stored weights need not exist.
            patch("os.path.exists", return_value=True),
            patch("torch.load"),
            patch.object(torch.nn.Module, "load_state_dict"),
            # Scoring is not timed either.
            patch("pydgc.models.dfcn.DGCMetric"),
            suppress(StopTraining),
        ):
            model = model_class(logger, settings)
            prepare(model)
            model.train_model(data)

    return training


def pydgc_settings(data, k, dims, device="cpu"):
    """Stand in for PyDGC's config file. Only its speed is measured, so any usable rates will do."""
    settings = MagicMock(device=device)
    settings.model.configure_mock(dims=dims, act="relu", act_last=False, gnn_type="gcn", v=1.0)
    settings.dataset.configure_mock(n_clusters=k, num_features=data.x.shape[1], name="graph")
    settings.dataset.configure_mock(num_nodes=len(data.x))
    settings.dataset.augmentation.configure_mock(pca_dim=data.x.shape[1], add_self_loops=True)
    settings.train.configure_mock(lr=1e-4, max_epoch=10**6, sigma=0.5, weight_decay=5e-3)
    settings.train.configure_mock(view_lr=1e-4, reg_lambda=1)
    weight_folders = dict.fromkeys(["dir", "ae.dir", "igae.dir", "both.dir"], ".")
    settings.train.pretrain.configure_mock(**weight_folders)
    settings.evaluate.each = False
    return settings


def row_normalised_adjacency(data):
    """Return the dense adjacency with self-loops, each of whose rows sums to one."""
    looped = to_dense_adj(add_self_loops(data.edge_index, num_nodes=len(data.x))[0])[0]
    return looped.div_(looped.sum(1, keepdim=True))


def pydgc_agcdrr(data, k, device="cpu"):
    from pydgc.models.agcdrr import AGCDRR

    inputs = SimpleNamespace(
        x=data.x, adj=row_normalised_adjacency(data), edge_index=data.edge_index
    )
    return pydgc(AGCDRR, inputs, pydgc_settings(data, k, [1000, 500, 500], device))


def pydgc_ae(data, k):
    from pydgc.models import AE

    return pydgc(AE, data, pydgc_settings(data, k, [500, 500, 2000, 10]))


def pydgc_sdcn(data, k):
    from pydgc.models import SDCN

    def skip_scoring(model):
        model.ae.evaluate = lambda _: None

    return pydgc(SDCN, data, pydgc_settings(data, k, [500, 500, 2000, 10]), skip_scoring)


def pydgc_gae(data, k):
    from pydgc.models import GAE

    looped = data.clone()
    looped.edge_index = add_self_loops(data.edge_index, num_nodes=len(data.x))[0]
    return pydgc(GAE, looped, pydgc_settings(data, k, [256, 16]))


def pydgc_daegc(data, k):
    from pydgc.models import DAEGC

    def skip_scoring(model):
        model.gate.evaluate = lambda _: None

    adjacency = row_normalised_adjacency(data)
    inputs = SimpleNamespace(
        x=data.x, adj=adjacency, M=adjacency, adj_label=(adjacency > 0).float()
    )
    return pydgc(DAEGC, inputs, pydgc_settings(data, k, [256, 16]), skip_scoring)


def pydgc_dfcn(data, k):
    from pydgc.models import DFCN

    inputs = data.clone()
    inputs.adj = row_normalised_adjacency(data).to_sparse()
    dims = SimpleNamespace(ae=[128, 256, 512, 20], igae=[128, 256, 20])
    return pydgc(DFCN, inputs, pydgc_settings(data, k, dims))


class VariationalEncoder(torch.nn.Module):
    """Two graph convolutions, of which the second gives both parameters of each node's Gaussian."""

    def __init__(self, inputs, hidden, code):
        super().__init__()
        self.first = GCNConv(inputs, hidden, cached=True)
        self.heads = GCNConv(hidden, 2 * code, cached=True)

    def forward(self, x, edge_index):
        return self.heads(self.first(x, edge_index).relu(), edge_index).chunk(2, dim=1)


def encoder(data, hidden, code, variational):
    """Return a two-layer graph convolutional encoder."""
    if variational:
        return VariationalEncoder(data.x.shape[1], hidden, code)
    return GCN(data.x.shape[1], hidden, num_layers=2, out_channels=code, cached=True)


def pyagc(model, data, lr=PYAGC_LEARNING_RATE, weight_decay=0.0) -> EpochLoop:
    """Adapt a PyAGC model that trains with one optimiser."""
    optimiser = torch.optim.Adam(model.parameters(), lr, weight_decay=weight_decay)
    return EpochLoop(partial(model.train_full, data, optimiser, 0, verbose=False), model)


def pyagc_fit(training: EpochLoop, data, ours):
    """Train for as many epochs as our estimator `ours` does, and return the clusters.

    A model that gives an embedding is followed by the same k-means as ours.
    """
    if hasattr(ours, "pretrain_epochs"):
        for _ in range(ours.pretrain_epochs):
            training.epoch(pretrain=True)
        training.model.initialize_cluster_centers(data, 2, verbose=False)
    for _ in range(getattr(ours, "epochs", 0)):
        training.epoch()
    output = training.model.infer_full(data)
    if output.ndim == 1:
        return output.numpy()
    unit_rows = torch.nn.functional.normalize(output).numpy()
    return k_means(unit_rows, ours.n_clusters, ours.random_state)


def pyagc_gae(data, k, variational=False):
    from pyagc.models import GAE, VGAE

    model_class = VGAE if variational else GAE
    return pyagc(model_class(encoder(data, hidden=256, code=16, variational=variational)), data)


def pyagc_arga(data, k, variational=False):
    from pyagc.models import ARGA, ARGVA

    model_class = ARGVA if variational else ARGA
    discriminator = MLP([32, 64, 32, 1], norm=None)
    # Its constructor resets the discriminator before it has stored one, and so fails as released.
    with patch.object(ARGA, "discriminator", None, create=True):
        model = model_class(
            encoder(data, hidden=32, code=32, variational=variational), discriminator
        )
    optimiser = torch.optim.Adam(model.encoder.parameters(), PYAGC_LEARNING_RATE)
    discriminator_optimiser = torch.optim.Adam(discriminator.parameters(), PYAGC_LEARNING_RATE)

    def epoch():
        """Take the same steps as one epoch of ours."""
        for _ in range(ARGA_ENCODER_STEPS):
            optimiser.zero_grad()
            model.recon_loss(model.embed(data.x, data.edge_index), data.edge_index).backward()
            optimiser.step()
        model.train_discriminator(data, discriminator_optimiser, 0, verbose=False)
        model.train_encoder(data, optimiser, 0, verbose=False)

    return EpochLoop(epoch, model)


def pyagc_daegc(data, k):
    from pyagc.models import DAEGC

    attention = GAT(data.x.shape[1], hidden_channels=256, num_layers=2, out_channels=16)
    return pyagc(DAEGC(attention, k, 16), data)


def pyagc_dmon(data, k):
    from pyagc.models import DMoN

    convolution = GCN(data.x.shape[1], hidden_channels=64, num_layers=1, cached=True)
    return pyagc(DMoN(convolution, 64, k), data)


def pyagc_ssgc(data, k):
    from pyagc.models import SSGC

    model = SSGC(alpha=0.05, K=16)
    return EpochLoop(partial(model.infer_full, data), model)


def pyagc_ms2cag(data, k):
    from pyagc.models import MS2CAG

    model = MS2CAG(k)
    return EpochLoop(partial(model.infer_full, data), model)


def our_defaults(method: str):
    """Return our estimator, whose sizes, rates and epochs the peer is given too."""
    return graphclust.get_method(method)()


def as_graph(data):
    adjacency = to_scipy_sparse_matrix(data.edge_index, num_nodes=len(data.x))
    return graphclust.Graph(adjacency, data.x.numpy())


def random_walker(data):
    """Stand in for the compiled walks of pyg-lib and torch-sparse, which lack builds for our torch.

    It is the code that our own methods use, so neither side gains by it.
    """
    graph = as_graph(data)
    rng = np.random.default_rng(torch.initial_seed())

    def walk(starts, steps):
        visited = torch.from_numpy(walks_from(graph, starts.numpy(), steps, rng))
        return torch.column_stack([starts, visited])

    return walk


def pyagc_ns4gc(data, k):
    from pyagc.models import NS4GC
    from pyagc.transforms import GSSLTransform

    ours = our_defaults("ns4gc")
    noise = ours.noise_on(as_graph(data))
    view = GSSLTransform(p_feat_mask=noise.column_drop, p_edge_drop=noise.edge_drop)
    network = GCN(data.x.shape[1], ours.hidden, 2, out_channels=ours.code_size, act="selu")
    # It passes every attribute of the data on to the network.
    inputs = Data(data.x, data.edge_index)
    return pyagc(NS4GC(network, view, view), inputs, ours.lr, weight_decay=1e-5)


def pyagc_magi(data, k):
    from pyagc.models import MAGI, magi

    ours = our_defaults("magi")
    with patch.object(
        magi, "SparseTensor", return_value=MagicMock(random_walk=random_walker(data))
    ):
        pairs = magi.precompute_full_graph_positive_pairs(data, ours.walks, ours.walk_steps)
    layers = [
        (torch.nn.Dropout(ours.dropout), "x -> x"),
        (GCNConv(data.x.shape[1], ours.hidden, cached=True), "x, edge_index -> x"),
        torch.nn.LeakyReLU(0.5),
    ]
    model = MAGI(Sequential("x, edge_index", layers), ours.temperature)
    optimiser = torch.optim.Adam(model.parameters(), ours.lr, weight_decay=1e-3)

    def epoch():
        model.train()
        optimiser.zero_grad()
        model.loss(data.x, data.edge_index, pairs).total.backward()
        optimiser.step()

    return EpochLoop(epoch, model)


def pyagc_s3gc(data, k):
    from pyagc.models import S3GC, s3gc

    ours = our_defaults("s3gc")
    n_nodes, n_features = data.x.shape
    walk_nodes = ours.walk_steps + 1
    with patch.object(s3gc, "WITH_PYG_LIB", True), patch.object(torch.ops, "pyg", MagicMock()):
        model = S3GC(
            data.edge_index,
            n_nodes,
            n_features,
            ours.hidden,
            walk_nodes,
            walk_nodes,
            ours.walks,
            scale="small",
        )
    walk = random_walker(data)
    model.random_walk_fn = lambda _offsets, _cols, starts, steps, *_: walk(starts, steps)
    model.set_precomputed_features(
        *s3gc.precompute_features(data.x, data.edge_index, n_nodes, k_hop=ours.hops, verbose=False)
    )
    model.infer_full = lambda _: model.embed().detach()
    optimiser = torch.optim.Adam(model.parameters(), ours.lr)
    loader = model.loader(batch_size=n_nodes)
    return EpochLoop(partial(model.train_epoch, loader, optimiser, 0, verbose=False), model)


def pyagc_sagsc(data, k):
    from pyagc.models import SAGSC

    model = SAGSC(our_defaults("sagsc").hops, k)
    return EpochLoop(partial(model.infer_full, data), model)
