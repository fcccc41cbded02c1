"""Choosing between a fast function that may stop working and a safe one that does the same."""

import logging
from collections.abc import Callable
from functools import cached_property
from typing import ParamSpec

import numpy as np
import torch
from torch import Tensor

Arguments = ParamSpec("Arguments")

logger = logging.getLogger(__name__)

# Two implementations agree if they differ by less than this, relatively and absolutely. It allows
# a few roundings in bfloat16, which has 8 significant bits.
TOLERANCE = 0.02


class WithFallback[**Arguments, Result]:
    """A function that calls `fast` if that works in this release of torch, and else `fallback`.

    The choice is made once, at the first call, by running both on a small example. Catching errors
    in the real calls would instead mistake a caller's error, or a lack of memory, for a change in
    torch, and would not notice a function that has changed its meaning.

    Parameters
    ----------
    fast, fallback : callable
        Two implementations of one function.
    example : callable
        It applies the implementation that it is given to small, fixed inputs on the CPU, and
        returns the outputs as one tensor.
    """

    def __init__(
        self,
        fast: Callable[Arguments, Result],
        fallback: Callable[Arguments, Result],
        example: Callable[[Callable[Arguments, Result]], Tensor],
    ) -> None:
        self.fast = fast
        self.fallback = fallback
        self.example = example

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Call the chosen implementation."""
        return self.chosen(*args, **kwargs)

    @cached_property
    def chosen(self) -> Callable[Arguments, Result]:
        """`fast` if it runs on the example and agrees with `fallback`, and otherwise `fallback`."""
        with torch.no_grad():
            expected = self.example(self.fallback).float().numpy()
            try:
                actual = self.example(self.fast).float().numpy()
            except Exception as error:  # A changed private function can fail in any way.
                logger.info("%s fails, so its fallback is used: %s", self.fast.__name__, error)
                return self.fallback
        same_shape = actual.shape == expected.shape
        if same_shape and np.allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE):
            return self.fast
        logger.info("%s gives wrong values, so its fallback is used.", self.fast.__name__)
        return self.fallback
