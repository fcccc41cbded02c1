"""MVGRL: contrast between two views of the graph, its adjacency and its diffusion.

Each view has a one-layer encoder. A discriminator learns whether a node's code in one view belongs
with the summary of the other view, or was computed from shuffled features.
"""

from itertools import permutations

import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.nn.functional import prelu, softplus
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from graphclust import Choice, Float, Graph, Training, param
from graphclust.diffusion import pagerank
from graphclust.nn import (
    Adam,
    EmbeddingTraining,
    NeuralClusterer,
    Sampling,
    by_columns,
    glorot,
    product,
)
from graphclust.propagation import symmetrically_normalised, with_loops

# The two views, as indices into the lists that hold something for each.
ADJACENCY_VIEW = 0
DIFFUSION_VIEW = 1
VIEWS = (ADJACENCY_VIEW, DIFFUSION_VIEW)
ALL_UNITS = slice(None)

# The authors' program adds self-loops twice to the adjacency view.
LOOP_WEIGHT = 2
# The slope at which torch.nn.PReLU starts.
INITIAL_PRELU_SLOPE = 0.25

# Testing whether to stop makes the host wait for a GPU, so it is done only once in this many
# epochs. It is a judgement, and the result does not depend on it: see `EarlyStopping`.
STOPPING_INTERVAL = 10

# Rough allowances for the memory estimate: for each node and hidden unit, and for each entry of
# either view.
BYTES_PER_UNIT = 64
BYTES_PER_ENTRY = 100


class MVGRL(NeuralClusterer, Sampling):
    """K-means on codes that tell a node's graph view and diffusion view from shuffled ones.

    Hassani and Khasahmadi, "Contrastive Multi-View Representation Learning on Graphs", ICML 2020.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, hidden)
        The sum of the two views' codes.

    Examples
    --------
    >>> from graphclust import generate
    >>> MVGRL(3, epochs=2, hidden=8).fit(generate(60, 3).graph).embedding_.shape
    (60, 8)
    """

    relative_cost = 250
    # Fitted to the peaks at a million nodes in the benchmark table memory-estimates.
    prediction_share = 0.15

    epochs: int = param(3000, ge=1, doc="Most epochs.")
    patience: int = param(20, ge=1, doc="Stop after this many epochs without a lower loss.")
    lr: float = param(1e-3, gt=0, search=Float(3e-4, 5e-3, log=True), doc="Learning rate.")
    hidden: int = param(512, ge=1, search=Choice(128, 256, 512), doc="Units of each encoder.")
    restart: float = param(0.2, ge=0.01, lt=1, search=Float(0.05, 0.4), doc="PageRank's α.")
    diffusion_size: int = param(32, ge=1, doc="PageRank entries that each node keeps.")
    unit_rows: bool = param(
        True, search=Choice(False, True), doc="Whether each node's features are scaled to sum 1."
    )

    def start(self, graph: Graph) -> Training:
        """Prepare to train both encoders and the discriminator."""
        return MVGRLTraining(self, graph)

    def memory_needed(self, graph: Graph) -> int:
        """Estimate the bytes for the graph, its two views and the encoders' activations."""
        n_entries = graph.n_edges + self.diffusion_size * graph.n_nodes
        training = BYTES_PER_UNIT * self.hidden * graph.n_nodes + BYTES_PER_ENTRY * n_entries
        return super().memory_needed(graph) + training


class Encoders(nn.Module):
    """The parameters of each view's encoder, and of the discriminator that the views share.

    Attributes
    ----------
    weights, biases, slopes
        For each view V, the W, b and negative slope of its encoder H = PReLU(V X W + b).
    scorer, offset : torch.nn.Parameter
        The discriminator, whose logit for a code h and a summary c is hᵀ · scorer · c + offset.
    """

    def __init__(self, n_features: int, hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(n_features, hidden, generator) for _ in VIEWS)
        self.biases = nn.Parameter(torch.zeros(len(VIEWS), hidden))
        self.slopes = nn.Parameter(torch.full((len(VIEWS), 1), INITIAL_PRELU_SLOPE))
        # This is Glorot's bound as torch computes it for a bilinear layer with one output.
        fan_in = hidden**2
        fan_out = hidden
        bound = (6 / (fan_in + fan_out)) ** 0.5
        scorer = torch.empty(hidden, hidden).uniform_(-bound, bound, generator=generator)
        self.scorer = nn.Parameter(scorer)
        self.offset = nn.Parameter(torch.zeros(()))

    def activate(self, view: int, propagated: Tensor, units: slice = ALL_UNITS) -> Tensor:
        """Return PReLU(`propagated` + b) for some of a view's units, in the same dtype."""
        dtype = propagated.dtype
        return prelu(propagated + self.biases[view, units].to(dtype), self.slopes[view].to(dtype))

    def discriminate(self, codes: Tensor, weighted_summary: Tensor) -> Tensor:
        """Return the discriminator's logit for each code, given scorer · c for a summary c."""
        return product(codes, weighted_summary[:, None]).float() + self.offset


def summarise(codes: Tensor) -> Tensor:
    """Return a view's summary c, the sigmoid of its mean code."""
    return codes.mean(dim=0).float().sigmoid()


