"""Laying out a bench's rows as a table for people to read."""

from collections.abc import Mapping, Sequence

from graphclust.experiments.results.bench_ranks import Ranking, merit
from graphclust.experiments.results.bench_row import SIGNIFICANCE_LEVEL, Row
from graphclust.experiments.results.spread import in_percent
from graphclust.metrics import LABEL_METRICS, higher_is_better
from graphclust.report.tables import Field

MEAN_RANK = "mean rank"

# The headings of a table's columns, and the lines of each of its sections by title.
type Layout = tuple[list[str], dict[str, list[list[Field]]]]
# A column's fields by the names of their rows. A row that it lacks is shown as a dash.
type Column = dict[str, Field]

_COST_HEADINGS = {"fit_seconds": "time (s)", "peak_mb": "peak (MB)", "peak_gpu_mb": "GPU (MB)"}
_NO_FIGURE = Field("-")


def long_layout(
    rows: Sequence[Row], metrics: Sequence[str], rankings: Mapping[str, Ranking]
) -> Layout:
    """Give each dataset a section, and each metric and cost a column. The mean ranks come last."""
    costs = [name for name in _COST_HEADINGS if any(name in row.costs for row in rows)]
    sections = {}
    for data, its_rows in _by_dataset(rows).items():
        columns = [_score_column(its_rows, metric) for metric in metrics]
        columns += [_cost_column(its_rows, cost) for cost in costs]
        sections[data] = _lines(its_rows, columns)
    if rankings:
        rank_columns = [_rank_column(rankings.get(metric)) for metric in metrics]
        sections[MEAN_RANK] = _lines(rows, rank_columns)
    return ["method", *metrics, *(_COST_HEADINGS[name] for name in costs)], sections


def paper_layout(
    rows: Sequence[Row], metrics: Sequence[str], rankings: Mapping[str, Ranking]
) -> Layout:
    """Give each metric a section, and each dataset a column, followed by the mean rank.

    A lone dataset would make a table of one column, so there the metrics are the columns.
    """
    rows_by_dataset = _by_dataset(rows)
    if len(rows_by_dataset) == 1:
        lines = _lines(rows, [_score_column(rows, metric) for metric in metrics])
        return ["Method", *map(_paper_heading, metrics)], {rows[0].data: lines}

    sections = {}
    for metric in metrics:
        columns = [_score_column(its_rows, metric) for its_rows in rows_by_dataset.values()]
        if rankings:
            columns.append(_rank_column(rankings.get(metric)))
        sections[_paper_heading(metric)] = _lines(rows, columns)
    header = ["Method", *rows_by_dataset]
    if rankings:
        header.append(MEAN_RANK.capitalize())
    return header, sections


def _by_dataset(rows: Sequence[Row]) -> dict[str, list[Row]]:
    rows_by_dataset: dict[str, list[Row]] = {}
    for row in rows:
        rows_by_dataset.setdefault(row.data, []).append(row)
    return rows_by_dataset


def _lines(rows: Sequence[Row], columns: Sequence[Column]) -> list[list[Field]]:
    """Return a line for each name among `rows`: the name, and then its field of each column."""
    names = dict.fromkeys(row.name for row in rows)
    return [[Field(name), *(column.get(name, _NO_FIGURE) for column in columns)] for name in names]


def _paper_heading(metric: str) -> str:
    """Write an abbreviation in capitals, and say so if lower is better."""
    heading = metric.upper() if metric in LABEL_METRICS else metric.capitalize()
    return heading if higher_is_better(metric) else f"{heading} (lower is better)"


def _score_column(rows: Sequence[Row], metric: str) -> Column:
    """Format the scores on one dataset, each with its significance mark and published figure."""
    scored = [row for row in rows if metric in row.metrics]
    column = {row.name: Field("failed") for row in rows if row.error}
    for row in scored:
        after = ""
        if metric in row.p_values and row.p_values[metric] < SIGNIFICANCE_LEVEL:
            after += "†"
        if metric in row.entry.published:
            after += f" ({in_percent(row.entry.published[metric])})"
        column[row.name] = Field(
            in_percent(row.metrics[metric], row.metrics_std[metric]), after=after
        )
    return _with_marks(column, {row.name: merit(row, metric) for row in scored})


def _rank_column(ranking: Ranking | None) -> Column:
    if ranking is None:
        return {}
    column = {name: Field(f"{rank:.2f}") for name, rank in ranking.mean_ranks.items()}
    return _with_marks(column, {name: -float(field.text) for name, field in column.items()})


def _with_marks(column: Column, merits: Mapping[str, float]) -> Column:
    """Mark all the fields that have the highest merit, and all that have the next highest.

    It takes two figures for one to be the best, and three for one to be second rather than last.
    """
    levels = sorted(set(merits.values()), reverse=True)
    marked = dict(column)
    for name, value in merits.items():
        place = levels.index(value)
        marked[name] = column[name]._replace(
            best=place == 0 and len(merits) >= 2, second=place == 1 and len(merits) >= 3
        )
    return marked


def _cost_column(rows: Sequence[Row], cost: str) -> Column:
    return {row.name: Field(_format_cost(row.costs[cost])) for row in rows if cost in row.costs}


def _format_cost(value: float) -> str:
    """Format seconds or megabytes, with decimals only for a number of one digit."""
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"
