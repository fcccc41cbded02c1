"""Laying out a bench's rows as a table for people to read, with its caption."""

from collections.abc import Sequence

from graphclust.errors import counted
from graphclust.experiments.results.bench_row import Row
from graphclust.experiments.results.spread import in_percent
from graphclust.metrics import higher_is_better
from graphclust.report.tables import Field, ResultTable

# The conventional level, below which a difference from the reference row is marked.
SIGNIFICANCE_LEVEL = 0.05

_COST_HEADINGS = {"fit_seconds": "time (s)", "peak_mb": "peak (MB)", "peak_gpu_mb": "GPU (MB)"}


def build_table(rows: Sequence[Row], metrics: Sequence[str], caption: str) -> ResultTable:
    """Return a table with a section for each dataset, and a column for each metric and cost."""
    costs = [name for name in _COST_HEADINGS if any(name in row.costs for row in rows)]
    header = ["method", *metrics, *(_COST_HEADINGS[name] for name in costs)]
    sections: dict[str, list[list[Field]]] = {}
    for row in rows:
        line = [Field(row.name)]
        line += [_score_field(row, metric, rows) for metric in metrics]
        line += [Field(_format_cost(row.costs.get(name))) for name in costs]
        sections.setdefault(row.data, []).append(line)
    notes = [f"{row.name} on {row.data} failed: {row.error}" for row in rows if row.error]
    return ResultTable(caption, header, sections, notes + caution_notes(rows))


def caution_notes(rows: Sequence[Row]) -> list[str]:
    """Return each caution once for each dataset, naming its rows unless it applies to them all."""
    names_by_caution: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        for caution in row.cautions:
            names_by_caution.setdefault((row.data, caution), []).append(row.name)
    notes = []
    for (data, caution), names in names_by_caution.items():
        n_scored_rows = len([row for row in rows if row.data == data and not row.error])
        scope = data if len(names) == n_scored_rows else f"{', '.join(names)} on {data}"
        notes.append(f"Caution for {scope}: {caution}")
    return notes


def build_caption(rows: Sequence[Row], n_seeds: int, n_trials: int, reference: str | None) -> str:
    """Return a caption that says how the figures were obtained, and what the marks mean."""
    sentences = [
        f"Mean ± standard deviation in percent over {counted(n_seeds, 'seed')}, "
        "at the last epoch, with the best marked.",
        _describe_search(rows, n_trials),
    ]
    if any(row.entry.published for row in rows):
        sentences.append("Published figures are in brackets.")
    if any(row.p_values for row in rows):
        sentences.append(f"† differs from {reference} (Welch's t-test, p < {SIGNIFICANCE_LEVEL}).")
    thread_counts = sorted({int(count) for row in rows for count in row.values("threads")})
    threads = " or ".join(counted(count, "thread") for count in thread_counts)
    sentences.append(
        f"Time is per fit, on {threads}; memory is the most that a fit added to its process."
    )
    return " ".join(sentences)


def _describe_search(rows: Sequence[Row], n_trials: int) -> str:
    """Say how the methods' parameters were tuned, and whether labels had a part in it."""
    objectives = {row.entry.objective for row in rows if row.entry.objective is not None}
    if not objectives:
        return "Settings were not searched, and no method saw labels."
    optimised = " or ".join(sorted(objective.name for objective in objectives))
    uses_labels = any(objective.uses_labels for objective in objectives)
    supervision = "using the true labels" if uses_labels else "without labels"
    return (
        f"Each method had {counted(n_trials, 'trial')} on each dataset to optimise {optimised}, "
        f"{supervision}; the better of the winner and the default on fresh seeds is shown."
    )


def _score_field(row: Row, metric: str, rows: Sequence[Row]) -> Field:
    """Format a score in percent, followed by its significance mark and any published figure."""
    if metric not in row.metrics:
        return Field("failed" if row.error else "-")
    text = in_percent(row.metrics[metric], row.metrics_std[metric])
    suffix = ""
    if metric in row.p_values and row.p_values[metric] < SIGNIFICANCE_LEVEL:
        suffix += "†"
    if metric in row.entry.published:
        suffix += f" ({100 * row.entry.published[metric]:.1f})"
    return Field(text, _is_best(row, metric, rows), suffix)


def _is_best(row: Row, metric: str, rows: Sequence[Row]) -> bool:
    """Return whether `row` has the best mean on its dataset, among at least two rows."""
    means = [
        other.metrics[metric]
        for other in rows
        if other.data == row.data and metric in other.metrics
    ]
    best_mean = max(means) if higher_is_better(metric) else min(means)
    return len(means) > 1 and row.metrics[metric] == best_mean


def _format_cost(value: float | None) -> str:
    """Format seconds or megabytes, with decimals only for a number of one digit."""
    if value is None:
        return "-"
    if value < 10:
        return f"{value:.2f}"
    return f"{value:.0f}"