class EarlyStopping(nn.Module):
    """Keeps the weights with the lowest loss, without making the host wait for a GPU.

    Once the patience has run out, later weights are ignored. So training may go on for a few more
    epochs before `waited` is read, and still end on the same weights.

    Attributes
    ----------
    loss : Tensor
        The lowest loss so far.
    weights : Tensor
        The parameters that gave it, as one vector.
    waited : Tensor
        The number of epochs since then.
    """

    loss: Tensor
    waited: Tensor
    weights: Tensor

    def __init__(self, encoders: Encoders) -> None:
        super().__init__()
        self.register_buffer("loss", torch.tensor(torch.inf))
        self.register_buffer("waited", torch.tensor(0))
        self.register_buffer("weights", parameters_to_vector(encoders.parameters()).detach())

    @torch.no_grad()
    def update(self, loss: Tensor, encoders: Encoders, patience: int) -> None:
        """Record an epoch in which the current weights of `encoders` gave `loss`."""
        improved = (loss < self.loss) & (self.waited < patience)
        current_weights = parameters_to_vector(encoders.parameters())
        self.weights = torch.where(improved, current_weights, self.weights)
        self.loss = torch.where(improved, loss, self.loss)
        self.waited = (self.waited + 1).masked_fill(improved, 0)


class MVGRLTraining(EmbeddingTraining):
    """Minimises the contrastive loss on the full graph, and ends on its best weights."""

    def __init__(self, method: MVGRL, graph: Graph) -> None:
        super().__init__(method, graph)
        self.method = method
        self.encoders = Encoders(graph.n_features, method.hidden, self.init_generator)
        self.best = EarlyStopping(self.encoders).to(self.device)
        self.encoders.to(self.device)
        self.optimiser = Adam(self.encoders.parameters(), method.lr)
        self.see(self.graph)

    def see(self, graph: Graph) -> None:
        """Build X and the two views: the normalised adjacency, and personalised PageRank."""
        if self.method.unit_rows:
            self.inputs = self.constant(normalize(self.features, norm="l1"))
        else:
            self.inputs = self.constant(self.features)
        self.views = (
            self.constant(symmetrically_normalised(with_loops(graph, loops=LOOP_WEIGHT))),
            self.constant(pagerank(graph, self.method.restart, self.method.diffusion_size)),
        )

    def train_epoch(self) -> dict[str, Tensor]:
        """Take one step. If it is the last, restore the weights that had the lowest loss."""
        shuffle = torch.randperm(self.graph.n_nodes, generator=self.generator, device=self.device)
        loss = self.contrastive_loss(shuffle)
        self.best.update(loss, self.encoders, self.method.patience)
        self.optimiser.descend(loss)

        epochs_done = self.epoch + 1
        if epochs_done % STOPPING_INTERVAL == 0:
            self.converged = bool(self.best.waited >= self.method.patience)
        if self.converged or epochs_done == self.epochs:
            vector_to_parameters(self.best.weights, self.encoders.parameters())
        return {"contrast": loss}

    def contrastive_loss(self, shuffle: Tensor) -> Tensor:
        """Return the discriminator's cross-entropy on each view's codes and the other's summary.

        The positive examples are the nodes' codes. The negative ones are the codes that result
        when the permutation `shuffle` moves the features to other nodes.
        """
        projected = self.project()
        codes = [self.encode(view, projected[view]) for view in VIEWS]
        # Each view has a positive and a negative group of examples, and all count equally.
        n_groups = 2 * len(VIEWS)
        loss = torch.zeros((), device=self.device)
        for view, other_view in permutations(VIEWS):
            shuffled_codes = self.encode(view, projected[view].index_select(0, shuffle))
            summary = summarise(codes[other_view])
            weighted_summary = (self.encoders.scorer @ summary).to(self.dtype)
            positive_logits = self.encoders.discriminate(codes[view], weighted_summary)
            loss = loss + softplus(-positive_logits).mean() / n_groups
            negative_logits = self.encoders.discriminate(shuffled_codes, weighted_summary)
            loss = loss + softplus(negative_logits).mean() / n_groups
        return loss

    def project(self) -> list[Tensor]:
        """Return X W for each view. Shuffling its rows is the same as shuffling those of X."""
        return [self.inputs @ weight.to(self.dtype) for weight in self.encoders.weights]

    def encode(self, view: int, projected: Tensor) -> Tensor:
        """Return one view's codes H = PReLU(V X W + b), from `projected` = X W."""
        return self.encoders.activate(view, self.views[view] @ projected)

    def embed(self) -> Tensor:
        """Return the sum of the two views' codes."""
        total = torch.zeros(self.graph.n_nodes, self.method.hidden, device=self.device)
        for view in VIEWS:
            total = self.plus_codes(total, view)
        return total

    def plus_codes(self, total: Tensor, view: int) -> Tensor:
        """Return `total` plus one view's codes. On a large graph, `total` is overwritten."""
        # Dense features are mostly narrower than the codes, and so cheaper to propagate.
        propagated_inputs = self.views[view].times_constant(self.inputs)
        weight = self.encoders.weights[view].to(self.dtype)

        def add(units: slice) -> Tensor:
            codes = self.encoders.activate(view, propagated_inputs @ weight[:, units], units)
            return total[:, units] + codes

        return by_columns(add, total.shape, reusing=total)
