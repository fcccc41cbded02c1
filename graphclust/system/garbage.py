"""Collecting garbage less often, in the processes that are graphclust's own."""

import gc

# Allocations between garbage collections, where Python has 2,000. It is a judgement that trades
# a little memory for a faster start: a third of the time of the imports would go on collecting.
GC_THRESHOLD = 200_000


def collect_garbage_less_often() -> None:
    """Raise the collector's threshold. A program that imports graphclust keeps its own."""
    gc.set_threshold(GC_THRESHOLD)
