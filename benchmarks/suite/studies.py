"""A whole tracked study at its defaults, with the memory of Ray's processes counted in."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from common import report_progress
from recording import record

from graphclust.system.limits import GB

from .commands import folder_with_test_graph
from .measuring import Options, run_command

# Reading a process's PSS walks its pages, so it is not done often. A shorter peak can be missed.
SECONDS_BETWEEN_READINGS = 1.0


def default_study(options: Options) -> None:
    """Record ``tune agcdrr`` on the test graph of a million nodes."""
    rows = []
    for nodes in options.sizes([10**6]):
        with folder_with_test_graph(options, nodes) as folder, _memory_readings() as readings:
            cost = run_command(folder, "tune", "agcdrr", "g.npz", "--out", "out.csv", "--json")
        study = json.loads(cost.output)
        row = {
            "Nodes": nodes,
            "Seconds": cost.seconds,
            "Trials": study["trials"],
            "Pruned": study["pruned"],
            "Default NMI": study["default"]["metrics"]["nmi"],
            "Best NMI": study["best"]["metrics"]["nmi"],
            "Consensus NMI": study["consensus"]["metrics"]["nmi"],
            "GB": max(readings) / GB,
        }
        report_progress(row)
        rows.append(row)
    formats = {column: ".2f" for column in rows[0] if column.endswith("NMI")} | {"GB": ".1f"}
    record("default-study", rows, formats=formats, keys=["Nodes"])


@contextmanager
def _memory_readings() -> Iterator[list[int]]:
    """Yield a list that fills with readings of the bytes of the processes that the block starts."""
    readings: list[int] = []
    earlier = set(psutil.Process().children(recursive=True))
    has_ended = threading.Event()

    def read() -> None:
        while not has_ended.wait(SECONDS_BETWEEN_READINGS):
            readings.append(_total_pss(set(psutil.Process().children(recursive=True)) - earlier))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield readings
    finally:
        has_ended.set()
        reader.join()


def _total_pss(processes: set[psutil.Process]) -> int:
    """Add up the proportional set sizes, by which a page that several share counts only once."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total
