"""What `bench` returns."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from graphclust.experiments.comparison.config import plotted_metric
from graphclust.experiments.results.bench_row import Row
from graphclust.experiments.results.bench_table import build_caption, build_table
from graphclust.report.tables import FORMATS, ResultTable


@dataclass(frozen=True)
class BenchResult:
    """A finished bench: the scores of each method on each dataset.

    Attributes
    ----------
    name : str
        The bench's name in MLflow.
    rows : list of Row
        A row for each method, or variant of one, on each dataset.
    metrics : list of str
        The metrics that `to_text` and the report show. The rows hold the others too.
    seeds : range
        The seeds that each row was fitted on.
    trials : int or None
        How many trials each method was tuned for on each dataset, if it was tuned.
    reference : str or None
        The name of the row that the others were tested against.
    pictures : dict
        The contents of PNG files, by file name.
    run_id : str or None
        The id of the parent MLflow run, if the bench was tracked.
    """

    name: str
    rows: list[Row]
    metrics: list[str]
    seeds: range
    trials: int | None
    reference: str | None
    pictures: dict[str, bytes] = field(repr=False)
    run_id: str | None

    @property
    def computed(self) -> int:
        """The number of cells that this bench ran. A cell is one row's fit on one seed."""
        return len([cell for row in self.rows for cell in row.work.cells if not cell.is_reused])

    @property
    def reused(self) -> int:
        """The number of cells that were taken from an earlier bench of the same name."""
        return len([cell for row in self.rows for cell in row.work.cells if cell.is_reused])

    @property
    def caption(self) -> str:
        """The table's caption, which says how the figures were obtained."""
        return build_caption(
            self.rows, n_seeds=len(self.seeds), n_trials=self.trials or 0, reference=self.reference
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the rows as a frame, with scores as fractions.

        Beside a metric such as ``nmi`` is ``nmi_std``, and where they exist ``nmi_published`` and
        the p-value ``nmi_p``.
        """
        return pd.DataFrame([self._frame_row(row) for row in self.rows])

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``graphclust bench --json`` prints."""
        return {
            "name": self.name,
            "caption": self.caption,
            "results": [row.to_dict() for row in self.rows],
            "computed": self.computed,
            "reused": self.reused,
            "failed": len([row for row in self.rows if row.error]),
            "run_id": self.run_id,
        }

    def to_text(self, kind: str = "text") -> str:
        """Return the table, with scores in percent, as ``text``, ``markdown`` or ``latex``."""
        return FORMATS[kind](self._table())

    def account(self) -> dict[str, Any]:
        """Return the contents of the HTML report, as data that JSON can hold."""
        # The report's modules import the plotting libraries, which are slow to load.
        from graphclust.report.page import as_data_uri

        metric = plotted_metric(self.metrics)
        # The report plots quality against time, with a panel for each dataset.
        points: dict[str, dict[str, list[float]]] = {}
        for row in self.rows:
            if metric in row.metrics:
                dataset_points = points.setdefault(row.data, {})
                dataset_points[row.name] = [row.costs["fit_seconds"], row.metrics[metric]]
        return {
            "title": f"Bench {self.name}",
            "score_version": self.rows[0].entry.job.score_version,
            "bench": {
                "table": self._table()._asdict(),
                "metric": metric,
                "points": points,
                "pictures": {name: as_data_uri(png) for name, png in self.pictures.items()},
            },
        }

    def _table(self) -> ResultTable:
        return build_table(self.rows, self.metrics, self.caption)

    def _frame_row(self, row: Row) -> dict[str, Any]:
        """Flatten a row's JSON object into the columns of `to_frame`."""
        nested = row.to_dict()
        return {
            **{key: nested[key] for key in ("name", "method", "data", "state", "clusters")},
            "seeds": len(self.seeds),
            **row.metrics,
            **row.costs,
            **_with_suffix(nested["metrics_std"], "_std"),
            **_with_suffix(nested["published"], "_published"),
            **_with_suffix(nested["p_values"], "_p"),
            "trials": self.trials if nested["objective"] else 0,
            **{key: nested[key] for key in ("objective", "used_labels", "error", "run_id")},
            "params": json.dumps(nested["params"]),
            "cautions": " ".join(row.cautions),
        }


def _with_suffix(values: Mapping[str, float | None], suffix: str) -> dict[str, float]:
    """Rename `values` as columns of a frame, in which NaN stands for a missing number."""
    return {name + suffix: math.nan if value is None else value for name, value in values.items()}
