"""The size of a run's report, and the time to make it and to open it in Chromium.

    python benchmarks/report_page.py

The graphs are generated, with their planted clusters and a title for every node. Opening lasts from
the request for the file until both plots are drawn, and is the median of several tries.
"""

import shutil
import statistics
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from playwright.sync_api import Browser, sync_playwright
from recording import record

import graphclust

# The numbers of nodes, of clusters, and of parts in each cluster.
CASES = [(10**4, 20, 1), (10**6, 20, 1), (10**6, 250, 3)]
# A title is as long as the excerpt of a text can be.
TITLE = "Title {} " + "of some length " * 9
TRIES = 5


def planted_result(n_nodes: int, n_clusters: int, n_parts: int) -> graphclust.RunResult:
    """Return the result of a method that finds exactly the planted clusters."""
    dataset = graphclust.generate(n_nodes, n_clusters, degree=10, homophily=0.8)
    dataset.names = pa.array(map(TITLE.format, range(n_nodes)))

    class Planted(graphclust.Clusterer):
        """Returns the planted clusters."""

        def cluster(self, graph):
            return dataset.labels

    result = graphclust.run(Planted, dataset, track=False, quiet=True)
    if n_parts == 1:
        return result
    return replace(result, deeper_levels=(np.arange(n_nodes) % n_parts,))


def seconds_to_open(browser: Browser, path: Path) -> float:
    """Open the page in a new tab, which has nothing cached."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-drawn]")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def measure(browser: Browser, path: Path, n_nodes: int, n_clusters: int, n_parts: int) -> dict:
    """Return the row of one case."""
    result = planted_result(n_nodes, n_clusters, n_parts)
    start = time.process_time()
    result.account()
    accounted = time.process_time()
    graphclust.write_report(result, path)
    written = time.process_time()
    return {
        "Nodes": n_nodes,
        "Clusters": n_clusters,
        "Levels": 1 + len(result.deeper_levels),
        "Describing (CPU s)": accounted - start,
        "Writing the page (CPU s)": written - accounted,
        "Size (MB)": path.stat().st_size / 10**6,
        "Opening (s)": statistics.median(seconds_to_open(browser, path) for _ in range(TRIES)),
    }


def main() -> None:
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        rows = [measure(browser, Path(folder, "report.html"), *case) for case in CASES]
        browser.close()
    record("report_page", rows)


if __name__ == "__main__":
    main()
