"""Losses over all pairs of nodes, estimated without bias in time linear in the nodes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

from graphclust.nn.sparse import Pattern


def sum_over_pairs(
    term: Callable[..., Tensor], *embeddings: Tensor, group: int, generator: torch.Generator
) -> Tensor:
    """Estimate Σᵢⱼ term(zᵢ·zⱼ), over all N² ordered pairs.

    The nodes are dealt at random into groups of `group`, and the pairs inside each group stand for
    all. That is one batched product, and every node meets the same number of others. With `group`
    at N or above, the sum is exact.

    Parameters
    ----------
    term : callable
        Elementwise. It gets one tensor of inner products for each of `embeddings`.
    embeddings : Tensor of shape (N, width)

    Examples
    --------
    >>> z = torch.tensor([[1.0], [2.0]])
    >>> sum_over_pairs(torch.square, z, group=2, generator=torch.Generator())
    tensor(25.)
    """
    n = len(embeddings[0])
    size = min(group, n)
    dealt = torch.randperm(n, generator=generator, device=generator.device)[: n - n % size]
    groups = (z.index_select(0, dealt).view(n // size, size, -1) for z in embeddings)
    terms = term(*(members @ members.mT for members in groups))
    # A node always meets itself, and meets any other with this chance.
    chance = (size - 1) / (n - 1) if n > 1 else 1.0
    own = terms.diagonal(dim1=1, dim2=2).sum()
    return (terms.sum() / chance + (1 - 1 / chance) * own) * (n / len(dealt))


def link_loss(
    looped: Pattern, embedding: Tensor, balanced: bool, group: int, generator: torch.Generator
) -> Tensor:
    """The cross-entropy between sigmoid(ZZᵀ) and A + I, whose pattern is `looped`.

    If `balanced`, links and non-links each carry half the weight (Kipf and Welling, 2016);
    otherwise it is the plain mean. The links are exact, and `sum_over_pairs` gives the rest.
    """
    pairs, links = looped.size**2, max(1, len(looped.cols) - looped.size)
    logits = looped.inner_products(embedding)
    as_absent = softplus(logits).sum()
    absent = sum_over_pairs(softplus, embedding, group=group, generator=generator) - as_absent
    present = as_absent - logits.sum()
    if balanced:
        return (present / links + absent / max(1, pairs - links)) / 2
    return (present + absent) / pairs
