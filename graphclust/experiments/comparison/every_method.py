"""Expanding the name ``all`` in a bench's list of methods."""

from collections.abc import Sequence
from typing import NamedTuple

from graphclust.errors import InputError
from graphclust.experiments.comparison.config import Variant
from graphclust.experiments.fit.console import Console
from graphclust.experiments.setup.all_methods import ALL, usable_methods


class ListedVariant(NamedTuple):
    """A variant, and whether it is there only through ``all``."""

    variant: Variant
    is_from_all: bool


def expand_all(
    variants: Sequence[Variant], configured: Sequence[Variant], console: Console
) -> list[ListedVariant]:
    """Replace ``all`` by each registered method that `variants` has no row of that name for.

    A method keeps the settings of the row that has its name among the `configured` ones.
    """
    names_taken = {_row_name(variant) for variant in variants}
    configured_by_name = {_row_name(variant): variant for variant in configured}
    listed = []
    for variant in variants:
        if variant.method != ALL:
            listed.append(ListedVariant(variant, is_from_all=False))
            continue
        if variant != Variant(method=ALL):
            raise InputError("The row `all` takes no other keys. Give a method a row of its own.")
        for name in usable_methods(console):
            if name not in names_taken:
                names_taken.add(name)
                row = configured_by_name.get(name, Variant(method=name))
                listed.append(ListedVariant(row, is_from_all=True))
    return listed


def _row_name(variant: Variant) -> str:
    return variant.name or str(variant.method)
