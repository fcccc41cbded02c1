"""Run the configs that reproduce the AGC-DRR and GraphTrees papers, and record their tables.

    GRAPHCLUST_DATA=... python benchmarks/papers.py [CONFIG...] [--folder FOLDER]

Each is a ``graphclust bench --config CONFIG``, and the cells are the ones that it prints. With
``--folder`` the MLflow store is kept, so that a run which was interrupted carries on.
"""

import argparse
import tempfile
from pathlib import Path

from recording import ROOT, record

import graphclust
from graphclust.experiments.results.bench import BenchResult
from graphclust.experiments.results.bench_table import MEAN_RANK

# Arguments of `graphclust.bench` that replace the config's own. The AGC-DRR configs have the
# paper's 10 seeds, which would take many hours on two cores. Table 3 has the whole method, so
# Table 4 runs only the ablations.
CONFIGS = {
    "agcdrr-table3": {"seeds": 3},
    "agcdrr-table4": {"seeds": 1, "methods": "without min-max,without latent loss"},
    "agcdrr-figure3": {"seeds": 2},
    "graphtrees-delta": {},
    "graphtrees-communities": {},
    "graphtrees-attributes": {},
}
MEMORY_COLUMN = "peak (MB)"


def read_tables(markdown: str) -> dict[str, list[dict]]:
    """Return the rows under each dataset's name, from a bench's Markdown."""
    tables = {}
    # The docs mark only the best, and show no ranks.
    markdown = markdown.replace("<ins>", "").replace("</ins>", "")
    for block in markdown.strip().split("\n\n"):
        if block.startswith("|"):
            lines = [line.strip("| ").split(" | ") for line in block.splitlines()]
            (dataset, *columns), _rule, *rows = lines
            tables[dataset] = [dict(zip(["method", *columns], row, strict=True)) for row in rows]
    tables.pop(MEAN_RANK, None)
    return tables


def without_bold(cell: str) -> str:
    """Drop the mark of the best, which means nothing for one seed."""
    return cell.replace("**", "")


def record_table3(result: BenchResult) -> None:
    """Record a table for each dataset, with memory, and put the pictures in the docs."""
    for dataset, rows in read_tables(result.to_text("markdown")).items():
        shown = []
        for row in rows:
            scores = {metric.upper(): row[metric] for metric in result.metrics}
            shown.append({"Method": row["method"], **scores, "MB": row[MEMORY_COLUMN]})
        record(f"agcdrr-table3-{dataset}", shown)
    for file_name, png in result.pictures.items():
        (ROOT / "docs" / "images" / f"table3-{file_name}").write_bytes(png)


def record_row_per_method(config: str, result: BenchResult) -> None:
    """Record a row for each dataset and method, with a column for each metric."""
    shown = []
    for dataset, rows in read_tables(result.to_text("markdown")).items():
        for row in rows:
            scores = {metric.upper(): row[metric] for metric in result.metrics}
            if len(result.seeds) == 1:
                scores = {metric: without_bold(cell) for metric, cell in scores.items()}
            shown.append({"Dataset": dataset, "Method": row["method"], **scores})
    record(config, shown)


def record_column_per_method(config: str, result: BenchResult) -> None:
    """Record a bench of one metric, with a row for each dataset and a column for each method."""
    (metric,) = result.metrics
    shown = [
        {"Dataset": dataset, **{row["method"]: row[metric] for row in rows}}
        for dataset, rows in read_tables(result.to_text("markdown")).items()
    ]
    record(config, shown)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("configs", nargs="*", help=", ".join(CONFIGS))
    parser.add_argument("--folder", type=Path, help="A folder to keep the MLflow store in.")
    arguments = parser.parse_args()
    unknown = [config for config in arguments.configs if config not in CONFIGS]
    if unknown:
        parser.error(f"unknown config {unknown[0]!r}; choose from {', '.join(CONFIGS)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        store = f"sqlite:///{folder / 'mlflow.db'}"
        for config in arguments.configs or CONFIGS:
            result = graphclust.bench(config=config, tracking_uri=store, **CONFIGS[config])
            if config == "agcdrr-table3":
                record_table3(result)
            elif len(result.metrics) == 1:
                record_column_per_method(config, result)
            else:
                record_row_per_method(config, result)


if __name__ == "__main__":
    main()
