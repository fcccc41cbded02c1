"""Collecting garbage less often, in the processes that are graphclust's own."""

import atexit
import gc
import sys

# Allocations between garbage collections, where Python has 2,000. It is a judgement that trades
# a little memory for a faster start: a third of the time of the imports would go on collecting.
GC_THRESHOLD = 200_000


def collect_garbage_less_often() -> None:
    """Raise the collector's threshold. A program that imports graphclust keeps its own."""
    gc.set_threshold(GC_THRESHOLD)


def skip_last_collection() -> None:
    """Spare the process the collection that Python runs as it exits."""
    atexit.register(_freeze_objects)


def _freeze_objects() -> None:
    # Triton, which PyG loads where it is installed, reports each of its objects that is left.
    if "triton" not in sys.modules:
        gc.freeze()
