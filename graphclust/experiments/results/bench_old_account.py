"""Correcting the deviations in the account of a bench that an earlier release stored.

Before version 3, an account's table has the population deviation, rounded and as text. The same
MLflow run holds the unrounded figures and the number of seeds in ``table.csv``.
"""

import csv
import io
import math
from typing import Any

from graphclust.experiments.results.spread import in_percent
from graphclust.tracking.runs import StoredRun

_OLD_CAPTION_START = "Mean ± standard deviation"


def correct_deviations(bench: dict[str, Any], run: StoredRun) -> None:
    """Put the sample deviation into `bench`, which is that section of the account of `run`."""
    stored_text = run.open("table.csv").read().decode("utf-8-sig")
    stored_rows = list(csv.DictReader(io.StringIO(stored_text, newline="")))
    n_seeds = int(stored_rows[0]["seeds"])
    table = bench["table"]
    # Both go dataset by dataset, with the same order of rows.
    lines = [line for section in table["sections"].values() for line in section]
    for line, stored_row in zip(lines, stored_rows, strict=True):
        for metric, cell in zip(table["header"], line, strict=True):
            population_deviation = stored_row.get(f"{metric}_std")
            if population_deviation:
                deviation = _from_population(float(population_deviation), n_seeds)
                cell[0] = in_percent(float(stored_row[metric]), deviation)

    caption_start = "Mean ± sample standard deviation" if n_seeds > 1 else "Scores"
    caption = table["caption"].replace(_OLD_CAPTION_START, caption_start, 1)
    # The report now explains its own marks.
    table["caption"] = caption.replace(", with the best marked", "", 1)
    if "sensitivity.png" in bench["pictures"] and n_seeds > 1:
        table["notes"].append("The sensitivity plot's error bars are population deviations.")


def _from_population(deviation: float, n_seeds: int) -> float | None:
    """Turn a population deviation into the sample deviation, which one seed does not have."""
    return deviation * math.sqrt(n_seeds / (n_seeds - 1)) if n_seeds > 1 else None
