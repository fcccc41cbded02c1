"""Losses over all pairs of nodes, estimated without bias in time linear in the nodes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

from graphclust.nn.patterns import Pattern


def random_groups(n_nodes: int, group: int, generator: torch.Generator) -> Tensor:
    """Split the nodes at random into groups of size `group`, or into one if there are fewer.

    The nodes that do not fill a last group are left out.

    Returns
    -------
    Tensor of shape (n_groups, group_size)
        The numbers of the nodes, on the generator's device.

    Examples
    --------
    >>> random_groups(7, 3, torch.Generator()).shape
    torch.Size([2, 3])
    """
    group_size = min(group, n_nodes)
    shuffled = torch.randperm(n_nodes, generator=generator, device=generator.device)
    return shuffled[: n_nodes - n_nodes % group_size].view(-1, group_size)


def products_in_groups(groups: Tensor, left: Tensor, right: Tensor | None = None) -> Tensor:
    """Return ``left[i] @ right[j]`` for all i and j in each of the `random_groups`.

    The result has the shape (n_groups, group_size, group_size). By default `right` is `left`.
    """
    nodes = groups.flatten()
    left_rows = left.index_select(0, nodes).view(*groups.shape, -1)
    if right is None:
        return left_rows @ left_rows.mT
    return left_rows @ right.index_select(0, nodes).view(*groups.shape, -1).mT


def sum_over_pairs(
    term: Callable[..., Tensor],
    *embeddings: Tensor | tuple[Tensor, Tensor],
    group: int,
    generator: torch.Generator,
) -> Tensor:
    """Estimate Σᵢⱼ term(zᵢ·zⱼ) over all N² ordered pairs of nodes, without bias.

    The nodes are split at random into groups, and the sum over the pairs inside each group is
    scaled up to all pairs. That takes one batched product, and pairs every node with the same
    number of others.

    Parameters
    ----------
    term : callable
        An elementwise function. It gets one tensor of inner products for each of `embeddings`,
        all over the same pairs.
    *embeddings : Tensor of shape (N, width), or a tuple of two
        Of two, the first gives zᵢ and the second zⱼ.
    group : int
        The number of nodes in a group. With N or more, the sum is exact.
    generator : torch.Generator
        The source of the groups, on the device of the embeddings.

    Returns
    -------
    Tensor
        A scalar.

    Examples
    --------
    >>> z = torch.tensor([[1.0], [2.0]])
    >>> sum_over_pairs(torch.square, z, group=2, generator=torch.Generator())
    tensor(25.)
    """
    sides = [one if isinstance(one, tuple) else (one,) for one in embeddings]
    n_nodes = len(sides[0][0])
    groups = random_groups(n_nodes, group, generator)
    group_size = groups.shape[1]
    terms = term(*(products_in_groups(groups, *one) for one in sides))

    # Each term is divided by the probability that its pair shares a group. For a node paired with
    # itself that probability is 1, so the diagonal's weight is corrected back to 1.
    pair_probability = (group_size - 1) / (n_nodes - 1) if n_nodes > 1 else 1.0
    diagonal = terms.diagonal(dim1=1, dim2=2).sum()
    total = terms.sum() / pair_probability + (1 - 1 / pair_probability) * diagonal
    return total * (n_nodes / groups.numel())


def link_loss(
    looped: Pattern, embedding: Tensor, balanced: bool, group: int, generator: torch.Generator
) -> Tensor:
    """Return the binary cross-entropy between sigmoid(ZZᵀ) and A + I.

    This is the reconstruction loss of a graph autoencoder (Kipf and Welling, "Variational Graph
    Auto-Encoders", 2016). The terms of the links are exact, and those of the pairs without a link
    are estimated by `sum_over_pairs`.

    Parameters
    ----------
    looped : Pattern
        The pattern of A + I.
    embedding : Tensor of shape (n_nodes, width)
        Z.
    balanced : bool
        If true, links and non-links each carry half of the weight, as Kipf and Welling have it.
        Otherwise the loss is the plain mean over all pairs.
    group, generator
        As for `sum_over_pairs`.

    Returns
    -------
    Tensor
        A scalar.
    """
    n_pairs = looped.size**2
    # As in the authors' program, self-loops are targets but are not counted in the weights.
    n_links = max(1, len(looped.cols) - looped.size)

    # A pair with logit s costs softplus(s) as a non-link, and softplus(s) − s as a link.
    link_logits = looped.inner_products(embedding)
    links_as_non_links = softplus(link_logits).sum()
    all_as_non_links = sum_over_pairs(softplus, embedding, group=group, generator=generator)
    non_link_loss = all_as_non_links - links_as_non_links
    linked_loss = links_as_non_links - link_logits.sum()
    if balanced:
        return (linked_loss / n_links + non_link_loss / max(1, n_pairs - n_links)) / 2
    return (linked_loss + non_link_loss) / n_pairs
