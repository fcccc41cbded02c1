"""What `bench` returns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from graphclust.errors import unknown
from graphclust.experiments.comparison.config import LAYOUTS, METRICS, plotted_metric
from graphclust.experiments.results.account import today
from graphclust.experiments.results.bench_caption import (
    build_caption,
    caution_notes,
    describe_costs,
    failure_notes,
)
from graphclust.experiments.results.bench_ranks import Ranking, check_enough_to_test, rank_rows
from graphclust.experiments.results.bench_row import Row
from graphclust.experiments.results.bench_table import long_layout, paper_layout
from graphclust.report import notebook
from graphclust.report.latex import as_latex
from graphclust.report.tables import ResultTable, as_markdown, as_text, find_formulas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = {"text": as_text, "markdown": as_markdown, "latex": as_latex}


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
    notes : list of str
        Which rows kept a parameter of their own, and which methods ``all`` left out.
    layout : {"paper", "long"} or None
        The layout of `to_text`. None gives ``paper`` in LaTeX, and ``long`` otherwise.
    math : bool
        Whether what a row's name has between dollar signs is set as math.
    """

    name: str
    rows: list[Row]
    metrics: list[str]
    seeds: range
    trials: int | None
    reference: str | None
    pictures: dict[str, bytes] = field(repr=False)
    run_id: str | None
    notes: list[str] = field(default_factory=list)
    layout: str | None = None
    math: bool = False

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
        return f"{self._caption_of_scores()} {describe_costs(self.rows)}"

    @property
    def has_diagram(self) -> bool:
        """Whether there are enough methods and datasets for `diagram`, by its default metric."""
        ranking = self._rankings.get(plotted_metric(self.metrics))
        return ranking is not None and ranking.can_be_tested

    def mean_ranks(self) -> pd.DataFrame:
        """Return each row's mean rank over the datasets, with a column for each ranked metric.

        The best is 1. A row without a score on a dataset ranks last there.
        """
        return pd.DataFrame({metric: one.mean_ranks for metric, one in self._rankings.items()})

    def diagram(self, metric: str | None = None, file_format: str = "png") -> bytes:
        """Draw the critical-difference diagram, and return the contents of its file.

        Parameters
        ----------
        metric : str, optional
            What to rank by. By default it is NMI if the table has that, or else its first metric.
        file_format : {"png", "pdf", "svg"}

        Raises
        ------
        InputError
            If fewer than three methods or two datasets have the metric.
        """
        metric = metric or plotted_metric(self.metrics)
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        scored = [(row.name, row.data) for row in self.rows if metric in row.metrics]
        check_enough_to_test(scored, metric)
        ranking = rank_rows(self.rows, metric)
        assert ranking is not None
        # The plotting libraries are slow to load.
        from graphclust.report.critical_difference import diagram

        return diagram(ranking.to_dict(), file_format, self._formulas())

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
            "ranks": {metric: ranking.to_dict() for metric, ranking in self._rankings.items()},
            "notes": self.notes,
            "computed": self.computed,
            "reused": self.reused,
            "failed": len([row for row in self.rows if row.error]),
            "run_id": self.run_id,
        }

    def to_text(self, kind: str = "text", layout: str | None = None) -> str:
        """Return the table, with scores in percent.

        Parameters
        ----------
        kind : {"text", "markdown", "latex"}
        layout : {"paper", "long"}, optional
            ``paper`` has a column for each dataset. ``long`` has a section for each, and shows
            time and memory too. By default it is the bench's own `layout`.
        """
        if kind not in _FORMATS:
            raise unknown("kind of table", kind, _FORMATS)
        default_layout = "paper" if kind == "latex" else "long"
        return _FORMATS[kind](self._table(layout or self.layout or default_layout))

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
            "date": today(),
            "score_version": self.rows[0].entry.job.score_version,
            "bench": {
                "table": self._table(self.layout or "long")._asdict(),
                "ranking": self._rankings[metric].to_dict() if self.has_diagram else None,
                "metric": metric,
                "points": points,
                "pictures": {name: as_data_uri(png) for name, png in self.pictures.items()},
            },
        }

    def plot(self) -> "Figure":
        """Draw each method's quality against its time, with a panel for each dataset."""
        return notebook.plot(self.account())

    def _repr_html_(self) -> str:
        return notebook.as_html(self.account())

    @cached_property
    def _rankings(self) -> dict[str, Ranking]:
        """The ranking by each of the table's metrics that several rows and datasets have."""
        rankings = {metric: rank_rows(self.rows, metric) for metric in self.metrics}
        return {metric: ranking for metric, ranking in rankings.items() if ranking is not None}

    def _caption_of_scores(self) -> str:
        return build_caption(
            self.rows,
            list(self._rankings.values()),
            n_seeds=len(self.seeds),
            n_trials=self.trials or 0,
            reference=self.reference,
        )

    def _formulas(self) -> list[str]:
        return find_formulas(row.name for row in self.rows) if self.math else []

    def _table(self, layout: str) -> ResultTable:
        if layout == "long":
            caption = self.caption
            header, sections = long_layout(self.rows, self.metrics, self._rankings)
        elif layout == "paper":
            caption = self._caption_of_scores()
            header, sections = paper_layout(self.rows, self.metrics, self._rankings)
        else:
            raise unknown("layout", layout, LAYOUTS)
        notes = [*self.notes, *failure_notes(self.rows), *caution_notes(self.rows)]
        return ResultTable(caption, header, sections, notes, self._formulas(), self.name)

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
    return {name + suffix: np.nan if value is None else value for name, value in values.items()}
