"""Attention of every node to a set of keys, which repeats exactly on a GPU too."""

from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from graphclust.nn.contrast import similarity_blocks


def attend(queries: Tensor, keys: Tensor) -> Tensor:
    """Return softmax(QKᵀ) K, with gradients, and without holding all of QKᵀ at once.

    Parameters
    ----------
    queries : Tensor of shape (n_queries, width)
        Q.
    keys : Tensor of shape (n_keys, width)
        K, which also serves as the values.

    Returns
    -------
    Tensor of shape (n_queries, width)

    Examples
    --------
    >>> attend(torch.zeros(1, 1), torch.tensor([[1.0], [3.0]])).tolist()
    [[2.0]]
    """
    if not queries.is_cpu:
        # On a GPU, the gradient of torch's fused kernel is summed in no fixed order.
        return cast(Tensor, _AttentionInBlocks.apply(queries, keys))
    # The fused kernel needs leading dimensions for the batch and the heads.
    keys = keys[None, None]
    return scaled_dot_product_attention(queries[None, None], keys, keys, scale=1.0)[0, 0]


class _AttentionInBlocks(torch.autograd.Function):
    """`attend` in plain products, for a block of queries at a time.

    The backward pass computes the weights again, because saving them would take memory for all
    pairs.
    """

    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor) -> Tensor:
        ctx.save_for_backward(queries, keys)
        blocks = similarity_blocks(queries, keys)
        return torch.cat([_weights(queries[block], keys) @ keys for block in blocks])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        queries, keys = ctx.saved_tensors
        grad_queries = []
        grad_keys = torch.zeros_like(keys)
        for block in similarity_blocks(queries, keys):
            weights = _weights(queries[block], keys)
            grad_weights = grad[block] @ keys.T
            mean_grad = (weights * grad_weights).sum(dim=1, keepdim=True)
            grad_logits = grad_weights.sub_(mean_grad).mul_(weights)
            grad_queries.append(grad_logits @ keys)
            # The keys count twice: in the logits, and as the values.
            grad_keys += grad_logits.T @ queries[block] + weights.T @ grad[block]
        return torch.cat(grad_queries), grad_keys


def _weights(queries: Tensor, keys: Tensor) -> Tensor:
    return (queries @ keys.T).softmax(dim=1)
