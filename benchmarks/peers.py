"""PyAGC's and PyDGC's versions of our methods, at our default sizes.

Each function takes a PyG ``Data`` and k. It returns a function that runs some epochs of the
method's last stage and calls its argument as each one ends.
"""

import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import torch
from torch_geometric.nn import GAT, GCN, MLP, GCNConv
from torch_geometric.utils import add_self_loops, to_dense_adj

from graphclust.embedding import k_means

# The peers import these for other methods, their datasets and their plots.
UNUSED = ["ogb", "ogb.nodeproppred", "seaborn", "torch_sparse", "umap", "yacs", "yacs.config"]
UNUSED += ["pyagc.data", "pyagc.encoders"]


def install(folder: str) -> None:
    sys.path.insert(0, folder)
    sys.modules.update(dict.fromkeys(UNUSED, MagicMock()))


class Enough(Exception):
    """Raised by the caller's function to stop the training."""


def pydgc(build, data, settings, before=lambda model: None):
    """PyDGC owns its loop, and logs a loss as each epoch ends. It asks for CUDA in places."""
    move = torch.Tensor.to

    def off_cuda(tensor, *args, **kwargs):
        return tensor if str(args[0] if args else "") == "cuda" else move(tensor, *args, **kwargs)

    def run(on_epoch):
        logger = MagicMock(loss=lambda *_: on_epoch())
        with (
            patch.object(torch.Tensor, "to", off_cuda),
            patch.object(torch.nn.Module, "to", lambda module, *_: module),
            # Pretraining is not timed, so its stored weights need not exist.
            patch("os.path.exists", return_value=True),
            patch("torch.load"),
            patch.object(torch.nn.Module, "load_state_dict"),
            patch("pydgc.models.dfcn.DGCMetric"),
            suppress(Enough),
        ):
            model = build(logger, settings)
            before(model)
            model.train_model(data)

    return run


def pydgc_settings(data, k, dims):
    settings = MagicMock(device="cpu")
    settings.model.configure_mock(dims=dims, act="relu", act_last=False, gnn_type="gcn", v=1.0)
    settings.dataset.configure_mock(n_clusters=k, num_features=data.x.shape[1], name="graph")
    settings.dataset.configure_mock(num_nodes=len(data.x))
    settings.dataset.augmentation.configure_mock(pca_dim=data.x.shape[1], add_self_loops=True)
    settings.train.configure_mock(lr=1e-4, max_epoch=10**6, sigma=0.5, weight_decay=5e-3)
    settings.train.configure_mock(view_lr=1e-4, reg_lambda=1)
    settings.train.pretrain.configure_mock(
        **{f"{part}dir": "." for part in ("", "ae.", "igae.", "both.")}
    )
    settings.evaluate.each = False
    return settings


def dense_mean(data):
    looped = to_dense_adj(add_self_loops(data.edge_index, num_nodes=len(data.x))[0])[0]
    return looped.div_(looped.sum(1, keepdim=True))


def pydgc_agcdrr(data, k):
    from pydgc.models.agcdrr import AGCDRR

    inputs = SimpleNamespace(x=data.x, adj=dense_mean(data), edge_index=data.edge_index)
    return pydgc(AGCDRR, inputs, pydgc_settings(data, k, [1000, 500, 500]))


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

    mean = dense_mean(data)
    inputs = SimpleNamespace(x=data.x, adj=mean, M=mean, adj_label=(mean > 0).float())
    return pydgc(DAEGC, inputs, pydgc_settings(data, k, [256, 16]), skip_scoring)


def pydgc_dfcn(data, k):
    from pydgc.models import DFCN

    inputs = data.clone()
    inputs.adj = dense_mean(data).to_sparse()
    dims = SimpleNamespace(ae=[128, 256, 512, 20], igae=[128, 256, 20])
    return pydgc(DFCN, inputs, pydgc_settings(data, k, dims))


class Repeat:
    def __init__(self, epoch, model=None):
        self.epoch, self.model = epoch, model

    def __call__(self, on_epoch):
        with suppress(Enough):
            while True:
                self.epoch()
                on_epoch()


class Variational(torch.nn.Module):
    def __init__(self, inputs, hidden, code):
        super().__init__()
        self.first = GCNConv(inputs, hidden, cached=True)
        self.heads = GCNConv(hidden, 2 * code, cached=True)

    def forward(self, x, edge_index):
        return self.heads(self.first(x, edge_index).relu(), edge_index).chunk(2, dim=1)


def encoder(data, hidden, code, variational):
    if variational:
        return Variational(data.x.shape[1], hidden, code)
    return GCN(data.x.shape[1], hidden, 2, code, cached=True)


def pyagc(model, data):
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    return Repeat(partial(model.train_full, data, optimiser, 0, verbose=False), model)


def pyagc_fit(run: Repeat, data, ours):
    """Labels after as many epochs as `ours` takes, through the same k-means where one is needed."""
    if hasattr(ours, "pretrain_epochs"):
        for _ in range(ours.pretrain_epochs):
            run.epoch(pretrain=True)
        run.model.initialize_cluster_centers(data, 2, verbose=False)
    for _ in range(getattr(ours, "epochs", 0)):
        run.epoch()
    found = run.model.infer_full(data)
    if found.ndim == 1:
        return found.numpy()
    return k_means(torch.nn.functional.normalize(found).numpy(), ours.n_clusters, ours.random_state)


def pyagc_gae(data, k, variational=False):
    from pyagc.models import GAE, VGAE

    return pyagc((VGAE if variational else GAE)(encoder(data, 256, 16, variational)), data)


def pyagc_arga(data, k, variational=False):
    from pyagc.models import ARGA, ARGVA

    critic = MLP([32, 64, 32, 1], norm=None)
    # Its constructor resets the discriminator before it has stored one.
    with patch.object(ARGA, "discriminator", None, create=True):
        model = (ARGVA if variational else ARGA)(encoder(data, 32, 32, variational), critic)
    optimiser = torch.optim.Adam(model.encoder.parameters(), 1e-3)
    critic_optimiser = torch.optim.Adam(critic.parameters(), 1e-3)

    def round_of_ours():
        for _ in range(5):
            optimiser.zero_grad()
            model.recon_loss(model.embed(data.x, data.edge_index), data.edge_index).backward()
            optimiser.step()
        model.train_discriminator(data, critic_optimiser, 0, verbose=False)
        model.train_encoder(data, optimiser, 0, verbose=False)

    return Repeat(round_of_ours, model)


def pyagc_daegc(data, k):
    from pyagc.models import DAEGC

    return pyagc(DAEGC(GAT(data.x.shape[1], 256, 2, 16), k, 16), data)


def pyagc_dmon(data, k):
    from pyagc.models import DMoN

    return pyagc(DMoN(GCN(data.x.shape[1], 64, 1, cached=True), 64, k), data)


def pyagc_ssgc(data, k):
    from pyagc.models import SSGC

    model = SSGC(alpha=0.05, K=16)
    return Repeat(partial(model.infer_full, data), model)


def pyagc_ms2cag(data, k):
    from pyagc.models import MS2CAG

    model = MS2CAG(k)
    return Repeat(partial(model.infer_full, data), model)
